"""Random contour edits whose true result is known, for the two contour recipes."""

import math
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from ..contour.filters import gaussian_blur
from ..errors import ImCompleteError
from .bank import Bank, Crops
from .draws import choose, cumulative, uniform, weighted

_SMALLEST_OBJECT = 1600  # In bank pixels.
_PASTED_SHARE = 0.5
_MOST_ZOOM = 1.25
_RING_SHARE = 0.15


class Edits(NamedTuple):
    """The true `photo` and `depth` after each edit, its masks, and the `ground` without the pasted object."""

    photo: Tensor
    depth: Tensor
    adjusted: Tensor
    inclusion: Tensor
    ground: Crops


class EditSampler:
    """Edits that grow one end of an object and shrink another, or move its whole outline.

    Growing hides a part of the object. Shrinking needs to know what lies behind it, so about half of the objects
    are pasted on another photo. The others stay in place, and a stretch of their background counts as shrunk.
    """

    def __init__(self, bank: Bank, size: int, held_out: bool = False) -> None:
        self.bank, self.size = bank, size
        self.photos = bank.photos(held_out)
        objects = bank.objects
        large = (objects.area >= _SMALLEST_OBJECT) & (objects.area < 0.6 * bank.sizes[objects.photo].prod(1))
        self.rows = (large & (bank.held_out[objects.photo] == held_out)).nonzero()[:, 0]
        if not len(self.rows):
            raise ImCompleteError("The data holds too few photos with large objects. Add photos, or raise --limit.")
        self.shares = cumulative(objects.area[self.rows].sqrt())

    def draw(self, count: int, pasted_share: float = _PASTED_SHARE) -> Edits:
        def between(low: float, high: float) -> Tensor:
            return uniform(low, high, count, 1, 1, 1, device=self.rows.device)

        picked = self.bank.objects.pick(self.rows[weighted(self.shares, count)])
        side = (picked.area.sqrt() * between(1.2, 2.4).flatten()).clamp_min(self.size / _MOST_ZOOM)
        jitter = uniform(-0.15, 0.15, count, 2, device=side.device) * side[:, None]
        centre = (picked.box[:, :2] + picked.box[:, 2:]) / 2 + jitter
        front = self.bank.crop(picked.photo, centre, side, self.size, between(0, 1).flatten() < 0.5)
        ground = self._ground(count)
        soft = gaussian_blur((front.instances == picked.number[:, None, None])[:, None], 1.0)
        whole, wide = soft > 0.5, gaussian_blur(gaussian_blur(soft, 6.0), 6.0)

        angle, ring = between(0, 2 * math.pi), between(0, 1) < _RING_SHARE
        outward = between(0, 1) < 0.5
        grown = torch.where(ring, whole & outward & (wide < between(0.7, 0.92)), _end(whole, angle, between(0.35, 1.1)))
        grown = grown & ((whole & ~grown).sum((1, 2, 3), keepdim=True) > 64)
        end = _end(whole, angle + between(0.7, 1.3) * math.pi, between(0.35, 1.1)) & ~grown
        shrunk = torch.where(ring, ~whole & ~outward & (wide > between(0.06, 0.3)), end)
        pasted = between(0, 1) < pasted_share
        shrunk = torch.where(pasted, shrunk, shrunk.roll(1, 0) & (soft < 0.02))
        new = whole & ~shrunk

        old = gaussian_blur((new & ~grown) | shrunk, 2.0)
        depth = torch.lerp(ground.depth, front.depth * between(0.3, 0.9), old)
        photo = torch.where(pasted & ~new, ground.photo, front.photo)
        return Edits(photo, torch.where(pasted, depth, front.depth), grown | shrunk, new.long(), ground)

    def _ground(self, count: int) -> Crops:
        photos = choose(self.photos, count)
        centre = torch.rand(count, 2, device=photos.device) * self.bank.sizes[photos]
        side = uniform(self.size / _MOST_ZOOM, self.size * 1.5, count, device=photos.device)
        return self.bank.crop(photos, centre, side, self.size, torch.rand_like(side) < 0.5)

    def fixed(self, count: int, pasted_share: float = _PASTED_SHARE) -> Edits:
        """The same edits in every run, for validation."""
        with torch.random.fork_rng(devices=[self.rows.device] if self.rows.is_cuda else []):
            torch.manual_seed(0)
            return self.draw(count, pasted_share)


def _end(mask: Tensor, angle: Tensor, beyond: Tensor) -> Tensor:
    """The part of each mask over `beyond` standard deviations out along `angle`, with a cut that may wander."""
    size = mask.shape[2]
    steps = torch.arange(size, device=mask.device) / size
    noise = F.interpolate(torch.randn(len(mask), 1, 5, 5, device=mask.device), size, mode="bicubic")
    along = steps * angle.cos() + steps[:, None] * angle.sin() + noise * (torch.rand_like(angle) - 0.4).relu() * 0.1
    share = mask / mask.sum((2, 3), keepdim=True).clamp_min(1)
    centred = along - (along * share).sum((2, 3), keepdim=True)
    return mask & (centred > beyond * (centred.square() * share).sum((2, 3), keepdim=True).sqrt())
