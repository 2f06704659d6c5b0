"""Move: carrying an object, or a copy of it, to another place, size or angle."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..compositing.load import REACH, Load, check_scale, fringe, tightened
from ..compositing.warp import Warp
from ..errors import ImCompleteError
from ..image.geometry import Box, Size
from ..image.inputs import EMPTY_MASK, as_mask, as_picture
from ..image.regions import Region, joined
from ..loading.models import Models
from ..painting.grounding import pivot
from ..selection.neighbours import grown, halo
from ..selection.selector import select_objects
from ..selection.things import UNNAMED
from ..values import Progress, Report, Result
from ..vocabulary.names import counted
from .carry import carry
from .paint import Painter

_IN_PLACE = "The object is neither shifted, scaled, mirrored nor turned, so the picture is unchanged."
_LEAVES = "The object would leave the picture, so the picture is unchanged. To erase it, use Remove."
_SHADOW_STAYS = "A shadow outside the mask stays where it was. Name the object or point at it to take its shadow along."


@dataclass(frozen=True)
class Motion:
    """A shift `by` pixels right and down, a `scale` about the object's foot, and `rotate` in degrees clockwise."""

    by: tuple[int, int] = (0, 0)
    scale: float = 1
    mirror: bool = False
    rotate: float = 0

    def __post_init__(self) -> None:
        check_scale(scale=self.scale)
        if not np.isfinite([*self.by, self.rotate]).all():
            raise ImCompleteError("The shift and the rotation must be finite numbers.")

    def warp(self, box: Box, frame: Size) -> Warp:
        middle = np.array([box.left + box.right - 1, box.top + box.bottom - 1]) / 2
        shift = self.by + (middle - pivot(box, frame)) * (self.scale - 1)
        return Warp.about(tuple(middle), (self.scale * (-1) ** self.mirror, self.scale), self.rotate, tuple(shift))

    def __str__(self) -> str:
        parts = {
            f"by {self.by[0]}, {self.by[1]} pixels": any(self.by),
            f"at {self.scale:g} times its size": self.scale != 1,
            "mirrored": self.mirror,
            f"turned by {self.rotate:g} degrees": self.rotate % 360,
        }
        return ", ".join(words for words, applies in parts.items() if applies)


def move(
    image: Any,
    mask: Any = None,
    *,
    by: tuple[int, int] = (0, 0),
    scale: float = 1,
    mirror: bool = False,
    rotate: float = 0,
    copy: bool = False,
    names: str = "",
    marks: Any = None,
    shadow: Any = None,
    behind: bool = True,
    seed: int = 0,
    painter: Painter | None = None,
    models: Models | None = None,
    progress: Progress | None = None,
) -> Result:
    """Move the object in `mask`, or the one that is called `names` or that `marks` point at, as in `Motion`.

    `shadow` is a mask of what it casts, if that is not found. With `behind` it passes behind what stands nearer. The
    painter fills the place that it left, unless it is a `copy`.
    """
    picture, models, motion = as_picture(image), models or Models(), Motion(by, scale, mirror, rotate)
    frame = (picture.shape[0], picture.shape[1])
    given, pointers = Region.of(as_mask(mask, frame, "object mask")), as_mask(marks, frame, "pointing mask")
    shade = Region.of(as_mask(shadow, frame, "shadow mask"))

    def unchanged(report: Report) -> Result:
        return Result(picture, np.zeros(frame, bool), report)

    if not (given.box.area or names.strip() or pointers.any()):
        return unchanged(Report(skipped=(EMPTY_MASK,)))
    if not str(motion):
        return unchanged(Report(skipped=(_IN_PLACE,)))
    if names.strip() or pointers.any():
        chosen = select_objects(picture, models, names, pointers | given.on(Box.of(frame)), shadows=not shade.box.area)
        if not chosen.objects:
            return unchanged(chosen.report)
        outline, report = joined([each.region for each in chosen.objects + chosen.belongings]), chosen.report
        vacated = grown(outline, halo(outline, frame), [each.region for each in chosen.neighbours], frame)
        load = Load(outline, motion.warp(outline.box, frame), vacated, shade if shade.box.area else chosen.shadow)
        words = [each.name for each in chosen.objects]
    else:
        (outline, report), words = tightened(picture, given, models), [UNNAMED]
        warp = motion.warp(outline.box, frame)
        room = None if shade.box.area else grown(warp.carried(given, frame), REACH * max(frame), [], frame)
        load = Load(outline, warp, grown(given, fringe(frame), [], frame), shade, room)
        report += Report(found=(_SHADOW_STAYS,) * (not shade.box.area))
    if not load.warp.carried(outline, frame).box.area:
        return unchanged(report + Report(skipped=(_LEAVES,)))
    if load.shadow.box.area:
        load = replace(load, vacated=joined([load.vacated, grown(load.shadow, fringe(frame), [], frame)]))
    options: dict[str, Any] = {"copy": copy, "seed": seed, "painter": painter, "models": models, "progress": progress}
    result = carry(picture, [replace(load, behind=behind)], [each for each in words if each != UNNAMED], **options)
    what = counted(words) + " with its shadow" * bool(load.shadow.box.area)
    return replace(
        result, report=Report(done=(f"{'Copied' if copy else 'Moved'} {what}, {motion}.",)) + report + result.report
    )
