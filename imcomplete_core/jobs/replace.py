"""Replace: removing an object, and adding or placing another where it stood."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from ..errors import ImCompleteError
from ..image.geometry import Box
from ..image.inputs import as_picture, find_holes
from ..image.regions import Region
from ..loading.models import Models
from ..painting.loop import share_of
from ..values import Progress, Report, Result
from .add import paint_addition, plan_addition
from .carry import vacate
from .paint import Painter
from .place import Prop, place_prop, read_prop
from .subject import find_subject

NAME_OR_PICTURE = "Give the new object's name or its picture, not both."
_ROOM = 0.06  # Of an object's longer side: how far its successor and that one's shadow may reach past its box.


def replace(
    image: Any,
    mask: Any = None,
    *,
    name: str = "",
    source: Any = None,
    source_mask: Any = None,
    pick: str = "",
    seed: int = 0,
    models: Models | None = None,
    **options: Any,
) -> Result:
    """Put the object called `name`, or that of `source` as in `place`, where the one in `mask` is.

    The `options` are those of `replace_with`, which can also find the old object by name or by pointing.
    """
    models = models or Models()
    if source is not None and name.strip():
        raise ImCompleteError(NAME_OR_PICTURE)
    new = name if source is None else read_prop(source, source_mask, pick, models)
    return replace_with(image, mask, new, [seed], models=models, **options)[0]


def replace_with(
    image: Any,
    mask: Any,
    new: str | Prop,
    seeds: Sequence[int] = (0,),
    *,
    names: str = "",
    marks: Any = None,
    shadow: Any = None,
    painter: Painter | None = None,
    models: Models,
    progress: Progress | None = None,
) -> list[Result]:
    """One picture for each seed, with `new` in place of the object of `find_subject`."""
    picture = as_picture(image)
    old = find_subject(picture, mask, names, marks, shadow, models)
    if isinstance(old, Report):
        return [Result(picture, np.zeros(picture.shape[:2], bool), old) for _ in seeds]
    options: dict[str, Any] = {"painter": painter, "models": models, "progress": share_of(progress, 0, 2)}
    cleared, _ = vacate(picture, old.vacated, old.names, seed=seeds[0], **options)
    spot = _spot(old.mask or old.outline, picture.shape, given=old.mask is not None)
    options["progress"] = share_of(progress, 1, 2)
    if isinstance(new, Prop):
        results = [place_prop(cleared.picture, spot, new, seed=seed, **options) for seed in seeds]
    else:
        planned = plan_addition(cleared.picture, spot, name=new, seed=seeds[0], models=models)
        results = paint_addition(cleared.picture, planned, seeds, **options)
    report = Report(done=(f"Removed {old.words}.",)) + old.report + cleared.report
    return [
        dataclasses.replace(each, changed=each.changed | cleared.changed, report=report + each.report)
        for each in results
    ]


def _spot(region: Region, size: tuple[int, ...], given: bool) -> np.ndarray:
    """Where the new objects go, which have other shapes: the hull of a given mask, or the box of each old object."""
    frame, spot = (size[0], size[1]), np.zeros(size[:2], np.uint8)
    for piece in find_holes(region.on(Box.of(frame))):
        if given:
            corners = cv2.convexHull(cv2.findNonZero(piece.mask.view(np.uint8)))
            cv2.fillConvexPoly(spot, corners + np.array(piece.box[:2], np.int32), (1,))
        else:
            wide = piece.box.padded(round(_ROOM * max(piece.box.size)), frame)
            spot[wide._replace(bottom=(piece.box.bottom + wide.bottom) // 2).slices] = 1
    return spot.view(bool)
