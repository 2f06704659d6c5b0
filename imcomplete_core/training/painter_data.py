"""Crops with holes for the built-in painters: around one object, or anywhere over background."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from ..classes import LABEL_COUNT
from ..errors import ImCompleteError
from .bank import Bank
from .draws import cumulative, ragged_boxes, random_boxes, uniform, weighted

_SMALLEST_OBJECT = 400  # Pixels in the bank.
_FULL_WEIGHT_OBJECT = 4000
_CLASS_BALANCE = 0.45  # 0 keeps the classes' frequencies, and 1 evens them out.


class Holed(NamedTuple):
    """The generator's inputs but its noise. `photo` is the whole truth."""

    photo: Tensor
    hole: Tensor
    labels: Tensor
    new: Tensor


class HoledCrops:
    """Draws from the bank's training photos, or from its held-out ones."""

    def __init__(self, bank: Bank, side: int, object_share: float, held_out: bool = False) -> None:
        self.bank, self.side, self.object_share = bank, side, object_share
        objects, mine = bank.objects, bank.held_out == held_out
        self.objects = objects.pick((mine[objects.photo] & (objects.area >= _SMALLEST_OBJECT)).nonzero()[:, 0])
        if not len(self.objects.area):
            raise ImCompleteError("Too few photos with objects to train a painter. Add photos, or raise --limit.")
        weights = (self.objects.area / _FULL_WEIGHT_OBJECT).clamp_max(1)
        totals = weights.new_zeros(LABEL_COUNT).index_add(0, self.objects.category, weights)
        self.object_shares = cumulative(weights / totals[self.objects.category].clamp_min(20) ** _CLASS_BALANCE)
        covered = weights.new_zeros(len(mine)).index_add(0, objects.photo, objects.area) / bank.sizes.prod(1)
        self.photo_shares = cumulative(mine * (1 - covered).clamp_min(0.05) ** 5)

    def draw(self, count: int) -> Holed:
        """`count` crops: those around an object first, then those over background."""
        device, side = self.bank.sizes.device, self.side
        near = max(round(count * self.object_share), 1)
        objects, places = (
            self.objects.pick(weighted(self.object_shares, near)),
            weighted(self.photo_shares, count - near),
        )
        extent = (objects.box[:, 2:] - objects.box[:, :2]).amax(1)
        middle = (objects.box[:, 2:] + objects.box[:, :2]) / 2 + extent[:, None] * uniform(
            -0.1, 0.1, near, 2, device=device
        )
        anywhere = self.bank.sizes[places] * uniform(0, 1, count - near, 2, device=device)
        spans = [
            extent * uniform(1.15, 1.8, near, device=device),
            uniform(0.9, 1.6, count - near, device=device) * side,
        ]
        crops = self.bank.crop(
            torch.cat([objects.photo, places]),
            torch.cat([middle, anywhere]),
            torch.cat(spans).clamp_min(side * 0.6),
            side,
            torch.rand(count, device=device) < 0.5,
        )
        numbers = F.pad(objects.number, (0, count - near), value=-1)
        new = crops.instances == numbers[:, None, None]
        labels = torch.where(new, F.pad(objects.category, (0, count - near))[:, None, None], crops.labels)
        return Holed(_recoloured(crops.photo), self._holes(new[:, None], near), labels, new[:, None])

    def _holes(self, new: Tensor, near: int) -> Tensor:
        """Ragged boxes, or grown outlines: an object's own, or over background one that is borrowed."""
        count, device = len(new), new.device
        steps = (torch.arange(self.side, device=device) + 0.5) / self.side
        spans = torch.stack([new[:near, 0].any(1), new[:near, 0].any(2)], 1)
        tight = torch.cat([torch.where(spans, steps, 1).amin(2), torch.where(spans, steps, 0).amax(2)], 1)
        boxes = ragged_boxes(torch.cat([tight, random_boxes(count - near, 0.2, 0.6, device)]), self.side)
        outlines = new[torch.arange(count, device=device) % near].float()
        grown = F.interpolate(F.max_pool2d(F.max_pool2d(outlines, 4), 3, 1, 1), self.side, mode="bilinear") > 0.6
        return torch.where(torch.rand(count, 1, 1, 1, device=device) < 0.3, grown, boxes) | new


def _recoloured(photo: Tensor) -> Tensor:
    """A little change of exposure, tint and saturation, so that a photo is harder to learn by heart."""
    count, device = len(photo), photo.device
    gain = uniform(0.85, 1.1, count, 1, 1, 1, device=device) * uniform(0.97, 1.03, count, 3, 1, 1, device=device)
    grey = photo.mean(1, keepdim=True)
    return ((grey + (photo - grey) * uniform(0.85, 1.2, count, 1, 1, 1, device=device)) * gain).clamp(0, 1)
