"""The built-in painter beside two classical fills: on background whose truth is known, and on removed objects."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from tqdm import tqdm

from ..errors import ImCompleteError
from ..image.geometry import Box
from ..image.inputs import find_holes
from ..image.masks import grow
from ..image.pictures import rgb
from ..loading.models import Models
from ..painting.fill.builtin import GENERATORS, BuiltinFiller
from ..painting.fill.paint import paint_filled
from ..perception.detector import FULL_SIDE, detect
from ..planning.removal import plan_background
from ..training.coco import Annotation, held_out, read_instances, read_pairs, read_photo
from ..vocabulary.classes import BY_ID
from .appearance import PEERS, Judge, texture
from .report import Figures, contact_sheet, mean_interval, median_interval, ratio_interval

_STANFORD_OBJECT = 7
_TRIES = 100
_GROWTH = 6
_SHOWN = 16


def evaluate(data: Path, models: Models, out: Path, limit: int | None = None, split: str = "val") -> Figures:
    """Both measurements, with a contact sheet of each. "train" uses the pictures that training holds out."""
    return measure_background(data, models, out, limit, split) | measure_removal(data, models, out, limit, split)


def measure_background(data: Path, models: Models, out: Path, limit: int | None, split: str) -> Figures:
    judge, sheet = Judge(models), []
    distances: dict[str, list[float]] = defaultdict(list)
    textures: dict[str, list[float]] = defaultdict(list)
    opinions: dict[str, list[float]] = defaultdict(list)
    for photo, hole in tqdm(list(background_cases(data, split))[:limit], "background", disable=None):
        fills = _fills(photo, hole, models, GENERATORS)
        for name, fill in fills.items():
            distances[name].append(judge.distance(fill, photo, hole))
            opinions[name].append(judge.transformer_distance(fill, photo, hole))
            textures[name].append(texture(fill, photo, hole))
        sheet.append([marked(photo, hole), *fills.values()])
    if not sheet:
        return {"background": f"not measured: there is no stanford/{split} beside the COCO folder"}
    contact_sheet(sheet[:_SHOWN], out / "background.jpg", [", ".join(["hole", *distances])] * _SHOWN, across=1)
    better = distances[min(PEERS, key=lambda name: sum(distances[name]))]
    figures: Figures = {f"background distance, {name}": mean_interval(values) for name, values in distances.items()}
    figures |= {f"background texture, {name}": median_interval(values) for name, values in textures.items()}
    figures |= {f"background DINOv2 distance, {name}": mean_interval(values) for name, values in opinions.items()}
    for name in GENERATORS:
        figures[f"background distance over the better peer's, {name}"] = ratio_interval(distances[name], better)
    return figures


def measure_removal(data: Path, models: Models, out: Path, limit: int | None, split: str) -> Figures:
    """How often DETR still sees the class, with a score of 0.7 and an IoU of 0.5. Nothing is retried."""
    seen: dict[str, list[bool]] = defaultdict(list)
    sheet: list[list[np.ndarray]] = []
    captions = []
    for path, target in tqdm(removal_cases(data, split)[:limit], "removal", disable=None):
        photo = read_photo(path)
        frame = (photo.shape[0], photo.shape[1])
        hole = grow(target.mask(frame), _GROWTH)
        fills = _fills(photo, hole, models, GENERATORS[:1])
        for name, fill in fills.items():
            found = detect(rgb(fill), models, side=FULL_SIDE)
            seen[name].append(any(d.category == target.category and d.box.iou(target.box(frame)) >= 0.5 for d in found))
        if len(sheet) < _SHOWN:
            sheet.append([marked(photo, hole), *fills.values()])
            captions.append(", ".join([BY_ID[target.category].name, *fills]))
    if not sheet:
        raise ImCompleteError(f"{data} has no {split} photo with an outlined object to remove.")
    contact_sheet(sheet, out / "removal.jpg", captions, across=1)
    return {f"removed object still seen, {name}": mean_interval(values) for name, values in seen.items()}


def background_cases(data: Path, split: str) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each Stanford photo with room for it, a box over no object, a quarter to a half of each side."""
    for index, (path, groups) in enumerate(read_pairs(data, "stanford", split)):
        if split == "val" or held_out(path.stem):
            objects, random = read_photo(groups, cv2.IMREAD_GRAYSCALE) == _STANFORD_OBJECT, np.random.default_rng(index)
            for _ in range(_TRIES):
                size = (random.uniform(0.25, 0.5, 2) * objects.shape).astype(int)
                top, left = random.integers(objects.shape - size + 1).tolist()
                hole = np.zeros_like(objects)
                hole[Box(left, top, left + size[1], top + size[0]).slices] = True
                if not objects[hole].any():
                    yield read_photo(path), hole
                    break


def removal_cases(data: Path, split: str) -> list[tuple[Path, Annotation]]:
    """One outlined object from each photo, at random among those whose box covers 2% to 50% of it."""
    cases = []
    for sample in read_instances(data, f"{split}2017"):
        outlined = [target for target in sample.hideable() if target.polygons]
        if sample.path and outlined and (split == "val" or held_out(sample.path.stem)):
            cases.append((sample.path, outlined[np.random.default_rng(sample.id).integers(len(outlined))]))
    return cases


def _fills(photo: np.ndarray, hole: np.ndarray, models: Models, generators: tuple[str, ...]) -> dict[str, np.ndarray]:
    plan = plan_background(photo, find_holes(hole), models)
    ours = {name: paint_filled(photo, plan, BuiltinFiller(models, name)).picture for name in generators}
    return ours | {name: fill(photo, hole) for name, fill in PEERS.items()}


def marked(photo: np.ndarray, hole: np.ndarray) -> np.ndarray:
    return np.where((hole & ~grow(hole, -2))[..., None], np.array([255, 0, 255], np.uint8), photo)
