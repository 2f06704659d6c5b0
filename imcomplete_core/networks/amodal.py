"""The amodal network: from the visible part of an object's outline, how it goes on into a hole."""

from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ..vocabulary.classes import LAST_THING
from .base import Network

SIDE = 64
OTHER, VISIBLE, HIDDEN, OUTSIDE = range(4)
_PATCH = 4


@dataclass(frozen=True)
class AmodalConfig:
    widths: tuple[int, ...] = (24, 48, 64)


def _layer(before: int, after: int, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(before, after, 3, stride, 1, bias=False), nn.BatchNorm2d(after), nn.ReLU())


class AmodalNetwork(Network):
    kind = "amodal"
    config_type = AmodalConfig

    def __init__(self, config: AmodalConfig) -> None:
        super().__init__(config)
        first, deepest = config.widths[0], config.widths[-1]
        self.stem = nn.Conv2d(3, first, _PATCH, _PATCH)
        self.places = nn.Parameter(torch.zeros(1, first, SIDE // _PATCH, SIDE // _PATCH))
        self.classes = nn.Embedding(LAST_THING + 1, sum(config.widths))
        nn.init.normal_(self.classes.weight, std=0.1)
        steps = [(first, first, 1), *((before, after, 2) for before, after in pairwise(config.widths))]
        self.down = nn.ModuleList(_layer(*step) for step in steps)
        self.middle = nn.ModuleList(_layer(deepest, deepest) for _ in range(2))
        self.narrow = nn.ModuleList(nn.Conv2d(after, before, 1) for before, after in pairwise(config.widths))
        self.up = nn.ModuleList(_layer(width, width) for width in config.widths[:-1])
        self.out = nn.Conv2d(first, _PATCH**2, 3, padding=1)

    def forward(self, marks: Tensor, categories: Tensor) -> Tensor:
        """Maps [B,SIDE,SIDE] of OTHER, VISIBLE, HIDDEN and OUTSIDE, and COCO ids [B], to the object's logits."""
        x = self.stem(torch.stack([marks == mark for mark in (VISIBLE, HIDDEN, OUTSIDE)], 1).float()) + self.places
        skips = []
        for down, kind in zip(self.down, self.classes(categories).split(list(self.config.widths), 1), strict=True):
            x = down(x) + kind[..., None, None]
            skips.append(x)
        for layer in self.middle:
            x = x + layer(x)
        for level in reversed(range(len(self.up))):
            x = skips[level] + F.interpolate(self.narrow[level](x), scale_factor=2)
            x = x + self.up[level](x)
        return F.pixel_shuffle(self.out(x), _PATCH)[:, 0]
