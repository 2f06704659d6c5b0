"""Asking the detector whether a new object appeared or a removed one is gone, and repainting where it did not."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ..image.canvas import band_width
from ..image.geometry import at_most, window
from ..image.masks import grow
from ..image.pictures import rgb
from ..image.regions import Region
from ..loading.models import Models
from ..perception.detector import Detection, detect
from ..planning.naming import known_class
from ..values import HolePlan, Plan, Result
from ..vocabulary.classes import BY_ID

Painter = Callable[[np.ndarray, Plan, int], Result]
"""Paints a plan on a picture, from a seed."""

SURE = 0.7
_FAINTEST = 0.05
_CONTEXT = 2.5
_SIDE = 384  # The detector sees a close view, so it needs fewer pixels than for a whole photo.
_SMALLEST_HOLE = 12  # Pixels along the longer side. Nothing can be recognised in less.
_SAME_BOX = 0.5
_BOX_INSIDE, _MASK_INSIDE = 0.7, 0.25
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


def seen_under(picture: np.ndarray, region: Region, models: Models, threshold: float = SURE) -> list[Detection]:
    """The objects that lie mostly within `region`, surest first. One that only reaches into it is left out."""
    if max(region.box.size) < _SMALLEST_HOLE:
        return []
    view = window(region.box, (picture.shape[0], picture.shape[1]), _CONTEXT)
    size = at_most(view.size, 2 * _SIDE)
    inside = []
    for found in detect(rgb(picture[view.slices], size), models, threshold, _SIDE):
        box = found.box.scaled(size, view.size).shifted(view.left, view.top)
        if box.intersect(region.box).area >= _BOX_INSIDE * box.area and region.on(box).mean() >= _MASK_INSIDE:
            inside.append(found._replace(box=box))
    return inside


def check_result(picture: np.ndarray, plan: Plan, models: Models) -> tuple[Verdict, ...]:
    """A verdict for each hole that has a new object of a class the detector knows, or something to avoid."""
    verdicts = (_check_hole(picture, plan, index, models) for index in range(len(plan.holes)))
    return tuple(filter(None, verdicts))


def paint_checked(
    picture: np.ndarray, plan: Plan, paint: Painter, models: Models, seed: int = 0, retries: int = 0
) -> tuple[Result, tuple[Verdict, ...]]:
    """Paint and check. What fails is painted again with up to `retries` more seeds, and each hole keeps its best."""
    result = paint(picture, plan, seed)
    best = {verdict.hole: verdict for verdict in check_result(result.picture, plan, models)}
    for other_seed in np.random.default_rng(seed).integers(2**63, size=retries).tolist():
        failed = {index: _failed_part(plan, index) for index, verdict in best.items() if not verdict.passed}
        if not failed:
            break
        attempt = paint(result.picture, replace(plan, holes=tuple(failed.values())), other_seed)
        for index, part in failed.items():
            verdict = _check_hole(attempt.picture, plan, index, models)
            if verdict and verdict.beats(best[index]):
                best[index], result = verdict, _with_part(result, attempt, part.region, plan)
    notes = tuple(verdict.sentence for verdict in best.values() if not verdict.passed)
    return replace(result, notes=result.notes + notes, plan=plan), tuple(best.values())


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
