"""The margins that extend a picture, and the thin border that a scan or a screenshot leaves along its edge."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..errors import ImCompleteError
from .geometry import Size
from .pictures import rgb

_RATIO = re.compile(r"\s*(\d*\.?\d+)\s*(?:[:/x]\s*(\d*\.?\d+)\s*)?")
_WIDEST_RATIO = 100
_THINNEST, _WIDEST_BORDER = 6, 0.006  # The deepest border is the first in pixels, or the second of the longer side.
_EVEN, _STEP = 0.03, 0.04  # A border varies by less than the first, and ends in a step of more than the second.


class Margins(NamedTuple):
    """Pixels on each side."""

    left: int = 0
    top: int = 0
    right: int = 0
    bottom: int = 0

    def around(self, size: tuple[int, ...]) -> Size:
        return size[0] + self.top + self.bottom, size[1] + self.left + self.right


def margins_for(size: tuple[int, ...], aspect: str | float = "", pad: Sequence[int] = ()) -> Margins:
    """`pad`, as left, top, right and bottom, and then as much on two opposite sides as gives the `aspect` ratio."""
    if len(pad) not in (0, 4) or any(side < 0 or side != int(side) for side in pad):
        raise ImCompleteError("Give four margins, for left, top, right and bottom, each a whole number of 0 or more.")
    margins = Margins(*map(int, pad))
    if not str(aspect).strip():
        return margins
    (height, width), ratio = margins.around(size), parse_ratio(str(aspect))
    across, down = max(round(height * ratio) - width, 0), max(round(width / ratio) - height, 0)
    more = (across // 2, down // 2, across - across // 2, down - down // 2)
    return Margins(*(side + extra for side, extra in zip(margins, more, strict=True)))


def parse_ratio(text: str) -> float:
    """Width over height, from "16:9" or "1.5"."""
    match = _RATIO.fullmatch(text.lower())
    width, height = (float(match[1]), float(match[2] or 1)) if match else (0, 0)
    if not (0 < height < math.inf and 1 / _WIDEST_RATIO <= width / height <= _WIDEST_RATIO):
        raise ImCompleteError(f"Write the aspect ratio as width:height, such as 16:9, not '{text[:40]}'.")
    return width / height


def borders(picture: np.ndarray) -> Margins:
    """How deep a thin line of one colour runs along each side, with the pixel that blends it into the picture."""
    deepest = min(max(_THINNEST, round(_WIDEST_BORDER * max(picture.shape[:2]))), min(picture.shape[:2]) // 8)
    if not deepest:
        return Margins()
    rows = 2 * deepest + 1
    strips = (picture[:, :rows], picture[:rows], picture[:, -rows:], picture[-rows:])
    left, top, right, bottom = map(rgb, strips)
    return Margins(
        *(_border(lines, deepest) for lines in (left.swapaxes(0, 1), top, right.swapaxes(0, 1)[::-1], bottom[::-1]))
    )


def _border(lines: np.ndarray, deepest: int) -> int:
    """`lines` [rows,length,3] run along the edge, the outermost first."""
    if np.quantile(np.abs(lines[0] - np.median(lines[0], 0)).max(1), 0.8) > _EVEN:
        return 0
    steps = np.quantile(np.abs(np.diff(lines, axis=0)).max(2), 0.6, axis=1)
    ends = np.flatnonzero(steps[:deepest] > _STEP + 2 * steps[deepest:].max())
    return int(ends[-1]) + 2 if len(ends) else 0
