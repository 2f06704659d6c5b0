"""Reshape: moving an object's outline."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..contour.edit import Edit, edit_outlines, new_outline
from ..contour.finish import finish_with_diffusion
from ..contour.reshape import apply_edit
from ..image.geometry import Box
from ..image.inputs import as_mask, as_picture
from ..loading.models import Models
from ..painting.loop import share_of
from ..selection.objects import find_objects, select_objects
from ..values import Progress, Result
from .paint import Painter

_PICKED_TOLERANCE = 0.012  # Of the longer side: how far the outline of a picked object is taken to be off.


def reshape(
    image: Any,
    old: Any = None,
    new: Any = None,
    *,
    depth: Any = None,
    seed: int = 0,
    painter: Painter | None = None,
    models: Models | None = None,
    **change: Any,
) -> Result:
    """Move an object's outline from the mask `old` to the mask `new`, or as the options of `plan_reshape` say.

    A painter's checkpoint adds a finish.
    """
    picture, models = as_picture(image), models or Models()
    edit = plan_reshape(picture, old, new, models=models, **change)
    return paint_reshape(picture, edit, depth=depth, seed=seed, painter=painter, models=models)


def plan_reshape(
    image: Any,
    old: Any = None,
    new: Any = None,
    *,
    name: str = "",
    scribble: Any = None,
    offset: int = 0,
    grow: Any = None,
    shrink: Any = None,
    tolerance: float = 0,
    models: Models | None = None,
) -> Edit:
    """Each object's old and new outline.

    The object is the mask `old`, which may be `tolerance` pixels off, or else is picked by `name` or `scribble`. Its
    new outline is `new`, or else the old one, moved outward by `offset`, with the mask `grow` added and `shrink` cut.
    """
    picture = as_picture(image)
    before, marks = as_mask(old, picture.shape, "old outline"), as_mask(scribble, picture.shape, "scribble")
    objects: Sequence[np.ndarray] = ()
    if not before.any() and (name.strip() or marks.any()):
        picked = select_objects(find_objects(picture, models or Models()), name, marks)
        if not picked.objects:
            return replace(edit_outlines(before, before), notes=picked.report.notes)
        before, objects = picked.mask, [each.region().on(Box.of(before.shape)) for each in picked.objects]
        tolerance = tolerance or _PICKED_TOLERANCE * max(before.shape)
    given = {"new outline": new, "grow mask": grow, "shrink mask": shrink}
    outline, added, cut = (as_mask(mask, picture.shape, label) for label, mask in given.items())
    changes = bool(offset or added.any() or cut.any())
    kept = new is None or (changes and not outline.any())
    return edit_outlines(before, new_outline(before, None if kept else outline, added, cut, offset), objects, tolerance)


def paint_reshape(
    picture: np.ndarray,
    edit: Edit,
    *,
    depth: Any = None,
    seed: int = 0,
    painter: Painter | None = None,
    models: Models,
    progress: Progress | None = None,
) -> Result:
    """The picture with the edit made."""
    if not (painter and painter.inpainter):
        return apply_edit(picture, edit, models, depth, progress)
    result = apply_edit(picture, edit, models, depth, share_of(progress, 0, 2))
    inpainter, told = painter.inpainter, share_of(progress, 1, 2)
    return finish_with_diffusion(picture, result, edit, models, inpainter, painter.style, seed, told)
