"""Training the silhouette generator against a projection critic, with hinge loss and DiffAug.

It also learns to rebuild real outlines from their latents, which converges far sooner than the critic alone.
"""

import itertools
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ...image.geometry import Box, resize
from ...networks.base import Network
from ...networks.silhouette import SIDE, Condition, SelfAttention, SilhouetteConfig, SilhouetteGenerator, describe_boxes
from ..adversarial import hinge, spectrally_normed
from ..coco import Annotation, Sample, read_instances
from ..draws import cumulative, uniform, weighted
from ..recipe import Losses, Recipe, Schedule, Source, cached

_LEVELS = 7  # Steps of grey on an outline's edge, in the cache.
_RECENT = 32_768
_SMALLEST = 14  # Pixels on an outline's longer side.


class _Down(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        first = [nn.LeakyReLU(0.1)] if inputs > 1 else []
        self.body = nn.Sequential(
            *first, nn.Conv2d(inputs, outputs, 4, 2, 1), nn.LeakyReLU(0.1), nn.Conv2d(outputs, outputs, 3, 1, 1)
        )
        self.skip = nn.Conv2d(inputs, outputs, 1)

    def forward(self, x: Tensor) -> Tensor:
        return self.body(x) + self.skip(F.avg_pool2d(x, 2))


class _Critic(nn.Module):
    def __init__(self, config: SilhouetteConfig) -> None:
        super().__init__()
        widths = (1, *(width for width in config.widths[-2::-1]))
        blocks = [spectrally_normed(_Down(a, b)) for a, b in itertools.pairwise(widths)]
        last = spectrally_normed(
            nn.Sequential(nn.LeakyReLU(0.1), nn.Conv2d(widths[-1], 2 * widths[-1], 3, 1, 1), nn.ReLU())
        )
        self.body = nn.Sequential(blocks[0], SelfAttention(widths[1]), *blocks[1:], last)
        self.condition = spectrally_normed(Condition(2 * widths[-1]))
        self.score = spectrally_normed(nn.Linear(2 * widths[-1], 1))

    def forward(self, masks: Tensor, categories: Tensor, boxes: Tensor) -> Tensor:
        features = self.body(_augmented(masks)).sum((2, 3))
        return self.score(features)[:, 0] + (features * self.condition(categories, boxes)).sum(1)


def _augmented(masks: Tensor) -> Tensor:
    """DiffAug for one channel: brightness and contrast, a shift, and on half of the masks a cut-out square."""
    count, device = len(masks), masks.device
    shift = torch.cat(
        [torch.eye(2, device=device).expand(count, 2, 2), uniform(-0.2, 0.2, count, 2, 1, device=device)], 2
    )
    with torch.autocast(device.type, enabled=False):
        masks = (
            F.grid_sample(masks.float() + 1, F.affine_grid(shift, list(masks.shape), False), align_corners=False) - 1
        )
    masks = masks * uniform(0.7, 1.3, count, 1, 1, 1, device=device) + uniform(-0.2, 0.2, count, 1, 1, 1, device=device)
    near = (torch.linspace(0, 1, SIDE, device=device) - torch.rand(count, 2, 1, device=device)).abs() < 0.18
    return masks * ~(near[:, :1, :, None] & near[:, 1:, None] & (torch.rand(count, 1, 1, 1, device=device) < 0.5))


class SilhouetteRecipe(Recipe):
    presets = {
        "shipped": SilhouetteConfig(),
        "paper": SilhouetteConfig((1280, 640, 320, 160, 80), 128, latent=100),
        "tiny": SilhouetteConfig((6, 6, 6, 6, 6), 8, 4, 8),
    }
    schedule = Schedule(
        steps=10_000, batch=128, rate=1.5e-3, critic_rate=4e-4, betas=(0.6, 0.99), average=0.99, orthogonal=True
    )
    data_note = "Outlines"
    network: SilhouetteGenerator
    critic: _Critic

    def __init__(self, source: Source, config: SilhouetteConfig, settings: dict[str, Any]) -> None:
        self.network, self.critic = SilhouetteGenerator(config), _Critic(config)
        table = cached(source, "outlines", _outline_table)
        self.masks, self.categories = table["masks"], table["categories"].long()
        boxes, shapes, whole, points = (table[name].float() for name in ("boxes", "shapes", "whole", "points"))
        fineness = torch.zeros_like(points)
        for category in self.categories.unique():
            rows = self.categories == category
            fineness[rows] = (points[rows].argsort().argsort() + 0.5) / rows.sum()
            if len(usual := shapes[rows & (whole > 0)]) >= 5:
                self.network.usual_shapes[category] = usual.quantile(usual.new_tensor([0.04, 0.96]))
        mirrored = torch.stack([1 - boxes[:, 2], boxes[:, 1], 1 - boxes[:, 0], boxes[:, 3]], 1)
        self.masks, self.categories = torch.cat([self.masks, self.masks.flip(2)]), self.categories.repeat(2)
        self.boxes = torch.cat([describe_boxes(each, shapes, whole, fineness) for each in (boxes, mirrored)])
        counts = torch.bincount(self.categories).float()[self.categories]
        self.shares = cumulative(
            counts**-0.4 * ((0.35 + whole) * (0.5 + fineness) * (table["sides"] / 48).clamp_max(1)).repeat(2)
        )
        # The prior learns from the latest latents of many outlines, not only from one batch.
        self.recent_rows = torch.zeros(_RECENT, dtype=torch.long, device=source.device)
        self.recent_latents = torch.randn(_RECENT, config.latent, device=source.device)

    def _real(self, rows: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        return self.masks[rows][:, None] * (2 / _LEVELS) - 1, *self._conditions(rows)

    def _conditions(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        """Noise keeps the networks from knowing each real outline by its exact box."""
        return self.categories[rows], self.boxes[rows] + torch.randn_like(self.boxes[rows]) * 0.12

    def _prior_loss(self, rows: Tensor, latents: Tensor) -> Tensor:
        self.recent_rows.copy_(torch.cat([rows, self.recent_rows])[:_RECENT])
        self.recent_latents.copy_(torch.cat([latents.detach(), self.recent_latents])[:_RECENT])
        picks = torch.randint(_RECENT, (len(rows) * 24,), device=rows.device)
        target, (categories, boxes) = self.recent_latents[picks], self._conditions(self.recent_rows[picks])
        noise, time = torch.randn_like(target), torch.rand_like(target[:, :1])
        named = torch.rand_like(time[:, 0]) > 0.1
        velocity = self.network.prior(torch.lerp(noise, target, time), time, categories * named, boxes)
        return F.mse_loss(velocity.float(), target - noise)

    def losses(self, batch: int) -> Losses:
        rows = weighted(self.shares, batch)
        real, categories, boxes = self._real(rows)
        mean, spread = self.network.encoder(real).float().chunk(2, 1)
        latents = mean + torch.randn_like(mean) * (spread / 2).exp()
        logits, truth = self.network(latents, categories, boxes).float(), real / 2 + 0.5
        made = logits.sigmoid()
        with nn.utils.parametrize.cached():
            fake_scores, real_scores = (self.critic(x, categories, boxes).float() for x in (made * 2 - 1, real))
        return {
            "rebuild": 10 * F.binary_cross_entropy_with_logits(logits, truth),
            "overlap": 4 * (1 - 2 * (made * truth).sum((1, 2, 3)) / (made + truth).sum((1, 2, 3))).mean(),
            "latents": 0.002 * (mean.square() + spread.exp() - 1 - spread).sum(1).mean(),
            "prior": self._prior_loss(rows, mean + (latents - mean) / 2),
            "adversarial": -0.1 * fake_scores.mean(),
            "critic": hinge(real_scores, fake_scores),
        }

    def _pairs(self, network: Network, count: int) -> tuple[Tensor, Tensor]:
        assert isinstance(network, SilhouetteGenerator)
        real, categories, boxes = self._real(weighted(self.shares, count))
        latents = network.prior.sample(
            torch.randn(count, network.config.latent, device=real.device), categories, boxes, 1.5
        )
        return real, (network(latents, categories, boxes).float() / 2).tanh()

    def validate(self, network: Network) -> dict[str, float]:
        real, fake = ((masks > 0).float() for masks in self._pairs(network, 256))
        edges = [masks.diff(dim=2).abs().sum() + masks.diff(dim=3).abs().sum() for masks in (real, fake)]
        return {"area_ratio": float(fake.sum() / real.sum()), "edge_ratio": float(edges[1] / edges[0])}

    def samples(self, network: Network) -> Tensor:
        return F.pad(torch.stack(self._pairs(network, 48), 1).flatten(0, 1) / 2 + 0.5, (2, 2, 2, 2), value=0.3).expand(
            -1, 3, -1, -1
        )


def _is_whole(target: Annotation, sample: Sample, mask: np.ndarray) -> bool:
    """In one piece, with no other object's box over much of it and in front of it."""
    box = target.box(sample.size)
    for other in (o.box(sample.size) for o in sample.objects if o is not target):
        shared = box.intersect(other)
        if shared.area > 0.12 * box.area and shared.area < 0.9 * box.area and other.bottom > box.top + box.height * 0.6:
            return False
    return cv2.connectedComponents(mask.view(np.uint8))[0] == 2


def _outline_table(data: Path) -> dict[str, np.ndarray]:
    """Every outline, stretched to fill 64 x 64, with its class, box, shape, size, corners, and whether it is whole."""
    rows = []
    for sample in read_instances(data):
        for target in sample.objects:
            left, top, right, bottom = target.edges
            if target.polygons and max(right - left, bottom - top) >= _SMALLEST:
                mask = target.draw((SIDE * 3, SIDE * 3), target.edges)
                if Box.around(mask).area < mask.size * 0.8:
                    continue  # The outline and the box disagree.
                small = resize(mask * np.uint8(_LEVELS), (SIDE, SIDE))
                box = np.array(target.edges) / (sample.size[::-1] * 2)
                shape, side = np.log((right - left) / (bottom - top)), max(right - left, bottom - top)
                points = max(map(len, target.polygons)) // 2
                rows.append((small, target.category, box, shape, side, points, _is_whole(target, sample, mask)))
    names = ("masks", "categories", "boxes", "shapes", "sides", "points", "whole")
    columns = {name: np.array(column) for name, column in zip(names, zip(*rows, strict=True), strict=True)}
    return {name: c.astype(np.float32) if c.dtype == np.float64 else c for name, c in columns.items()}
