"""Complete: planning the object that a mask hides and the background behind it, and painting both."""

from collections.abc import Mapping
from typing import Any

from ..image.inputs import EMPTY_MASK, as_mask, as_picture
from ..loading.models import Models
from ..planning.planner import empty_plan
from ..values import Plan, Report, Result
from .paint import Painter, paint
from .plan import plan


def complete(
    image: Any,
    mask: Any,
    *,
    name: str = "",
    seed: int = 0,
    grow: int = 0,
    prompts: Mapping[str, str] | None = None,
    painter: Painter | None = None,
    models: Models | None = None,
) -> Result:
    """Plan the mask and paint it."""
    models = models or Models()
    planned = plan_completion(image, mask, name=name, seed=seed, grow=grow, prompts=prompts, models=models)
    return paint(image, planned, [seed], painter=painter, models=models)[0]


def plan_completion(image: Any, mask: Any, **options: Any) -> Plan:
    """`plan`, but an empty mask loads and runs no model."""
    picture = as_picture(image)
    if as_mask(mask, picture.shape).any():
        return plan(picture, mask, **options)
    return empty_plan(picture.shape, Report(skipped=(EMPTY_MASK,)))
