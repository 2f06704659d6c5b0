"""The silhouette generator: a BigGAN that draws one class's outline to fill a box."""

import itertools
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.parametrizations import spectral_norm

from ..vocabulary.classes import LAST_THING
from .base import Network

SIDE = 64
BOX_FEATURES = 11


@dataclass(frozen=True)
class SilhouetteConfig:
    """`widths` are the channels at 4, 8, 16, 32 and 64 pixels, and `prior` is the width of the pose prior."""

    widths: tuple[int, ...] = (160, 128, 96, 48, 24)
    shared: int = 64
    latent: int = 32
    prior: int = 224


def describe_boxes(boxes: Tensor, shapes: Tensor, whole: Tensor, fineness: Tensor) -> Tensor:
    """The conditioning [B,11] of boxes [B,4] given as fractions of their frames.

    `shapes` [B] is the logarithm of each box's width over its height in pixels, and `whole` [B] is 1 for an
    object that nothing covers. `fineness` [B] ranks how finely the outline is drawn within its class, from 0 to 1.
    """
    at_frame = torch.cat([boxes[:, :2] < 0.008, boxes[:, 2:] > 0.992], 1)
    centre, extent = boxes[:, :2] + boxes[:, 2:] - 1, boxes[:, 2:] - boxes[:, :2]
    return torch.cat(
        [centre * 0.5, extent - 0.3, at_frame, shapes[:, None] * 2, whole[:, None], fineness[:, None] * 2 - 1], 1
    ).float()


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
        query, key, value = (
            t.flatten(2).mT[:, None].contiguous() for t in (query, *F.max_pool2d(context, 2).chunk(2, 1))
        )
        attended = F.scaled_dot_product_attention(query, key, value)[:, 0].mT.unflatten(2, x.shape[2:])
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


def _encoder(widths: tuple[int, ...], latent: int) -> nn.Module:
    """Masks in -1..1 to the mean and log-variance of their latents. Only training runs it."""
    channels = (1, *(max(width * 5 // 8, 4) for width in widths[-2::-1]))
    halvings = [(nn.Conv2d(a, b, 4, 2, 1), nn.BatchNorm2d(b), nn.ReLU()) for a, b in itertools.pairwise(channels)]
    return nn.Sequential(*itertools.chain(*halvings), nn.Conv2d(channels[-1], 2 * latent, 4), nn.Flatten())


class PosePrior(nn.Module):
    """Carries noise to the latents that real outlines of a class and box have, by flow matching."""

    def __init__(self, latent: int, width: int) -> None:
        super().__init__()
        self.condition = Condition(width)  # Class 0 stands for any class.
        self.enter = nn.Linear(latent + 8, width)
        self.layers = nn.ModuleList(
            nn.Sequential(nn.LayerNorm(width), nn.Linear(width, width), nn.SiLU(), nn.Linear(width, width))
            for _ in range(4)
        )
        self.leave = nn.Linear(width, latent)

    def forward(self, latents: Tensor, time: Tensor, categories: Tensor, boxes: Tensor) -> Tensor:
        """The velocity [B,latent] at `time` [B,1], which runs from 0 at noise to 1 at a pose."""
        clock = (time * torch.arange(1, 9, device=time.device) * 2).cos()
        condition = self.condition(categories, boxes) * 0.3
        x = self.enter(torch.cat([latents, clock], 1))
        for layer in self.layers:
            x = x + layer(x + condition)
        return self.leave(x)

    def sample(self, noise: Tensor, categories: Tensor, boxes: Tensor, guidance: float, steps: int = 12) -> Tensor:
        """Latents from Gaussian `noise`. `guidance` over 1 favours poses that are typical of the class."""
        both = torch.cat([categories, torch.zeros_like(categories)]), boxes.repeat(2, 1)
        for step in range(steps):
            own, general = self(noise.repeat(2, 1), noise.new_full((2 * len(noise), 1), step / steps), *both).chunk(2)
            noise = noise + torch.lerp(general, own, guidance) / steps
        return noise


class SilhouetteGenerator(Network):
    kind = "silhouette"
    config_type = SilhouetteConfig
    usual_shapes: Tensor

    def __init__(self, config: SilhouetteConfig) -> None:
        super().__init__(config)
        widths = config.widths
        self.encoder = _encoder(widths, config.latent)
        self.prior = PosePrior(config.latent, config.prior)
        self.condition = Condition(config.shared)
        self.stem = spectral_norm(nn.Linear(config.latent, 16 * widths[0]))
        self.blocks = nn.ModuleList(_Block(a, b, config.latent + config.shared) for a, b in itertools.pairwise(widths))
        self.attention = SelfAttention(widths[-2])
        self.out = nn.Sequential(
            nn.BatchNorm2d(widths[-1], momentum=0.02), nn.ReLU(), nn.Conv2d(widths[-1], 1, 3, padding=1)
        )
        # By class id: the narrowest and the widest that whole objects usually are, as in `describe_boxes`.
        self.register_buffer("usual_shapes", torch.tensor([-1.0, 1.0]).repeat(LAST_THING + 1, 1))

    def forward(self, latents: Tensor, categories: Tensor, boxes: Tensor) -> Tensor:
        """Latents [B,latent], COCO ids [B] and `describe_boxes` to mask logits [B,1,64,64] across each box."""
        condition = torch.cat([self.condition(categories, boxes), latents], 1)
        x = self.stem(latents).view(len(latents), 4, 4, -1).permute(0, 3, 1, 2)
        for block in self.blocks:
            if x.shape[2] == SIDE // 2:
                x = self.attention(x)
            x = block(x, condition)
        return self.out(x) * 3
