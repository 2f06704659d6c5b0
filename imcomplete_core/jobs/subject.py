"""The object that Move or Replace takes out of its place."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..compositing.load import fringe, tightened
from ..contour.lines import filled
from ..image.inputs import EMPTY_MASK, as_mask
from ..image.regions import Region, joined
from ..loading.models import Models
from ..selection.neighbours import grown, halo
from ..selection.selector import select_objects
from ..selection.things import NOWHERE, UNNAMED
from ..values import Report

_SHADOW_STAYS = "A shadow outside the mask stays where it is. Name the object or point at it to take its shadow too."


@dataclass(frozen=True, eq=False)
class Subject:
    """An object's `outline`, its `shadow`, and all that is `vacated` with them. `mask` is the artist's, if given."""

    report: Report
    outline: Region = NOWHERE
    shadow: Region = NOWHERE
    vacated: Region = NOWHERE
    names: tuple[str, ...] = (UNNAMED,)
    mask: Region | None = None


def find_subject(picture: np.ndarray, mask: Any, names: str, marks: Any, shadow: Any, models: Models) -> Subject:
    """The object in `mask`, or the ones that are called `names` or that `marks` point at. Its outline may be empty.

    With names or marks, the mask points too. A `shadow` mask replaces the shadow that would be found.
    """
    frame = (picture.shape[0], picture.shape[1])
    given, pointers = as_mask(mask, frame, "object mask"), as_mask(marks, frame, "pointing mask")
    shade = Region.of(as_mask(shadow, frame, "shadow mask"))

    def with_shadow(vacated: Region, own: Region) -> Region:
        return joined([vacated, grown(own, fringe(frame), [], frame)]) if own.box.area else vacated

    if names.strip() or pointers.any():
        chosen = select_objects(picture, models, names, pointers | given, shadows=not shade.box.area)
        if not chosen.objects:
            return Subject(chosen.report)
        outline = joined([each.region for each in chosen.objects + chosen.belongings])
        vacated = grown(outline, halo(outline, frame), [each.region for each in chosen.neighbours], frame)
        shade, called = shade if shade.box.area else chosen.shadow, tuple(each.name for each in chosen.objects)
        return Subject(chosen.report, outline, shade, with_shadow(vacated, shade), called)
    if not given.any():
        return Subject(Report(skipped=(EMPTY_MASK,)))
    area = Region.of(filled(given))
    outline, report = tightened(picture, area, models)
    report += Report(found=() if shade.box.area else (_SHADOW_STAYS,))
    return Subject(report, outline, shade, with_shadow(grown(area, fringe(frame), [], frame), shade), mask=area)
