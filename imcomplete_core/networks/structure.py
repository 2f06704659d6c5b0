"""The structure reconstruction network: the structure image and depth behind an object that was cut out."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from .base import Network
from .gated import Enlarge, GatedConv, Residual, quiet


@dataclass(frozen=True)
class StructureConfig:
    """`widths` are the channels at full size and after each of three halvings; `blocks` the residual blocks at
    an eighth, a quarter and half the size."""

    widths: tuple[int, int, int, int] = (8, 24, 40, 64)
    blocks: tuple[int, int, int] = (4, 1, 0)
    first_kernel: int = 3
    kernel: int = 3


class StructureNetwork(Network):
    """Three gated downsamplings, two shared upsamplings, then a structure head and a depth head."""

    kind = "structure"
    config_type = StructureConfig

    def __init__(self, config: StructureConfig) -> None:
        super().__init__(config)
        widths, kernel = config.widths, config.kernel

        def blocks(level: int) -> list[nn.Module]:
            return [Residual(widths[level], 2 ** (index % 3)) for index in range(config.blocks[3 - level])]

        self.first = GatedConv(8, widths[0], config.first_kernel)
        self.down = nn.ModuleList(
            nn.Sequential(GatedConv(widths[i], widths[i + 1], 4, 2), GatedConv(widths[i + 1], widths[i + 1], kernel))
            for i in range(3)
        )
        self.up = nn.ModuleList(nn.Sequential(*blocks(i), Enlarge(widths[i], widths[i - 1])) for i in (3, 2))
        self.merge = nn.ModuleList(GatedConv(widths[i], widths[i], kernel) for i in (2, 1))
        self.heads = nn.ModuleList(
            nn.Sequential(
                *blocks(1),
                Enlarge(widths[1], widths[0]),
                GatedConv(widths[0], widths[0], kernel),
                quiet(nn.Conv2d(widths[0], channels, 3, padding=1)),
            )
            for channels in (3, 1)
        )

    def forward(self, photo: Tensor, planes: Tensor, cut: Tensor) -> Tensor:
        """Structure and depth [B,4,H,W] in 0..1, completed inside boolean `cut` [B,1,H,W]; 8 divides H and W.

        `photo` [B,3,H,W] is black there, and `planes` holds a smooth first guess, which the heads correct.
        """
        inputs = torch.cat([torch.where(cut, planes[:, :3], photo), planes, cut.float()], 1) * 4 - 2
        levels = [self.first(inputs.contiguous(memory_format=torch.channels_last))]
        for down in self.down:
            levels.append(down(levels[-1]))
        features = levels.pop()
        for up, merge in zip(self.up, self.merge, strict=True):
            features = merge(up(features) + levels.pop())
        correction = torch.cat([head(features) for head in self.heads], 1).float().tanh()
        return torch.where(cut, planes + correction / 2, planes)
