"""Boxes, crop windows and resizing. Sizes are (height, width); boxes exclude their far edges."""

import math
from typing import NamedTuple

import cv2
import numpy as np

Size = tuple[int, int]

MAP_SIDE = 512  # Label maps have at most this longer side, whatever the picture's size.


class Box(NamedTuple):
    """Whole pixels from (left, top) up to, but not including, (right, bottom)."""

    left: int
    top: int
    right: int
    bottom: int

    @classmethod
    def of(cls, size: tuple[int, ...]) -> "Box":
        """The whole frame of an array with this shape."""
        return cls(0, 0, size[1], size[0])

    @classmethod
    def around(cls, mask: np.ndarray) -> "Box":
        """The tightest box around a boolean mask; empty when the mask is."""
        left, top, width, height = cv2.boundingRect(np.ascontiguousarray(mask).view(np.uint8))
        return cls(left, top, left + width, top + height)

    @classmethod
    def covering(cls, left: float, top: float, right: float, bottom: float) -> "Box":
        """The smallest box that covers fractional edges."""
        return cls(math.floor(left), math.floor(top), math.ceil(right), math.ceil(bottom))

    @property
    def width(self) -> int:
        return max(self.right - self.left, 0)

    @property
    def height(self) -> int:
        return max(self.bottom - self.top, 0)

    @property
    def size(self) -> Size:
        return self.height, self.width

    @property
    def area(self) -> int:
        return self.width * self.height

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.top, self.top + self.height), slice(self.left, self.left + self.width)

    def intersect(self, other: "Box") -> "Box":
        return Box(*map(max, self[:2], other[:2]), *map(min, self[2:], other[2:]))

    def join(self, other: "Box") -> "Box":
        return Box(*map(min, self[:2], other[:2]), *map(max, self[2:], other[2:]))

    def iou(self, other: "Box") -> float:
        shared = self.intersect(other).area
        return shared / max(self.area + other.area - shared, 1)

    def padded(self, margin: int, frame: Size) -> "Box":
        """Larger by `margin` on every side, as far as the frame allows."""
        wide = Box(self.left - margin, self.top - margin, self.right + margin, self.bottom + margin)
        return wide.intersect(Box.of(frame))

    def within(self, outer: "Box") -> "Box":
        """The same pixels, counted from the corner of `outer`."""
        return self.shifted(-outer.left, -outer.top)

    def shifted(self, across: int, down: int) -> "Box":
        return Box(self.left + across, self.top + down, self.right + across, self.bottom + down)

    def scaled(self, frame: Size, target: Size) -> "Box":
        """The box that covers this one once `frame` is resized to `target`."""
        return Box(
            self.left * target[1] // frame[1],
            self.top * target[0] // frame[0],
            -(-self.right * target[1] // frame[1]),
            -(-self.bottom * target[0] // frame[0]),
        )

    def fractions(self, frame: Size) -> tuple[float, float, float, float]:
        return self.left / frame[1], self.top / frame[0], self.right / frame[1], self.bottom / frame[0]


def window(box: Box, frame: Size, context: float, smallest: int = 0) -> Box:
    """A crop around `box`, `context` times its longer side, square where the frame has room.

    At the frame's edge the crop slides inward, so it never needs padding. `smallest` caps the zoom.
    """
    side = max(round(max(box.size) * context), max(box.size), smallest)
    height, width = min(side, frame[0]), min(side, frame[1])
    left = min(max((box.left + box.right - width) // 2, 0), frame[1] - width)
    top = min(max((box.top + box.bottom - height) // 2, 0), frame[0] - height)
    return Box(left, top, left + width, top + height)


def with_area(size: tuple[int, ...], area: float, multiple: int = 1) -> Size:
    """The size of about `area` pixels with the same aspect ratio, each side a multiple of `multiple`."""
    scale = math.sqrt(area / (size[0] * size[1])) / multiple
    return max(round(size[0] * scale), 1) * multiple, max(round(size[1] * scale), 1) * multiple


def at_most(size: tuple[int, ...], longest: int) -> Size:
    """`size`, reduced if its longer side is over `longest`."""
    scale = min(longest / max(size[:2]), 1)
    return max(round(size[0] * scale), 1), max(round(size[1] * scale), 1)


def same_shape(size: tuple[int, ...], other: tuple[int, ...]) -> bool:
    """Whether two sizes have one aspect ratio, but for rounding."""
    return abs(size[0] * other[1] - size[1] * other[0]) <= max(*size[:2], *other[:2])


def resize(array: np.ndarray, size: Size, enlarge: int = cv2.INTER_LINEAR) -> np.ndarray:
    """Resize [H,W] or [H,W,C] values: averaged when they shrink, interpolated when they grow."""
    if array.shape[:2] == size:
        return array
    shrinking = size[0] * size[1] < array.shape[0] * array.shape[1]
    if shrinking and array.ndim == 3 and array.shape[2] > 4:  # OpenCV averages at most four channels at a time.
        return np.dstack([resize(array[..., first : first + 4], size) for first in range(0, array.shape[2], 4)])
    resized = cv2.resize(array, size[::-1], interpolation=cv2.INTER_AREA if shrinking else enlarge)
    return resized.reshape(size + array.shape[2:])


def resize_labels(labels: np.ndarray, size: Size) -> np.ndarray:
    """Resize a uint8 label map without mixing its values."""
    return cv2.resize(labels, size[::-1], interpolation=cv2.INTER_NEAREST_EXACT)


def resize_mask(mask: np.ndarray, size: Size, cover: float = 0.5) -> np.ndarray:
    """Resize a boolean mask: a new pixel is set where over `cover` of it was. With 0, nothing set is lost."""
    if mask.shape == size:
        return mask
    levels = mask.astype(np.float32) if cover == 0 else mask.view(np.uint8) * np.uint8(255)
    return resize(levels, size) > cover * 255
