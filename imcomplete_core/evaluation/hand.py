"""Marks as a hand might paint them, drawn from an object's true outline."""

import cv2
import numpy as np

from ..image.geometry import Box, Size
from ..image.masks import distance_to

_BRUSH = 0.0125  # Of the picture's longer side: 8 pixels on a COCO photo.


def stroke_on(outline: np.ndarray, random: np.random.Generator, length: float = 0.3) -> np.ndarray:
    """A straight stroke in any direction, `length` of the object's longer side, that stops at its outline.

    Its middle is anywhere at least half as deep as the object's deepest point. With no length it is a click.
    """
    depth = distance_to(~np.pad(outline, 1))[1:-1, 1:-1]
    middle = random.choice(np.argwhere(depth >= depth.max() / 2))[::-1]
    angle, reach = random.uniform(0, np.pi), length * max(Box.around(outline).size) / 2
    ends = []
    for direction in (angle, angle + np.pi):
        path = np.rint(middle + np.arange(reach + 1)[:, None] * (np.cos(direction), np.sin(direction))).astype(int)
        path = path.clip(0, np.array(outline.shape[::-1]) - 1)
        ends.append(path[np.logical_and.accumulate(outline[path[:, 1], path[:, 0]])][-1])
    return _painted(np.array(ends), (outline.shape[0], outline.shape[1]))


def loop_around(outline: np.ndarray, random: np.random.Generator, slack: float = 0.12) -> np.ndarray:
    """A wobbling loop, about `slack` of the object's size outside its hull. It may run out of the picture."""
    angles = np.linspace(0, 2 * np.pi, 48) + random.uniform(0, 2 * np.pi)
    outward = np.column_stack([np.cos(angles), np.sin(angles)])
    hull = cv2.convexHull(np.argwhere(outline)[:, ::-1].astype(np.int32))[:, 0]
    wobble = 1 + sum(0.3 * np.sin(turns * angles + random.uniform(0, 2 * np.pi)) for turns in (1, 3))
    margin = slack * np.sqrt(Box.around(outline).area) * wobble + _BRUSH * max(outline.shape) / 2
    path = hull[(outward @ hull.T).argmax(1)] + outward * margin[:, None]
    return _painted(path, (outline.shape[0], outline.shape[1]))


def scratch(frame: Size, random: np.random.Generator, width: int, brush: int) -> tuple[np.ndarray, np.ndarray]:
    """A curved scratch's opacity, and the mask of a brush that follows it loosely."""
    start, bend, end = random.uniform(0.1, 0.9, (3, 2)) * frame[::-1]
    along = np.linspace(0, 1, 64)[:, None]
    path = start + along * (end - start) + 0.5 * along * (1 - along) * (bend - start)
    opacity = cv2.polylines(
        np.zeros((4 * frame[0], 4 * frame[1]), np.uint8), [_whole(4 * path)], False, (255,), 4 * width
    )
    drift = (brush - width) / 5 * np.sin(along * random.uniform(6, 20, 2) + random.uniform(0, 2 * np.pi, 2))
    opacity = cv2.resize(opacity, frame[::-1], interpolation=cv2.INTER_AREA)
    return opacity / np.float32(255), _painted(path + drift, frame, brush)


def _painted(path: np.ndarray, frame: Size, brush: int | None = None) -> np.ndarray:
    width = brush or max(round(_BRUSH * max(frame)), 2)
    return cv2.polylines(np.zeros(frame, np.uint8), [_whole(path)], False, (1,), width).view(bool)


def _whole(path: np.ndarray) -> np.ndarray:
    return np.rint(path).astype(np.int32)
