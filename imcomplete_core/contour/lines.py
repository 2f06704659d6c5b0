"""Outlines that were drawn as lines, and mean the area inside them."""

import cv2
import numpy as np

from ..image.geometry import MAP_SIDE
from ..image.masks import components, grow, thickness
from ..image.regions import Region

_MOST_LINES = 64
_THIN = 0.14  # A line's width, as a share of its longer side.
_EVEN = 0.45  # And its mean width, as a share of its greatest. An object with thin parts has less.
_GAPS = (0, 0.02, 0.06)  # Of a line's longer side: half of the gap that is closed, if it encloses nothing as it is.


def filled(drawn: np.ndarray, beside: np.ndarray | None = None) -> np.ndarray:
    """A boolean mask with every loop filled. A line may close against `beside`, or against the frame that it meets."""
    result = drawn.copy()
    for stroke in filter(_is_line, components(drawn)[:_MOST_LINES]):
        size = max(stroke.box.size)
        view = stroke.box.padded(size // 2, (drawn.shape[0], drawn.shape[1]))
        line = stroke.on(view)
        walls = line if beside is None else line | beside[view.slices]
        for gap in _GAPS:
            inside = _enclosed(grow(walls, gap * size), grow(line, gap * size + 2))
            if np.count_nonzero(inside) > stroke.area / 2:
                inside = grow(inside, gap * size + 2) if gap else inside
                result[view.slices] |= inside | _enclosed(walls | inside, grow(line, 2))
                break
    return result


def _is_line(stroke: Region) -> bool:
    padded = np.pad(stroke.mask, 1)
    if (width := thickness(stroke.mask, MAP_SIDE)) > _THIN * max(stroke.box.size):
        return False
    return bool(2 * stroke.area / np.count_nonzero(padded & ~grow(padded, -1)) > _EVEN * width - 1)


def _enclosed(walls: np.ndarray, near: np.ndarray) -> np.ndarray:
    """The areas inside `walls` that reach `near`. The frame is a wall too, for all but the areas at its corners."""
    height, width = walls.shape
    areas: np.ndarray = cv2.connectedComponents((~walls).view(np.uint8), connectivity=4)[1]
    kept = np.zeros(areas.max() + 1, bool)
    kept[areas[near]] = True
    kept[0] = kept[areas[:: max(height - 1, 1), :: max(width - 1, 1)]] = False
    return kept[areas]
