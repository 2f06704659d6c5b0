"""The default segmenter: our scene head's stuff classes, and its masks for the detector's boxes."""

from collections.abc import Sequence

import cv2
import numpy as np
import torch
from torch import Tensor

from ..image.geometry import Box, Size, resize
from ..image.masks import grow
from ..image.pictures import to_tensor
from ..networks.scene import MASK_MARGIN, MASK_SIDE, SceneHead, cut_boxes
from ..values import Instance
from ..vocabulary.classes import STUFF_IDS, UNKNOWN
from .detector import Detection
from .families import likeliest_stuff
from .refine import follow_edges


def stuff_chances(head: SceneHead, grid: Tensor) -> np.ndarray:
    """For each cell of the features [1,384,h,w], the probabilities [h,w,54] of each stuff class and of any object."""
    return head.stuff(grid[0].permute(1, 2, 0)).softmax(-1).cpu().numpy()


def stuff_labels(chances: np.ndarray, photo: np.ndarray, covered: np.ndarray) -> np.ndarray:
    """The stuff map of float RGB `photo`. It is unknown where an object seems to be, away from what is `covered`."""
    # A cell that a hole or a found object covers says little about the stuff there, and borrows from its neighbours.
    clear = 1 - 0.95 * resize(covered.astype(np.float32), (chances.shape[0], chances.shape[1]))[..., None]
    stuff = chances[..., :-1] * ((1 - chances[..., -1:]) * clear) ** 3
    stuff = stuff + 0.7 * cv2.GaussianBlur(stuff, (0, 0), 1) + 0.02 * cv2.GaussianBlur(stuff, (0, 0), 3)
    stuff /= np.maximum(stuff.sum(-1, keepdims=True), 1e-20)
    coarse = likeliest_stuff(stuff)
    present = np.unique(coarse)
    votes = stuff[..., present] + (coarse[..., None] == present) * np.float32(0.3)
    cell = max(photo.shape[0] // len(chances), 2)
    fine = follow_edges(np.concatenate([votes, chances[..., -1:]], -1), photo, cell)
    labels = np.array(STUFF_IDS, np.uint8)[present][fine[..., :-1].argmax(-1)]
    labels[(fine[..., -1] > 0.6) & ~grow(covered, cell)] = UNKNOWN
    return labels


def outline_objects(
    head: SceneHead, grid: Tensor, photo: np.ndarray, found: Sequence[Detection], frame: Size
) -> list[Instance]:
    """A mask for each detection, whose boxes are in a picture of size `frame`."""
    if not found:
        return []
    boxes = torch.tensor([detection.box.fractions(frame) for detection in found], device=grid.device)
    categories = torch.tensor([detection.category for detection in found], device=grid.device)
    photos = cut_boxes(to_tensor(photo, grid.device), boxes, MASK_SIDE)
    logits = head.masks(cut_boxes(grid, boxes, MASK_SIDE // 4), photos, categories).float()
    shapes = logits[:, MASK_MARGIN:-MASK_MARGIN, MASK_MARGIN:-MASK_MARGIN].sigmoid().cpu().numpy()
    return [Instance(*detection, shape) for detection, shape in zip(found, shapes, strict=True)]


def instance_map(instances: Sequence[Instance], frame: Size, size: Size) -> np.ndarray:
    """Which instance each pixel shows, counted from 1, as uint8 of `size`. Smaller objects lie on top."""
    numbers = np.zeros(size, np.uint8)
    for index in sorted(range(len(instances)), key=lambda i: -instances[i].box.area * instances[i].shape.mean()):
        box = instances[index].box.scaled(frame, size).intersect(Box.of(size))
        if box.area:
            numbers[box.slices][resize(instances[index].shape, box.size) > 0.5] = index + 1
    return numbers
