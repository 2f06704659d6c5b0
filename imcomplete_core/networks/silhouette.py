"""The silhouette generator: a BigGAN that draws one class's outline to fill a box."""

import itertools
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.parametrizations import spectral_norm

from ..classes import LAST_THING
from .base import Network

SIDE = 64
CHUNK = 20  # The latent is split into one chunk for the stem and one for each block.
BOX_FEATURES = 10


@dataclass(frozen=True)
class SilhouetteConfig:
    """`widths` are the channels at 4, 8, 16, 32 and 64 pixels."""

    widths: tuple[int, ...] = (160, 128, 96, 48, 24)
    shared: int = 64


def describe_boxes(boxes: Tensor, shapes: Tensor, whole: Tensor) -> Tensor:
    """The conditioning [B,10] of boxes [B,4] given as fractions of their frames.

    `shapes` [B] is the logarithm of each box's width over its height in pixels, and `whole` [B] is 1 for an
    object that nothing covers.
    """
    at_frame = torch.cat([boxes[:, :2] < 0.008, boxes[:, 2:] > 0.992], 1)
    centre, extent = boxes[:, :2] + boxes[:, 2:] - 1, boxes[:, 2:] - boxes[:, :2]
    return torch.cat([centre * 0.5, extent - 0.3, at_frame, shapes[:, None] * 2, whole[:, None]], 1).float()


class Condition(nn.Module):
    """A class and a box as one vector."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.category = nn.Embedding(LAST_THING + 1, width)
        self.box = nn.Linear(BOX_FEATURES, width)
        self.mix = nn.Sequential(nn.ReLU(), nn.Linear(width, width))

    def forward(self, categories: Tensor, boxes: Tensor) -> Tensor:
        category = self.category(categories)
        return category + self.mix(category + self.box(boxes))


class SelfAttention(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.project = spectral_norm(nn.Conv2d(width, 3 * 16, 1, bias=False))
        self.out = spectral_norm(nn.Conv2d(16, width, 1, bias=False))
        self.gain = nn.Parameter(torch.zeros(()))

    def forward(self, x: Tensor) -> Tensor:
        query, context = self.project(x).split([16, 32], 1)
        heads = (t.flatten(2).mT[:, None].contiguous() for t in (query, *F.max_pool2d(context, 2).chunk(2, 1)))
        attended = F.scaled_dot_product_attention(*heads)[:, 0].mT.unflatten(2, x.shape[2:])
        return x + self.gain * self.out(attended)


class _Modulated(nn.Module):
    """Conditional batch norm, ReLU and a convolution."""

    def __init__(self, inputs: int, outputs: int, condition: int, scale: int) -> None:
        super().__init__()
        self.scale = scale
        self.norm = nn.BatchNorm2d(inputs, affine=False, momentum=0.02)
        self.style = spectral_norm(nn.Linear(condition, 2 * inputs, bias=False))
        self.conv = spectral_norm(nn.Conv2d(inputs, outputs, 3, padding=1))

    def forward(self, x: Tensor, condition: Tensor) -> Tensor:
        gain, bias = self.style(condition)[..., None, None].chunk(2, 1)
        x = F.relu(torch.addcmul(bias, self.norm(x), 1 + gain))
        return self.conv(_doubled(x) if self.scale == 2 else x)


def _doubled(x: Tensor) -> Tensor:
    with torch.autocast(x.device.type, enabled=False):  # Autocast would widen this to float32.
        return F.interpolate(x, scale_factor=2)


class _Block(nn.Module):
    def __init__(self, inputs: int, outputs: int, condition: int) -> None:
        super().__init__()
        self.first = _Modulated(inputs, outputs, condition, 2)
        self.second = _Modulated(outputs, outputs, condition, 1)
        self.skip = spectral_norm(nn.Conv2d(inputs, outputs, 1))

    def forward(self, x: Tensor, condition: Tensor) -> Tensor:
        return self.second(self.first(x, condition), condition) + _doubled(self.skip(x))


class SilhouetteGenerator(Network):
    kind = "silhouette"
    config_type = SilhouetteConfig
    usual_shapes: Tensor

    def __init__(self, config: SilhouetteConfig) -> None:
        super().__init__(config)
        widths = config.widths
        self.latent = CHUNK * len(widths)
        self.condition = Condition(config.shared)
        self.stem = spectral_norm(nn.Linear(CHUNK, 16 * widths[0]))
        self.blocks = nn.ModuleList(_Block(a, b, CHUNK + config.shared) for a, b in itertools.pairwise(widths))
        self.attention = SelfAttention(widths[-2])
        self.out = nn.Sequential(
            nn.BatchNorm2d(widths[-1], momentum=0.02), nn.ReLU(), nn.Conv2d(widths[-1], 1, 3, padding=1)
        )
        # By class id: the narrowest and the widest that whole objects usually are, as in `describe_boxes`.
        self.register_buffer("usual_shapes", torch.tensor([-1.0, 1.0]).repeat(LAST_THING + 1, 1))

    def forward(self, latents: Tensor, categories: Tensor, boxes: Tensor) -> Tensor:
        """Latents [B,latent], COCO ids [B] and `describe_boxes` to masks [B,1,64,64] in -1..1 that span their boxes."""
        first, *chunks = latents.split(CHUNK, 1)
        condition = self.condition(categories, boxes)
        x = self.stem(first).view(len(first), 4, 4, -1).permute(0, 3, 1, 2)
        for block, chunk in zip(self.blocks, chunks, strict=True):
            if x.shape[2] == SIDE // 2:
                x = self.attention(x)
            x = block(x, torch.cat([condition, chunk], 1))
        return self.out(x).tanh()
