"""How much of the background behind a hole is planned rightly, on the Stanford Background set."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from tqdm import tqdm

from ..errors import ImCompleteError
from ..image.geometry import Box, resize_labels
from ..image.masks import nearest_fill
from ..image.regions import Region
from ..loading.models import Models
from ..perception.scene import read_scene
from ..planning.planner import make_plan
from ..planning.preview import colour_map
from ..training.coco import held_out, read_pairs, read_photo
from ..vocabulary.classes import LABEL_COUNT, LAST_THING, OUTDOOR_GROUPS
from .report import Figures, contact_sheet, mean_interval, ratio_interval

_OBJECT = len(OUTDOOR_GROUPS)
_TRIES = 200
_GROUP_OF = np.array(
    [
        next((n for n, ids in enumerate(OUTDOOR_GROUPS.values()) if label in ids), _OBJECT)
        for label in range(LABEL_COUNT)
    ]
)
_SHOWN = np.array([ids[-1] for ids in OUTDOOR_GROUPS.values()] + [0] * (256 - _OBJECT), np.uint8)


def background_holes(data: Path, split: str, each: int = 3) -> Iterator[tuple[np.ndarray, np.ndarray, Box]]:
    """Photos and labels, each with boxes a quarter to a half of each side over two or more regions and no object."""
    pairs = [pair for pair in read_pairs(data, "stanford", split) if split == "val" or held_out(pair[0].stem)]
    if not pairs:
        raise ImCompleteError(f"This needs stanford/{split} beside the COCO folder: photos and label PNGs.")
    random = np.random.default_rng(0)
    for photo, path in pairs:
        labels, found = read_photo(path, cv2.IMREAD_GRAYSCALE), 0
        for _ in range(_TRIES):
            height, width = (int(side * random.uniform(0.25, 0.5)) for side in labels.shape)
            left, top = (int(random.integers(room + 1)) for room in (labels.shape[1] - width, labels.shape[0] - height))
            box = Box(left, top, left + width, top + height)
            shares = np.bincount(labels[box.slices].ravel(), minlength=256) / box.area
            if found < each and shares[_OBJECT] == 0 and (shares[:_OBJECT] >= 0.1).sum() >= 2:
                found += 1
                yield read_photo(photo), labels, box


def evaluate(data: Path, models: Models, out: Path, limit: int | None, split: str) -> Figures:
    sheet: list[list[np.ndarray]] = []
    rows = []
    for photo, truth, box in tqdm(list(background_holes(data, split))[:limit], "holes", disable=None):
        masked = photo.copy()
        masked[box.slices] = 128
        scene = read_scene(masked, [Region(box, np.ones(box.size, bool))], models, describe=False)
        seen = resize_labels(scene.labels, scene.size)
        planned, nearest = make_plan(scene, models, "none").labels(), nearest_fill(seen, seen > LAST_THING)
        hidden = np.zeros(truth.shape, bool)
        hidden[box.slices] = True
        areas = ((planned, hidden), (nearest, hidden), (seen, ~hidden))
        rows.append([(_GROUP_OF[labels] != truth)[area & (truth < _OBJECT)].mean() for labels, area in areas])
        if len(rows) % 3 == 1 and len(sheet) < 16:
            sheet.append([masked, colour_map(planned), colour_map(nearest), colour_map(_SHOWN[truth])])
    contact_sheet(sheet, out / "layouts.png", ["input, plan, nearest label, truth"] * len(sheet), (240, 180))
    ours, baseline, visible = np.array(rows).reshape(-1, 3).T
    return {
        "wrong in the hole": mean_interval(ours),
        "wrong in the hole, nearest label": mean_interval(baseline),
        "ours over nearest label": ratio_interval(ours, baseline),
        "wrong outside the hole": mean_interval(visible),
    }
