"""The background completion network: a label map with a hole in, the stuff behind the hole out."""

import itertools
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ..vocabulary.classes import LABEL_COUNT, STUFF_IDS, THING_IDS
from .base import Network
from .residual import Residual, coordinates


@dataclass(frozen=True)
class BackgroundConfig:
    """`widths` are the channels at `side` and after each of three halvings. `body` may be "convolution"."""

    side: int = 128
    widths: tuple[int, ...] = (16, 40, 72, 128)
    layers: int = 4
    heads: int = 4
    hidden: int = 320
    body: str = "transformer"


class BackgroundNetwork(Network):
    kind = "background"
    config_type = BackgroundConfig

    def __init__(self, config: BackgroundConfig) -> None:
        super().__init__(config)
        widths, deepest = config.widths, config.widths[-1]
        self.embedding = nn.Embedding(LABEL_COUNT + 1, widths[0])  # The last row marks the hole.
        self.down = nn.ModuleList(
            nn.Sequential(nn.Conv2d(a, b, 4, 2, 1), nn.GELU()) for a, b in itertools.pairwise(widths)
        )
        self.place = nn.Sequential(nn.Conv2d(2, deepest, 1), nn.GELU(), nn.Conv2d(deepest, deepest, 1))
        self.body = nn.Sequential(*(self._layer(config) for _ in range(config.layers)))
        self.narrow = nn.ModuleList(nn.Conv2d(widths[i + 1], widths[i], 1) for i in (2, 1))
        self.up = nn.ModuleList([nn.Sequential(Residual(widths[2], 2), Residual(widths[2])), Residual(widths[1])])
        self.classify = nn.Sequential(nn.GELU(), nn.Conv2d(widths[1], len(STUFF_IDS) + 1 + len(THING_IDS), 1))

    @staticmethod
    def _layer(config: BackgroundConfig) -> nn.Module:
        width = config.widths[-1]
        return _Attending(width, config.heads, config.hidden) if config.body == "transformer" else Residual(width)

    def forward(self, labels: Tensor, hidden: Tensor) -> tuple[Tensor, Tensor]:
        """COCO ids [B,side,side] and the boolean hole to two sets of logits at half that size.

        The first [B,53,..] is the stuff. The second [B,81,..] is which visible object goes on there: none, then
        THING_IDS in order.
        """
        x = self.embedding(labels.masked_fill(hidden, LABEL_COUNT)).permute(0, 3, 1, 2)
        skips = []
        for down in self.down:
            x = down(x)
            skips.append(x)
        x = self.body(x + self.place(coordinates(x[:1]) * 3))
        for narrow, up, skip in zip(self.narrow, self.up, skips[1::-1], strict=True):
            x = up(F.interpolate(narrow(x), scale_factor=2, mode="bilinear") + skip)
        stuff, objects = torch.split(self.classify(x), [len(STUFF_IDS), 1 + len(THING_IDS)], 1)
        return stuff, objects


class _Attending(nn.Module):
    """A transformer layer over a grid, after a depthwise convolution that tells each cell its neighbours."""

    def __init__(self, width: int, heads: int, hidden: int) -> None:
        super().__init__()
        self.local = nn.Conv2d(width, width, 3, padding=1, groups=width)
        self.layer = nn.TransformerEncoderLayer(width, heads, hidden, 0.0, "gelu", batch_first=True, norm_first=True)

    def forward(self, x: Tensor) -> Tensor:
        return self.layer((x + self.local(x)).flatten(2).mT).mT.unflatten(2, x.shape[2:])
