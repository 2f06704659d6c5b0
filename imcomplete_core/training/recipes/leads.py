"""Training the lead scorer on holes in photos and in rendered patterns, where the hidden picture is known."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np
from einops import rearrange
from torch import Tensor
from torch.nn import functional as F
from tqdm import tqdm

from ...image.geometry import Box, Size, resize_mask, with_area
from ...image.masks import thickness_in
from ...image.pictures import rgb
from ...image.regions import Region
from ...networks.base import Network
from ...networks.leads import LeadConfig, LeadScorer
from ...painting.fill.leads import CELL, bands, find_leads, halved, pooled
from ...painting.fill.shifts import SHIFTS
from ...painting.fill.structure import structure_view
from ..coco import coco_root, held_out, read_pairs, read_photo
from ..draws import choose
from ..patterns import built_scene, flat_art
from ..recipe import Losses, Recipe, Schedule, Source, cached

_HOLES = 1200
_PLACES = 48  # Blocks kept of each hole.
_WEIGHTS = np.array([1, 0.04, 0.04, 0.04], np.float32)  # Of an error in edges, and in each broad colour.
_UNSEEN = 1e-4  # A squared error that hardly shows.


class LeadRecipe(Recipe):
    presets = {"shipped": LeadConfig(), "tiny": LeadConfig(4)}
    schedule = Schedule(steps=3000, batch=256, rate=6e-3, weight_decay=0.02, average=0.99)
    data_note = "Photos; patterns rendered from them; rendered flat art"

    def __init__(self, source: Source, config: LeadConfig, settings: dict[str, Any]) -> None:
        self.network = LeadScorer(config)
        self.rows = cached(source, "leads", lambda data: _examples(data, min(source.limit, _HOLES)))
        self.trained, self.held = ((self.rows["held"] == held).nonzero()[:, 0] for held in (False, True))

    def _losses(self, network: Network, rows: Tensor) -> Losses:
        gaps, found = self.rows["gaps"][rows].float(), self.rows["found"][rows]
        share, likeness = network(self.rows["evidence"][rows].float(), found)
        weights = share.softmax(1)
        wrong = F.binary_cross_entropy_with_logits(likeness, self.rows["likeness"][rows].float(), reduction="none")
        return {
            "blend": ((weights[..., None] * gaps).sum(1).square().sum(1) + 0.1).sqrt().mean(),
            "each": 0.3 * (weights * (gaps.square().sum(2) + 0.1).sqrt()).sum(1).mean(),
            "likeness": (wrong * found * (weights.detach() + 0.01)).sum(1).mean(),
        }

    def losses(self, batch: int) -> Losses:
        return self._losses(self.network, choose(self.trained, batch))

    def validate(self, network: Network) -> dict[str, float]:
        losses = self._losses(network, self.held if len(self.held) else self.trained)
        return {"error": float(sum(losses.values()))}


def _examples(data: Path, count: int) -> dict[str, np.ndarray]:
    """Of every ten holes, one is in flat art, three are in patterns, two outdoors and four in COCO's photos."""
    random, rows = np.random.default_rng(0), []
    indoors = sorted((coco_root(data) / "train2017").glob("*"))
    outdoors = [photo for photo, _ in read_pairs(data, "stanford")] or indoors
    for index in tqdm(range(count), "leads", disable=None):
        kind = index % 10
        paths = outdoors if kind in (1, 4, 5) else indoors
        photos = [read_photo(paths[number]) for number in random.integers(len(paths), size=3)]
        size = with_area(photos[0].shape, random.uniform(240, 340) ** 2)
        photo = rgb(photos[0], size)
        if kind < 4:
            photo = built_scene([rgb(each) for each in photos], size, random) if kind else flat_art(size, random)
        rows.append(
            _example(photo, Region.of(_hole(size, random)), random) | {"held": np.full(_PLACES, held_out(index))}
        )
    return {key: np.concatenate([row[key] for row in rows]) for key in rows[0]}


def _hole(size: Size, random: np.random.Generator) -> np.ndarray:
    """An ellipse, large or small, or now and then a margin of the frame."""
    hole = np.zeros(size, np.uint8)
    if random.random() < 0.15:
        np.rot90(hole, int(random.integers(4)))[: random.integers(30, 90)] = 1
    else:
        centre, axes = random.uniform(0.2, 0.8, 2) * size[::-1], random.uniform((30, 60), (150, 190))
        axes = (axes * random.choice((1, 1, 1, 0.3))).tolist()
        cv2.ellipse(hole, (centre.tolist(), axes, random.normal(0, 50)), (1,), cv2.FILLED)
    return hole.view(bool)


def _example(picture: np.ndarray, region: Region, random: np.random.Generator) -> dict[str, np.ndarray]:
    """Some blocks of one hole: each lead's evidence, its error at the block's four cells, and its likeness."""
    frame = (picture.shape[0], picture.shape[1])
    view, size = structure_view(region, thickness_in(region, frame), frame)
    photo, hole = rgb(picture[view.slices], size), resize_mask(region.on(view), size, cover=0)
    leads = find_leads(photo, ~hole, hole)
    cells = halved(photo)
    truth = bands(cells, np.ones(cells.shape[:2], bool))[Box(*(edge // CELL for edge in leads.box)).slices]
    gaps = (leads.values - truth) * np.sqrt(_WEIGHTS)
    errors = np.stack([pooled(np.square(gap).sum(2), 1.5) for gap in gaps])
    strengths = np.stack([pooled(np.square(value[..., 0]) + np.square(truth[..., 0]), 1.5) for value in leads.values])
    inside = resize_mask(hole[leads.box.slices], errors.shape[1:])
    usual = np.sqrt(strengths[:, inside].mean() + _UNSEEN)
    columns = {
        "evidence": leads.evidence.astype(np.float16),
        "found": leads.steps > 0,
        "gaps": rearrange(gaps / usual / 2, "k (y a) (x b) c -> k y x (a b c)", a=2, b=2).astype(np.float16),
        "likeness": (1 - errors / (strengths + _UNSEEN)).clip(0, 1).astype(np.float16),
    }
    places = random.choice(np.argwhere(inside & columns["found"].any(0)), _PLACES)
    rows = np.arange(2 * SHIFTS) % len(gaps)
    picked = {key: value[:, places[:, 0], places[:, 1]][rows].swapaxes(0, 1) for key, value in columns.items()}
    picked["found"][:, len(gaps) :] = False
    return picked
