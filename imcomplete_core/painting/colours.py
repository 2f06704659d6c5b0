"""Keeping a generated background within the colours that the photo itself shows."""

import cv2
import numpy as np

from ..masks import grow, smooth_fill

_OPPONENT = np.array([[1, 1, 1], [1, 0, -1], [1, -2, 1]], np.float32) / np.sqrt([[3], [2], [6]], dtype=np.float32)
_FEWEST_SEEN = 40
_REACH = 0.2  # Of the crop's longer side.
_BORDER = 2  # Pixels along a label's border that may belong to its neighbour.
_OUTLIER = 3.0


def in_photo_colours(draft: np.ndarray, photo: np.ndarray, hole: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """`draft`, where each label strays from its visible part no further than that part varies.

    So a flat wall stays flat, and grey grass stays grey. Both pictures are float RGB [h,w,3], and `photo` is not read
    under `hole`. The few large differences that make an edge or a detail are kept.
    """
    made, real = draft @ _OPPONENT.T, np.where(hole[..., None], np.float32(0), photo) @ _OPPONENT.T
    shift, reach = np.zeros_like(made), _REACH * max(hole.shape)
    near = grow(hole, reach) & ~hole
    for label in np.unique(labels[hole]):
        own = labels == label
        seen = grow(own, -_BORDER) & near
        if np.count_nonzero(seen) >= _FEWEST_SEEN:
            variation = np.abs(real - cv2.blur(smooth_fill(real, seen), (int(reach) | 1,) * 2))
            usual = np.median(variation[seen], 0)
            ordinary = seen & (variation.sum(2) <= _OUTLIER * np.median(variation[seen].sum(1)))
            stray = made - smooth_fill(real, ordinary)
            typical = np.median(np.abs(stray[own & hole]), 0)
            excess = 1 - np.minimum(usual / (typical + 1e-6), 1)
            shift[own & hole] = -excess * stray[own & hole].clip(-_OUTLIER * typical, _OUTLIER * typical)
    return draft + shift @ _OPPONENT
