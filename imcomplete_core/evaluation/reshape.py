"""Growing and shrinking real objects whose true result is known, beside the two classical fills."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..contour.edit import edit_outlines
from ..contour.preview import draw_edit
from ..errors import ImCompleteError
from ..image.geometry import Box, resize, window
from ..image.masks import grow, smooth_fill
from ..image.pictures import rgb
from ..jobs.reshape import reshape
from ..loading.models import Models
from ..training.coco import read_instances, read_photo
from .appearance import PEERS, Judge, texture
from .report import Figure, contact_sheet, mean_interval, median_interval

_SMALLEST = 0.04  # Of the frame.
_FULL_SIZE = 480  # Most training photos are stored smaller than this, and the validation ones are not.
SHOWN = 12


class Case(NamedTuple):
    """`picture` is `truth` before the edit from `old` to `new`."""

    kind: str
    picture: np.ndarray
    old: np.ndarray
    new: np.ndarray
    truth: np.ndarray


def large_objects(
    data: Path, split: str, limit: int | None
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray, np.random.Generator]]:
    """Objects in a fixed random order: each one's photo and mask, another photo of that size, and its own generator."""
    samples = [
        s for s in read_instances(data, f"{split}2017") if s.path and (split == "val" or max(s.size) >= _FULL_SIZE)
    ]
    outlined = [(sample, o) for sample in samples for o in sample.objects if o.polygons]
    large = [(sample, o) for sample, o in outlined if o.mask(sample.size).mean() > _SMALLEST]
    if not large:
        raise ImCompleteError(f"{data} has no {split} photo with a large outlined object.")
    for index in np.random.default_rng(0).permutation(len(large))[:limit]:
        sample, annotation = large[index]
        random = np.random.default_rng(annotation.id)
        other = samples[(samples.index(sample) + random.integers(1, max(len(samples), 2))) % len(samples)]
        assert sample.path and other.path
        yield read_photo(sample.path), annotation.mask(sample.size), resize(read_photo(other.path), sample.size), random


def cases(data: Path, split: str, limit: int | None = None) -> Iterator[Case]:
    """A grow and a shrink case for each object, on the quarter of it that lies furthest in a random direction."""
    for photo, whole, ground, random in large_objects(data, split, limit):
        quarter = _furthest_quarter(whole, random.uniform(0, 2 * np.pi))
        background = np.rint(smooth_fill(photo.astype(np.float32), ~grow(whole, 2))).astype(np.uint8)
        yield Case("grow", np.where(quarter[..., None], background, photo), whole & ~quarter, whole, photo)
        pasted, cut = (np.where(mask[..., None], photo, ground) for mask in (whole, whole & ~quarter))
        yield Case("shrink", pasted, whole, whole & ~quarter, cut)


def evaluate(
    data: Path, models: Models, out: Path, limit: int | None = None, split: str = "val"
) -> dict[str, Figure | float | str]:
    """Distance and texture of each method. Writes a contact sheet of each kind."""
    judge = Judge(models)
    scores: dict[str, list[float]] = defaultdict(list)
    sheets: dict[str, list[list[np.ndarray]]] = defaultdict(list)
    for case in cases(data, split, limit):
        area = case.old ^ case.new
        results = {"ours": reshape(case.picture, case.old, case.new, models=models).picture}
        results |= {name: fill(case.picture, area) for name, fill in PEERS.items()}
        for name, result in results.items():
            scores[f"{case.kind} {name} distance"].append(judge.distance(result, case.truth, area))
            scores[f"{case.kind} {name} texture"].append(texture(result, case.truth, area))
        if len(sheets[case.kind]) < SHOWN:
            view = window(Box.around(area), area.shape, 2)
            row = [draw_edit(case.picture, edit_outlines(case.old, case.new)), *results.values(), case.truth]
            sheets[case.kind].append([rgb(picture[view.slices]) for picture in row])
    figures: dict[str, Figure | float | str] = {
        name: mean_interval(values) if name.endswith("distance") else median_interval(values)
        for name, values in scores.items()
    }
    for kind, rows in sheets.items():
        contact_sheet(rows, out / f"reshape-{kind}.jpg")
        best_peer = min(np.mean(scores[f"{kind} {name} distance"]) for name in PEERS)
        figures[f"{kind} distance over the better peer's"] = float(np.mean(scores[f"{kind} ours distance"]) / best_peer)
    return figures


def _furthest_quarter(mask: np.ndarray, angle: float) -> np.ndarray:
    rows, columns = np.indices(mask.shape)
    along = columns * np.cos(angle) + rows * np.sin(angle)
    return mask & (along > np.quantile(along[mask], 0.75))
