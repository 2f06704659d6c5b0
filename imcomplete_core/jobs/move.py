"""Move: carrying an object, or a copy of it, to another place, size or angle."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..compositing.load import REACH, Load, check_scale
from ..compositing.warp import Warp
from ..errors import ImCompleteError
from ..image.geometry import Box, Size
from ..image.inputs import as_picture
from ..loading.models import Models
from ..painting.grounding import pivot
from ..selection.neighbours import grown
from ..values import Progress, Report, Result
from .carry import carry
from .paint import Painter
from .subject import find_subject

_IN_PLACE = Report(skipped=("The object is not shifted, scaled, mirrored or turned, so the picture is unchanged.",))
_LEAVES = Report(skipped=("The object would leave the frame, so the picture is unchanged. To erase it, use Remove.",))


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
    """Move the object of `find_subject`, as in `Motion`. With `behind` it passes behind what stands nearer.

    The painter fills the place that it left, unless it is a `copy`.
    """
    picture, models, motion = as_picture(image), models or Models(), Motion(by, scale, mirror, rotate)
    frame = (picture.shape[0], picture.shape[1])
    subject = find_subject(picture, mask, names, marks, shadow, models) if str(motion) else _IN_PLACE
    if isinstance(subject, Report):
        return Result(picture, np.zeros(frame, bool), subject)
    warp, casts = motion.warp(subject.outline.box, frame), bool(subject.shadow.box.area)
    if not warp.carried(subject.outline, frame).box.area:
        return Result(picture, np.zeros(frame, bool), _LEAVES)
    room = grown(warp.carried(subject.mask, frame), REACH * max(frame), [], frame) if subject.mask else None
    load = Load(subject.outline, warp, subject.shadow, room, behind, subject.softness)
    result = carry(
        picture,
        [load],
        subject.vacated,
        subject.names,
        copy=copy,
        seed=seed,
        painter=painter,
        models=models,
        progress=progress,
    )
    done = f"{'Copied' if copy else 'Moved'} {subject.words}{' and the shadow' * casts}: {motion}."
    return replace(result, report=Report(done=(done,)) + subject.report + result.report)
