"""Impact Pack's SEGS: the picture's size, and a list of cropped masks."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..imcomplete_core.image.geometry import Box, Size, window
from ..imcomplete_core.values import Segment

_CONTEXT = 1.5


class SEG(NamedTuple):
    """The fields that Impact Pack's nodes read, in its order. The mask spans `crop_region`."""

    cropped_image: Any
    cropped_mask: np.ndarray
    confidence: float
    crop_region: Sequence[int]
    bbox: Sequence[int]
    label: str
    control_net_wrapper: Any = None


def to_segs(size: Size, segments: Sequence[Segment]) -> tuple[Size, list[SEG]]:
    segs = []
    for segment in segments:
        crop = window(segment.region.box, size, _CONTEXT)
        mask = segment.region.on(crop).astype(np.float32)
        segs.append(SEG(None, mask, 1.0, tuple(crop), tuple(segment.region.box), segment.prompt))
    return size, segs


def segs_to_mask(segs: Sequence[Any]) -> np.ndarray:
    """All the segments as one float32 mask."""
    size, items = segs
    mask = np.zeros(tuple(size), np.float32)
    for seg in items:
        crop = mask[Box(*map(int, seg.crop_region)).slices]
        np.maximum(crop, np.asarray(seg.cropped_mask, np.float32).reshape(-1, *crop.shape).max(0), out=crop)
    return mask
