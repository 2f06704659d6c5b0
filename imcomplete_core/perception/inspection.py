"""A close look by the detector at one region of a picture."""

import numpy as np

from ..image.geometry import at_most, window
from ..image.pictures import rgb
from ..image.regions import Region
from ..loading.models import Models
from .detector import Detection, detect

SURE = 0.7
_CONTEXT = 2.5
_SIDE = 384  # The detector sees a close view, so it needs fewer pixels than for a whole photo.
_SMALLEST_HOLE = 12  # Pixels along the longer side. Nothing can be recognised in less.
_BOX_INSIDE, _MASK_INSIDE = 0.7, 0.25


def seen_under(picture: np.ndarray, region: Region, models: Models, threshold: float = SURE) -> list[Detection]:
    """The objects that lie mostly within `region`, surest first. One that only reaches into it is left out."""
    if max(region.box.size) < _SMALLEST_HOLE:
        return []
    view = window(region.box, (picture.shape[0], picture.shape[1]), _CONTEXT)
    size = at_most(view.size, 2 * _SIDE)
    inside = []
    for found in detect(rgb(picture[view.slices], size), models, threshold, _SIDE):
        box = found.box.scaled(size, view.size).shifted(view.left, view.top)
        if box.intersect(region.box).area >= _BOX_INSIDE * box.area and region.on(box).mean() >= _MASK_INSIDE:
            inside.append(found._replace(box=box))
    return inside
