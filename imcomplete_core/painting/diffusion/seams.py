"""Joining a model's crop to the picture: the soft mask that it is given, and the alignment and feather after it."""

import cv2
import numpy as np

from ...image.geometry import at_most, resize, resize_mask
from ...image.masks import distance_to, grow, smooth_fill

_ALIGN_SIDES = (96, 512)
_MOST_SHIFT = 0.1  # Of the crop: a larger movement is a wrong match.
_KEEP_CONTRAST = 0.002  # Surroundings with less variance than this say little about the model's contrast.


def soft_mask(hidden: np.ndarray, mask: np.ndarray, fade: float) -> np.ndarray:
    """Float32 [H,W] that is 1 on `hidden`, falls to a half at the edge of `mask`, and to 0 `fade` pixels beyond."""
    beyond, within = distance_to(mask), distance_to(~mask)
    inner = 0.5 + 0.5 / (1 + distance_to(hidden) / np.maximum(within, 1))
    return np.where(mask, inner, 0.5 * np.clip(1 - beyond / (fade + 1), 0, 1)).astype(np.float32)


def feathered(painted: np.ndarray, original: np.ndarray, hidden: np.ndarray, width: float) -> np.ndarray:
    """`painted`, meeting `original` exactly at the edge of `hidden`, and its own self `width` pixels inside.

    What fades is the difference that the two show outside, continued inward. So nothing hidden is read, and the
    painting keeps its own texture up to the edge, where a cross-fade would show a blurred draft.
    """
    if width < 1 or hidden.all():
        return painted
    fade = np.clip(1 - distance_to(~hidden) / (width + 1), 0, 1)[..., None]
    edge = grow(hidden, 2) & ~hidden
    joined = painted + fade * fade * (3 - 2 * fade) * smooth_fill(original - painted, edge)
    return np.where(hidden[..., None], joined, original)


def realigned(painted: np.ndarray, original: np.ndarray, hidden: np.ndarray) -> np.ndarray:
    """A crop that was redrawn whole, moved, scaled and recoloured to fit `original` outside `hidden`."""
    if hidden.all():
        return painted
    fits = [_recoloured(each, original, ~hidden) for each in (painted, _moved(painted, original, ~hidden))]
    return min(fits, key=lambda fit: float(np.abs(fit - original)[~hidden].mean()))


def _moved(painted: np.ndarray, original: np.ndarray, known: np.ndarray) -> np.ndarray:
    """`painted` under the affine map that matches the known pixels best, found coarse to fine."""
    height, width = known.shape
    warp = np.eye(3)  # In fractions of the crop.
    for side in _ALIGN_SIDES:
        size = at_most(known.shape, side)
        pixels = np.array([[size[1], 0, -0.5], [0, size[0], -0.5], [0, 0, 1]])
        target, source = (resize(picture.mean(2), size) for picture in (original, painted))
        usable = grow(resize_mask(known, size), -2).view(np.uint8)
        guess = (pixels @ warp @ np.linalg.inv(pixels))[:2].astype(np.float32)
        until = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 30, 1e-4)
        try:
            _, found = cv2.findTransformECC(target, source, guess, cv2.MOTION_AFFINE, until, usable, 5)
        except cv2.error:  # Flat surroundings: there is nothing to match, and no shift would show.
            break
        warp = np.linalg.inv(pixels) @ np.vstack([found, (0, 0, 1)]) @ pixels
    if not np.abs(warp - np.eye(3)).max() < _MOST_SHIFT:
        return painted
    pixels = np.array([[width, 0, -0.5], [0, height, -0.5], [0, 0, 1]])
    matrix, flags = (pixels @ warp @ np.linalg.inv(pixels))[:2], cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(painted, matrix, (width, height), flags=flags, borderMode=cv2.BORDER_REPLICATE)


def _recoloured(painted: np.ndarray, original: np.ndarray, known: np.ndarray) -> np.ndarray:
    """`painted` with each channel's mean and spread on the known pixels made those of `original`."""
    has, wants = painted[known].astype(np.float64), original[known].astype(np.float64)
    gain = np.sqrt((wants.var(0) + _KEEP_CONTRAST) / (has.var(0) + _KEEP_CONTRAST))
    return painted * np.float32(gain) + np.float32(wants.mean(0) - gain * has.mean(0))
