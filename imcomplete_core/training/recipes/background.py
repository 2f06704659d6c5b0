"""Training the background network to restore holes in the bank's label maps and in room layouts."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from ...image.geometry import resize_labels
from ...networks.background import BackgroundConfig, BackgroundNetwork
from ...networks.base import Network
from ...vocabulary.classes import BY_NAME, LABEL_COUNT, PALETTE, STUFF_IDS, THING_IDS
from ..coco import coco_root, read_photo
from ..draws import choose, ragged_boxes, random_boxes, uniform
from ..labelling import load_bank
from ..recipe import Losses, Recipe, Schedule, Source, cached

_IGNORED = -100
_ROOM_CLASSES = ("wall-other-merged", "floor-other-merged", "window-other", "ceiling-merged")
_HOLE_SHARES = (0.1, 0.25, 0.5, 0.75)


class BackgroundRecipe(Recipe):
    presets = {
        "shipped": BackgroundConfig(),
        "paper": BackgroundConfig(256, (64, 128, 256, 512), 8, 8, 2048),
        "tiny": BackgroundConfig(32, (4, 8, 8, 8), 1, 2, 8),
    }
    schedule = Schedule(steps=4500, batch=64, rate=1.5e-3, weight_decay=0.05)
    data_note = "Model-labelled maps and room layouts"
    helpers = ("scene",)
    network: BackgroundNetwork

    def __init__(self, source: Source, config: BackgroundConfig, settings: dict[str, Any]) -> None:
        self.network, self.side, device = BackgroundNetwork(config), config.side, source.device
        self.bank = load_bank(source, photos=False)
        self.rooms = cached(source, "rooms", _rooms)["labels"]
        self.photos, self.held = self.bank.photos(), self.bank.photos(held_out=True)[:512]
        objects = self.bank.objects
        share = (objects.box[:, 2:] - objects.box[:, :2]).prod(1) / self.bank.sizes[objects.photo].prod(1)
        self.objects = ((share > 0.01) & (share < 0.5) & ~self.bank.held_out[objects.photo]).nonzero()[:, 0]
        self.stuff_index = torch.full((LABEL_COUNT,), _IGNORED, device=device)
        self.stuff_index[list(STUFF_IDS)] = torch.arange(len(STUFF_IDS), device=device)
        self.thing_index = torch.zeros(LABEL_COUNT, dtype=torch.long, device=device)
        self.thing_index[list(THING_IDS)] = torch.arange(len(THING_IDS), device=device) + 1

    def _anywhere(self, photos: Tensor, smallest: float, largest: float) -> tuple[Tensor, Tensor, Tensor]:
        """Labels, instances and a box, for holes that fall anywhere."""
        count, device, sizes = len(photos), photos.device, self.bank.sizes[photos]
        side = sizes.amin(1) * uniform(0.5, 1.5, count, device=device)
        crops = self.bank.crop(photos, sizes * torch.rand_like(sizes), side, self.side)
        return crops.labels, crops.instances, random_boxes(count, smallest, largest, device)

    def _over_objects(self, count: int) -> tuple[Tensor, Tensor, Tensor]:
        """The same, for holes that each hide one object."""
        objects = self.bank.objects.pick(choose(self.objects, count))
        low, high, sizes = objects.box[:, :2], objects.box[:, 2:], self.bank.sizes[objects.photo]
        side = torch.minimum((high - low).amax(1) * uniform(2, 4, count, device=low.device), sizes.amin(1))[:, None]
        corner = torch.minimum(((low + high - side) / 2).clamp_min(0), sizes - side)
        crops = self.bank.crop(objects.photo, corner + side / 2, side[:, 0], self.side)
        return crops.labels, crops.instances, (objects.box - corner.repeat(1, 2)) / side

    def losses(self, batch: int) -> Losses:
        parts = [self._anywhere(choose(self.photos, batch - batch // 3), 0.15, 0.8), self._over_objects(batch // 3 + 1)]
        if len(self.rooms):
            rooms = F.interpolate(choose(self.rooms, batch // 12 + 1)[:, None], self.side, mode="nearest-exact")[
                :, 0
            ].long()
            parts.append((rooms, torch.zeros_like(rooms), random_boxes(len(rooms), 0.15, 0.8, rooms.device)))
        labels, instances, boxes = (torch.cat(column) for column in zip(*parts, strict=True))
        hidden = ragged_boxes(boxes, self.side, 0.05)[:, 0]
        mirror = torch.rand_like(boxes[:, :1, None]) < 0.5
        labels, instances, hidden = (torch.where(mirror, x.flip(2), x) for x in (labels, instances, hidden))
        stuff, objects = self.network(_unsteady(labels), hidden)
        labels, instances, hidden = (x[:, ::2, ::2] for x in (labels, instances, hidden))
        # An object goes on into the hole only if enough of it can be seen outside.
        numbers = instances.flatten(1)
        empty = torch.zeros(len(numbers), 256, device=numbers.device)
        seen = empty.scatter_add(1, numbers, (~hidden).flatten(1).float())
        total = empty.scatter_add(1, numbers, torch.ones_like(numbers, dtype=torch.float))
        continued = (seen > 0.12 * total + 2).gather(1, numbers).view_as(labels)
        weight = (hidden + 0.05) / (hidden.float().mean((1, 2), keepdim=True) + 0.1)
        return {
            "stuff": (F.cross_entropy(stuff.float(), self.stuff_index[labels], reduction="none") * weight).mean(),
            "objects": (
                F.cross_entropy(objects.float(), self.thing_index[labels] * continued, reduction="none") * weight
            ).mean(),
        }

    def _held_out(self, network: Network, share: float) -> tuple[Tensor, Tensor, Tensor]:
        with torch.random.fork_rng([self.held.device] if self.held.is_cuda else []):
            torch.manual_seed(0)
            labels, _, boxes = self._anywhere(self.held if len(self.held) else self.photos, share**0.5, share**0.5)
        hidden = ragged_boxes(boxes, self.side, 0)[:, 0]
        stuff = torch.cat(
            [network(*part)[0].argmax(1) for part in zip(labels.split(64), hidden.split(64), strict=True)]
        )
        return labels[:, ::2, ::2], hidden[:, ::2, ::2], stuff

    def validate(self, network: Network) -> dict[str, float]:
        """Mean IoU and wrong pixels over the hidden stuff, by the share of the map that the hole takes."""
        figures, count = {}, len(STUFF_IDS)
        for share in _HOLE_SHARES:
            labels, hidden, stuff = self._held_out(network, share)
            truth = self.stuff_index[labels]
            pairs = (truth * count + stuff)[hidden & (truth >= 0)]
            confusion = torch.bincount(pairs, minlength=count**2).view(count, count).float()
            overlap = confusion.diag() / (confusion.sum(0) + confusion.sum(1) - confusion.diag())
            figures[f"miou_{share}"] = float(overlap[confusion.sum(1) > 0].mean())
            figures[f"wrong_{share}"] = float(1 - confusion.diag().sum() / confusion.sum().clamp_min(1))
        return figures | {"error": sum(figures[f"wrong_{share}"] for share in _HOLE_SHARES) / len(_HOLE_SHARES)}

    def samples(self, network: Network) -> Tensor:
        labels, hidden, stuff = (x[:32] for x in self._held_out(network, 0.25))
        completed = torch.where(hidden, labels.new_tensor(STUFF_IDS)[stuff], labels)
        return (
            labels.new_tensor(PALETTE)[torch.stack([labels * ~hidden, completed], 1).flatten(0, 1)].permute(0, 3, 1, 2)
            / 255
        )


def _unsteady(labels: Tensor) -> Tensor:
    """Maps [B,S,S] whose borders wander by a few pixels, as a scene's do beside a hole."""
    count, side, device = len(labels), labels.shape[1], labels.device
    steps = (torch.arange(side, device=device) + 0.5) * (2 / side) - 1
    drift = torch.randn(count, 2, 16, 16, device=device) * uniform(0, 0.04, count, 1, 1, 1, device=device)
    grid = F.interpolate(drift, side, mode="bilinear").permute(0, 2, 3, 1)
    grid = grid + torch.stack(torch.meshgrid(steps, steps, indexing="xy"), -1)
    return F.grid_sample(labels[:, None].float(), grid, "nearest", "border", align_corners=False)[:, 0].long()


def _rooms(data: Path) -> dict[str, np.ndarray]:
    ids = np.zeros(256, np.uint8)
    ids[1:5] = [BY_NAME[name].id for name in _ROOM_CLASSES]
    paths = sorted((coco_root(data).parent / "ade20k_rooms").glob("*.png"))
    layouts = [ids[resize_labels(read_photo(path, cv2.IMREAD_GRAYSCALE), (128, 128))] for path in paths]
    return {"labels": np.array(layouts, np.uint8).reshape(-1, 128, 128)}
