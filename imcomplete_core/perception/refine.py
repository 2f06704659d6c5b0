"""Snapping coarse maps to a photo's edges."""

import cv2
import numpy as np

from ..image.geometry import resize


def follow_edges(values: np.ndarray, photo: np.ndarray, radius: int) -> np.ndarray:
    """Float32 `values` [h,w,C], enlarged to the size of float RGB `photo` by a guided filter on its colours."""
    size = (photo.shape[0], photo.shape[1])
    # The filter's linear model is fitted at a size where its window is five pixels wide.
    small = (max(size[0] * 2 // max(radius, 2), 1), max(size[1] * 2 // max(radius, 2), 1))
    guide, target = resize(photo, small), resize(values, small)

    def mean(array: np.ndarray) -> np.ndarray:
        return cv2.blur(array.reshape(*small, -1), (5, 5)).reshape(array.shape)

    guide_mean, target_mean = mean(guide), mean(target)
    spread = mean(guide[..., None] * guide[..., None, :]) - guide_mean[..., None] * guide_mean[..., None, :]
    shared = mean(guide[..., None] * target[..., None, :]) - guide_mean[..., None] * target_mean[..., None, :]
    slopes = np.linalg.inv(spread + np.eye(3, dtype=np.float32) * np.float32(1e-3)) @ shared
    refined = resize(mean(target_mean - (guide_mean[..., None, :] @ slopes)[..., 0, :]), size).copy()
    for channel in range(3):
        refined += resize(mean(np.ascontiguousarray(slopes[..., channel, :])), size) * photo[..., channel, None]
    return refined
