"""Training the silhouette generator against a projection critic, with hinge loss and DiffAug."""

import itertools
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ...geometry import Box, resize
from ...networks.base import Network
from ...networks.silhouette import SIDE, Condition, SelfAttention, SilhouetteConfig, SilhouetteGenerator, describe_boxes
from ..adversarial import hinge, spectrally_normed
from ..coco import Annotation, Sample, read_instances
from ..draws import cumulative, uniform, weighted
from ..recipe import Losses, Recipe, Schedule, Source, cached

_LEVELS = 7  # Steps of grey on an outline's edge, in the cache.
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
        widths = (1, *(width * 4 // 3 for width in config.widths[-2::-1]))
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
        "paper": SilhouetteConfig((1280, 640, 320, 160, 80), 128),
        "tiny": SilhouetteConfig((6, 6, 6, 6, 6), 8),
    }
    schedule = Schedule(steps=20_000, batch=128, rate=3e-4, critic_rate=6e-4, betas=(0.0, 0.99), final_rate=0.2)
    data_note = "COCO outlines"
    network: SilhouetteGenerator
    critic: _Critic

    def __init__(self, source: Source, config: SilhouetteConfig, settings: dict[str, Any]) -> None:
        self.network, self.critic = SilhouetteGenerator(config), _Critic(config)
        table = cached(source, "outlines", outline_table)
        self.masks, self.categories = table["masks"], table["categories"].long()
        self.boxes, self.shapes, self.whole = (table[name].float() for name in ("boxes", "shapes", "whole"))
        counts = torch.bincount(self.categories).float()[self.categories]
        self.shares = cumulative(counts**-0.4 * (0.35 + self.whole) * (table["sides"] / 48).clamp_max(1))
        for category in self.categories.unique():
            shapes = self.shapes[(self.categories == category) & (self.whole > 0)]
            if len(shapes) >= 5:
                self.network.usual_shapes[category] = shapes.quantile(shapes.new_tensor([0.04, 0.96]))

    def _real(self, rows: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        mirror = torch.rand(len(rows), 1, device=rows.device) < 0.5
        masks = self.masks[rows][:, None] * (2 / _LEVELS) - 1
        left, top, right, bottom = self.boxes[rows].unbind(1)
        boxes = torch.where(mirror, torch.stack([1 - right, top, 1 - left, bottom], 1), self.boxes[rows])
        described = describe_boxes(boxes, self.shapes[rows], self.whole[rows])
        # Noise keeps the critic from knowing each real outline by its exact box.
        described = described + torch.randn_like(described) * 0.08
        return torch.where(mirror[..., None, None], masks.flip(3), masks), self.categories[rows], described

    def losses(self, batch: int) -> Losses:
        real, categories, boxes = self._real(weighted(self.shares, batch))
        fake = self.network(torch.randn(batch, self.network.latent, device=real.device), categories, boxes)
        with nn.utils.parametrize.cached():
            scores = self.critic(fake, categories, boxes).float()
            return {"adversarial": -scores.mean(), "critic": hinge(self.critic(real, categories, boxes), scores)}

    def _pairs(self, network: Network, count: int) -> tuple[Tensor, Tensor]:
        real, categories, boxes = self._real(weighted(self.shares, count))
        return real, network(torch.randn(count, self.network.latent, device=real.device), categories, boxes).float()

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


def outline_table(data: Path, split: str = "train2017") -> dict[str, np.ndarray]:
    """Every outline, stretched to fill 64 x 64, with its class, box, shape, size, and whether it is whole."""
    rows = []
    for sample in read_instances(data, split):
        for target in sample.objects:
            left, top, right, bottom = target.edges
            if target.polygons and max(right - left, bottom - top) >= _SMALLEST:
                mask = target.draw((SIDE * 3, SIDE * 3), target.edges)
                if Box.around(mask).area < mask.size * 0.8:
                    continue  # The outline and the box disagree.
                small = resize(mask * np.uint8(_LEVELS), (SIDE, SIDE))
                box = np.array(target.edges) / (sample.size[::-1] * 2)
                shape, side = np.log((right - left) / (bottom - top)), max(right - left, bottom - top)
                rows.append((small, target.category, box, shape, side, _is_whole(target, sample, mask)))
    names = ("masks", "categories", "boxes", "shapes", "sides", "whole")
    columns = {name: np.array(column) for name, column in zip(names, zip(*rows, strict=True), strict=True)}
    return {name: c.astype(np.float32) if c.dtype == np.float64 else c for name, c in columns.items()}
