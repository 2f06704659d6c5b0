"""Finding the object that a diffusion model painted, which need not be where or what the plan said."""

import cv2
import numpy as np

from ..image.geometry import Box, at_most, resize_mask
from ..image.masks import components
from ..image.pictures import rgb
from ..image.regions import Region
from ..loading.models import Models
from ..perception.inspection import seen_under
from ..perception.sam import has_sam
from ..selection.selector import outline_in
from ..selection.things import NOWHERE, share_in
from ..values import HolePlan

_SIDE = 96
_LIKELY = 0.3  # The detector's score for the class that was asked for.
_FAINTEST = 0.04  # The least mean change of colour that can be an object.
_SHARES = (0.02, 0.97)  # Of the hole. An outline that fills it is the repainted patch itself.
_CONTAINED = 0.7


def painted_outline(before: np.ndarray, after: np.ndarray, hole: HolePlan, models: Models) -> Region:
    """SAM's outline of the object that `after` has in a hole. It is empty if there is none to be found."""
    if not has_sam():
        return NOWHERE
    spot, category = hole.region, hole.segments[-1].category
    boxes = [each.box for each in seen_under(after, spot, models, _LIKELY) if each.category == category][:1]
    for box in [*boxes, *_most_changed(before, after, spot)]:
        found = outline_in(after, box, models)
        if _SHARES[0] < share_in(spot, found) < _SHARES[1] and share_in(found, spot) > _CONTAINED:
            return Region.of(found.on(spot.box) & spot.mask, spot.box)
    return NOWHERE


def _most_changed(before: np.ndarray, after: np.ndarray, spot: Region) -> list[Box]:
    """The box around what changed most. Repainted background differs in its detail, and an object in its colours."""
    size = at_most(spot.box.size, _SIDE)
    change = rgb(after[spot.box.slices], size) - rgb(before[spot.box.slices], size)
    strength = np.abs(cv2.GaussianBlur(change, (0, 0), 1.5)).mean(2) * resize_mask(spot.mask, size)
    parts = components(strength > max(_FAINTEST, 0.35 * np.quantile(strength, 0.95)))
    return [part.box.scaled(size, spot.box.size).shifted(*spot.box[:2]) for part in parts[:1]]
