"""Telling whether a picture is the one that a plan was made from, without keeping what its holes hide."""

from collections.abc import Sequence

import numpy as np

from .geometry import Box, resize
from .pictures import rgb
from .regions import Region, union

SIDE = 16
_SAMPLES = 256  # Along each side, at most twice this many pixels are read.
_LEAST_VISIBLE = 0.25
_STEEPEST = 3  # How much more contrast a grade may have. Without a limit, any picture would match a flat one.
_TOLERANCE = 8  # Grey levels of 255.


def fingerprint(picture: np.ndarray, holes: Sequence[Region]) -> bytes:
    """The mean grey of the visible pixels in each cell of a grid, from 1 to 255. A cell that is hidden is 0."""
    sampled = tuple(slice(None, None, max(side // _SAMPLES, 1)) for side in picture.shape[:2])
    visible = ~union(holes, Box.of((picture.shape[0], picture.shape[1])))[sampled]
    grey = np.where(visible, np.clip(rgb(picture[sampled]), 0, 1).mean(2), np.float32(0))
    total, share = (resize(plane, (SIDE, SIDE)) for plane in (grey, visible.astype(np.float32)))
    levels = np.clip(np.rint(255 * total / np.maximum(share, _LEAST_VISIBLE)), 1, 255)
    return np.where(share >= _LEAST_VISIBLE, levels, 0).astype(np.uint8).tobytes()


def difference(first: bytes, second: bytes) -> float:
    """The share of the frame in which two fingerprints differ, as they are or once their tones are matched."""
    one, other = (np.frombuffer(each, np.uint8).astype(np.float32) for each in (first, second))
    known = (one > 0) & (other > 0)
    if not known.any():
        return 0.0
    one, other = one[known], other[known]
    graded = np.maximum(np.abs(one - _graded(other, one)), np.abs(other - _graded(one, other)) / _STEEPEST)
    return float(min(np.mean(np.abs(one - other) > _TOLERANCE), np.mean(graded > _TOLERANCE)))


def _graded(levels: np.ndarray, target: np.ndarray) -> np.ndarray:
    """`levels` through the rising tone curve that gives them the histogram of `target`."""
    return np.sort(target)[np.searchsorted(np.sort(levels), levels)]
