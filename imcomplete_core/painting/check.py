"""Asking the detector whether a new object appeared or a removed one is gone, and repainting where it did not."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..image.canvas import band_width
from ..image.masks import grow
from ..image.regions import Region
from ..loading.models import Models
from ..perception.inspection import SURE, seen_under
from ..values import HolePlan, Plan, Report, Result
from ..vocabulary.classes import BY_ID
from ..vocabulary.names import known_class

Repaint = Callable[[np.ndarray, Plan, Sequence[int]], Sequence[Result]]
"""Paints a plan on a picture, once for each seed."""

_FAINTEST = 0.05
_SAME_BOX = 0.5
_OBJECT_MARGIN = 0.04  # Of its longer side: what is repainted around an object that failed.


@dataclass(frozen=True)
class Verdict:
    """What the detector sees in `plan.holes[hole]`: its `score` for the class `name`, which is `wanted` or not."""

    hole: int
    name: str
    wanted: bool
    score: float

    @property
    def passed(self) -> bool:
        return (self.score >= SURE) == self.wanted

    @property
    def sentence(self) -> str:
        if self.wanted:
            outcome = "appeared" if self.passed else "did not appear clearly"
        else:
            outcome = "is gone" if self.passed else "is still seen"
        return f"Hole {self.hole + 1}: the {self.name} {outcome} (detector score {self.score:.2f})."

    def beats(self, other: "Verdict") -> bool:
        return self.score > other.score if self.wanted else self.score < other.score


def check_result(picture: np.ndarray, plan: Plan, models: Models) -> tuple[Verdict, ...]:
    """A verdict for each hole that has a new object of a class the detector knows, or something to avoid."""
    verdicts = (_check_hole(picture, plan, index, models) for index in range(len(plan.holes)))
    return tuple(filter(None, verdicts))


def checked(
    result: Result, plan: Plan, paint: Repaint, models: Models, seed: int = 0, retries: int = 0
) -> tuple[Result, tuple[Verdict, ...]]:
    """Check a painted plan. What fails is painted again with up to `retries` more seeds; each hole keeps its best."""
    best = {verdict.hole: verdict for verdict in check_result(result.picture, plan, models)}
    for other_seed in np.random.default_rng(seed).integers(2**63, size=retries).tolist():
        failed = {index: _failed_part(plan, index) for index, verdict in best.items() if not verdict.passed}
        if not failed:
            break
        (attempt,) = paint(result.picture, replace(plan, holes=tuple(failed.values())), [other_seed])
        for index, part in failed.items():
            verdict = _check_hole(attempt.picture, plan, index, models)
            if verdict and verdict.beats(best[index]):
                best[index], result = verdict, _with_part(result, attempt, part.region, plan)
    notes = tuple(verdict.sentence for verdict in best.values() if not verdict.passed)
    return replace(result, report=result.report + Report(doubted=notes), plan=plan), tuple(best.values())


def _check_hole(picture: np.ndarray, plan: Plan, index: int, models: Models) -> Verdict | None:
    hole = plan.holes[index]
    if new := hole.new_object:
        category = BY_ID[new.category]
        if category.words not in new.prompt.lower() and known_class(new.prompt) != category:
            return None
        seen = seen_under(picture, new.region, models, _FAINTEST)
        scores = [d.score for d in seen if d.category == new.category and d.box.iou(new.region.box) >= _SAME_BOX]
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
