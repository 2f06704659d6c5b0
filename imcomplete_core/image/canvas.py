"""Putting a painted crop back into the picture without a seam."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from .geometry import Box, Size, at_most, resize, resize_mask
from .masks import distance_to, grow, smooth_fill
from .pictures import ERASED, has_alpha, paste, rgb
from .regions import Region
from .tones import toned, tones_of

_STRIP = 128  # Rows that are mixed at a time: a large hole needs no large temporaries.
_DRIFT_SIDE = 128
_DRIFT_RING = 5
_DRIFT_LIMIT = 0.15  # A difference up to this counts in full, and one of twice this not at all.


def band_width(frame: Size, thickness: float = math.inf) -> int:
    """How far outside a hole its edge blends: 0.5% of the picture's longer side.

    It is less for a hole of little `thickness`, where the band would change far more than the hole does.
    """
    return int(min(max(frame) // 200, thickness / 16))


class Layer(NamedTuple):
    """Float RGB `colours`, which span `view` at any size, to replace `region` of a picture.

    They fade out over `band` pixels beyond the region, or are mixed in by `weight`, which spans the region's box.
    The picture keeps its alpha unless they bring their own: `alpha` is 1 to lay them over it, or spans `view`.
    """

    view: Box
    colours: np.ndarray
    region: Region
    band: int = 0
    weight: np.ndarray | None = None
    alpha: np.ndarray | float | None = None


def remove_drift(painted: np.ndarray, original: np.ndarray, hidden: np.ndarray, reach: int | None = None) -> np.ndarray:
    """`painted` without the colour shift that it shows against `original` on the ring around `hidden`.

    Both are float RGB [h,w,3] of one crop, and `hidden` marks the pixels of `original` that are not picture. The
    ring is `reach` pixels wide, by default 4% of the crop. A large difference is other content, not drift.
    """
    size = at_most(hidden.shape, _DRIFT_SIDE)
    inside = resize_mask(hidden, size, cover=0)
    ring = grow(inside, max(reach * size[0] / len(hidden) - 1, 1) if reach else _DRIFT_RING) & ~inside
    if not ring.any():
        return painted
    shift = resize(painted, size) - resize(original, size)
    shift *= np.clip(2 - np.abs(shift).max(2, keepdims=True) / _DRIFT_LIMIT, 0, 1)
    drift = cv2.GaussianBlur(smooth_fill(shift, ring), (0, 0), 2)
    return painted - resize(drift, (hidden.shape[0], hidden.shape[1]))


class Canvas:
    """A copy of a picture that is being painted. `pending` marks what is still hidden, and `changed` what is new.

    The colours of transparent pixels count as hidden. What is put on a black-and-white or toned photo gets its tones.
    """

    def __init__(self, picture: np.ndarray, pending: np.ndarray | None = None) -> None:
        self.picture = picture.copy()
        self.size: Size = (picture.shape[0], picture.shape[1])
        self.pending = np.zeros(self.size, bool) if pending is None else pending.copy()
        if has_alpha(picture):
            self.pending |= picture[..., -1] == 0
        self.changed = np.zeros(self.size, bool)
        self._tones = tones_of(picture, self.pending)

    def crop(self, view: Box, size: Size | None = None) -> np.ndarray:
        """The picture as it stands, as float RGB [h,w,3]. It is grey where it is transparent and not painted yet."""
        crop = self.picture[view.slices]
        colours = rgb(crop, size)
        if has_alpha(crop) and (clear := self.pending[view.slices] & (crop[..., -1] == 0)).any():
            colours[resize_mask(clear, size or view.size)] = ERASED
        return colours

    def put(self, layer: Layer) -> None:
        """Blend a layer in. Every painter's pixels reach the picture through here."""
        view, colours, region, band, weight, alpha = layer
        near = region.box if weight is not None else region.box.padded(band, self.size).intersect(view)
        if not near.area:
            return
        if weight is None:
            weight = np.clip(1 - distance_to(region.on(near)) / (band + 1), 0, 1)
        full = resize(colours, view.size, cv2.INTER_CUBIC)
        opacity = None if alpha is None else np.broadcast_to(np.asarray(alpha, np.float32), view.size)
        for top in range(near.top, near.bottom, _STRIP):
            strip = Box(near.left, top, near.right, min(top + _STRIP, near.bottom))
            rows, share = strip.within(view).slices, weight[strip.within(near).slices]
            painted = full[rows] if self._tones is None else toned(full[rows], self._tones)
            paste(self.picture, strip, painted, share, None if opacity is None else opacity[rows])
        self.changed[near.slices] |= weight > 0
        self.pending[region.box.slices] &= ~region.mask
