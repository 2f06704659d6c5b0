"""Giving an enlarged painting the photo's own fine texture, which the model's working size cannot hold."""

import cv2
import numpy as np

from ...image.canvas import Canvas, Layer
from ...image.geometry import Box, Size, resize, with_area
from ...image.regions import Region
from ...values import HolePlan, Plan
from .patches import Guide, patched

_CUT_OFF = 0.5  # The blur, in working pixels, that stands for the enlargement.
_MOST_GAIN = 1.3
_GRAIN = 0.003  # Roughness under this is a camera's noise, which even a smooth painting should get.


def add_detail(canvas: Canvas, plan: Plan, hole: HolePlan, view: Box, size: Size, band: int, seed: int) -> Layer:
    """The hole's background, painted as `view` at `size`, with what is finer than one of those pixels.

    The detail comes from patches of the photo that look alike. It is weakened where the painting is smoother than
    they are, so that their edges do not show through.
    """
    guide = Guide(canvas.crop(view, size), plan.labels(view, size), canvas.changed[view.slices])
    near = hole.region.box.padded(band, plan.size).intersect(view)
    kept = hole.new_object.region.on(near) if hole.new_object else None
    soft = Layer(near, canvas.crop(near), hole.region, band)
    return with_detail(soft, canvas.picture, view, guide, seed, kept)


def with_detail(
    layer: Layer, picture: np.ndarray, view: Box, guide: Guide, seed: int, kept: np.ndarray | None = None
) -> Layer:
    """`layer`, a full-size part of the guide, with the detail of patches from `view` except where it is `kept`."""
    near, soft, region, band = layer[:4]
    sharp = patched(picture[view.slices], Region(region.box.within(view), region.mask), guide, band, seed)
    fine, scale = sharp.crop(near.within(view)), view.width / guide.colours.shape[1]
    small = with_area(near.size, near.area / scale**2)
    gain = np.minimum(_roughness(resize(soft, small)) / _roughness(resize(fine, small)), _MOST_GAIN)
    gain = resize(gain, near.size)
    if kept is not None:
        gain[kept] = 0
    fine -= cv2.GaussianBlur(fine, (0, 0), _CUT_OFF * scale)
    fine *= gain[..., None]
    return layer._replace(colours=np.add(soft, fine, out=fine))


def _roughness(colours: np.ndarray) -> np.ndarray:
    """The local strength [h,w] of the finest detail that `colours` hold; never 0."""
    return cv2.GaussianBlur(np.abs(colours - cv2.GaussianBlur(colours, (0, 0), 1)).mean(2), (0, 0), 1) + _GRAIN
