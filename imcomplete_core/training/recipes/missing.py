"""Training the missing-instance transformer on every picture's boxes, and its `looks` head on the photos."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F
from tqdm import tqdm

from ...classes import LAST_THING, PERSON, THING_IDS
from ...models import Models
from ...networks.base import Network
from ...networks.missing import MOST_OBJECTS, Layout, MissingConfig, MissingTransformer
from ..coco import held_out, read_instances
from ..draws import choose, cumulative, uniform, weighted
from ..features import Features
from ..recipe import Losses, Recipe, Schedule, Source, cached

_SLOTS = MOST_OBJECTS + 1


class MissingRecipe(Recipe):
    presets = {
        "shipped": MissingConfig(),
        "paper": MissingConfig(256, 12, 8, 2048, "abs4c", looks=0),
        "tiny": MissingConfig(16, 1, 2, 16, looks=8),
    }
    schedule = Schedule(steps=8000, batch=1024, rate=1.5e-3, weight_decay=0.1)
    data_note = "COCO boxes and photos"
    settings = {"stage": "both", "takes": 1}  # "boxes" and "looks" train one part each.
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
        weights = torch.where((areas >= 0.02) & (areas <= 0.5), 1.0, (areas >= 0.004) * 0.15)
        self.held = (table["held_out"][:, None] & (weights == 1)).flatten().nonzero()[:16384, 0]
        # Pictures with a photo are kept for `looks`, so that the two parts err independently.
        spared = table["has_photo"] & (table["has_photo"].float().mean() < 0.5)
        self.shares = cumulative((weights * ~(table["held_out"] | spared)[:, None]).flatten())
        self.network.frequency.copy_(_frequency(self.index[self.categories[weights == 1]]))
        if self.stage != "boxes":
            self.targets, self.surroundings = (t.to(source.device) for t in _photo_holes(source, settings["takes"]))
            self.photo_classes = self.index[self.categories.flatten()[self.targets]]
            self.photo_frequency = _frequency(self.photo_classes)
            held = table["held_out"][self.targets // _SLOTS]
            self.photo_rows, self.held_rows = (~held).nonzero()[:, 0], held.nonzero()[:, 0]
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
        layout = _loosened(Layout(*seen, self.boxes[picture, slot], self.aspects[picture]))
        return _detected(_reframed(layout, cropping)), self.index[self.categories[picture, slot]]

    def losses(self, batch: int) -> Losses:
        losses = {}
        if self.stage != "looks":
            layout, truth = self._cases(weighted(self.shares, batch), 0.3)
            losses["boxes"] = F.cross_entropy(self.network.read(layout).float(), truth)
        if self.stage != "boxes" and self.network.looks:
            rows = choose(self.photo_rows, batch if self.stage == "looks" else batch // 16 + 2)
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


def _frequency(classes: Tensor) -> Tensor:
    return (torch.bincount(classes, minlength=len(THING_IDS)) + 5).log().log_softmax(0)


def _loosened(layout: Layout) -> Layout:
    """The hole grown past its object, a little on most draws and a lot on some."""
    hole, device = layout.hole, layout.hole.device
    looseness = uniform(0, 1, len(hole), 1, device=device) ** 2 * 0.3 + 0.02
    reach = (hole[:, 2:] - hole[:, :2]).repeat(1, 2) * looseness * uniform(0.6, 1.4, len(hole), 4, device=device)
    return layout._replace(hole=torch.cat([hole[:, :2] - reach[:, :2], hole[:, 2:] + reach[:, 2:]], 1).clamp(0, 1))


def _reframed(layout: Layout, cropping: float) -> Layout:
    """Mirrored on half of the draws, and on a share `cropping` of them cropped to somewhere around the hole."""
    hole, device = layout.hole, layout.hole.device
    cut = uniform(0, 0.8, len(hole), 4, device=device) * (torch.rand_like(hole[:, :1]) < cropping)
    corner = hole[:, :2] * cut[:, :2]
    extent = (1 - (1 - hole[:, 2:]) * cut[:, 2:] - corner).clamp_min(0.01)
    boxes = torch.cat([hole[:, None], layout.boxes], 1)
    left, top, right, bottom = (
        ((boxes - corner.repeat(1, 2)[:, None]) / extent.repeat(1, 2)[:, None]).clamp(0, 1).unbind(2)
    )
    mirror = torch.rand_like(hole[:, :1]) < 0.5
    boxes = torch.stack([torch.where(mirror, 1 - right, left), top, torch.where(mirror, 1 - left, right), bottom], 2)
    return Layout(layout.categories, boxes[:, 1:], boxes[:, 0], layout.aspect + (extent[:, 0] / extent[:, 1]).log())


def _detected(layout: Layout) -> Layout:
    """The objects as a detector sees them: cut by the hole, often missed when small, sometimes misnamed."""
    low, high = layout.boxes[..., :2], layout.boxes[..., 2:]
    hole_low, hole_high = layout.hole[:, None, :2], layout.hole[:, None, 2:]
    extent = (high - low).clamp_min(1e-4)
    covered = (torch.minimum(high, hole_high) - torch.maximum(low, hole_low)).clamp_min(0) / extent
    visible = 1 - covered.prod(-1)
    chance = torch.sigmoid(((extent.prod(-1) * visible + 1e-8).sqrt() / 0.035).log() * 2) * (visible * 3).clamp_max(
        0.95
    )
    blind = torch.rand_like(visible[:, :1]) < 0.03
    kept = (torch.rand_like(chance) < chance) & ~blind
    # An object that the hole spans one way ends at the hole's edge the other way, unless the detector guesses on.
    cut = (covered.flip(-1) > 0.85) & (torch.rand_like(visible)[..., None] < 0.75)
    low = torch.where(cut & (low >= hole_low) & (low < hole_high) & (high > hole_high), hole_high, low)
    high = torch.where(cut & (high <= hole_high) & (high > hole_low) & (low < hole_low), hole_low, high)
    boxes = torch.cat([low, high], -1)
    boxes = (boxes + torch.randn_like(boxes) * (high - low).repeat(1, 1, 2) * 0.04).clamp(0, 1)
    # Neighbouring ids are mostly related classes: cat and dog, fork and knife.
    slip = (
        (torch.rand_like(chance) < 0.05) * torch.randint_like(layout.categories, -1, 2) * (layout.categories > PERSON)
    )
    return layout._replace(categories=(layout.categories + slip).clamp_max(LAST_THING) * kept, boxes=boxes)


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


def _photo_holes(source: Source, takes: int) -> tuple[Tensor, Tensor]:
    """The targets that have a photo [N], and the surroundings of a hole over each [N,6,384]."""
    features = Features(source.cache, Models(device=source.device))
    photos = [(row, s) for row, s in enumerate(read_instances(source.folder())) if s.path and s.hideable()]
    targets, surroundings = [], []
    for row, sample in tqdm(photos[: source.limit], "holes", disable=None):
        slots = {o.id: slot for slot, o in enumerate(_largest(sample.objects))}
        for take in range(takes):
            for target, seen in zip(sample.hideable(), features.surroundings(sample, take), strict=True):
                if target.id in slots:
                    targets.append(row * _SLOTS + slots[target.id])
                    surroundings.append(seen)
    return torch.tensor(targets), torch.stack(surroundings)
