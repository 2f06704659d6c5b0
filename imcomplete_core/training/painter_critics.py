"""The two discriminators that the built-in painters are trained against."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ..vocabulary.classes import LABEL_COUNT

FAKE = LABEL_COUNT
_SCORES = -(-(FAKE + 1) // 8) * 8  # Rounded up to what tensor cores take.
_LABEL_WIDTH = 13


def _layer(before: int, after: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(before, after, kernel, stride, (kernel - 1) // 2), nn.LeakyReLU(0.2, inplace=True))


class SegmentationCritic(nn.Module):
    """OASIS's U-Net, which labels each place with its class or as fake.

    Its way down is a frozen network's maps at a quarter, an eighth and a sixteenth of the size, with `channels`
    each, and a small path of its own from the pixels.
    """

    def __init__(self, channels: Sequence[int], width: int) -> None:
        super().__init__()
        widths = (width, width * 3 // 2, width * 2)
        self.pixels = nn.Sequential(_layer(3, width // 4, 4, 2), _layer(width // 4, width, 4, 2))
        self.lateral = nn.ModuleList(nn.Conv2d(*pair, 1) for pair in zip(channels, widths, strict=True))
        self.mix = nn.ModuleList(_layer(level, level) for level in widths)
        self.wide = nn.Sequential(_layer(widths[-1], widths[-1], 3, 2), _layer(widths[-1], widths[-1]))
        self.narrow = nn.ModuleList(nn.Conv2d(below, level, 1) for level, below in pairwise(widths))
        self.scores = nn.Conv2d(width, _SCORES, 1)

    def forward(self, photos: Tensor, maps: Sequence[Tensor]) -> Tensor:
        """RGB [B,3,H,W] and its frozen maps to scores [B,H/4,W/4,classes], indexed by COCO id or FAKE."""
        levels = [lateral(level) for lateral, level in zip(self.lateral, maps, strict=True)]
        levels[0] = levels[0] + self.pixels((photos * 8 - 4).contiguous(memory_format=torch.channels_last))
        below = self.wide(levels[-1])
        for index in reversed(range(len(levels))):
            with torch.autocast(photos.device.type, enabled=False):
                x = levels[index] + F.interpolate(below, levels[index].shape[2:])
            x = x + self.mix[index](F.leaky_relu(x, 0.2))
            below = self.narrow[index - 1](x) if index else x
        return self.scores(F.leaky_relu(below, 0.2)).permute(0, 2, 3, 1)


class MultiScaleCritic(nn.Module):
    """SPADE's patch discriminators, at full and half size, which see the picture beside its label map."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.labels = nn.Embedding(LABEL_COUNT, _LABEL_WIDTH)
        self.scales = nn.ModuleList(
            nn.ModuleList(
                [
                    _layer(3 + _LABEL_WIDTH, width // 2, 4, 2),
                    _layer(width // 2, width, 4, 2),
                    _layer(width, width * 2, 4, 2),
                    _layer(width * 2, width * 2),
                    nn.Conv2d(width * 2, 1, 3, padding=1),
                ]
            )
            for _ in range(2)
        )

    def describe(self, labels: Tensor) -> Tensor:
        """Label maps [B,H,W] as the planes that `forward` takes."""
        return F.interpolate(self.labels(labels[:, ::2, ::2]).permute(0, 3, 1, 2) * 4, scale_factor=2.0)

    def forward(self, photos: Tensor, described: Tensor) -> list[list[Tensor]]:
        """For each scale, every layer's output; the last is the scores [B,1,h,w]."""
        planes = torch.cat([photos * 4 - 2, described], 1).contiguous(memory_format=torch.channels_last)
        outputs = []
        for index, layers in enumerate(self.scales):
            maps = [F.avg_pool2d(planes, 2) if index else planes]
            for layer in layers.children():
                maps.append(layer(maps[-1]))
            outputs.append(maps[1:])
        return outputs
