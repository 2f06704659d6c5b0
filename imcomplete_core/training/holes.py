"""Holes that hide one object, as an artist's scribble would, and crops around them."""

import cv2
import numpy as np

from ..image.geometry import Box, Size


def ragged_hole(box: Box, frame: Size, random: np.random.Generator, looseness: float = 0.12) -> np.ndarray:
    """The paper's hole: `box`, and thick lines through 50 points around it. A boolean mask of the frame."""
    hole = np.zeros(frame, np.uint8)
    hole[box.slices] = 1
    reach = looseness * np.array([box.width, box.height])
    points = random.uniform(np.array(box[:2]) - reach, np.array(box[2:]) + reach, (50, 2))
    thickness = max(round(min(box.size) * random.uniform(0.06, 0.14)), 2)
    cv2.polylines(hole, [np.rint(points).astype(np.int32)], False, (1,), thickness)
    return hole.view(bool)


def close_crop(box: Box, frame: Size, random: np.random.Generator) -> Box:
    """The paper's crop: a random one of which the object's box takes 10% to 50%, as far as the photo allows."""
    side = (box.area / random.uniform(0.1, 0.5)) ** 0.5
    height, width = (min(max(round(side), int(own * 1.2)), whole) for own, whole in zip(box.size, frame, strict=True))
    left = int(random.integers(max(box.right - width, 0), min(box.left, frame[1] - width) + 1))
    top = int(random.integers(max(box.bottom - height, 0), min(box.top, frame[0] - height) + 1))
    return Box(left, top, left + width, top + height)
