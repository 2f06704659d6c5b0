"""The missing-instance transformer: which class belongs in a hole, given the objects around it."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ..vocabulary.classes import LAST_THING, THING_IDS
from .base import Network
from .scene import FEATURES

VIEWS = 6  # Rows in a hole's surroundings.
MOST_OBJECTS = 31
_PLACE_SIZES = {"both": 16, "abs4c": 4, "rel4c": 4, "abs2c": 2, "rel2c": 2, "learnable": 0, "none": 0}


@dataclass(frozen=True)
class MissingConfig:
    """`positions` is one of the paper's six encodings, or "both": absolute and relative together.

    `looks` is the width of the appearance head, under the name that weights files store; 0 leaves it out, as the
    paper does.
    """

    width: int = 144
    layers: int = 4
    heads: int = 6
    hidden: int = 448
    positions: str = "both"
    looks: int = 96

    def __post_init__(self) -> None:
        if self.positions not in _PLACE_SIZES:
            raise ValueError(f"positions must be one of {', '.join(_PLACE_SIZES)}")


class Layout(NamedTuple):
    """`categories` [B,K] are COCO ids, 0 for padding. `boxes` [B,K,4] and `hole` [B,4] are edges, as fractions.

    `aspect` [B] is the logarithm of the frame's width over its height.
    """

    categories: Tensor
    boxes: Tensor
    hole: Tensor
    aspect: Tensor


class MissingTransformer(Network):
    kind = "missing"
    config_type = MissingConfig
    frequency: Tensor

    def __init__(self, config: MissingConfig) -> None:
        super().__init__(config)
        width, classes = config.width, len(THING_IDS)
        self.category = nn.Embedding(LAST_THING + 1, width)  # Row 0 is the hole's own token.
        nn.init.normal_(self.category.weight, std=0.5)
        self.place: nn.Module | None = None
        if config.positions == "both":
            self.place = nn.Sequential(
                nn.Linear(_PLACE_SIZES["both"], 2 * width), nn.GELU(), nn.Linear(2 * width, width)
            )
        elif config.positions == "learnable":
            self.place = nn.Embedding(MOST_OBJECTS + 1, width)
        elif config.positions != "none":
            self.place = nn.Sequential(nn.Linear(_PLACE_SIZES[config.positions], width), nn.Sigmoid())
        self.layers = nn.ModuleList(
            nn.TransformerEncoderLayer(
                width, config.heads, config.hidden, 0.1, "gelu", batch_first=True, norm_first=True
            )
            for _ in range(config.layers)
        )
        self.norm = nn.LayerNorm(width)
        self.classify = nn.Linear(width, classes)
        self.looks = AppearanceHead(config.looks) if config.looks else None
        self.register_buffer("frequency", torch.zeros(classes))  # The logarithm of each class's share of holes.

    def _tokens(self, layout: Layout) -> tuple[Tensor, Tensor]:
        categories = F.pad(layout.categories, (1, 0))
        x = self.category(categories)
        if self.config.positions == "learnable" and self.place:
            x = x + self.place(torch.arange(x.shape[1], device=x.device))
        elif self.place:
            x = x + self.place(_places(layout, self.config.positions))
        return x, F.pad(layout.categories == 0, (1, 0))

    def read(self, layout: Layout) -> Tensor:
        """The logits [B,80] that the boxes alone give."""
        x, padding = self._tokens(layout)
        for layer in self.layers:
            x = layer(x, src_key_padding_mask=padding)
        return self.classify(self.norm(x[:, 0]))

    def forward(self, layout: Layout, surroundings: Tensor) -> Tensor:
        """Logits [B,80] in the order of THING_IDS. `surroundings` is [B,6,384]."""
        if not self.looks:
            return self.read(layout)
        # Boxes and appearance tell much of the same, so neither counts in full.
        return 0.5 * self.read(layout) + 0.6 * self.looks(surroundings) + 0.35 * self.frequency

    def attention(self, layout: Layout) -> Tensor:
        """The hole token's attention on each object [B,K], averaged over heads and layers."""
        x, padding = self._tokens(layout)
        shares = []
        for layer in self.layers:
            assert isinstance(layer, nn.TransformerEncoderLayer)
            normed = layer.norm1(x)
            shares.append(layer.self_attn(normed[:, :1], normed, normed, padding)[1][:, 0, 1:])
            x = layer(x, src_key_padding_mask=padding)
        return torch.stack(shares).mean(0)


class AppearanceHead(nn.Module):
    """The evidence [B,80] for each class in what the photo shows around a hole [B,6,384], as log odds."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = nn.BatchNorm1d(VIEWS * FEATURES, affine=False, momentum=0.02)
        self.views = nn.Parameter(torch.randn(VIEWS, FEATURES, width) / FEATURES**0.5)
        self.body = nn.Sequential(
            nn.Linear(VIEWS * width, 4 * width), nn.GELU(), nn.Dropout(0.3), nn.Linear(4 * width, len(THING_IDS))
        )

    def forward(self, surroundings: Tensor) -> Tensor:
        x = self.norm(F.normalize(surroundings, dim=2).flatten(1) * FEATURES**0.5).view_as(surroundings) * 0.3
        x = F.dropout(F.dropout1d(x, 0.15, self.training), 0.5, self.training)
        return self.body(torch.einsum("bvc,vcd->bvd", x, self.views).flatten(1))


def _places(layout: Layout, positions: str) -> Tensor:
    """The numbers that encode each token's box, the hole's first."""
    boxes = torch.cat([layout.hole[:, None], layout.boxes], 1).float()
    centre, extent = (boxes[..., :2] + boxes[..., 2:]) / 2, (boxes[..., 2:] - boxes[..., :2]).clamp_min(0.005)
    offset = centre - centre[:, :1]
    if positions != "both":
        return torch.cat([centre if positions.startswith("abs") else offset, extent], -1)[
            ..., : _PLACE_SIZES[positions]
        ]
    gaps = (boxes - boxes[:, :1]) / torch.cat([extent[:, :1]] * 2, -1)
    shared = torch.minimum(boxes[..., 2:], boxes[:, :1, 2:]) - torch.maximum(boxes[..., :2], boxes[:, :1, :2])
    covered = (shared.clamp_min(0) / extent).prod(-1, keepdim=True)
    shape = (extent[..., :1] / extent[..., 1:]).log() + layout.aspect[:, None, None]
    parts = [
        boxes * 4 - 2,
        extent.log() + 1.5,
        (extent / extent[:, :1]).log(),
        offset * 4,
        gaps.asinh(),
        covered,
        shape,
    ]
    return torch.cat(parts, -1)
