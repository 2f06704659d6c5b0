"""What a job carries to another place in its picture."""

from dataclasses import dataclass

import cv2
import numpy as np

from ..errors import ImCompleteError
from ..image.canvas import band_width
from ..image.geometry import Size, at_most, resize, resize_mask
from ..image.masks import distance_to
from ..image.pictures import rgb
from ..image.regions import Region
from ..loading.models import Models
from ..perception.sam import has_sam
from ..selection.selector import outline_in
from ..selection.things import NOWHERE, iou, share_in
from ..values import Report
from .warp import Warp

SCALES = (0.1, 10)
REACH = 0.008  # Of the longer side: how far past a given mask an object and its contact shadow may reach.
_SIDE = 200  # Whether a mask follows an edge is judged at this size.
_SMALLEST = 24  # Pixels along the longer side.
_EDGE = 1.25  # An outline is on an edge if it has this many times the contrast of the lines beside it.
_FILLS, _CONTAINED = (0.3, 0.93), 0.9  # An object's share of a loose mask, and its own share that lies in the mask.
_NO_EDGE = "The mask follows no object's edge, so all that it covers was taken. A stroke can point at the object."
_CUT_OUT = "The mask was painted loosely, so the object was cut out inside it."


@dataclass(frozen=True, eq=False)
class Load:
    """The object in `outline`, and the `warp` that carries it.

    Its `shadow` goes with it. It stays inside `room`, if it has one, and with `behind` passes behind what is nearer.
    """

    outline: Region
    warp: Warp
    shadow: Region = NOWHERE
    room: Region | None = None
    behind: bool = False


def check_scale(**factors: float) -> None:
    for name, factor in factors.items():
        if not SCALES[0] <= factor <= SCALES[1]:
            raise ImCompleteError(f"The {name} is {factor:g}, but must be from {SCALES[0]} to {SCALES[1]}.")


def fringe(frame: Size) -> float:
    """The pixels around a given mask that are repainted with it. With the fill's band, under 1% of the frame."""
    return float(np.clip(max(frame) / 100 - band_width(frame) - 1, 0, 1 + max(frame) / 400))


def tightened(picture: np.ndarray, mask: Region, models: Models) -> tuple[Region, Report]:
    """A given mask as it is, or if it was painted loosely over one object, that object's part of it."""
    if max(mask.box.size) < _SMALLEST or not has_sam() or follows_edges(picture, mask):
        return mask, Report()
    found = outline_in(picture, mask, models)
    if not (_FILLS[0] < share_in(mask, found) < _FILLS[1] and share_in(found, mask) > _CONTAINED):
        return mask, Report() if iou(found, mask) > _FILLS[1] - 0.1 else Report(doubted=(_NO_EDGE,))
    return Region.of(found.on(mask.box) & mask.mask, mask.box), Report(found=(_CUT_OUT,))


def follows_edges(picture: np.ndarray, mask: Region) -> bool:
    """Whether colours change more across a mask's outline than across the lines just inside and outside it."""
    view = mask.box.padded(max(mask.box.size) // 16 + 8, (picture.shape[0], picture.shape[1]))
    size = at_most(view.size, _SIDE)
    inside, crop = resize_mask(mask.on(view), size), picture[view.slices]
    if inside.all() or not inside.any():
        return True
    depth = distance_to(~inside) - distance_to(inside)
    depth -= np.sign(depth) / 2
    photo = resize(crop, size).astype(np.float32) if crop.shape[2] in (2, 4) else rgb(crop, size)
    normal = np.gradient(cv2.GaussianBlur(depth, (0, 0), 1.5))
    across = sum(slope * part[..., None] for slope, part in zip(np.gradient(photo, axis=(0, 1)), normal, strict=True))
    contrast = np.sqrt(np.linalg.norm(across, axis=2))

    def along(first: float, last: float) -> float:
        ring = (depth >= first) & (depth <= last)
        return float(contrast[ring].mean()) if ring.any() else 0.0

    return along(-1, 1) >= _EDGE * (along(-6, -3) + along(3, 6)) / 2
