"""From one mark to the object that it means: SAM and the detector each offer readings, and the likeliest wins."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..image.geometry import Box, Size
from ..perception.detector import Detection
from ..perception.sam import Point, Prompt, has_sam
from ..vocabulary.classes import BY_ID, UNKNOWN
from .choosing import marked
from .marks import Mark
from .survey import GRID, Answer, Survey, on_grid
from .things import UNNAMED, Thing

_MOST_DETECTIONS = 3
_NAMING = 0.9  # Below this score the detector often has the right box but a wrong name.
_SAME = 0.7  # At this IoU with a detection, an outline takes its name.

# What each cue counts for a mark on an object, and for one around it. Fitted as docs/selection.md describes.
_WEIGHTS = {
    "quality": (3.3, 1.3),
    "steadiness": (6.3, 6.3),
    "is detected": (1.8, -1.3),
    "detector's score": (3.2, 1.6),
    "like a detection": (0.1, 1.6),
    "like SAM's own": (2.5, 0.9),
    "consensus": (2.1, 0.4),
    "part of a detection": (-0.8, -0.1),
    "holds a detection": (-3.9, 1.4),
    "covers the mark": (4.6, 1.7),
    "covers all of the mark": (1.8, 2.1),
    "inside the mark": (-0.2, 4.8),
    "box fit": (-1.1, 2.6),
    "size": (-0.6, 1.1),
    "great size": (-2.2, -0.4),
    "mark's reach": (-3.3, 1.1),
    "solidity": (-2.4, 0.2),
    "first": (2.9, 3.8),
    "whole": (4.3, -1.6),
}


class Reading(NamedTuple):
    """An outline that a mark may mean, and the detection that it came from, if any."""

    answer: Answer
    found: Detection | None = None


def pointed_at(survey: Survey, mark: Mark, others: Sequence[Mark] = ()) -> Thing | None:
    """The object that `mark` lies on or goes around, and that `others` do not."""
    if not has_sam():
        return next(iter(marked(survey.things(survey.detections()), [mark], best=True)), None)
    off = [point for other in others if not other.encloses for point in other.points(2)]
    view = survey.view_of(mark.spans.box) if mark.encloses else survey.whole
    best, found = _likeliest(survey, mark, off, view)
    if not mark.encloses and (closer := survey.view_of(best.box.join(mark.spans.box))) != view:
        best, found = _likeliest(survey, mark, off, closer)
    region = survey.region(best)
    if not region.box.area:
        return None
    if found:
        name = BY_ID[found.category].words if found.score >= _NAMING else UNNAMED
        return Thing(found.category, name, found.score, region, pointed=True)
    return Thing(UNKNOWN, UNNAMED, best.quality, region, pointed=True)


def readings(survey: Survey, mark: Mark, off: Sequence[Point], view: Box) -> list[Reading]:
    """SAM's own readings of a mark, and the detected objects that fit it best."""
    box = mark.box(survey.size)
    off = [(x, y) for x, y in off if view.left <= x < view.right and view.top <= y < view.bottom]
    if mark.encloses:
        prompt = Prompt(off=off, box=box)
        fits = {each: each.box.iou(box) for each in survey.detections(view) if _inside(each.box, mark.spans.box) > 0.7}
    else:
        prompt = Prompt(mark.points(3), off)
        fits = {each: each.box.iou(box) ** 0.25 for each in survey.detections(view) if _inside(box, each.box) > 0.6}
    near = sorted(fits, key=lambda each: -fits[each] * each.score)[:_MOST_DETECTIONS]
    own = [Reading(answer) for answer in survey.answers(prompt, view)]
    if mark.encloses:  # SAM is more exact once the box is.
        tight = max(own, key=lambda each: each.answer.quality + each.answer.box.iou(box)).answer.box.intersect(box)
        own += [Reading(survey.in_box(tight, view))] if tight.area else []
    return own + [Reading(survey.in_box(each.box, view), each) for each in near]


def cues(offered: Sequence[Reading], mark: Mark, frame: Size) -> np.ndarray:
    """What speaks for or against each reading, [readings, cues]."""
    spans, box = on_grid(mark.spans, offered[0].answer.view), mark.box(frame)
    both = _overlaps(offered)
    areas = np.maximum(both.diagonal(), 1)
    ious, detected = _ious(offered), np.array([each.found.score if each.found else 0 for each in offered])
    rows = []
    for index, (answer, found) in enumerate(offered):
        marked_area, around = np.count_nonzero(answer.mask & spans), answer.box
        cover, inside = marked_area / max(int(spans.sum()), 1), marked_area / areas[index]
        reach = min(np.hypot(*box.size) / max(np.hypot(*around.size), 1), 1.5)
        row = {
            "quality": answer.quality,
            "steadiness": np.count_nonzero(answer.logits > 1) / max(int((answer.logits > -1).sum()), 1),
            "is detected": found is not None,
            "detector's score": detected[index] ** 4,
            "like a detection": (ious[index] * detected**2).max(),
            "like SAM's own": (ious[index] * (detected == 0)).max(),
            "consensus": ious[index].mean(),
            "part of a detection": (detected**2 * (both[index] / areas[index]) ** 4 * (1 - ious[index])).max(),
            "holds a detection": (detected**2 * (both[index] / areas) ** 4 * (1 - ious[index])).max(),
            "covers the mark": cover,
            "covers all of the mark": min(cover / 0.8, 1),
            "inside the mark": inside,
            "box fit": around.iou(box),
            "size": np.log(areas[index] / spans.size),
            "great size": areas[index] / spans.size,
            "mark's reach": reach**2,
            "solidity": areas[index] / max(Box.around(answer.mask).area, 1),
            "first": index == 0,
            "whole": index == 1,
        }
        rows.append([row[name] for name in _WEIGHTS])
    return np.array(rows)


def _likeliest(survey: Survey, mark: Mark, off: Sequence[Point], view: Box) -> Reading:
    offered = readings(survey, mark, off, view)
    scores = cues(offered, mark, survey.size) @ [pair[mark.encloses] for pair in _WEIGHTS.values()]
    cells = ((np.reshape(off, (-1, 2)) - view[:2]) * GRID / (view.width, view.height)).astype(int)
    columns, rows = cells[((cells >= 0) & (cells < GRID)).all(1)].T
    scores -= [100 * (each.answer.mask[rows, columns].sum() + (not each.answer.mask.any())) for each in offered]
    best = int(scores.argmax())
    alike = (each.found for each, overlap in zip(offered, _ious(offered)[best], strict=True) if overlap >= _SAME)
    return offered[best]._replace(found=offered[best].found or next(filter(None, alike), None))


def _overlaps(offered: Sequence[Reading]) -> np.ndarray:
    masks = np.array([each.answer.mask.ravel() for each in offered], np.float32)
    return masks @ masks.T


def _ious(offered: Sequence[Reading]) -> np.ndarray:
    both = _overlaps(offered)
    return both / np.maximum(both.diagonal() + both.diagonal()[:, None] - both, 1)


def _inside(part: Box, whole: Box) -> float:
    return part.intersect(whole).area / max(part.area, 1)
