"""Making the network's paint look like the known pixels of its label. Pictures are float RGB [h,w,3]."""

import cv2
import numpy as np

from ..painting.fill.colours import blur_over

_PALETTE = 1500  # About this many known pixels stand for a label's colours.
_GRAIN = 4.0  # Contrast is judged on what is finer than this, in pixels.
_MOST_GAIN = 1.8


def within_colours(painted: np.ndarray, area: np.ndarray, known: np.ndarray) -> np.ndarray:
    """`painted` with `area` pulled to the nearest colours of `known`, so that no other label tints it."""
    colours = painted[known]
    palette, wanted = colours[:: max(len(colours) // _PALETTE, 1)], painted[area]
    nearest = (np.square(palette).sum(1) - 2 * wanted @ palette.T).argmin(1)
    pull = np.zeros_like(painted)
    pull[area] = palette[nearest] - wanted
    return np.clip(painted + blur_over(pull, area, 1) * area[..., None], colours.min(0), colours.max(0))


def with_contrast(painted: np.ndarray, area: np.ndarray, known: np.ndarray, share: float) -> np.ndarray:
    """`painted` with the texture of `area` raised, by `share` of the way, to that of the `known` pixels."""
    texture = painted - cv2.GaussianBlur(painted, (0, 0), _GRAIN)
    gain = np.median(np.abs(texture[known])) / (np.median(np.abs(texture[area])) + 1e-6)
    return painted + texture * area[..., None] * (share * (float(np.clip(gain, 1, _MOST_GAIN)) - 1))
