"""From one mark to the object that it means: SAM and the detector each offer readings, and the likeliest wins."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..image.geometry import Box
from ..perception.detector import Detection
from ..perception.sam import Point, Prompt, has_sam
from ..vocabulary.classes import BY_ID, UNKNOWN
from .choosing import marked
from .marks import Mark
from .survey import GRID, Answer, Survey, on_grid
from .things import UNNAMED, Thing

_MOST_DETECTIONS = 3
_SAME = 0.7  # At this IoU with a detection, an outline takes its name.

# What each cue of `cues` counts for: a softmax regression on simulated marks on COCO's training photos.
_ON = np.array([2, 0, 1, 1, 4, 0, 0, 0.1, 0, 0, 0])
_AROUND = np.array([2, 0, 0.5, 0.5, 0, 5, 3, 0, 0, 0, 0])


class Reading(NamedTuple):
    """An outline that a mark may mean, and the detection that it came from, if any."""

    answer: Answer
    found: Detection | None = None


def pointed_at(survey: Survey, mark: Mark, others: Sequence[Mark] = ()) -> Thing | None:
    """The object that `mark` lies on or goes around, and that `others` do not."""
    if not has_sam():
        return next(iter(marked([survey.thing(each) for each in survey.detections()], [mark], best=True)), None)
    off = [point for other in others if not other.encloses for point in other.points(2)]
    view = survey.view_of(mark.spans.box) if mark.encloses else survey.whole
    best, found = _likeliest(survey, mark, off, view)
    if not mark.encloses and (closer := survey.view_of(best.box.join(mark.spans.box))) != view:
        best, found = _likeliest(survey, mark, off, closer)
    region = survey.region(best)
    if not region.box.area:
        return None
    if found:
        return Thing(found.category, BY_ID[found.category].words, found.score, region)
    return Thing(UNKNOWN, UNNAMED, best.quality, region)


def readings(survey: Survey, mark: Mark, off: Sequence[Point], view: Box) -> list[Reading]:
    """SAM's own readings of a mark, and the detected objects that fit it best."""
    box = mark.spans.box
    off = [(x, y) for x, y in off if view.left <= x < view.right and view.top <= y < view.bottom]
    if mark.encloses:
        prompt = Prompt(off=off, box=box)
        fits = {each: each.box.iou(box) for each in survey.detections(view) if _inside(each.box, box) > 0.8}
    else:
        prompt = Prompt(mark.points(3), off)
        fits = {each: each.box.iou(box) ** 0.25 for each in survey.detections(view) if _inside(box, each.box) > 0.6}
    near = sorted(fits, key=lambda each: -fits[each] * each.score)[:_MOST_DETECTIONS]
    own = [Reading(answer) for answer in survey.answers(prompt, view)]
    return own + [Reading(survey.in_box(each.box, view), each) for each in near]


def cues(offered: Sequence[Reading], mark: Mark) -> np.ndarray:
    """What speaks for each reading, [readings, 11]."""
    spans = on_grid(mark.spans, offered[0].answer.view)
    overlaps, box, rows = _ious(offered), Box.around(spans), []
    detected = np.array([each.found.score if each.found else 0 for each in offered])
    for index, (answer, found) in enumerate(offered):
        mask, around = answer.mask, Box.around(answer.mask)
        area, both = max(np.count_nonzero(mask), 1), np.count_nonzero(mask & spans)
        steadiness = np.count_nonzero(answer.logits > 1) / max(np.count_nonzero(answer.logits > -1), 1)
        backing = (overlaps[index] * ((detected == 0) if found else detected)).max()
        reach = min(np.hypot(*box.size) / max(np.hypot(*around.size), 1), 1.5)
        fit = [both / np.count_nonzero(spans), both / area, around.iou(box), np.log(area / mask.size)]
        rows.append(
            [answer.quality, steadiness, detected[index], backing, *fit, reach**2, found is not None, not index]
        )
    return np.array(rows)


def _likeliest(survey: Survey, mark: Mark, off: Sequence[Point], view: Box) -> Reading:
    offered = readings(survey, mark, off, view)
    scores = cues(offered, mark) @ (_AROUND if mark.encloses else _ON)
    cells = ((np.reshape(off, (-1, 2)) - view[:2]) * GRID / (view.width, view.height)).astype(int)
    columns, rows = cells[((cells >= 0) & (cells < GRID)).all(1)].T
    scores -= [100 * (each.answer.mask[rows, columns].sum() + (not each.answer.mask.any())) for each in offered]
    best = int(scores.argmax())
    alike = (each.found for each, overlap in zip(offered, _ious(offered)[best], strict=True) if overlap >= _SAME)
    return offered[best]._replace(found=offered[best].found or next(filter(None, alike), None))


def _ious(offered: Sequence[Reading]) -> np.ndarray:
    masks = np.array([each.answer.mask.ravel() for each in offered], np.float32)
    both = masks @ masks.T
    return both / np.maximum(both.diagonal() + both.diagonal()[:, None] - both, 1)


def _inside(part: Box, whole: Box) -> float:
    return part.intersect(whole).area / max(part.area, 1)
