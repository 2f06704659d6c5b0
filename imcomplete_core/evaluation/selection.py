"""Selecting: by pointing, beside SAM alone; by name, and what a removal then repaints; and under a loose stroke."""

import time
from collections import defaultdict
from pathlib import Path

import numpy as np
from tqdm import tqdm

from ..errors import ImCompleteError
from ..image.geometry import Box
from ..image.masks import distance_to, grow
from ..jobs.paint import Painter
from ..jobs.remove import remove
from ..jobs.select import select
from ..loading.models import Models
from ..perception.sam import Prompt, load_sam
from ..selection.marks import read_marks
from ..selection.neighbours import BELONGINGS
from ..selection.preview import draw_selection
from ..selection.survey import Survey
from ..training.coco import Annotation, Sample, read_instances, read_photo
from ..vocabulary.classes import BY_ID, BY_NAME, PERSON
from .hand import loop_around, scratch, stroke_on
from .report import Figures, contact_sheet, mean_interval, ratio_interval

_POINTED = 3  # Objects a photo.
_NEAR, _RIM, _DAMAGED, _REPAINTED = 25, 3, 0.05, 0.95
_SUPPORTS = {BY_NAME[name].id for name in ("dining table", "bed", "couch", "chair", "bench")}
_SHOWN = 24
_SCRATCHED = 3  # One photo in this many.
_UNCHECKED = Painter(check=False)


def evaluate(data: Path, models: Models, out: Path, limit: int | None = None, split: str = "val") -> Figures:
    """All measures, on the first `limit` photos of a fixed random order."""
    samples = selection_cases(data, split)[:limit]
    if not samples:
        raise ImCompleteError(f"{data} has no {split} photo whose objects are all outlined.")
    values: dict[str, list[float]] = defaultdict(list)
    seconds, errors, sheet = [], [], list[list[np.ndarray]]()
    load_sam(models)
    for index, sample in enumerate(tqdm(samples, "selection", disable=None)):
        assert sample.path is not None
        photo, random = read_photo(sample.path), np.random.default_rng(sample.id)
        took = []
        for target in pointed_targets(sample):
            for kind, marks in hand_marks(target, sample).items():
                start = time.process_time()
                chosen = select(photo, marks, shadows=False, models=models)
                took += [time.process_time() - start] * (kind == "stroke")
                values[f"IoU from a {kind}"].append(_iou(chosen.mask, target.mask(sample.size)))
                values[f"IoU from a {kind}, SAM alone"].append(
                    _iou(_sam_alone(photo, marks, models), target.mask(sample.size))
                )
        seconds += [took[1::-1]] * (index > 0 and len(took) > 1)
        name = BY_ID[category := named_class(sample)].words
        result = remove(photo, names=name, painter=_UNCHECKED, models=models)
        repainted, damaged = removal_scores(sample, category, result.changed)
        values["photos with the named objects repainted"].append(repainted)
        values["neighbours damaged"] += damaged
        if len(sheet) < _SHOWN:
            sheet.append([draw_selection(photo, select(photo, names=name, models=models)), result.picture])
        if index % _SCRATCHED == 0:
            errors.append(_scratch_errors(photo, random, models))
    contact_sheet(sheet, out / "selection.jpg", across=3)
    figures: Figures = {name: mean_interval(own) for name, own in values.items()}
    figures["error under a brush, over repainting all of it"] = ratio_interval(*np.transpose(errors))
    figures["time of a second stroke, over the first's"] = ratio_interval(*np.reshape(seconds, (-1, 2)).T)
    return figures


def selection_cases(data: Path, split: str) -> list[Sample]:
    """The photos whose objects are all outlined, and of which one covers 2% to 50% with its box."""
    samples = read_instances(data, f"{split}2017")
    samples = [each for each in samples if each.path and each.hideable() and all(o.polygons for o in each.objects)]
    return [samples[index] for index in np.random.default_rng(0).permutation(len(samples))]


def pointed_targets(sample: Sample) -> list[Annotation]:
    targets = sample.hideable()
    return [targets[index] for index in np.random.default_rng(sample.id).permutation(len(targets))[:_POINTED]]


def hand_marks(target: Annotation, sample: Sample) -> dict[str, np.ndarray]:
    outline, random = target.mask(sample.size), np.random.default_rng(target.id)
    return {"stroke": stroke_on(outline, random), "loop": loop_around(outline, random)}


def named_class(sample: Sample) -> int:
    return pointed_targets(sample)[0].category


def removal_scores(sample: Sample, category: int, changed: np.ndarray) -> tuple[bool, list[bool]]:
    """Whether a class's pixels were repainted, and for each object of another class near it, whether it was damaged.

    People's belongings are left out, and so is furniture that is larger than the named objects and touches them.
    """
    named = np.logical_or.reduce([each.mask(sample.size) for each in sample.objects if each.category == category])
    distance, damaged = distance_to(named), []
    for other in sample.objects:
        mask = other.mask(sample.size)
        interior = grow(mask, -_RIM) & ~named
        if other.category == category or not interior.any() or distance[mask].min() > _NEAR:
            continue
        supports = other.category in _SUPPORTS and distance[mask].min() <= _RIM and mask.sum() > named.sum()
        if not supports and not (category == PERSON and other.category in BELONGINGS):
            damaged.append(bool(changed[interior].mean() > _DAMAGED))
    return bool(changed[named].mean() >= _REPAINTED), damaged


def _sam_alone(photo: np.ndarray, marks: np.ndarray, models: Models) -> np.ndarray:
    """SAM's surest answer to three points of the stroke, or to the box that we take a loop to mean."""
    survey, mark = Survey(photo, models), read_marks(marks)[0]
    prompt = Prompt(box=mark.box(survey.size)) if mark.encloses else Prompt(mark.points(3))
    best = max(survey.answers(prompt, survey.whole), key=lambda answer: answer.quality)
    return survey.region(best).on(Box.of(photo.shape))


def _scratch_errors(photo: np.ndarray, random: np.random.Generator, models: Models) -> list[float]:
    """The mean error under an 18 pixel brush over a 2 pixel scratch: narrowed to the blemish, and repainted whole."""
    opacity, brush = scratch((photo.shape[0], photo.shape[1]), random, 2, 18)
    scratched = np.rint(photo + opacity[..., None] * (random.choice((15.0, 245.0)) - photo)).astype(np.uint8)
    results = (remove(scratched, brush, select=kind, painter=_UNCHECKED, models=models) for kind in ("blemish", "mask"))
    return [float(np.abs(result.picture.astype(int) - photo)[brush].mean()) for result in results]


def _iou(first: np.ndarray, second: np.ndarray) -> float:
    return np.count_nonzero(first & second) / np.count_nonzero(first | second)
