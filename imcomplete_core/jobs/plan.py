"""Plan: deciding what belongs in a mask, without painting it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ..image.inputs import as_mask, as_picture, find_holes, mask_notes
from ..loading.models import Models
from ..perception.scene import read_scene
from ..planning.planner import make_plan
from ..values import Plan, Report, Scene


def read(image: Any, mask: Any = None, *, grow: int = 0, models: Models | None = None) -> Scene:
    """What can be seen in the picture outside the mask."""
    picture = as_picture(image)
    return read_scene(picture, find_holes(as_mask(mask, picture.shape), grow), models or Models())


def plan(
    image: Any,
    mask: Any,
    *,
    name: str = "",
    seed: int = 0,
    rank: int = 0,
    grow: int = 0,
    silhouette: Any = None,
    prompts: Mapping[str, str] | None = None,
    models: Models | None = None,
) -> Plan:
    """Decide what belongs in the mask. `name` is the object: any text, "none", or empty for the guess of `rank`."""
    models = models or Models()
    made = make_plan(read(image, mask, grow=grow, models=models), models, name, seed, rank, silhouette, prompts)
    return replace(made, report=made.report + Report(doubted=mask_notes(mask)))
