"""The segmentation-guided generator: a U-Net whose decoder is modulated by the label map."""

from dataclasses import dataclass
from itertools import pairwise

import torch
from einops import rearrange, repeat
from torch import Tensor, nn
from torch.nn import functional as F

from ..vocabulary.classes import LABEL_COUNT, LAST_THING
from .base import Network
from .pyramid import push_pull

_HEAD_WIDTH = 32
_MARKS = 5  # The hole, the new object, its two coordinates, and the labels' edges.
_FILLS = 11  # A smooth fill, and the fills along rows and columns with their confidence.
_REGION_FACTS = 5  # Each label's visible colour, roughness, and whether any of it is visible.


@dataclass(frozen=True)
class GeneratorConfig:
    """`widths` and `blocks` run from half size downward. The `attended` smallest levels have self-attention."""

    side: int = 160
    widths: tuple[int, ...] = (64, 96, 160, 224)
    blocks: tuple[int, ...] = (1, 2, 2, 1)
    attended: int = 2
    condition: int = 64
    noise: int = 16

    @property
    def stride(self) -> int:
        """Each side of an input is a multiple of this."""
        return int(2 ** len(self.widths))


class _Modulated(nn.Module):
    """SPADE: normalise, then scale and shift each pixel by the condition. An activation and a convolution follow."""

    def __init__(self, width: int, condition: int) -> None:
        super().__init__()
        self.norm = nn.BatchNorm2d(width, affine=False)
        self.scale, self.shift = nn.Conv2d(condition, width, 1), nn.Conv2d(condition, width, 1, bias=False)
        self.conv = nn.Conv2d(width, width, 3, padding=1, bias=False)
        assert self.scale.bias is not None
        nn.init.ones_(self.scale.bias)

    def forward(self, x: Tensor, condition: Tensor) -> Tensor:
        return self.conv(F.silu(torch.addcmul(self.shift(condition), self.norm(x), self.scale(condition))))


class _SpadeBlock(nn.Module):
    def __init__(self, width: int, condition: int) -> None:
        super().__init__()
        self.first, self.second = _Modulated(width, condition), _Modulated(width, condition)

    def forward(self, x: Tensor, condition: Tensor) -> Tensor:
        return x + self.second(self.first(x, condition), condition)


class _Attention(nn.Module):
    """Self-attention over the whole crop, so that the middle of a hole sees what is visible."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.heads = max(width // _HEAD_WIDTH, 1)
        self.norm = nn.BatchNorm2d(width)
        self.split, self.merge = nn.Linear(width, 3 * width), nn.Linear(width, width)

    def forward(self, x: Tensor) -> Tensor:
        tokens = self.split(rearrange(self.norm(x), "b c y x -> b (y x) c"))
        query, key, value = rearrange(tokens, "b n (three h d) -> three b h n d", three=3, h=self.heads).unbind()
        mixed = self.merge(rearrange(F.scaled_dot_product_attention(query, key, value), "b h n d -> b n (h d)"))
        return x + rearrange(mixed, "b (y x) c -> b c y x", y=x.shape[2])


def _layer(before: int, after: int, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(before, after, 3, stride, 1, bias=False), nn.BatchNorm2d(after), nn.SiLU())


class _DecoderLevel(nn.Module):
    def __init__(self, width: int, blocks: int, condition: int, attended: bool) -> None:
        super().__init__()
        self.attention = _Attention(width) if attended else nn.Identity()
        self.blocks = nn.ModuleList(_SpadeBlock(width, condition) for _ in range(blocks))

    def forward(self, x: Tensor, condition: Tensor) -> Tensor:
        x = self.attention(x)
        for block in self.blocks:
            x = block(x, condition)
        return x


class Generator(Network):
    kind = "painter"
    config_type = GeneratorConfig
    config: GeneratorConfig

    def __init__(self, config: GeneratorConfig) -> None:
        super().__init__(config)
        widths, condition = config.widths, config.condition
        self.labels = nn.Embedding(LABEL_COUNT, condition)
        nn.init.normal_(self.labels.weight, std=0.3)
        # The hole is among these inputs, so its weights are the embedding of the paper's extra label.
        self.marks = nn.Conv2d(_MARKS, condition, 4, 2, 1)
        self.facts = nn.Conv2d(_REGION_FACTS + config.noise, condition, 1, bias=False)
        self.conditions = nn.ModuleList(_layer(condition, condition, 2) for _ in widths[1:])
        self.stem = nn.Conv2d(_MARKS + _FILLS, widths[0], 4, 2, 1)
        self.labelled = nn.Conv2d(condition, widths[0], 1, bias=False)
        self.encoder = nn.ModuleList(
            nn.Sequential(_layer(before, after, 2), _layer(after, after)) for before, after in pairwise(widths)
        )
        self.decoder = nn.ModuleList(
            _DecoderLevel(width, blocks, condition, level >= len(widths) - config.attended)
            for level, (width, blocks) in enumerate(zip(widths, config.blocks, strict=True))
        )
        self.narrow = nn.ModuleList(nn.Conv2d(below, width, 1) for width, below in pairwise(widths))
        self.norm = nn.BatchNorm2d(widths[0])
        self.colours = nn.Conv2d(widths[0], 24, 3, padding=1, bias=False)
        nn.init.zeros_(self.colours.weight)

    def draw_noise(
        self, count: int, size: tuple[int, ...], device: torch.device, random: torch.Generator | None = None
    ) -> Tensor:
        """OASIS's 3D noise [count,noise,H/2,W/2]. Most channels are one value a picture, and the rest one a pixel."""
        local, height, width = self.config.noise // 4, size[0] // 2, size[1] // 2
        shared = torch.randn(count, self.config.noise - local, 1, 1, device=device, generator=random)
        grain = torch.randn(count, local, height, width, device=device, generator=random)
        return torch.cat([shared.expand(-1, -1, height, width), grain], 1)

    def forward(self, photo: Tensor, hole: Tensor, labels: Tensor, new: Tensor, noise: Tensor) -> Tensor:
        """Paint the whole crop, as RGB [B,3,H,W] that is near 0..1 but not clamped.

        `photo` is RGB [B,3,H,W] in 0..1, and is never read under the boolean `hole` [B,1,H,W]. `labels` holds int64
        COCO ids [B,H,W], `new` [B,1,H,W] marks the object being added, and `noise` comes from `draw_noise`.
        """
        known = (~hole).float()
        base = push_pull(torch.where(hole, 0.0, photo), known, gain=1, levels=len(self.config.widths), prior=1e-4)
        marks = torch.cat([1 - known, new.float(), _coordinates(new.float()), _edges(labels, new)], 1)
        coarse = labels[:, ::2, ::2]
        facts = _region_facts(base, known, coarse)
        trusted = known * torch.where(labels[:, None] > LAST_THING, 1.0, 0.1)
        rows, columns = _along_rows(base, trusted), _along_rows(base.mT, trusted.mT).mT
        described = self.marks(_last(marks)) + self.facts(_last(torch.cat([facts, noise], 1)))
        conditions = [F.silu(described + self.labels(coarse).permute(0, 3, 1, 2).to(described.dtype))]
        inputs = torch.cat([base * 4 - 2, marks, rows * 4 * (1 - known), columns * 4 * (1 - known)], 1)
        skips = [F.silu(self.stem(_last(inputs)) + self.labelled(conditions[0]))]
        for down, coarser in zip(self.encoder, self.conditions, strict=True):
            skips.append(down(skips[-1]))
            conditions.append(coarser(conditions[-1]))
        x = self.decoder[-1](skips[-1], conditions[-1])
        for level in reversed(range(len(self.narrow))):
            x = self.decoder[level](skips[level] + _doubled(self.narrow[level](x)), conditions[level])
        # Besides painting, it can take any share of three fills, which carry the photo's exact colours.
        paint, *shares = F.pixel_shuffle(self.colours(F.silu(self.norm(x))), 2).split([3, 1, 1, 1], 1)
        fills = (rows[:, :3], columns[:, :3], _doubled(facts[:, :3] / 4 + 0.5) - base)
        return base + 0.25 * paint + sum(0.5 * share * fill for share, fill in zip(shares, fills, strict=True))


def _last(x: Tensor) -> Tensor:
    return x.contiguous(memory_format=torch.channels_last)


def _doubled(x: Tensor) -> Tensor:
    """Nearest-neighbour doubling. Autocast would run `interpolate` in full precision."""
    return repeat(x, "b c y x -> b (y 2) (x 2) c").permute(0, 3, 1, 2)


def _along_rows(base: Tensor, trusted: Tensor) -> Tensor:
    """How each row's nearest trusted pixels differ from `base`, and how near they are, [B,4,H,W].

    A horizon or a stripe crosses the hole in this fill, however far it has to go.
    """
    places = torch.arange(base.shape[3], device=base.device)
    nearness = 100 / ((places[:, None] - places).abs() + 4.0) ** 2
    sums = (torch.cat([(base - 0.5) * trusted, trusted], 1) @ nearness).float()
    support = sums[:, 3:] + 1e-3
    return torch.cat([(sums[:, :3] - (base - 0.5) * sums[:, 3:]) / support, support.log() / 12], 1)


def _coordinates(shape: Tensor) -> Tensor:
    """Where each pixel of `shape` [B,1,H,W] lies within it, in standard deviations from its centre, [B,2,H,W]."""
    rows, columns = (torch.arange(side, device=shape.device).float() for side in shape.shape[2:])
    places = torch.stack(torch.meshgrid(rows, columns, indexing="ij"))
    share = shape / shape.sum((2, 3), keepdim=True).clamp_min(1)
    offsets = places - (places * share).sum((2, 3), keepdim=True)
    return shape * offsets * ((offsets.square() * share).sum((2, 3), keepdim=True) + 1).rsqrt()


def _edges(labels: Tensor, new: Tensor) -> Tensor:
    parts = torch.where(new, -1, labels[:, None])
    down, across = parts[:, :, 1:] != parts[:, :, :-1], parts[..., 1:] != parts[..., :-1]
    return torch.maximum(F.pad(down.float(), (0, 0, 1, 0)), F.pad(across.float(), (1, 0)))


def _region_facts(base: Tensor, known: Tensor, labels: Tensor) -> Tensor:
    """What the visible part of each label looks like, spread over all of that label. `labels` is half size."""
    colour, seen = F.avg_pool2d(base, 2), (F.avg_pool2d(known, 2) == 1).float()
    roughness = (base[..., ::2, ::2] - colour).abs().sum(1, keepdim=True)
    facts = (torch.cat([colour * 4 - 2, roughness * 8, seen], 1) * seen).flatten(2)
    index = labels.flatten(1)[:, None].expand_as(facts)
    sums = facts.new_zeros(len(facts), _REGION_FACTS, LABEL_COUNT).scatter_add(2, index, facts)
    return (sums / (sums[:, -1:] + 4)).gather(2, index).unflatten(2, labels.shape[1:])
