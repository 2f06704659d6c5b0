"""Lifting a broad shadow back to the light around it, so that the ground keeps its own texture."""

import cv2
import numpy as np

from ..image.canvas import Layer
from ..image.geometry import at_most, resize, resize_mask
from ..image.masks import components, grow, smooth_fill, thickness
from ..image.pictures import rgb
from ..image.regions import Region
from .ground import local_mean

_SIDE = 512
_THINNEST = 0.03  # Of the picture's longer side. A thinner shadow is nearly all penumbra, and is repainted.
_PENUMBRA = 0.006
_BLACK = 0.002
_DEEPEST = 3.5  # A greater gain would show the sensor's noise, not the ground.
_TEXTURE = (0.6, 1.6)  # How rough the relit ground may be, against the lit ground beside it.


def relight(picture: np.ndarray, shadow: Region, things: np.ndarray, repainted: np.ndarray) -> tuple[Layer, ...]:
    """A layer for the inside of each part of `shadow` that can be relit. Its edge is left to the painter.

    Both masks are of the picture: `things` lies on and around objects, and `repainted` is all that is to be replaced.
    """
    parts = (Region(part.box.shifted(*shadow.box[:2]), part.mask) for part in components(shadow.mask))
    return tuple(filter(None, (_relit(picture, part, things, repainted) for part in parts))) if shadow.box.area else ()


def _relit(picture: np.ndarray, part: Region, things: np.ndarray, repainted: np.ndarray) -> Layer | None:
    frame, width = (picture.shape[0], picture.shape[1]), thickness(part.mask, _SIDE)
    if width < _THINNEST * max(frame):
        return None
    view = part.box.padded(round(width), frame)
    core = grow(part.on(view), -max(_PENUMBRA * max(frame), 2)) & ~things[view.slices]
    size = at_most(view.size, _SIDE)
    inside, hidden = resize_mask(core, size), resize_mask(repainted[view.slices] | things[view.slices], size, cover=0)
    sigma = width * size[0] / view.height / 4
    ring = grow(inside, 4 * sigma) & ~hidden
    if np.count_nonzero(core) < 0.3 * part.area or not ring.any() or not inside.any():
        return None
    colours = rgb(picture[view.slices], size)
    lit = smooth_fill(local_mean(colours, ~hidden, sigma / 2), ~hidden)
    gain = (cv2.GaussianBlur(lit, (0, 0), sigma / 2) + _BLACK) / (
        smooth_fill(local_mean(colours, inside, sigma), inside) + _BLACK
    )
    relit = rgb(picture[view.slices]) * resize(gain, view.size)
    ratio = _roughness(relit, core) / _roughness(rgb(picture[view.slices]), resize_mask(ring, view.size))
    if np.median(gain[inside].mean(1)) > _DEEPEST or not _TEXTURE[0] < ratio < _TEXTURE[1]:
        return None
    return Layer(view, relit, Region.of(core, view))


def _roughness(colours: np.ndarray, where: np.ndarray) -> float:
    return float(np.abs(colours - local_mean(colours, where, 3))[where].mean()) + 0.003
