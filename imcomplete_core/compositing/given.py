"""Reading the artist's own mask of an object, which may be exact, traced by hand, or loosely painted over it."""

from typing import NamedTuple

import cv2
import numpy as np

from ..image.canvas import band_width
from ..image.geometry import Box, Size, at_most, resize, resize_mask
from ..image.masks import components, distance_to, grow
from ..image.pictures import rgb
from ..image.regions import Region, union
from ..loading.models import Models
from ..perception.sam import has_sam
from ..selection.selector import outline_in
from ..selection.things import iou, share_in
from ..values import Report

_SIDE = 200  # Whether a mask follows an edge is judged at this size.
_SMALLEST = 24  # Pixels along the longer side.
_TRACED, _EXACT = 1.06, 1.7  # The least `edge_contrast` of each kind of mask.
_WOBBLE = 0.018  # Of the object's longer side: how far a traced outline may be off.
_FILLS, _CONTAINED = (0.3, 0.93), 0.9  # An object's share of a loose mask, and its own share that lies in the mask.
_SPECK = 0.01  # Of the largest piece of SAM's outline.
_MOST_PARTS, _PART = 3, 0.015  # How many more things SAM looks for in a loose mask, and their least share of it.
_SAME = 0.8  # At this IoU with SAM's outline, a mask does follow an object.
_BEYOND = 2.5  # Times a loose mask's usual margin. What it covers further from the object is meant to go too.
_NO_EDGE = "The mask follows no object's edge, so all that it covers was taken. A stroke can point at the object."
_CUT_OUT = "The mask was painted loosely, so the object was cut out inside it."


class Reading(NamedTuple):
    """The object's `outline`, which may be `softness` pixels off, and all of the mask that `goes` with it."""

    outline: Region
    goes: Region
    softness: float | None = None
    report: Report = Report()


def fringe(frame: Size) -> float:
    """The pixels around a given mask that are repainted with it. With the fill's band, under 1% of the frame."""
    return float(np.clip(max(frame) / 100 - band_width(frame) - 1, 0, 1 + max(frame) / 400))


def read_given(picture: np.ndarray, mask: Region, models: Models) -> Reading:
    """A mask as it is, or if it was painted loosely over one object, that object's part of it."""
    contrast = edge_contrast(picture, mask) if max(mask.box.size) >= _SMALLEST else np.inf
    if contrast >= _EXACT:
        return Reading(mask, mask, max(fringe((picture.shape[0], picture.shape[1])), 2))
    whole = Reading(mask, mask, max(_WOBBLE * max(mask.box.size), 3))
    if contrast >= _TRACED or not has_sam():
        return whole
    found = outline_in(picture, mask, models)
    if not (_FILLS[0] < share_in(mask, found) < _FILLS[1] and share_in(found, mask) > _CONTAINED):
        return whole if iou(found, mask) > _SAME else whole._replace(report=Report(doubted=(_NO_EDGE,)))
    inside = _without_specks(found.on(mask.box) & mask.mask)
    for part in components(_beyond(inside, mask.mask)[1])[:_MOST_PARTS]:  # Such as a rider's board or an animal's tusk.
        if part.area > _PART * mask.area:
            more = outline_in(picture, Region(part.box.shifted(*mask.box[:2]), part.mask), models)
            inside |= more.on(mask.box) & mask.mask & (share_in(more, mask) > _CONTAINED)
    # The margin around the object is real background, which is better than any fill.
    goes = np.logical_or(*_beyond(inside, mask.mask))
    return Reading(Region.of(inside, mask.box), Region.of(goes, mask.box), None, Report(found=(_CUT_OUT,)))


def _without_specks(mask: np.ndarray) -> np.ndarray:
    parts = components(mask)
    return union([each for each in parts if each.area > _SPECK * parts[0].area], Box.of(mask.shape))


def _beyond(inside: np.ndarray, mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The part of a loose mask close around the object `inside` it, and the parts that reach far past its margin."""
    apart = distance_to(inside)
    margin = float(np.median(apart[mask & ~grow(np.pad(mask, 1), -1)[1:-1, 1:-1]]))
    far = _BEYOND * margin + 1
    return mask & (apart <= margin / 3), mask & ~inside & grow(mask & (apart > far), far)


def edge_contrast(picture: np.ndarray, mask: Region) -> float:
    """How many times more the colours change across a mask's outline than across the lines beside it."""
    view = mask.box.padded(max(mask.box.size) // 16 + 8, (picture.shape[0], picture.shape[1]))
    size = at_most(view.size, _SIDE)
    inside, crop = resize_mask(mask.on(view), size), picture[view.slices]
    if inside.all() or not inside.any():
        return np.inf
    depth = distance_to(~inside) - distance_to(inside)
    depth -= np.sign(depth) / 2
    photo = resize(crop, size).astype(np.float32) if crop.shape[2] in (2, 4) else rgb(crop, size)
    normal = np.gradient(cv2.GaussianBlur(depth, (0, 0), 1.5))
    across = sum(slope * part[..., None] for slope, part in zip(np.gradient(photo, axis=(0, 1)), normal, strict=True))
    contrast = np.sqrt(np.linalg.norm(across, axis=2))

    def along(first: float, last: float) -> float:
        ring = (depth >= first) & (depth <= last)
        return float(contrast[ring].mean()) if ring.any() else 0.0

    return along(-1, 1) / ((along(-6, -3) + along(3, 6)) / 2 + 1e-6)
