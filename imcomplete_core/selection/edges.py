"""An outline's edge at full resolution: each pixel near it is read as a mix of the colours on either side."""

from collections.abc import Sequence

import cv2
import numpy as np

from ..image.geometry import Box, at_most, resize, resize_mask
from ..image.masks import distance_to, smooth_fill
from ..image.pictures import rgb
from ..image.regions import Region

_SIDE = 768  # The colours on either side vary slowly, and are estimated at this size.
_MATTE_REACH = 0.012  # Of the object's longer side.
_NOISE = 0.08  # Colours that differ by much less than this cannot place an edge.


def matte(picture: np.ndarray, region: Region, reach: float | None = None) -> tuple[Box, np.ndarray]:
    """A box a little larger than `region`, and the object's float32 opacity in it, for a cut-out with soft hair.

    The opacity departs from the region only within `reach` pixels of its edge.
    """
    if not region.box.area:
        return region.box, np.zeros(region.box.size, np.float32)
    reach = reach or max(_MATTE_REACH * max(region.box.size), 2)
    view = region.box.padded(round(3 * reach) + 2, (picture.shape[0], picture.shape[1]))
    mask, size = region.on(view), at_most(view.size, _SIDE)
    small, scale = resize_mask(mask, size), size[0] / view.height
    opacity = mask.astype(np.float32)
    if small.all() or not small.any():
        return view, opacity
    depth = (distance_to(~small) - distance_to(small) + np.where(small, -0.5, 0.5).astype(np.float32)) / scale
    # A thin part has no pixel that is far from its edge, so its middle stands for its colour.
    width = 2 * round(reach * scale) + 1
    middle = small & (depth >= cv2.dilate(depth, np.ones((width, width), np.uint8)))
    colours, sure, clear = rgb(picture[view.slices], size), (depth >= reach) | middle, depth <= -reach
    sides = [smooth_fill(colours, known) for known in (sure, clear if clear.any() else ~small)]
    rows, columns = np.nonzero(resize_mask((np.abs(depth) < reach) & ~middle, view.size))
    at = rows * size[0] // view.height, columns * size[1] // view.width
    if len(rows):
        front, back = (side[at] for side in sides)
        seen, span = rgb(picture[view.slices][rows, columns][None])[0] - back, front - back
        contrast = np.square(span).sum(1)
        mix = np.clip((seen * span).sum(1) / (contrast + 1e-6), 0, 1)
        # A colour that is no mix of the two is a third thing's, and there the outline stands.
        stray = np.square(seen - mix[:, None] * span).sum(1)
        trust = contrast / (contrast + _NOISE**2 + 8 * stray) * np.clip(3 - 3 * np.abs(depth[at]) / reach, 0, 1)
        smooth = cv2.GaussianBlur(opacity, (3, 3), 0.6)[rows, columns]
        opacity[rows, columns] = trust * np.clip(1.2 * mix - 0.1, 0, 1) + (1 - trust) * smooth
    return view, opacity


def soft_mask(picture: np.ndarray, regions: Sequence[Region]) -> np.ndarray:
    """The regions' mattes together, as float32 [H,W] of the picture."""
    opacity = np.zeros(picture.shape[:2], np.float32)
    for view, own in (matte(picture, region) for region in regions):
        np.minimum(opacity[view.slices] + own, 1, out=opacity[view.slices])
    return opacity


def crisp(picture: np.ndarray, box: Box, logits: np.ndarray, cell: float) -> Region:
    """The region that `logits`, which span `box` in cells of `cell` pixels, give once its edge is on the picture's."""
    coarse = Region.of(resize(logits, box.size, cv2.INTER_CUBIC) > 0, box)
    if cell < 3 or not coarse.box.area:
        return coarse
    view, opacity = matte(picture, coarse, 0.75 * cell)
    parts = np.asarray(cv2.connectedComponents((opacity > 0.5).view(np.uint8))[1], np.int32)
    attached = np.zeros(parts.max() + 1, bool)
    attached[parts[coarse.on(view)]] = True
    attached[0] = False
    return Region.of(attached[parts], view)
