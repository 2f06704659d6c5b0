"""Remove: replacing objects, chosen by mask or by name, with the background behind them."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..image.inputs import EMPTY_MASK, as_mask, as_picture, find_holes
from ..loading.models import Models
from ..perception.scene import read_scene
from ..planning.planner import empty_plan
from ..planning.removal import plan_background
from ..selection.growth import grown_mask, with_surroundings
from ..selection.objects import class_words, find_objects, named_classes, select_objects
from ..values import Plan, Report, Result, Selection
from .paint import Painter, paint


def remove(
    image: Any,
    mask: Any = None,
    *,
    names: str = "",
    shadow: Any = None,
    grow: int | None = None,
    seed: int = 0,
    painter: Painter | None = None,
    models: Models | None = None,
) -> Result:
    """Replace the mask, or the objects called `names` ("person, car"), with background."""
    models = models or Models()
    planned = plan_removal(image, mask, names=names, shadow=shadow, grow=grow, models=models)
    return paint(image, planned, [seed], painter=removal_painter(painter, names), models=models)[0]


def removal_painter(painter: Painter | None, names: str) -> Painter:
    """The painter with its default settled: a built-in removal by mask is quick, so it is checked only on request."""
    painter = painter or Painter()
    return replace(painter, check=bool(painter.inpainter or names.strip())) if painter.check is None else painter


def plan_removal(
    image: Any,
    mask: Any = None,
    *,
    names: str = "",
    shadow: Any = None,
    grow: int | None = None,
    models: Models | None = None,
) -> Plan:
    """The background-only plan of `remove`. `shadow` is added as it is, if there is anything else to remove."""
    picture, models = as_picture(image), models or Models()
    given, shade = as_mask(mask, picture.shape), as_mask(shadow, picture.shape, "shadow mask")
    chosen = select_removal(picture, given, names, grow, models)
    if not chosen.mask.any():
        return empty_plan(picture.shape, chosen.report)
    planned = plan_background(picture, find_holes(chosen.mask | shade), models, class_words(chosen.objects))
    return replace(planned, report=chosen.report + planned.report)


def select_removal(picture: np.ndarray, mask: np.ndarray, names: str, grow: int | None, models: Models) -> Selection:
    """The boolean `mask`, or the objects called `names`, or with both, those of them that the mask marks.

    The choice grows by `grow` pixels. By default objects take what goes with them, and a mask does not grow.
    """
    if named_classes(names):
        scene = find_objects(picture, models)
        return with_surroundings(select_objects(scene, names, mask), scene, grow)
    if not mask.any():
        return Selection((), mask, Report(skipped=(EMPTY_MASK,)))
    return Selection((), grown_mask(mask, read_scene(picture, (), models), grow) if grow else mask)
