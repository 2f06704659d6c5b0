"""The planning stages in one call."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..image.geometry import MAP_SIDE, at_most
from ..image.inputs import as_mask
from ..loading.models import Models
from ..values import Guess, Plan, Report, Scene
from .assemble import assemble_plan, split_silhouette
from .background import complete_background
from .missing import guess_objects
from .silhouette import draw_silhouettes


def make_plan(
    scene: Scene,
    models: Models,
    choice: str = "",
    seed: int = 0,
    rank: int = 0,
    silhouette: Any = None,
    prompts: Mapping[str, str] | None = None,
) -> Plan:
    """Plan every hole. `choice` and `rank` are as in `guess_objects`. A `silhouette` mask replaces the drawn ones."""
    return plan_guesses(scene, guess_objects(scene, models, choice, rank), models, seed, silhouette, prompts)


def plan_guesses(
    scene: Scene,
    guesses: Sequence[Guess],
    models: Models,
    seed: int = 0,
    silhouette: Any = None,
    prompts: Mapping[str, str] | None = None,
) -> Plan:
    """Plan every hole with the object that is already chosen for it."""
    if silhouette is None:
        outlines = draw_silhouettes(scene, guesses, models, seed)
    else:
        outlines = split_silhouette(scene, as_mask(silhouette, scene.size, "silhouette"))
    layout = complete_background(scene, models)
    return assemble_plan(scene, layout, guesses, outlines, prompts, behind=silhouette is None)


def empty_plan(size: tuple[int, ...], report: Report) -> Plan:
    """The plan that paints nothing, for the reason that `report` gives."""
    return Plan((size[0], size[1]), np.zeros(at_most(size, MAP_SIDE), np.uint8), (), report=report)
