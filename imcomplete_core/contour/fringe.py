"""The fringe: pixels beside the old outline that still show the other side's colour, and are repainted too."""

from typing import NamedTuple

import cv2
import numpy as np

from ..image.geometry import at_most, resize_mask
from ..image.masks import distance_to, grow
from ..image.pictures import rgb
from ..image.regions import Region
from .edit import Edit

REACH = 0.01  # Of the longer side: no pixel further from the edit than this, and its tolerance, changes.
_WIDEST = 0.0065  # Of the longer side.
_RINGS = 6  # A large picture is reduced until the widest fringe has this many pixels.
_EDGE_ENERGY = 1.5  # A ring is part of the old edge if its gradients hold this many times the usual energy.


class Change(NamedTuple):
    """One label's adjusted area: `exact` as the outlines give it, and `solid` with a fringe of `width` pixels."""

    exact: Region
    solid: Region
    width: float


def with_fringe(picture: np.ndarray, edit: Edit, label: int, exact: Region) -> Change:
    """`exact` with as much of its label as it takes to leave no line where the old outline ran.

    That is nothing beside a clean cut, and a few pixels beside a soft edge or a loose mask. A hair-thin object keeps
    its fringe, to have something to draw from.
    """
    longest = max(edit.size)
    widest = max(_WIDEST * longest, min(REACH * longest, 2))
    near = exact.box.padded(int(2 * widest + edit.tolerance) + 3, edit.size)
    own, inside = (edit.inclusion(near) == label) & ~edit.adjusted(near), exact.on(near)
    size = at_most(near.size, round(max(near.size) * min(_RINGS / widest, 1)))
    rings = _edge_rings(rgb(picture[near.slices], size), resize_mask(own, size), resize_mask(inside, size), widest)
    # In a reduced picture a clean cut cannot be told from a soft edge within one ring.
    rings = max(rings, size != near.size)
    width = max(min(rings * max(near.size) / max(size) + 0.3, widest), edit.tolerance)
    distance = distance_to(inside)
    if not (own & (distance > width)).any():
        return Change(exact, exact, 0)
    return Change(exact, Region.of(inside | (own & (distance <= width)), near), width)


def _edge_rings(photo: np.ndarray, own: np.ndarray, inside: np.ndarray, widest: float) -> int:
    """How many rings of `own` pixels around `inside` hold the old edge, judged against the rings beyond them."""
    count = min(max(round(widest), 2), _RINGS)
    energy = sum(np.square(cv2.Sobel(photo, -1, *order)).sum(2) for order in ((1, 0), (0, 1)))
    ring = np.rint(distance_to(inside).clip(0, 2 * count + 2)).astype(int)
    counted = own & grow(own | inside, -2) & (ring <= 2 * count + 1)
    totals, pixels = (
        np.bincount(ring[counted], values, 2 * count + 2) for values in (np.asarray(energy)[counted], None)
    )
    means = totals / np.maximum(pixels, 1)
    edged = means[: count + 1] > _EDGE_ENERGY * np.median(means[count + 1 :]) + 1e-4
    edged[:2] = False  # The first ring's gradients span the outline itself.
    return int(np.flatnonzero(edged).max(initial=0))
