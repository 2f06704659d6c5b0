"""A set of pixels that costs only its own box, whatever the picture's size."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from .geometry import Box, Size, resize_mask


@dataclass(frozen=True, eq=False)
class Region:
    """A set of pixels, kept as a boolean `mask` of its `box` alone."""

    box: Box
    mask: np.ndarray

    @classmethod
    def of(cls, mask: np.ndarray, view: Box | None = None) -> "Region":
        """The set pixels of a boolean mask that spans `view`, by default the whole picture."""
        tight = Box.around(mask)
        left, top = view[:2] if view else (0, 0)
        return cls(tight.shifted(left, top), mask[tight.slices].copy())

    @property
    def area(self) -> int:
        return int(np.count_nonzero(self.mask))

    def on(self, view: Box) -> np.ndarray:
        """The region as a new boolean mask that spans `view`."""
        return union([self], view)

    def scaled(self, frame: Size, target: Size, cover: float = 0.5) -> "Region":
        """The region once `frame` is resized to `target`; `cover` as in `resize_mask`."""
        if not self.box.area:
            return self
        box = self.box.scaled(frame, target)
        return Region(box, resize_mask(self.on(box.scaled(target, frame)), box.size, cover))


def union(regions: Sequence[Region], view: Box) -> np.ndarray:
    """The regions together, as a boolean mask of `view`."""
    canvas = np.zeros(view.size, bool)
    for region in regions:
        shared = region.box.intersect(view)
        if shared.area:
            canvas[shared.within(view).slices] |= region.mask[shared.within(region.box).slices]
    return canvas


def joined(regions: Sequence[Region]) -> Region:
    """The regions as one."""
    box = reduce(Box.join, (region.box for region in regions))
    return Region(box, union(regions, box))
