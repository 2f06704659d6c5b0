"""Photos in which each brightness has one colour: black and white, or sepia."""

import numpy as np

from .geometry import at_most, resize
from .pictures import LUMA, alpha_of, rgb

TONED = "The photo is black and white or toned, so what is painted has its tones."
_SAMPLES, _SIDE = 384, 96  # The picture is sampled, then averaged: JPEG keeps colour coarser than brightness.
_STEPS = 32
# How far half of the pixels, and all of them, may lie from their tone: in any photo, and more by the tint's strength.
_SCATTER, _TINTED_SCATTER = np.array([0.006, 0.035]), np.array([0.05, 0.22])
_NEUTRAL = 0.02
_STRONGEST_TINT = 0.35  # A stronger one must be exact, as an editor makes it. Lamplight is not.
_FAINT = 0.04  # Any hue may be this strong. Beyond it only sepia's counts: a blue or a green is sky, snow or grass.
_LEAST_RANGE = 0.3  # Of brightness. A grey wall has less, and may get a coloured object.
_BACKDROP = 0.8  # So may a page or a backdrop, where one brightness has this share.
_SHADOWS = 0.5  # A tinted print has darker parts. A beige wall has none.


def tones_of(picture: np.ndarray, hidden: np.ndarray | None = None) -> np.ndarray | None:
    """The tint [steps,3] at each brightness, if the colour picture has just one outside `hidden`."""
    if picture.shape[2] < 3:
        return None
    every, size = (slice(None, None, -(-max(picture.shape[:2]) // _SAMPLES)),) * 2, at_most(picture.shape, _SIDE)
    seen = (alpha_of(picture[every]) > 0.5) & (True if hidden is None else ~hidden[every])
    share = resize(seen.astype(np.float32), size)
    colours = resize(rgb(picture[every]) * seen[..., None], size)[share > 0.5] / share[share > 0.5, None]
    if len(colours) < _STEPS**2:
        return None
    luma, tints = (colours @ LUMA)[:, 0], colours - colours[:, 1:2]
    steps = np.rint(luma.clip(0, 1) * (_STEPS - 1)).astype(int)
    counts = np.bincount(steps)
    used = np.flatnonzero(counts)
    means = (np.bincount(steps, tint)[used] / counts[used] for tint in tints.T)
    tones = np.stack([np.interp(np.arange(_STEPS), used, mean) for mean in means], 1).astype(np.float32)
    strength, (dark, light) = np.ptp(tones, axis=1).max(), np.quantile(luma, (0.03, 0.97))
    scatter = np.quantile(np.abs(tints - _tints(luma, tones)).max(1), (0.5, 1))
    red, _, blue = tints.mean(0)
    is_sepia = 0 < red < -2 * blue
    allowed = _SCATTER + strength * _TINTED_SCATTER * (is_sepia and strength < _STRONGEST_TINT)
    if (scatter > allowed).any() or np.ptp(luma) < _LEAST_RANGE or counts.max() > _BACKDROP * len(luma):
        return None
    is_print = dark < _SHADOWS and light - dark > _LEAST_RANGE and (is_sepia or strength < _FAINT)
    return tones if strength < _NEUTRAL or is_print else None


def toned(colours: np.ndarray, tones: np.ndarray) -> np.ndarray:
    """Float RGB `colours` with their brightness, and the tints of `tones_of`."""
    luma = colours @ LUMA
    tints = _tints(luma[..., 0], tones)
    # The paper of a tinted print is its white.
    return np.minimum(luma - tints @ LUMA, 1 - tints.max(2, keepdims=True)) + tints


def _tints(luma: np.ndarray, tones: np.ndarray) -> np.ndarray:
    steps = np.linspace(0, 1, len(tones))
    return np.stack([np.interp(luma, steps, tone) for tone in tones.T], -1, dtype=np.float32)
