"""Training the amodal network on COCO's outlines, cut by margins and by holes."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from ...image.geometry import Box, at_most
from ...networks.amodal import HIDDEN, AmodalConfig, AmodalNetwork
from ...networks.base import Network
from ...planning.continuation import amodal_marks, on_square, square_around
from ..coco import held_out, read_instances
from ..draws import choose
from ..recipe import Losses, Recipe, Schedule, Source, cached

_MAP_SIDE = 160
_SMALLEST = 0.012  # Of the frame.
_HOLES_EACH = 3


class AmodalRecipe(Recipe):
    presets = {"shipped": AmodalConfig(), "tiny": AmodalConfig((4, 4))}
    schedule = Schedule(steps=6500, batch=48, rate=8e-3, weight_decay=0.02, average=0.99)
    data_note = "Outlines of objects"

    def __init__(self, source: Source, config: AmodalConfig, settings: dict[str, Any]) -> None:
        self.network = AmodalNetwork(config)
        self.rows = cached(source, "amodal", _examples)
        self.trained, self.held = ((self.rows["held"] == held).nonzero()[:, 0] for held in (False, True))

    def _loss(self, network: Network, rows: Tensor) -> Tensor:
        """Each example counts alike, however little of it is in doubt."""
        mirror = (torch.rand(len(rows), 1, 1, device=rows.device) < 0.5) & network.training
        marks, truth = (torch.where(mirror, x.flip(2), x) for x in (self.rows[k][rows] for k in ("marks", "truth")))
        hidden, logits = marks == HIDDEN, network(marks, self.rows["category"][rows]).float()
        wrong = F.binary_cross_entropy_with_logits(logits, truth.float(), reduction="none") * hidden
        return (wrong.sum((1, 2)) / (hidden.sum((1, 2)).sqrt() * 20 + 20)).mean()

    def losses(self, batch: int) -> Losses:
        return {"outline": self._loss(self.network, choose(self.trained, batch))}

    def validate(self, network: Network) -> dict[str, float]:
        return {"error": float(self._loss(network, (self.held if len(self.held) else self.trained)[:1024]))}


def _examples(data: Path) -> dict[str, np.ndarray]:
    random, rows = np.random.default_rng(0), []
    for sample in read_instances(data):
        size = at_most(sample.size, _MAP_SIDE)
        for target in (each for each in sample.objects if each.polygons):
            whole = target.draw(size, Box.of(sample.size))
            for _ in range(_HOLES_EACH if whole.mean() > _SMALLEST else 0):
                hole = _hole(whole, random)
                seen = _as_read(whole, random) & ~hole
                if np.count_nonzero(seen) > 0.25 * np.count_nonzero(whole):
                    square = square_around(seen)
                    truth = on_square(whole.view(np.uint8), square) == 1
                    rows.append((amodal_marks(seen, hole, square), truth, target.category, held_out(sample.id)))
    return dict(zip(("marks", "truth", "category", "held"), map(np.array, zip(*rows, strict=True)), strict=True))


def _hole(whole: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """A margin, or a shape that lies on the object or behind it, or everything but the object."""
    hole, kind = np.zeros(whole.shape, np.uint8), random.random()
    if kind < 0.45:
        turns = random.choice(4, p=(0.5, 0.2, 0.1, 0.2))
        box = Box.around(np.rot90(whole, turns))
        np.rot90(hole, turns)[box.bottom - round(box.height * random.uniform(0.02, 0.6)) :] = 1
        return hole.view(bool)
    places = np.argwhere(whole)
    extent = np.sqrt(len(places))
    centre = places[random.integers(len(places)), ::-1] + random.normal(0, 0.5 * extent * random.random(), 2)
    shape = (centre.tolist(), (extent * random.uniform(0.2, 1.5, 2)).tolist(), random.normal(0, 30))
    if random.random() < 0.6:
        cv2.ellipse(hole, shape, (1,), cv2.FILLED)
    else:
        cv2.fillPoly(hole, [cv2.boxPoints(shape).astype(np.int32)], (1,))
    if kind > 0.88:
        hole |= kind > 0.96
        hole[cv2.erode(whole.view(np.uint8), np.ones((3, 3), np.uint8)) > 0] = 0
    return hole.view(bool)


def _as_read(whole: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """The outline as the scene head would give it: rounded, and a little too large or too small."""
    sigma = np.sqrt(np.count_nonzero(whole)) * random.uniform(0.01, 0.05)
    return np.asarray(cv2.GaussianBlur(whole * np.uint8(255), (0, 0), sigma) > random.uniform(90, 165))
