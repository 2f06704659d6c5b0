"""A smooth map that says where each pixel of a moved object comes from. Points are x and y, at pixel centres."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from ..image.geometry import Box, Size
from ..image.regions import Region


@dataclass(frozen=True, eq=False)
class Warp:
    """An affine `matrix` [2,3] from new points to old ones, plus a `bend` that is added to its answer.

    The bend is a cubic B-spline over the new points of `box`, with float32 control points [rows,columns,2].
    """

    matrix: np.ndarray
    bend: np.ndarray | None = None
    box: Box = Box(0, 0, 1, 1)  # noqa: RUF009

    @classmethod
    def about(
        cls,
        pivot: tuple[float, float],
        scale: tuple[float, float] = (1, 1),
        degrees: float = 0,
        shift: tuple[float, float] = (0, 0),
    ) -> "Warp":
        """Scaling and then turning clockwise about `pivot`, and then shifting. A negative scale mirrors."""
        cosine, sine = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
        back = np.diag(1 / np.array(scale, float)) @ [[cosine, sine], [-sine, cosine]]
        return cls(np.column_stack([back, pivot - back @ np.add(pivot, shift)]))

    @property
    def zoom(self) -> float:
        """By how much lengths grow."""
        return float(abs(np.linalg.det(self.matrix[:, :2])) ** -0.5)

    def sources(self, view: Box, size: Size | None = None) -> np.ndarray:
        """The old point of each pixel of `view`, sampled at `size` (default: its own), as float32 [h,w,2]."""
        height, width = size or view.size
        across = view.left + (np.arange(width) + 0.5) * view.width / width - 0.5
        down = view.top + (np.arange(height) + 0.5) * view.height / height - 0.5
        points = (down[:, None, None] * self.matrix[:, 1] + self.matrix[:, 2]).astype(np.float32)
        points = points + (across[:, None] * self.matrix[:, 0]).astype(np.float32)
        if self.bend is not None:
            rows = spline_weights((down - self.box.top) / self.box.height, self.bend.shape[0])
            columns = spline_weights((across - self.box.left) / self.box.width, self.bend.shape[1])
            for axis in range(2):
                points[..., axis] += rows @ self.bend[..., axis] @ columns.T
        return np.asarray(points)

    def covered(self, region: Region, view: Box, size: Size | None = None) -> np.ndarray:
        """Where a region is after the warp, as a boolean mask of `view`, sampled at `size`."""
        across, down = cv2.split(self.sources(view, size) - np.array(region.box[:2], np.float32))
        return cv2.remap(region.mask * np.uint8(255), across, down, cv2.INTER_LINEAR) > 127

    def carried(self, region: Region, frame: Size) -> Region:
        """The part of a region that is in the frame after the warp."""
        view = self.reach(region.box).intersect(Box.of(frame))
        return Region.of(self.covered(region, view) if view.area and region.box.area else np.zeros((1, 1), bool), view)

    def reach(self, old: Box) -> Box:
        """A box that holds all that comes from `old`."""
        corners = np.array([(x, y) for x in (old.left, old.right) for y in (old.top, old.bottom)]) - 0.5
        new = np.linalg.solve(self.matrix[:, :2], (corners - self.matrix[:, 2]).T).T + 0.5
        box = Box.covering(*new.min(0), *new.max(0))
        return box if self.bend is None else box.join(self.box)


def spline_weights(places: np.ndarray, count: int) -> np.ndarray:
    """The float32 weight [N,count] of each control point of a cubic B-spline, at `places` from 0 to 1."""
    apart = np.abs(np.clip(places, 0, 1)[:, None] * (count - 3) + 1 - np.arange(count))
    return ((np.maximum(2 - apart, 0) ** 3 - 4 * np.maximum(1 - apart, 0) ** 3) / 6).astype(np.float32)
