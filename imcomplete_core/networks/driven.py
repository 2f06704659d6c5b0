"""Structure-driven convolution and attention, as we reconstruct them from the supplement's sizes.

Both rest on the relevance of one position to another: exp(-distance²) between their `places`, which are the
completed cues scaled by how much each matters, and zero where their inclusion labels differ.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

WINDOW = 7
_FOREIGN = 1e4  # Added to the squared distance across a label.
_NEARNESS = 0.25  # The cost of an offset of one pixel. It settles the order where the cues are flat.


class Ranking(NamedTuple):
    """Each pixel's most relevant neighbours, best first, both [B,H,W,N].

    `rows` counts through the batch's pixels. Where a neighbour is not `own`, it is one past the last pixel.
    """

    rows: Tensor
    own: Tensor


@torch.no_grad()
def rank_neighbours(places: Tensor, labels: Tensor, count: int) -> Ranking:
    """The `count` most relevant positions of each window. `places` is [B,C,H,W] and `labels` [B,1,H,W]."""
    batch, _, height, width = labels.shape
    steps = torch.arange(WINDOW, device=labels.device) - WINDOW // 2
    down, across = steps.repeat_interleave(WINDOW), steps.repeat(WINDOW)
    offset_cost = _NEARNESS * (down.square() + across.square()) + 0.02 * torch.atan2(down.float(), across.float())
    cost = offset_cost[:, None, None].expand(batch, -1, height, width).contiguous()
    for plane in ((labels + 1) * _FOREIGN**0.5, *places.float().split(1, 1)):
        around = F.unfold(plane.transpose(0, 1), WINDOW, padding=WINDOW // 2).view_as(cost).sub_(plane)
        cost.addcmul_(around, around)
    best, offsets = cost.permute(0, 2, 3, 1).contiguous().topk(count, largest=False)
    pixels = torch.arange(labels.numel(), device=labels.device).view(batch, height, width, 1)
    own = best < _FOREIGN * 0.9
    return Ranking(torch.where(own, pixels + (down * width + across)[offsets], labels.numel()), own)


class DrivenConv(nn.Module):
    """SD-Conv: weights indexed by rank over the `samples` most relevant neighbours, renormalised, then ELU."""

    def __init__(self, inputs: int, outputs: int, samples: int, stride: int = 1) -> None:
        super().__init__()
        self.samples, self.stride = samples, stride
        self.mix = nn.Linear(samples * inputs, outputs, bias=False)
        self.bias = nn.Parameter(torch.zeros(outputs))
        nn.init.normal_(self.mix.weight, std=(samples * inputs) ** -0.5)

    def forward(self, features: Tensor, ranking: Ranking) -> Tensor:
        """[B,C,H,W] to [B,outputs,H/stride,W/stride]."""
        rows, own = (part[:, :: self.stride, :: self.stride, : self.samples] for part in ranking)
        # The spare column keeps rows off 16-byte steps, where CUDA picks a kernel 30 times slower for short rows.
        table = F.pad(features.permute(0, 2, 3, 1).flatten(0, 2), (0, 1, 0, 1))[:, :-1]
        mixed = self.mix(table.index_select(0, rows.flatten()).view(*rows.shape[:3], -1))
        share = (self.samples / own.sum(3, keepdim=True)).to(mixed.dtype)
        return F.elu(torch.addcmul(self.bias.to(mixed.dtype), mixed, share)).permute(0, 3, 1, 2)


class DrivenAttention(nn.Module):
    """SD-Attn: each adjusted cell gathers from the known cells of its label, by similarity times relevance."""

    def __init__(self, width: int, keys: int) -> None:
        super().__init__()
        self.describe = nn.Conv2d(width, keys, 3, padding=1)
        self.ask = nn.Conv2d(width, keys, 1)
        self.sharpness = nn.Parameter(torch.tensor(3.0))

    def forward(
        self, features: Tensor, values: Tensor, places: Tensor, labels: Tensor, adjusted: Tensor, usable: Tensor
    ) -> tuple[Tensor, Tensor]:
        """What each `adjusted` cell gathers from the `usable` ones, [B,V,h,w], and its best match, [B,h,w].

        All inputs are [B,*,h,w]. A match counts through the cells; where there is none it is the cell itself.
        """
        described = self.describe(features)
        keys, queries, places, labels, adjusted, usable, table = (
            planes.flatten(2).transpose(1, 2)
            for planes in (described, described + self.ask(features), places, labels, adjusted, usable, values)
        )
        cells = torch.arange(keys.shape[1], device=keys.device)
        asking = slice(None) if self.training else adjusted.any(0)[:, 0].nonzero()[:, 0]
        with torch.no_grad(), torch.autocast(keys.device.type, enabled=False):
            allowed = (labels[:, asking] == labels.mT) & usable.mT
            answered = allowed.any(2, keepdim=True) & adjusted[:, asking]
            # The logarithm of the relevance: -distance², multiplied out.
            relevance = torch.baddbmm(-places.square().sum(2)[:, None], places[:, asking], places.mT, alpha=2)
            relevance = relevance.sub_(places[:, asking].square().sum(2, keepdim=True)).to(keys.dtype)
            relevance.masked_fill_(~allowed, -_FOREIGN)
        queries = F.normalize(queries[:, asking], dim=2) * self.sharpness.exp()
        scores = torch.baddbmm(relevance, queries.to(keys.dtype), F.normalize(keys, dim=2).to(keys.dtype).mT)
        gathered, matches = torch.zeros_like(table), cells.repeat(len(keys), 1)
        gathered[:, asking] = (scores.softmax(2, dtype=scores.dtype) @ table).to(table.dtype) * answered
        if not self.training:
            matches[:, asking] = torch.where(answered[..., 0], scores.argmax(2), cells[asking])
        return gathered.transpose(1, 2).view_as(values), matches.view(len(keys), *values.shape[2:])
