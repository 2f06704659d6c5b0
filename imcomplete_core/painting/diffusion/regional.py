"""Masked cross-attention: each place of a UNet's feature map attends to the prompt of its own region.

A back end calls `spread` before each cross-attention layer and `Routing.gather` after it. The places are dealt into
slots of equal length, each slot with one prompt, and the slots pass through the layer as a batch. A place on a border
is in one slot for each region that it touches, and gets their weighted mean. So the cost hardly grows with the
number of regions, and the UNet still runs twice a step.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from ...image.geometry import Size, resize

_MOST_SHARED = 3  # Regions that one place can attend to.
_LEAST_SHARE = 0.05
_SMALL_FIRST = 0.75  # At 0 a place is shared by cover alone; at 1 every region has the same weight in all.


@dataclass(frozen=True, eq=False)
class Routing:
    """How the L places of one feature map are dealt into slots.

    `places` [B*slots,length] is the place at each position, and `regions` [slots] each slot's region. A place is put
    together again from `positions` [B,L,K] by `weights` [L,K,1]. Places and positions count through the batch.
    """

    places: Tensor
    regions: Tensor
    positions: Tensor
    weights: Tensor

    def gather(self, attended: Tensor) -> Tensor:
        """The layer's output [B*slots,length,C] as [B,L,C]."""
        return torch.embedding(attended.flatten(0, 1), self.positions).mul_(self.weights).sum(2)


class RegionalAttention:
    """The prompts of one pass. `owner` [H,W] indexes `positive` and `negative`, which are encoded texts [1,T,D].

    With `in_order`, each region has one slot that holds every place in the picture's order, as some add-ons expect.
    """

    def __init__(
        self, owner: np.ndarray, positive: Sequence[Tensor], negative: Sequence[Tensor], in_order: bool = False
    ) -> None:
        self._in_order = in_order
        cells = (-(-owner.shape[0] // 8), -(-owner.shape[1] // 8))
        self._masks = [resize((owner == index).astype(np.float32), cells) for index in range(len(positive))]
        self._texts = stacked([*positive, *negative]).unflatten(0, (2, -1))
        self._prepared: dict[object, tuple[Routing, Tensor]] = {}

    def spread(self, hidden: Tensor, negative: Sequence[int]) -> tuple[Tensor, Tensor, Routing]:
        """For features [B,L,C]: the slots [B*slots,length,C], their texts [B*slots,T,D], and the way back.

        The batch is made of equal chunks, and `negative` holds 1 for each that is sampled with the negative.
        """
        batch, count, channels = hidden.shape
        key = (hidden.shape, tuple(negative), hidden.device, hidden.dtype)
        if key not in self._prepared:
            tokens, width = self._texts.shape[2:]
            shares = region_shares(self._masks, _grid(self._masks[0].shape, count))
            routing = _route(shares, tokens * width / (channels + tokens), hidden, self._in_order)
            self._texts = self._texts.to(hidden)
            kinds = [self._texts[kind][routing.regions] for kind in negative]
            self._prepared[key] = routing, torch.cat([kind for kind in kinds for _ in range(batch // len(negative))])
        routing, texts = self._prepared[key]
        return torch.embedding(hidden.flatten(0, 1), routing.places), texts, routing


def stacked(texts: Sequence[Tensor]) -> Tensor:
    """Encoded texts [1,T,D] of any lengths as one batch. Cross-attention gives the same for a repeated text."""
    length = math.lcm(*(text.shape[1] for text in texts))
    return torch.cat([text.repeat(1, length // text.shape[1], 1) for text in texts])


def region_shares(masks: Sequence[np.ndarray], grid: Size) -> np.ndarray:
    """Each region's share [N,L] of each place of `grid`; a place's shares sum to 1.

    Deep in the UNet a small region has only a fraction of one place, so the smaller a region, the more it weighs.
    """
    cover = np.stack([resize(mask, grid).ravel() for mask in masks])
    shares = cover / np.maximum(cover.sum(1, keepdims=True), 1e-6) ** _SMALL_FIRST
    rank = (-shares).argsort(0, kind="stable").argsort(0)
    shares[(rank >= _MOST_SHARED) | (shares < _LEAST_SHARE * shares.max(0))] = 0
    return shares / shares.sum(0)


def _grid(size: tuple[int, ...], count: int) -> Size:
    """The grid of `count` places whose shape is nearest to that of the picture."""
    grids = ((rows, count // rows) for rows in range(1, count + 1) if count % rows == 0)
    return min(grids, key=lambda grid: abs(math.log(grid[0] * size[1] / (grid[1] * size[0]))))


def _route(shares: np.ndarray, slot_cost: float, like: Tensor, in_order: bool) -> Routing:
    """The cheapest dealing, where projecting a slot's text costs as much as `slot_cost` places."""
    members = [np.flatnonzero((share > 0) | in_order) for share in shares]
    counts = np.array([len(member) for member in members])
    lengths = np.arange(counts.max() if in_order else 1, counts.max() + 1)[:, None]
    length = int(lengths[((-(-counts // lengths)).sum(1) * (lengths[:, 0] + slot_cost)).argmin(), 0])
    slots = -(-counts // length)
    places, position = np.zeros(slots.sum() * length, np.int64), np.zeros(shares.shape, np.int64)
    for region, (member, first) in enumerate(zip(members, (slots.cumsum() - slots) * length, strict=True)):
        position[region, member] = first + np.arange(len(member))
        places[position[region, member]] = member
    best = (-shares).argsort(0, kind="stable")[: (shares > 0).sum(0).max()]
    items = np.arange(len(like))[:, None, None]
    indices = (
        (places + items * shares.shape[1]).reshape(-1, length),
        np.repeat(np.arange(len(members)), slots),
        np.ascontiguousarray(np.take_along_axis(position, best, 0).T + items * len(places)),
    )
    weights = torch.from_numpy(np.take_along_axis(shares, best, 0).T[..., None].copy()).to(like)
    spread, regions, positions = (torch.from_numpy(index).to(like.device) for index in indices)
    return Routing(spread, regions, positions, weights)
