"""Continuing the visible objects that a hole cuts, from their outlines."""

import cv2
import numpy as np
import torch

from ..image.geometry import Box, resize
from ..image.masks import components, grow
from ..loading.models import Models
from ..networks.amodal import HIDDEN, OUTSIDE, SIDE, VISIBLE, AmodalNetwork
from ..values import Scene
from ..vocabulary.classes import LIVING

_CONTEXT = 2.2
_RIM = 5  # Map pixels around a hole, where the scene's outlines are unreliable.
_FEWEST_SEEN = 24
_MARGIN_CREDIT = 0.15  # An object that meets a margin is surely cut, where beside a hole it may just end.


@torch.no_grad()
def continue_objects(scene: Scene, hidden: np.ndarray, layout: np.ndarray, chance: float, models: Models) -> None:
    """Mark on `layout` where each object goes on into `hidden` with over this `chance`. Smaller ones lie on top."""
    size, unsure = (layout.shape[0], layout.shape[1]), grow(hidden, _RIM)
    beside, shown = grow(unsure, 2), Box.around(~hidden)
    margin, floor = np.ones(size, bool), shown.bottom
    margin[shown.slices] = False
    for instance in sorted(scene.instances, key=lambda each: -each.box.area * each.shape.mean()):
        box, seen = instance.box.scaled(scene.size, size).intersect(Box.of(size)), np.zeros(size, bool)
        seen[box.slices] = resize(instance.shape, box.size) > 0.5
        seen &= ~unsure
        if np.count_nonzero(seen) < _FEWEST_SEEN or not (seen & beside).any():
            continue
        network, square = models.network(AmodalNetwork), square_around(seen)
        marks = torch.from_numpy(amodal_marks(seen, unsure, square)).to(network.device)
        both = network(torch.stack([marks, marks.flip(1)]), marks.new_full((2,), instance.category, dtype=torch.long))
        likely = (both[0].sigmoid() + both[1].sigmoid().flip(1)).cpu().numpy() / 2
        likely = cv2.warpAffine(cv2.GaussianBlur(likely, (0, 0), 0.7), square, size[::-1])
        touching = grow(seen, 1.5)
        goes_on = likely > chance - _MARGIN_CREDIT * margin
        if instance.category in LIVING and floor < size[0]:  # Rather than end in mid-air, they leave the frame.
            goes_on[floor:] |= np.logical_or.accumulate(goes_on[floor:]) & (goes_on[floor:].mean(0) > 0.5)
        for part in components(goes_on & unsure):
            if touching[part.box.slices][part.mask].any():
                layout[part.box.slices][part.mask & hidden[part.box.slices]] = instance.category


def square_around(seen: np.ndarray) -> np.ndarray:
    """The affine map [2,3] from the network's grid to a square around the visible part of an object."""
    box = Box.around(seen)
    step = _CONTEXT * max(box.size) / SIDE
    centre = (np.add(box[:2], box[2:]) - 1) / 2
    return np.column_stack([np.eye(2) * step, centre - step * (SIDE - 1) / 2])


def on_square(marks: np.ndarray, square: np.ndarray) -> np.ndarray:
    """A uint8 map on the network's grid, and OUTSIDE beyond its edges."""
    flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(marks, square, (SIDE, SIDE), flags=flags, borderValue=(OUTSIDE,))


def amodal_marks(seen: np.ndarray, hidden: np.ndarray, square: np.ndarray) -> np.ndarray:
    """The network's input."""
    return on_square(np.where(hidden, np.uint8(HIDDEN), seen * np.uint8(VISIBLE)), square)
