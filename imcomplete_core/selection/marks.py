"""Reading a painted mask as pointing: each connected part is a click or a stroke on something, or goes around it."""

from typing import NamedTuple

import cv2
import numpy as np

from ..errors import ImCompleteError
from ..image.geometry import Box, Size, at_most, resize_mask
from ..image.masks import components, distance_to
from ..image.regions import Region, joined
from ..perception.sam import Point

MOST_MARKS = 64
_SIDE = 128  # A mark's shape is read at this size.
_DIRECTIONS, _SURROUNDED = 36, 0.75  # A loop lies in this share of all directions from its middle.
_ROOMY = 0.45  # The room inside a loop, as a share of the room inside its hull.
_ENCLOSED = 0.25  # Of its hull's area: the least that a closed loop holds.
_SLACK = 0.07  # Of a loop's size: the usual room between it and its object.
_WIDEST_BRUSH = 0.08  # Of the picture's longer side. A thicker mark is an area that was filled in.
_SMALLEST_BOX = 0.02


class Mark(NamedTuple):
    """What was `painted`, and all that it `spans`: a loop or a box with its inside, or a stroke itself."""

    painted: Region
    spans: Region
    encloses: bool

    @property
    def is_loop(self) -> bool:
        return self.spans is not self.painted

    def box(self, frame: Size) -> Box:
        """Where the enclosed object's box is expected. A loop is drawn loosely, except along the picture's edge."""
        if not self.is_loop:
            return self.spans.box
        outer = self.spans.box
        inner = Region.of(self.spans.mask & ~self.painted.mask, outer).box
        slack = min(round(_SLACK * inner.area**0.5), min(inner.size) // 4)
        edges = zip(inner, outer, Box.of(frame), (slack, slack, -slack, -slack), strict=True)
        return Box(*(limit if drawn == limit else edge + step for edge, drawn, limit, step in edges))

    def points(self, count: int) -> list[Point]:
        """Up to `count` points, evenly along the middle of the stroke. A click has one."""
        small, box = _small(self.painted), self.painted.box
        depth = _depth(small)
        spine = np.argwhere(depth >= 0.7 * depth.max())[:, ::-1] + 0.5
        centred = spine - spine.mean(0)
        along = centred @ np.linalg.svd(centred, full_matrices=False)[2][0]
        count = count if np.ptp(along) > 2 * depth.max() else 1
        deepest = depth[tuple(spine[:, ::-1].astype(int).T)]
        places = along.min() + (np.arange(count) + 0.5) / count * np.ptp(along)
        chosen = spine[[(np.abs(along - place) - deepest).argmin() for place in places]]
        scale = box.width / small.shape[1], box.height / small.shape[0]
        return [(box.left + x * scale[0], box.top + y * scale[1]) for x, y in chosen.tolist()]


def read_marks(mask: np.ndarray | None) -> list[Mark]:
    """The marks of a boolean mask of the picture, largest first."""
    if mask is None:
        return []
    parts = components(mask)
    if len(parts) > MOST_MARKS:
        raise ImCompleteError(
            f"The mask has {len(parts)} separate marks. Point at {MOST_MARKS} objects or fewer, with one mark each."
        )
    frame = (mask.shape[0], mask.shape[1])
    marks = [_read_mark(part, frame) for part in parts]
    arcs = [mark for mark in marks if (mark.is_loop or not mark.encloses) and _runs_out(mark.painted, frame)]
    if len(arcs) > 1 and (loop := _closed_by_frame(joined([arc.painted for arc in arcs]), frame)):
        return [loop, *(mark for mark in marks if mark not in arcs)]
    return [(mark in arcs and _closed_by_frame(mark.painted, frame)) or mark for mark in marks]


def is_thin_loop(painted: Region, frame: Size) -> bool:
    """Whether a mask goes around more than it covers, which suggests that its inside was meant."""
    if 2 * painted.area > painted.box.area:
        return False
    small = _small(painted)
    mark = _read_mark(Region(Box.of(small.shape), small), frame)
    return mark.is_loop and 2 * mark.painted.area < mark.spans.area and len(components(small)) <= 2


def _read_mark(painted: Region, frame: Size) -> Mark:
    """One connected part. A loop need not be closed."""
    small = _small(painted)
    outer = hull(small)
    room = _depth(outer & ~small)
    rows, columns = (np.argwhere(small) - np.unravel_index(room.argmax(), room.shape)).T
    directions = np.histogram(np.arctan2(rows, columns), _DIRECTIONS, (-np.pi, np.pi))[0]
    enclosed = max((part.area for part in components(filled(small) & ~small)), default=0)
    if enclosed >= _ENCLOSED * np.count_nonzero(outer) and filled(small).sum() > 0.6 * outer.sum():
        whole = filled(painted.mask)  # A gap can close when the mark is reduced.
        return Mark(painted, Region(painted.box, whole if whole.mean() > 0.5 * outer.mean() else hull(whole)), True)
    if room.max() >= _ROOMY * _depth(outer).max() and np.count_nonzero(directions) >= _SURROUNDED * _DIRECTIONS:
        return Mark(painted, Region(painted.box, hull(painted.mask)), True)
    width = 2 * _depth(small).max() * painted.box.width / small.shape[1] / max(frame)
    is_box = small.mean() > 0.97 and width > _SMALLEST_BOX and max(small.shape) < 4 * min(small.shape)
    return Mark(painted, painted, bool(is_box or width > _WIDEST_BRUSH))


def _runs_out(stroke: Region, frame: Size) -> bool:
    """Whether a stroke has both ends on the picture's edge, or runs along it, as when a loop leaves the picture."""
    touches = components(stroke.mask & _on_edge(stroke.box, frame))
    return len(touches) > 1 or any(2 * each.area > max(stroke.box.size) > 2 * min(stroke.box.size) for each in touches)


def _closed_by_frame(arcs: Region, frame: Size) -> Mark | None:
    """The one loop that the arcs make with the picture's edge, if they all lie around it."""
    edge = _on_edge(arcs.box, frame)
    corners = edge & (cv2.blur(edge.astype(np.float32), (3, 3), borderType=cv2.BORDER_REPLICATE) > 0.8)
    outer = hull(arcs.mask | corners)
    depth = _depth(_small(Region(arcs.box, outer)))
    closed = _read_mark(Region(arcs.box, arcs.mask | (edge & outer)), frame)
    around = depth[_small(arcs)].max() < 0.6 * depth.max()
    return closed._replace(painted=arcs) if closed.is_loop and around else None


def _on_edge(box: Box, frame: Size) -> np.ndarray:
    rows, columns = np.ogrid[box.slices]
    return np.isin(rows, (0, frame[0] - 1)) | np.isin(columns, (0, frame[1] - 1))


def _small(region: Region) -> np.ndarray:
    return resize_mask(region.mask, at_most(region.box.size, _SIDE), cover=0)


def _depth(mask: np.ndarray) -> np.ndarray:
    return distance_to(~np.pad(mask, 1))[1:-1, 1:-1]


def _contours(mask: np.ndarray) -> list[np.ndarray]:
    return list(cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0])


def filled(mask: np.ndarray) -> np.ndarray:
    """A mask with all that it encloses."""
    return cv2.drawContours(mask.astype(np.uint8), _contours(mask), -1, (1,), -1).view(bool)


def hull(mask: np.ndarray) -> np.ndarray:
    corners = cv2.convexHull(np.concatenate(_contours(mask)))
    return cv2.fillConvexPoly(mask.astype(np.uint8), corners, (1,)).view(bool)
