"""Training the missing-instance transformer on every picture's boxes, and its `looks` head on the photos."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F
from tqdm import tqdm

from ...loading.models import Models
from ...networks.base import Network
from ...networks.missing import MOST_OBJECTS, Layout, MissingConfig, MissingTransformer
from ...vocabulary.classes import LAST_THING, PERSON, THING_IDS
from ..coco import held_out, read_instances
from ..draws import cumulative, weighted
from ..features import Features
from ..recipe import Losses, Recipe, Schedule, Source, cached
from ..simulated_detector import as_seen

_SLOTS = MOST_OBJECTS + 1
_QUANTILES = (0.48, 0.79, 0.93)
_CROPPED = 0.5


class MissingRecipe(Recipe):
    presets = {
        "shipped": MissingConfig(),
        "paper": MissingConfig(256, 12, 8, 2048, "abs4c", looks=0),
        "tiny": MissingConfig(16, 1, 2, 16, looks=8),
    }
    schedule = Schedule(steps=8000, batch=1024, rate=1.5e-3, weight_decay=0.1, orthogonal=True)
    data_note = "Boxes and photos"
    # The stages "boxes" and "looks" train one part each. `takes` and `crops` count the holes cut for each object.
    settings = {"stage": "both", "takes": 1, "crops": 1}
    network: MissingTransformer

    def __init__(self, source: Source, config: MissingConfig, settings: dict[str, Any]) -> None:
        self.network = MissingTransformer(config)
        self.stage = settings["stage"] if config.looks else "boxes"
        table = cached(source, "boxes", _box_table)
        self.categories, self.boxes = table["categories"].long(), table["boxes"].float() / 1000
        self.aspects = table["aspects"].float()
        self.index = torch.zeros(LAST_THING + 1, dtype=torch.long, device=source.device)
        self.index[list(THING_IDS)] = torch.arange(len(THING_IDS), device=source.device)
        areas = (self.boxes[..., 2:] - self.boxes[..., :2]).prod(-1)
        usual = (areas >= 0.02) & (areas <= 0.5)
        weights = _uncrowded(self.categories, usual) + 0.15 * _uncrowded(self.categories, (areas >= 0.004) & ~usual)
        self.held = (table["held_out"][:, None] & usual).flatten().nonzero()[:16384, 0]
        # Pictures with a photo are kept for `looks`, so that the two parts err independently.
        spared = table["has_photo"] & (table["has_photo"].float().mean() < 0.5)
        self.shares = cumulative((weights * ~(table["held_out"] | spared)[:, None]).flatten())
        self.frequency = _frequency(self.index[self.categories[usual]], weights[usual])
        counts = (self._cases(weighted(self.shares, 8192), _CROPPED)[0].categories > 0).sum(1).cpu().numpy()
        self.widths = [max(int(np.quantile(counts, quantile + 0.02)), 1) for quantile in _QUANTILES]
        if self.stage != "boxes":
            holes = _photo_holes(source, settings["takes"], settings["crops"])
            self.targets, self.surroundings, cropped = (column.to(source.device) for column in holes)
            self.photo_classes = self.index[self.categories.flatten()[self.targets]]
            self.photo_frequency = _frequency(self.photo_classes, weights.flatten()[self.targets])
            held = table["held_out"][self.targets // _SLOTS]
            self.photo_shares = cumulative(weights.flatten()[self.targets] * ~held)
            self.held_rows = (held & ~cropped).nonzero()[:, 0]
        if self.stage == "looks" and self.network.looks:
            self.network.requires_grad_(False)
            self.network.looks.requires_grad_(True)

    def _cases(self, targets: Tensor, cropping: float) -> tuple[Layout, Tensor]:
        """What a detector would report once each target (picture x slots + slot) is hidden, and its class index."""
        picture, slot = targets // _SLOTS, targets % _SLOTS
        categories, boxes = self.categories[picture], self.boxes[picture]
        others = torch.arange(MOST_OBJECTS, device=slot.device)
        others = others + (others >= slot[:, None])
        seen = categories.gather(1, others), boxes.gather(1, others[..., None].expand(-1, -1, 4))
        layout = Layout(*seen, self.boxes[picture, slot], self.aspects[picture])
        return as_seen(layout, cropping), self.index[self.categories[picture, slot]]

    def losses(self, batch: int) -> Losses:
        losses = {}
        self.network.frequency.copy_(self.frequency)  # Weights given with --init bring their own data's.
        if self.stage != "looks":
            layout, truth = self._cases(weighted(self.shares, batch), _CROPPED)
            groups = list(_grouped(layout, self.widths))
            logits = torch.cat([self.network.read(part) for _, part in groups])
            losses["boxes"] = F.cross_entropy(logits.float(), truth[torch.cat([rows for rows, _ in groups])])
        if self.stage != "boxes" and self.network.looks:
            rows = weighted(self.photo_shares, batch if self.stage == "looks" else batch // 16 + 2)
            evidence = self.network.looks(self.surroundings[rows].float()).float()
            losses["looks"] = F.cross_entropy(evidence + self.photo_frequency, self.photo_classes[rows])
        return losses

    def validate(self, network: Network) -> dict[str, float]:
        assert isinstance(network, MissingTransformer)
        with torch.random.fork_rng([self.index.device] if self.index.is_cuda else []):
            torch.manual_seed(0)
            layout, truth = self._cases(self.held if self.stage == "boxes" else self.targets[self.held_rows], 0.0)
        boxes_only = self.stage == "boxes"
        logits = network.read(layout) if boxes_only else network(layout, self.surroundings[self.held_rows].float())
        hits = (logits.topk(5).indices == truth[:, None]).float()
        return {
            "error": float(F.cross_entropy(logits.float(), truth)),
            "first": float(hits[:, 0].mean()),
            "within_five": float(hits.sum(1).mean()),
            "first_not_person": float(hits[truth != self.index[PERSON], 0].mean()),
        }


def _uncrowded(categories: Tensor, counted: Tensor) -> Tensor:
    """A weight for each `counted` object [N,K], such that a picture's whole crowd or herd weighs as much as two."""
    counts = torch.zeros(len(categories), LAST_THING + 1, device=counted.device)
    return counted * 2 / counts.scatter_add(1, categories, counted.float()).gather(1, categories).clamp_min(2)


def _frequency(classes: Tensor, weights: Tensor) -> Tensor:
    return (torch.bincount(classes, weights, len(THING_IDS)) + 5).log().log_softmax(0)


def _grouped(layout: Layout, widths: Sequence[int]) -> Iterator[tuple[Tensor, Layout]]:
    """The batch cut at _QUANTILES of its number of objects, so that most pictures need little padding.

    Each group comes with its rows, and keeps as many slots as its entry in `widths`.
    """
    order = (layout.categories > 0).sum(1).argsort()
    ends = [int(quantile * len(order)) for quantile in _QUANTILES]
    for rows, width in zip(order.tensor_split(ends), [*widths, MOST_OBJECTS], strict=True):
        if len(rows):
            objects = layout.categories[rows, :width], layout.boxes[rows, :width]
            yield rows, Layout(*objects, layout.hole[rows], layout.aspect[rows])


def _largest(objects: list[Any]) -> list[Any]:
    return sorted(objects, key=lambda o: -(o.edges[2] - o.edges[0]) * (o.edges[3] - o.edges[1]))[:_SLOTS]


def _box_table(data: Path) -> dict[str, np.ndarray]:
    samples = read_instances(data)
    categories, boxes = np.zeros((len(samples), _SLOTS), np.uint8), np.zeros((len(samples), _SLOTS, 4), np.float32)
    for row, sample in enumerate(samples):
        if objects := _largest(sample.objects):
            categories[row, : len(objects)] = [o.category for o in objects]
            boxes[row, : len(objects)] = np.array([o.edges for o in objects]) / (sample.size[::-1] * 2)
    return {
        "categories": categories,
        "boxes": np.rint(boxes.clip(0, 1) * 1000).astype(np.int16),
        "aspects": np.log([s.size[1] / s.size[0] for s in samples]).astype(np.float16),
        "held_out": np.array([held_out(f"{s.id:012}") for s in samples]),
        "has_photo": np.array([s.path is not None for s in samples]),
    }


def _photo_holes(source: Source, takes: int, crops: int) -> tuple[Tensor, Tensor, Tensor]:
    """The targets that have a photo [N], the surroundings of a hole over each [N,6,384], and which are cropped [N]."""
    features = Features(source.cache, Models(device=source.device))
    photos = [(row, s) for row, s in enumerate(read_instances(source.folder())) if s.path and s.hideable()]
    cuts = [(take, False) for take in range(takes)] + [(take, True) for take in range(crops)]
    targets, surroundings, cropped = [], [], []
    for row, sample in tqdm(photos[: source.limit], "holes", disable=None):
        slots = {o.id: slot for slot, o in enumerate(_largest(sample.objects))}
        for take, close in cuts:
            for target, seen in zip(sample.hideable(), features.surroundings(sample, take, close), strict=True):
                if target.id in slots:
                    targets.append(row * _SLOTS + slots[target.id])
                    surroundings.append(seen)
                    cropped.append(close)
    return torch.tensor(targets), torch.stack(surroundings), torch.tensor(cropped)
