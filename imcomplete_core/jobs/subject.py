"""The object that Move or Replace takes out of its place."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..compositing.given import fringe, read_given
from ..contour.lines import filled
from ..image.geometry import Box
from ..image.inputs import EMPTY_MASK, as_mask
from ..image.masks import grow
from ..image.regions import Region, joined, union
from ..loading.models import Models
from ..painting.grounding import shaded
from ..selection.growth import Area, removal_area
from ..selection.neighbours import grown, halo
from ..selection.selector import select_objects
from ..selection.things import UNNAMED, Selection
from ..values import Report
from ..vocabulary.names import counted

_HALO = 0.45  # Of a removal's. The matte takes the object's soft edge along, and the rest is better left real.
_REFLECTION = "Its reflection was removed, and no new one is drawn."
_SHADOW_STAYS = "A shadow outside the mask stays where it is. Name the object or point at it to take its shadow too."


@dataclass(frozen=True, eq=False)
class Subject:
    """An object's `outline`, its `shadow`, and all that is `vacated` with them. `mask` is the artist's, if given.

    `names` are the detector's, and `words` are what a report calls it.
    """

    report: Report
    outline: Region
    shadow: Region
    vacated: Area
    names: tuple[str, ...] = (UNNAMED,)
    words: str = f"1 {UNNAMED}"
    mask: Region | None = None
    softness: float | None = None


def find_subject(
    picture: np.ndarray, mask: Any, names: str, marks: Any, shadow: Any, models: Models
) -> Subject | Report:
    """The object in `mask`, or the ones that are called `names` or that `marks` point at, or else why there is none.

    With names or marks, the mask points too. A `shadow` mask replaces the shadow that would be found.
    """
    frame = (picture.shape[0], picture.shape[1])
    given, pointers = as_mask(mask, frame, "object mask"), as_mask(marks, frame, "pointing mask")
    shade = Region.of(as_mask(shadow, frame, "shadow mask"))
    if names.strip() or pointers.any():
        chosen = select_objects(picture, models, names, pointers | given, shadows=not shade.box.area)
        if not chosen.objects:
            return chosen.report
        chosen = replace(chosen, shadow=shade, cast=shade) if shade.box.area else chosen
        outline = joined([each.region for each in chosen.objects + chosen.belongings])
        report = chosen.report + Report(doubted=(_REFLECTION,) * (chosen.shadow.area > chosen.cast.area))
        vacated, called = _vacated(picture, chosen, outline), tuple(each.name for each in chosen.objects)
        return Subject(report, outline, chosen.cast, vacated, called, words_for(chosen, names))
    if not given.any():
        return Report(skipped=(EMPTY_MASK,))
    area = Region.of(filled(given))
    reading = read_given(picture, area, models)
    report = reading.report + Report(found=() if shade.box.area else (_SHADOW_STAYS,))
    vacated = Area(grow(union([reading.goes, shade], Box.of(frame)), fringe(frame)), ())
    return Subject(report, reading.outline, shade, vacated, mask=area, softness=reading.softness)


def words_for(chosen: Selection, names: str) -> str:
    """Such as "2 dogs". What was only pointed at is an object: the detector may take a moose for a bear."""
    return counted(each.name if names.strip() else UNNAMED for each in chosen.objects)


def _vacated(picture: np.ndarray, chosen: Selection, outline: Region) -> Area:
    """As for a removal, but closer around the object, except under its feet."""
    reach = round(_HALO * halo(outline, chosen.size))
    area = removal_area(picture, replace(chosen, objects=chosen.objects + chosen.belongings, belongings=()), reach)
    wide = grown(outline, halo(outline, chosen.size), area.protected, chosen.size)
    under = shaded(outline, chosen.size)
    return area._replace(mask=area.mask | Region(under.box, under.mask & wide.on(under.box)).on(Box.of(chosen.size)))
