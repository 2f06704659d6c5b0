"""Saying when a hole is more than the built-in painter can fill from the rest of the photo."""

import cv2
import numpy as np

from ..image.geometry import Box, at_most
from ..image.masks import grow, thickness
from ..image.pictures import rgb
from ..image.regions import union
from ..values import Plan, Report

_SIDE = 64
_LARGE, _THICK = 0.25, 0.25  # Of the frame's area, and of its shorter side.
_RING = 6  # Pixels of that side.
_EDGE, _BUSY = 0.15, 0.15  # A step in colour that is an edge, and the share of the ring that may have one.


def beyond_reach(picture: np.ndarray, plan: Plan) -> Report:
    """A doubt if much of the frame is to be filled, and what lies around it is not plain."""
    share = sum(part.region.area for hole in plan.holes for part in hole.segments if not part.new) / np.prod(plan.size)
    if share < _LARGE:
        return Report()
    size = at_most(plan.size, _SIDE)
    hidden = union([hole.region.scaled(plan.size, size, cover=0) for hole in plan.holes], Box.of(size))
    solid = union([hole.region.scaled(plan.size, size, cover=0.9) for hole in plan.holes], Box.of(size))
    ring = grow(hidden, _RING) & ~grow(hidden, 1.5)
    steps = cv2.morphologyEx(rgb(picture, size), cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)).max(2)
    if thickness(solid, closed=False) < _THICK * min(size) or (ring.any() and (steps[ring] > _EDGE).mean() < _BUSY):
        return Report()
    doubt = f"The fill is {share:.0%} of the frame, and may be smeared. A checkpoint can invent what the photo lacks."
    return Report(doubted=(doubt,))
