"""Keeping a generated background within the colours that the photo itself shows."""

import cv2
import numpy as np

from ...image.masks import distance_to, grow, smooth_fill

_OPPONENT = np.array([[1, 1, 1], [1, 0, -1], [1, -2, 1]], np.float32) / np.sqrt([[3], [2], [6]], dtype=np.float32)
_FEWEST_SEEN = 40
_REACH = 0.2  # Of the crop's longer side.
_BORDER = 2  # Pixels along a label's border that may belong to its neighbour.
_OUTLIER = 3.0
_SEAM_BLUR = 2.5
_LARGEST_STEP = 0.1  # The most that is corrected. A larger step is an edge.
_FADE = 0.12  # Of the crop's longer side.


def in_photo_colours(draft: np.ndarray, photo: np.ndarray, hole: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """`draft`, where each label strays from its visible part no further than that part varies.

    So a flat wall stays flat, and grey grass stays grey, and no step shows at the hole's edge.
    Both pictures are float RGB [h,w,3], and `photo` is not read under `hole`.
    The few large differences that make an edge or a detail are kept.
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
    matched = np.where(hole[..., None], made + shift, real)
    return draft + (shift + _seam(matched, hole, labels)) @ _OPPONENT


def blur_over(values: np.ndarray, counted: np.ndarray, sigma: float) -> np.ndarray:
    """A Gaussian blur of `values` [h,w,c] that reads only the `counted` pixels."""
    weight = counted[..., None].astype(np.float32)
    sums = cv2.GaussianBlur(np.concatenate([values * weight, weight], axis=2), (0, 0), sigma)
    return sums[..., :-1] / (sums[..., -1:] + 1e-6)


def _seam(colours: np.ndarray, hole: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """What to add inside the hole so that no step is left where a label crosses its edge. It fades inward."""
    step = (blur_over(colours, ~hole, _SEAM_BLUR) - blur_over(colours, hole, _SEAM_BLUR)).clip(
        -_LARGEST_STEP, _LARGEST_STEP
    )
    edge, correction = hole & grow(~hole, _SEAM_BLUR), np.zeros_like(colours)
    for label in np.unique(labels[edge]):
        own = labels == label
        if (crossing := edge & grow(own, -2 * _SEAM_BLUR)).any():
            fade = np.exp(-distance_to(crossing) / (_FADE * max(hole.shape)))[..., None]
            correction[own & hole] = (smooth_fill(step, crossing) * fade)[own & hole]
    return correction
