"""Asking the detector whether a new object appeared or a removed one is gone, and repainting where it did not."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..image.canvas import band_width
from ..image.geometry import Box
from ..image.masks import grow
from ..image.regions import Region
from ..loading.models import Models
from ..perception.detector import Detection
from ..perception.inspection import SURE, seen_under
from ..planning.naming import subject_class
from ..planning.summary import listed, quoted, where
from ..selection.survey import Survey
from ..values import HolePlan, Plan, Report, Result
from ..vocabulary.classes import BY_ID, LAST_THING
from ..vocabulary.names import counted, known_class

Repaint = Callable[[np.ndarray, Plan, Sequence[int]], Sequence[Result]]
"""Paints a plan on a picture, once for each seed."""

_FAINTEST = 0.05
_SAME_BOX = 0.5
_PAINTED = 0.8
_OBJECT_MARGIN = 0.04  # Of its longer side: what is repainted around an object that failed.


@dataclass(frozen=True)
class Verdict:
    """The detector's `score` for `name`, which is `wanted` or not, in `plan.holes[hole]` or with None anywhere."""

    hole: int | None
    name: str
    wanted: bool
    score: float

    @property
    def passed(self) -> bool:
        return (self.score >= SURE) == self.wanted

    def beats(self, other: "Verdict") -> bool:
        return self.score > other.score if self.wanted else self.score < other.score


def check_result(picture: np.ndarray, plan: Plan, models: Models) -> tuple[Verdict, ...]:
    """A verdict for each hole with something to look for, and one for what should be gone from the whole picture."""
    return (*_check_holes(picture, plan, models).values(), *_check_whole(picture, plan, models))


def check_report(plan: Plan, verdicts: Sequence[Verdict]) -> Report:
    """What failed, what passed, and what could not be checked."""
    failed = [verdict for verdict in verdicts if not verdict.passed]
    appeared = [f"the {verdict.name}" for verdict in verdicts if verdict.passed and verdict.wanted]
    gone = [verdict.name for verdict in verdicts if not verdict.wanted]
    found = [f"Checked that {listed(appeared)} appeared."] if appeared else []
    if gone and all(verdict.wanted for verdict in failed):
        found.append(f"Checked that the {listed(gone, 'or')} is gone.")
    judged = {verdict.hole for verdict in verdicts}
    unknown = [quoted(h.new_object.prompt) for i, h in enumerate(plan.holes) if h.new_object and i not in judged]
    if unknown := unknown + [quoted(name) for name in plan.avoid if not known_class(name)]:
        found.append(f"Did not check {listed(unknown, 'or')}: the detector knows only COCO's 80 objects.")
    elif plan.holes and not verdicts:
        found.append("Did not check the result: there is no known object to look for.")
    return Report(found=tuple(found), doubted=tuple(dict.fromkeys(_failure(verdict, plan) for verdict in failed)))


def checked(
    result: Result, plan: Plan, paint: Repaint, models: Models, seed: int = 0, retries: int = 0
) -> tuple[Result, tuple[Verdict, ...]]:
    """Check a painted plan. What fails is painted again with up to `retries` more seeds; each hole keeps its best."""
    best = _check_holes(result.picture, plan, models)
    for other_seed in np.random.default_rng(seed).integers(2**63, size=retries).tolist():
        failed = {index: _failed_part(plan, index) for index, verdict in best.items() if not verdict.passed}
        if not failed:
            break
        (attempt,) = paint(result.picture, replace(plan, holes=tuple(failed.values())), [other_seed])
        for index, part in failed.items():
            verdict = _check_hole(attempt.picture, plan, index, models)
            if verdict and verdict.beats(best[index]):
                best[index], result = verdict, _with_part(result, attempt, part.region, plan)
    verdicts = (*best.values(), *_check_whole(result.picture, plan, models))
    return replace(result, report=result.report + check_report(plan, verdicts), plan=plan), verdicts


def _failure(verdict: Verdict, plan: Plan) -> str:
    if verdict.hole is None:
        return f"The detector still sees {verdict.name}. Remove again from the result, or paint over them."
    place = where(plan.holes[verdict.hole].region.box, plan.size)
    outcome = "did not appear clearly" if verdict.wanted else "is still seen"
    return f"The {verdict.name} {place} {outcome} (detector score {verdict.score:.2f})."


def _check_whole(picture: np.ndarray, plan: Plan, models: Models) -> tuple[Verdict, ...]:
    """Look again for all that was to go: with the nearer ones gone, the finder sees those that it had missed."""
    absent = {known.id for known in map(known_class, plan.absent) if known}
    if not (absent and plan.holes):
        return ()
    left: list[Detection] = []
    for seen in Survey(picture, models).all_detections():
        spared = any(seen.box.intersect(box).area >= _SAME_BOX * seen.box.area for box in plan.spared)
        twice = any(seen.box.iou(other.box) >= _SAME_BOX for other in left)
        if seen.category in absent and seen.score >= SURE and not (spared or twice or _is_painted(seen.box, plan)):
            left.append(seen)
    return (Verdict(None, counted(BY_ID[each.category].words for each in left), False, left[0].score),) if left else ()


def _is_painted(box: Box, plan: Plan) -> bool:
    """Whether a box holds little of the photo. From afar smears pass for people, and holes get a close look."""
    return bool(plan.hidden(box).mean() > _PAINTED)


def _check_holes(picture: np.ndarray, plan: Plan, models: Models) -> dict[int, Verdict]:
    return {
        index: verdict for index in range(len(plan.holes)) if (verdict := _check_hole(picture, plan, index, models))
    }


def _check_hole(picture: np.ndarray, plan: Plan, index: int, models: Models) -> Verdict | None:
    hole = plan.holes[index]
    if new := hole.new_object:
        category = subject_class(new.prompt)
        if category is None or category.id > LAST_THING:
            return None
        seen = seen_under(picture, new.region, models, _FAINTEST)
        scores = [d.score for d in seen if d.category == category.id and d.box.iou(new.region.box) >= _SAME_BOX]
        return Verdict(index, category.words, True, max(scores, default=0.0))
    avoided = {known.id: known.words for known in map(known_class, plan.avoid) if known}
    if not avoided:
        return None
    seen = [found for found in seen_under(picture, hole.region, models, _FAINTEST) if found.category in avoided]
    if seen:
        return Verdict(index, avoided[seen[0].category], False, seen[0].score)
    return Verdict(index, " or ".join(avoided.values()), False, 0.0)


def _failed_part(plan: Plan, index: int) -> HolePlan:
    """The whole of a hole that should be empty, or only the new object and a margin around it."""
    hole = plan.holes[index]
    if not (new := hole.new_object):
        return hole
    box = hole.region.box
    near = grow(new.region.on(box), _OBJECT_MARGIN * max(new.region.box.size)) & hole.region.mask
    segments = (replace(segment, region=Region.of(segment.region.on(box) & near, box)) for segment in hole.segments)
    return replace(hole, region=Region.of(near, box), segments=tuple(s for s in segments if s.region.box.area))


def _with_part(result: Result, attempt: Result, region: Region, plan: Plan) -> Result:
    """`result`, with `region` and its blend band taken from `attempt`."""
    reach = band_width(plan.size) + 1
    near = region.box.padded(reach, plan.size)
    taken = grow(region.on(near), reach) & attempt.changed[near.slices]
    picture, changed = result.picture.copy(), result.changed.copy()
    picture[near.slices][taken] = attempt.picture[near.slices][taken]
    changed[near.slices] |= taken
    return replace(result, picture=picture, changed=changed)
