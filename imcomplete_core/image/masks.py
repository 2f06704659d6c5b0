"""Operations on boolean masks, and smooth filling of what a mask hides."""

import cv2
import numpy as np

from .geometry import Box, Size, at_most, resize, resize_mask
from .regions import Region


def distance_to(mask: np.ndarray) -> np.ndarray:
    """Each pixel's distance to the nearest set pixel, float32; very large when none is set."""
    distance = cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    # OpenCV's last bit varies from call to call. The square of a distance is whole, so rounding that makes it exact.
    np.square(np.minimum(distance, 1e9, out=distance), out=distance)
    return np.sqrt(np.rint(distance, out=distance), out=distance)


def grow(mask: np.ndarray, pixels: float) -> np.ndarray:
    """The mask with its outline moved outward by `pixels`, or inward when negative."""
    grown = mask.copy()
    near = Box.around(mask).padded(int(abs(pixels)) + 1, (mask.shape[0], mask.shape[1])).slices
    if pixels and mask.any():
        grown[near] = distance_to(mask[near]) <= pixels if pixels > 0 else distance_to(~mask[near]) > -pixels
    return grown


def components(mask: np.ndarray) -> list[Region]:
    """The mask's connected parts, largest first."""
    view = Box.around(mask)
    if not view.area:
        return []
    _, parts, stats, _ = cv2.connectedComponentsWithStats(np.ascontiguousarray(mask[view.slices]).view(np.uint8))
    regions = []
    for index in np.argsort(-stats[1:, cv2.CC_STAT_AREA], kind="stable") + 1:
        left, top, width, height = stats[index, :4].tolist()
        box = Box(left, top, left + width, top + height)
        regions.append(Region(box.shifted(view.left, view.top), parts[box.slices] == index))
    return regions


def nearest_fill(values: np.ndarray, known: np.ndarray) -> np.ndarray:
    """`values` [H,W,...] with each pixel outside `known` taken from the nearest one in it."""
    if not known.any():
        return values.copy()
    _, source = cv2.distanceTransformWithLabels((~known).view(np.uint8), cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL)
    return values[known][source - 1]


def smooth_fill(values: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Float32 `values` [H,W,C] continued smoothly outside `known`. What was there is never read."""
    weight = known.astype(np.float32)[..., None]
    return _pull(np.where(known[..., None], values, np.float32(0)), weight)


def _pull(weighted: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Fill from a half-size copy wherever `weight` falls short of 1."""
    height, width = weight.shape[:2]
    if max(height, width) == 1 or weight.min() >= 1:
        return weighted / np.maximum(weight, 1e-12)
    half = ((height + 1) // 2, (width + 1) // 2)
    small = resize(weight, half)
    gain = np.minimum(small * 4, 1) / np.maximum(small, 1e-12)
    coarse = _pull(resize(weighted, half) * gain, small * gain)
    coarse = cv2.blur(coarse, (3, 3)).reshape(coarse.shape)
    return weighted + resize(coarse, (height, width)) * (1 - weight)


def thickness(mask: np.ndarray, side: int | None = None, closed: bool = True) -> float:
    """The diameter of the largest disc inside the mask, measured on at most `side` pixels a side.

    Unless `closed`, the mask is taken to go on past the array's edge, as a hole does at the frame.
    """
    small = resize_mask(mask, at_most(mask.shape, side)) if side else mask
    return 2 * float(distance_to(~np.pad(small, int(closed))).max()) * max(mask.shape) / max(small.shape)


def thickness_in(region: Region, frame: Size) -> float:
    """The thickness of a region of a picture."""
    return thickness(region.on(region.box.padded(1, frame)), closed=False) if region.box.area else 0.0
