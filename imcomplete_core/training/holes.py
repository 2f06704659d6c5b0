"""Holes that hide one object, as an artist's scribble would."""

import cv2
import numpy as np

from ..geometry import Box, Size


def ragged_hole(box: Box, frame: Size, random: np.random.Generator, looseness: float = 0.12) -> np.ndarray:
    """The paper's hole: `box`, and thick lines through 50 points around it. A boolean mask of the frame."""
    hole = np.zeros(frame, np.uint8)
    hole[box.slices] = 1
    reach = looseness * np.array([box.width, box.height])
    points = random.uniform(np.array(box[:2]) - reach, np.array(box[2:]) + reach, (50, 2))
    thickness = max(round(min(box.size) * random.uniform(0.06, 0.14)), 2)
    cv2.polylines(hole, [np.rint(points).astype(np.int32)], False, (1,), thickness)
    return hole.view(bool)
