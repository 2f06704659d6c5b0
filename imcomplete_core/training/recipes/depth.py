"""Training the depth head: measured depth indoors, and what outdoor labels imply about order."""

from pathlib import Path
from typing import Any

import cv2
import torch
from torch import Tensor
from torch.nn import functional as F

from ...errors import ImCompleteError
from ...geometry import resize_labels
from ...models import Models
from ...networks.base import Network
from ...networks.depth import DepthConfig, DepthHead
from ..coco import held_out, read_pairs, read_photo
from ..draws import choose
from ..features import Features
from ..recipe import Losses, Recipe, Schedule, Source

_GRID = (20, 26)
_SKY, _GROUND, _GRASS, _WATER, _MOUNTAIN, _OBJECT = 0, 2, 3, 4, 6, 7


class DepthRecipe(Recipe):
    presets = {"shipped": DepthConfig(), "tiny": DepthConfig(8)}
    schedule = Schedule(steps=1200, batch=12, rate=2e-3, weight_decay=0.1, average=0.99)
    data_note = "NYU Depth v2; depth order implied by Stanford Background's labels"

    def __init__(self, source: Source, config: DepthConfig, settings: dict[str, Any]) -> None:
        self.network = DepthHead(config)
        indoors, outdoors = (read_pairs(source.folder(), name)[: source.limit] for name in ("nyu", "stanford"))
        if not indoors:
            raise ImCompleteError("The depth head needs nyu/train beside the COCO folder: photos and depth PNGs.")
        features = Features(source.cache, Models(device=source.device))
        rows = [_example(features, *pair) for pair in indoors + outdoors]
        self.grids, self.maps = (torch.stack(column).to(source.device) for column in zip(*rows, strict=True))
        # Neighbouring NYU frames show the same room, so whole runs of them are held out together.
        held = torch.tensor([held_out(index // 16) for index in range(len(indoors))], device=source.device)
        self.indoors, self.held = (~held).nonzero()[:, 0], held.nonzero()[:, 0]
        self.outdoors = torch.arange(len(indoors), len(rows), device=source.device)

    def _predict(self, network: Network, rows: Tensor) -> tuple[Tensor, Tensor]:
        mirror = (torch.rand(len(rows), 1, 1, 1, device=rows.device) < 0.5) & network.training
        grids, maps = (torch.where(mirror, x[rows].flip(3), x[rows]) for x in (self.grids, self.maps))
        return network(grids.float()).float(), maps

    def losses(self, batch: int) -> Losses:
        depth, truth = self._predict(self.network, choose(self.indoors, batch))
        error = depth - _standard(truth.float())
        error = error - error.mean((2, 3), keepdim=True)
        losses = {
            "depth": error.abs().mean(),
            "slopes": error.diff(dim=2).abs().mean() + error.diff(dim=3).abs().mean(),
        }
        if len(self.outdoors):
            losses["order"] = _order_loss(*self._predict(self.network, choose(self.outdoors, batch // 2 + 1)))
        return losses

    def validate(self, network: Network) -> dict[str, float]:
        depth, truth = self._predict(network, self.held if len(self.held) else self.indoors[:8])
        return {"correlation": float((_standard(depth) * _standard(truth.float())).mean())}


def _example(features: Features, photo: Path, target: Path) -> tuple[Tensor, Tensor]:
    grid = F.interpolate(features.grid(photo)[None].float(), _GRID, mode="bilinear")[0].half()
    values = resize_labels(read_photo(target, cv2.IMREAD_GRAYSCALE), (_GRID[0] * 2, _GRID[1] * 2))
    return grid, torch.from_numpy(values)[None]


def _standard(depth: Tensor) -> Tensor:
    return (depth - depth.mean((2, 3), keepdim=True)) / (depth.std((2, 3), keepdim=True) + 1e-3)


def _order_loss(depth: Tensor, labels: Tensor) -> Tensor:
    """Over random pairs of cells: sky is farthest and flat, ground recedes upward, objects are nearer than hills."""
    height = torch.linspace(1, 0, depth.shape[2], device=depth.device)[:, None].expand(depth.shape[2:]).flatten()
    depth, labels = depth.flatten(1), labels.flatten(1)
    other = torch.rand(len(height), device=depth.device).argsort()
    known, sky = labels <= _OBJECT, labels == _SKY
    flat = (labels == _GROUND) | (labels == _GRASS) | (labels == _WATER)
    rise = height - height[other]
    margin = (sky & ~sky[:, other] & known[:, other]) * 1.0
    margin = margin + (known & ~sky & (labels != _OBJECT) & flat[:, other]) * rise.clamp(0, 0.4) * 3
    margin = margin + ((labels == _MOUNTAIN) & (labels[:, other] == _OBJECT)) * 1.0
    gap = depth - depth[:, other]
    return 6 * (F.relu(margin - gap) * (margin > 0) + gap.abs() * (sky & sky[:, other]) * 0.5).mean()
