"""The structure-driven CNN: it paints an adjusted area from the completed cues."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .base import Network
from .driven import DrivenAttention, DrivenConv, Ranking, rank_neighbours
from .gated import Enlarge, GatedConv, Residual, quiet

CELL = 4  # The side of an attention cell, in pixels.
_SAMPLES = (25, 9, 9)
_COLOUR_SCALE, _DEPTH_SCALE = 8.0, 6.0


class Cues(NamedTuple):
    """The network's five inputs, each [B,C,H,W].

    `photo` is RGB in 0..1 and black in the boolean `adjusted`. `inclusion` is 0 for the background and the shrunk
    area, and an object's number for it and its grown area. `structure` is RGB, and in `depth` 1 is far.
    """

    photo: Tensor
    adjusted: Tensor
    inclusion: Tensor
    structure: Tensor
    depth: Tensor

    @property
    def planes(self) -> Tensor:
        """Structure and depth together, [B,4,H,W]."""
        return torch.cat([self.structure, self.depth], 1)


@dataclass(frozen=True)
class ContourConfig:
    """`widths` are the channels at full, half and quarter size. `context` lists the dilations of residual blocks
    at an eighth of the size, `context_width` wide. The flags are for ablations."""

    widths: tuple[int, int, int] = (24, 48, 80)
    context: tuple[int, ...] = (1, 2, 4, 1, 2, 4, 1, 2, 1)
    context_width: int = 128
    blocks: int = 1
    driven_conv: bool = True
    driven_attention: bool = True
    use_inclusion: bool = True
    use_structure: bool = True
    use_depth: bool = True


class _PlainConv(GatedConv):
    """The gated convolution that stands in for SD-Conv in the ablation, with as many samples."""

    def __init__(self, inputs: int, outputs: int, samples: int, stride: int = 1) -> None:
        super().__init__(inputs, outputs, round(samples**0.5), stride)

    def forward(self, input: Tensor, ranking: Ranking | None = None) -> Tensor:
        return super().forward(input)


class ContourNetwork(Network):
    kind = "contour"
    config_type = ContourConfig

    def __init__(self, config: ContourConfig) -> None:
        super().__init__(config)
        full, half, quarter = config.widths
        driven = DrivenConv if config.driven_conv else _PlainConv
        self.first = driven(8, full, _SAMPLES[0])
        self.second = driven(full, half, _SAMPLES[1], 2)
        self.encode_half = GatedConv(half, half)
        self.encode_quarter = GatedConv(half, quarter, 3, 2)
        self.layout = nn.Conv2d(2, quarter, CELL, CELL)
        self.context = nn.Sequential(
            nn.Conv2d(quarter, config.context_width, 3, 2, 1),
            *(Residual(config.context_width, dilation, 1) for dilation in config.context),
            Enlarge(config.context_width, quarter),
        )
        self.attention = DrivenAttention(quarter, min(quarter, 64))
        self.absorb = nn.Conv2d(quarter + 3 * CELL**2, quarter, 1)
        self.decode_quarter = nn.Sequential(*(Residual(quarter) for _ in range(config.blocks)), Enlarge(quarter, half))
        self.decode_half = nn.Sequential(
            GatedConv(half, half), *(Residual(half) for _ in range(config.blocks)), Enlarge(half, full)
        )
        self.copy = nn.ConvTranspose2d(3 * CELL**2, full, CELL, CELL)
        self.last = driven(full, full, _SAMPLES[2])
        self.colour = nn.Sequential(GatedConv(full, full), quiet(nn.Conv2d(full, 3, 3, padding=1)))
        self.detail_gain = nn.Parameter(torch.tensor(0.5))

    def forward(self, cues: Cues) -> tuple[Tensor, Tensor]:
        """The photo [B,3,H,W] with its adjusted area painted, and each cell's match; 8 divides H and W.

        The matches are int64 [B,H/CELL,W/CELL], and count through the cells.
        """
        config, adjusted = self.config, cues.adjusted
        labels = cues.inclusion if config.use_inclusion else torch.zeros_like(cues.inclusion)
        structure = cues.structure if config.use_structure else torch.full_like(cues.structure, 0.5)
        depth = cues.depth if config.use_depth else torch.zeros_like(cues.depth)
        places = torch.cat([structure * _COLOUR_SCALE, depth * _DEPTH_SCALE], 1)
        ranking = rank_neighbours(places, labels, _SAMPLES[0]) if config.driven_conv else None
        detail = (cues.photo - structure) * ~adjusted
        inside = (labels > 0).float()
        inputs = torch.cat([(structure + detail) * 4 - 2, detail * 8, adjusted.float(), inside], 1)
        if torch.is_autocast_enabled(inputs.device.type):
            inputs = inputs.to(torch.get_autocast_dtype(inputs.device.type))

        full = self.first(inputs.contiguous(memory_format=torch.channels_last), ranking)
        half = self.encode_half(self.second(full, ranking))
        encoded = self.encode_quarter(half)
        quarter = encoded + self.layout(torch.cat([depth * 4 - 2, inside], 1))
        quarter = quarter + self.context(quarter)

        values = torch.cat([encoded, F.pixel_unshuffle(detail * 8, CELL).to(encoded.dtype)], 1)
        gathered, matches = self._attend(quarter, values, places, labels, adjusted)
        copied = gathered[:, encoded.shape[1] :]
        half = half + self.decode_quarter(quarter + self.absorb(gathered))
        full = full + self.decode_half(half) + self.copy(copied)
        correction = self.colour(self.last(full, ranking)).float().tanh()
        painted = structure + correction / 2 + F.pixel_shuffle(copied, CELL).float() * (self.detail_gain / 8)
        return torch.where(adjusted, painted, cues.photo), matches

    def _attend(
        self, features: Tensor, values: Tensor, places: Tensor, labels: Tensor, adjusted: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Attention over cells. Only a cell that is wholly known, and all of one label, can be gathered from."""
        asking = F.max_pool2d(adjusted.float(), CELL) > 0
        if not self.config.driven_attention:
            places, labels = torch.zeros_like(places), torch.zeros_like(labels)
        pure = F.max_pool2d(labels.float(), CELL) == -F.max_pool2d(-labels.float(), CELL)
        centre = (..., slice(CELL // 2, None, CELL), slice(CELL // 2, None, CELL))
        return self.attention(features, values, places[centre] / 2, labels[centre], asking, pure & ~asking)
