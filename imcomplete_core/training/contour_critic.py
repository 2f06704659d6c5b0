"""The plain convolutional discriminator of both contour networks, and the supplement's adversarial loss."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils import parametrize

from .adversarial import spectrally_normed
from .perceptual import weighted_mean


class PatchCritic(nn.Module):
    """5x5 convolutions of stride 2, one for each of `widths`, that score a picture beside its adjusted mask."""

    def __init__(self, channels: int, widths: Sequence[int]) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for before, after in pairwise((channels + 1, *widths)):
            layers += [nn.Conv2d(before, after, 5, 2, 2), nn.LeakyReLU(0.2, inplace=True)]
        self.layers = spectrally_normed(nn.Sequential(*layers, nn.Conv2d(widths[-1], 1, 3, padding=1)))

    def forward(self, made: Tensor, real: Tensor, area: Tensor) -> tuple[Tensor, Tensor]:
        """The generator's loss and the critic's own, over float `area` [B,1,H,W]. The pictures are in 0..1."""
        with parametrize.cached():
            on_made, on_real = (
                self.layers(torch.cat([planes * 8 - 4, area], 1).contiguous(memory_format=torch.channels_last)).float()
                for planes in (made, real)
            )
        return weighted_mean(F.softplus(-on_made), area), weighted_mean(
            F.softplus(on_made) + F.softplus(-on_real), area
        )
