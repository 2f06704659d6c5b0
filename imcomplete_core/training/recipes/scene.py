"""Training the scene head on cached features: stuff from dense labels, masks from outlines."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from ...image.geometry import resize, resize_labels
from ...image.pictures import rgb, to_tensor
from ...loading.models import Models
from ...networks.base import Network
from ...networks.scene import FEATURES, MASK_MARGIN, MASK_SIDE, SceneConfig, SceneHead, cut_boxes
from ...vocabulary.classes import LABEL_COUNT, OUTDOOR_GROUPS, STUFF_IDS, THING_IDS
from ..coco import Sample, held_out, panoptic_labels, read_instances, read_pairs, read_panoptic, read_photo
from ..draws import choose, cumulative, weighted
from ..features import Features
from ..recipe import Losses, Recipe, Schedule, Source

_TOKENS_PER_OBJECT = 32
_DENSE_PHOTOS = 4000  # At most, of each set: their features are held in memory.


def allowed_classes() -> np.ndarray:
    """Which of the head's 54 outputs each label permits: COCO ids first, then Stanford's labels after them."""
    allowed = np.zeros((256, len(STUFF_IDS) + 1), bool)
    allowed[list(STUFF_IDS), range(len(STUFF_IDS))] = True
    allowed[[*THING_IDS, LABEL_COUNT + len(OUTDOOR_GROUPS)], -1] = True
    for index, group in enumerate(OUTDOOR_GROUPS.values()):
        allowed[LABEL_COUNT + index, :-1] = np.isin(STUFF_IDS, group)
    return allowed


def dense_labels(data: Path) -> Iterator[tuple[Path, np.ndarray]]:
    """Each densely labelled photo, with a map of rows of `allowed_classes`."""
    for photo, (path, categories) in list(read_panoptic(data).items())[:_DENSE_PHOTOS]:
        yield photo, panoptic_labels(path, categories)
    for photo, path in read_pairs(data, "stanford")[:_DENSE_PHOTOS]:
        groups = read_photo(path, cv2.IMREAD_GRAYSCALE)
        yield photo, np.where(groups <= len(OUTDOOR_GROUPS), groups + LABEL_COUNT, 0).astype(np.uint8)


class SceneRecipe(Recipe):
    presets = {"shipped": SceneConfig(), "tiny": SceneConfig(16, 8)}
    schedule = Schedule(steps=2500, batch=32, rate=2e-3, weight_decay=0.1, average=0.995)
    data_note = "Outlines and label maps"
    network: SceneHead

    def __init__(self, source: Source, config: SceneConfig, settings: dict[str, Any]) -> None:
        features = Features(source.cache, Models(device=source.device))
        self.network = SceneHead(config)
        self.allowed = torch.from_numpy(allowed_classes()).to(source.device)
        self.tokens, self.labels, tokens_held = (t.to(source.device) for t in _stuff_tokens(source.folder(), features))
        # Rare labels are drawn more often than they occur, and exact ones more often than Stanford's groups.
        counts = torch.bincount(self.labels, minlength=256).float()[self.labels]
        self.shares = cumulative(counts**-0.2 * torch.where(self.labels < LABEL_COUNT, 2.5, 1.0) * ~tokens_held)
        self.held_tokens = tokens_held.nonzero()[:, 0]
        samples = [s for s in read_instances(source.folder()) if s.path and any(o.polygons for o in s.objects)]
        *self.objects, held = (t.to(source.device) for t in _outlined(samples, features, source.limit))
        self.training_objects, self.held_objects = (~held).nonzero()[:, 0], held.nonzero()[:, 0]

    def _masks(self, network: SceneHead, rows: Tensor, mirror: Tensor) -> tuple[Tensor, Tensor]:
        features, photos, truth, categories = (column[rows] for column in self.objects)
        features, photos, truth = (
            torch.where(mirror, x.flip(2), x).permute(0, 3, 1, 2) for x in (features, photos, truth)
        )
        return network.masks(features.float(), photos / 255, categories).float(), truth[:, 0] / 255

    def losses(self, batch: int) -> Losses:
        rows = weighted(self.shares, batch * _TOKENS_PER_OBJECT)
        logits = self.network.stuff(self.tokens[rows].float()).float().log_softmax(-1)
        stuff = -logits.masked_fill(~self.allowed[self.labels[rows]], -1e4).logsumexp(-1).mean()
        mirror = torch.rand(batch, 1, 1, 1, device=rows.device) < 0.5
        masks, truth = self._masks(self.network, choose(self.training_objects, batch), mirror)
        return {
            "stuff": stuff,
            "masks": F.binary_cross_entropy_with_logits(masks, truth),
            "overlap": 1 - _overlap(masks.sigmoid(), truth).mean(),
        }

    def validate(self, network: Network) -> dict[str, float]:
        assert isinstance(network, SceneHead)
        labels = self.labels[self.held_tokens]
        right = self.allowed[labels, network.stuff(self.tokens[self.held_tokens].float())[:, :-1].argmax(-1)].float()
        stuff = ~self.allowed[labels, -1]
        masks, truth = self._masks(network, self.held_objects[:512], labels.new_zeros((), dtype=torch.bool))
        return {
            "stuff_right": float(right[stuff & (labels < LABEL_COUNT)].mean()),
            "group_right": float(right[stuff & (labels >= LABEL_COUNT)].mean()),
            "mask_iou": float(_overlap((masks > 0).float(), truth).mean()),
        }


def _overlap(masks: Tensor, truth: Tensor) -> Tensor:
    shared = (masks * truth).sum((1, 2))
    return shared / ((masks + truth).sum((1, 2)) - shared).clamp_min(1)


def _stuff_tokens(data: Path, features: Features) -> tuple[Tensor, Tensor, Tensor]:
    """Every labelled feature cell [T,384], its label [T], and whether it is held out [T]."""
    known = torch.from_numpy(allowed_classes().any(1))
    tokens, labels, held = [], [], []
    for photo, dense in dense_labels(data):
        grid = features.grid(photo)
        cells = torch.from_numpy(resize_labels(dense, (grid.shape[1], grid.shape[2]))).long()
        tokens.append(grid.permute(1, 2, 0)[known[cells]])
        labels.append(cells[known[cells]])
        held.append(torch.full(labels[-1].shape, held_out(photo.stem)))
    return torch.cat(tokens), torch.cat(labels), torch.cat(held)


def _outlined(samples: list[Sample], features: Features, limit: int) -> tuple[Tensor, ...]:
    """For each outlined object, seen through a box as loose as a detector's: features, photo, mask, class, held out."""
    count = min(sum(bool(o.polygons) for sample in samples for o in sample.objects), limit)
    cells = torch.empty(count, MASK_SIDE // 4, MASK_SIDE // 4, FEATURES, dtype=torch.half)
    masks: list[np.ndarray] = []
    photos, categories, held = [], [], []
    random = np.random.default_rng(0)
    for sample in samples:
        objects = [o for o in sample.objects if o.polygons][: count - len(masks)]
        if not objects or sample.path is None:
            break
        edges = np.array([o.edges for o in objects], float)
        edges += np.tile(edges[:, 2:] - edges[:, :2], 2) * random.normal(0, 0.025, edges.shape)
        boxes = torch.from_numpy(edges / (sample.size[::-1] * 2)).float()
        cut = cut_boxes(features.grid(sample.path)[None].float(), boxes, MASK_SIDE // 4)
        cells[len(masks) : len(masks) + len(objects)] = cut.permute(0, 2, 3, 1)
        photos.append((cut_boxes(to_tensor(rgb(read_photo(sample.path))), boxes, MASK_SIDE) * 255).byte())
        margins = np.tile(edges[:, 2:] - edges[:, :2], 2) * (-1, -1, 1, 1) * MASK_MARGIN / (MASK_SIDE - 2 * MASK_MARGIN)
        for target, view in zip(objects, edges + margins, strict=True):
            masks.append(resize(target.draw((256, 256), tuple(view)) * np.uint8(255), (MASK_SIDE, MASK_SIDE)))
            categories.append(target.category)
            held.append(held_out(sample.path.stem))
    truth = torch.from_numpy(np.stack(masks))[..., None]
    return cells, torch.cat(photos).permute(0, 2, 3, 1), truth, torch.tensor(categories), torch.tensor(held)
