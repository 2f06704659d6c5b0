"""The planning stages in one call."""

from collections.abc import Mapping
from typing import Any

from ..image.inputs import as_mask
from ..loading.models import Models
from ..values import Plan, Scene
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
    guesses = guess_objects(scene, models, choice, rank)
    if silhouette is None:
        outlines = draw_silhouettes(scene, guesses, models, seed)
    else:
        outlines = split_silhouette(scene, as_mask(silhouette, scene.size, "silhouette"))
    layout = complete_background(scene, models)
    return assemble_plan(scene, layout, guesses, outlines, prompts, behind=silhouette is None)
