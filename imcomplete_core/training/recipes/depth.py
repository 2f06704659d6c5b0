"""Training the depth head: measured depth indoors, and the depth that labels imply outdoors."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from ...errors import ImCompleteError
from ...image.geometry import resize
from ...image.masks import components, nearest_fill
from ...loading.models import Models
from ...networks.base import Network
from ...networks.depth import DepthConfig, DepthHead
from ..coco import held_out, read_pairs, read_photo
from ..draws import choose
from ..features import Features
from ..recipe import Losses, Recipe, Schedule, Source

_GRID = (20, 26)
_SKY, _OBJECT = 0, 7
_UPRIGHT = (1, 5, 6, _OBJECT)  # With trees, buildings and mountains.


class DepthRecipe(Recipe):
    presets = {"shipped": DepthConfig(), "tiny": DepthConfig(8)}
    schedule = Schedule(steps=900, batch=12, rate=2e-3, weight_decay=0.1, average=0.99)
    data_note = "Measured depth, and depth implied by outdoor labels,"

    def __init__(self, source: Source, config: DepthConfig, settings: dict[str, Any]) -> None:
        self.network = DepthHead(config)
        indoors, outdoors = (read_pairs(source.folder(), name)[: source.limit] for name in ("nyu", "stanford"))
        if not indoors:
            raise ImCompleteError("The depth head needs nyu/train beside the COCO folder: photos and depth PNGs.")
        features = Features(source.cache, Models(device=source.device))
        rows = [
            _example(features, photo, read_photo(depth, cv2.IMREAD_GRAYSCALE) / np.float32(255))
            for photo, depth in indoors
        ]
        rows += [
            _example(features, photo, _implied_depth(read_photo(labels, cv2.IMREAD_GRAYSCALE)))
            for photo, labels in outdoors
        ]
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
        rows = [
            choose(self.indoors, batch),
            choose(self.outdoors if len(self.outdoors) else self.indoors, batch // 2 + 1),
        ]
        depth, truth = self._predict(self.network, torch.cat(rows))
        error = depth - _standard(truth)
        error = error - error.mean((2, 3), keepdim=True)
        return {"depth": error.abs().mean(), "slopes": error.diff(dim=2).abs().mean() + error.diff(dim=3).abs().mean()}

    def validate(self, network: Network) -> dict[str, float]:
        depth, truth = self._predict(network, self.held if len(self.held) else self.indoors[:8])
        return {"correlation": float((_standard(depth) * _standard(truth)).mean())}


def _example(features: Features, photo: Path, depth: np.ndarray) -> tuple[Tensor, Tensor]:
    grid = F.interpolate(features.grid(photo)[None].float(), _GRID, mode="bilinear")[0].half()
    values = resize(depth, (_GRID[0] * 2, _GRID[1] * 2))
    return grid, torch.from_numpy(values)[None]


def _standard(depth: Tensor) -> Tensor:
    return (depth - depth.mean((2, 3), keepdim=True)) / (depth.std((2, 3), keepdim=True) + 1e-3)


def _implied_depth(labels: np.ndarray) -> np.ndarray:
    """Depth from a Stanford label map: ground recedes upward, all else is as far as its foot, and sky is farthest."""
    depth = np.repeat(np.linspace(1, 0, len(labels), dtype=np.float32)[:, None], labels.shape[1], 1)
    for label in _UPRIGHT:
        for part in components(labels == label):
            feet = np.where(part.mask, depth[part.box.slices], np.inf).min(0)
            behind = 0.0 if label == _OBJECT else 0.1
            depth[part.box.slices][part.mask] = np.quantile(feet, 0.1 if label == _OBJECT else 0.3) + behind
    solid = (labels != _SKY) & (labels <= _OBJECT)
    depth[labels == _SKY] = depth[solid].max(initial=0) + 0.3
    return nearest_fill(depth, labels <= _OBJECT)
