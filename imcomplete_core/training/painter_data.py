"""Crops with holes for the built-in painters: around one object, or anywhere over background."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from ..errors import ImCompleteError
from ..vocabulary.classes import LABEL_COUNT
from .bank import Bank
from .draws import cumulative, ragged_boxes, random_boxes, uniform, weighted

_SMALLEST_OBJECT = 400  # Pixels in the bank.
_FULL_WEIGHT_OBJECT = 4000
_LABEL_ERROR = 0.1  # Of half a crop.
_MONOCHROME = 0.03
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
        background = (numbers < 0)[:, None, None, None]
        photo = _recoloured(crops.photo, torch.where(background, 2.0, 1.0))
        return Holed(photo, self._holes(new[:, None], near), labels, new[:, None])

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


def as_planned(crops: Holed) -> Holed:
    """The crops with the borders of their labels moved a little where there is no new object.

    A completed layout is never exact, so the generator learns to continue the picture's own edges.
    """
    count, side, device = len(crops.photo), crops.photo.shape[2], crops.photo.device
    reach = uniform(-0.5, 1, count, 1, 1, 1, device=device).clamp_min(0) * ~crops.new.any(3, True).any(2, True)
    moves = F.interpolate(torch.randn(count, 2, 5, 5, device=device) * reach * _LABEL_ERROR, side, mode="bilinear")
    steps = (torch.arange(side, device=device) + 0.5) * (2 / side) - 1
    grid = torch.stack([moves[:, 0] + steps, moves[:, 1] + steps[:, None]], 3)
    moved = F.grid_sample(crops.labels[:, None].float(), grid, "nearest", "border", align_corners=False)
    return crops._replace(labels=torch.where(crops.hole, moved, crops.labels[:, None])[:, 0].long())


def _recoloured(photo: Tensor, strength: Tensor) -> Tensor:
    """Another exposure, tint, saturation and haze, so that colour is taken from the photo and not from the class."""

    def jitter(reach: float, channels: int = 1) -> Tensor:
        return uniform(-reach, reach, len(photo), channels, 1, 1, device=photo.device) * strength

    grey, haze = photo.mean(1, keepdim=True), (jitter(0.2) - 0.08 * strength).clamp_min(0)
    tinted = (photo + (photo - grey) * jitter(0.2)) * (0.97 + jitter(0.12)) * (1 + jitter(0.035, 3))
    toned = torch.where(torch.rand_like(haze) < _MONOCHROME * strength, grey, tinted)
    return (toned + (0.8 - toned) * haze).clamp(0, 1)
