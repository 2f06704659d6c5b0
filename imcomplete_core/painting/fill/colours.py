"""Blurring and resampling the colours of a crop."""

import cv2
import numpy as np

from ...image.geometry import Box, Size


def blur_over(values: np.ndarray, counted: np.ndarray, sigma: float) -> np.ndarray:
    """A Gaussian blur of `values` [h,w,c] that reads only the `counted` pixels."""
    weight = counted[..., None].astype(np.float32)
    sums = cv2.GaussianBlur(np.concatenate([values * weight, weight], axis=2), (0, 0), sigma)
    return sums[..., :-1] / (sums[..., -1:] + 1e-6)


def resampled(values: np.ndarray, span: Box, box: Box, size: Size, interpolation: int = cv2.INTER_CUBIC) -> np.ndarray:
    """`values`, which span one box of the picture, over another `box` at `size`. Their edge goes on past `span`."""
    scale = np.divide(values.shape[1::-1], span.size[::-1])
    step = np.divide(box.size, size)[::-1] * scale
    corner = np.subtract(box[:2], span[:2]) * scale + step / 2 - 0.5
    mapping, flags = np.column_stack([np.diag(step), corner]), interpolation | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(values, mapping, size[::-1], None, flags, cv2.BORDER_REPLICATE)
