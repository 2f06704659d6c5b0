"""Add: painting a new object into a marked spot, and keeping the real background around it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..compositing.cutout import lift
from ..compositing.painted import painted_outline
from ..compositing.staging import set_down
from ..contour.lines import filled
from ..image.canvas import Canvas, band_width
from ..image.inputs import EMPTY_MASK, as_mask, as_picture
from ..loading.models import Models
from ..planning.missing import NO_OBJECT, guess_objects
from ..planning.planner import empty_plan, plan_guesses
from ..planning.summary import quoted
from ..selection.neighbours import grown
from ..values import HolePlan, Plan, Progress, Report, Result
from ..vocabulary.classes import LAST_THING, THING_IDS
from .paint import Painter, paint
from .plan import read

_NOTHING = "There is no object to add, so the picture is unchanged. Name one, and mark a spot as large as it should be."
_DRAFT = "Without a checkpoint the object is only a draft. For a finished one, use a checkpoint or place a cut-out."


def add(
    image: Any,
    mask: Any,
    *,
    name: str = "",
    seed: int = 0,
    painter: Painter | None = None,
    models: Models | None = None,
) -> Result:
    """Paint the object called `name`, or the best guess, into the mask. Around it, only its shadow changes."""
    models = models or Models()
    planned = plan_addition(image, mask, name=name, seed=seed, models=models)
    return paint_addition(image, planned, [seed], painter=painter, models=models)[0]


def plan_addition(image: Any, mask: Any, *, name: str = "", seed: int = 0, models: Models) -> Plan:
    """Complete's plan, without the holes that get no object. What is to be added is each hole's last segment."""
    picture = as_picture(image)
    spot = filled(as_mask(mask, picture.shape))
    if not spot.any():
        return empty_plan(picture.shape, Report(skipped=(EMPTY_MASK,)))
    scene = read(picture, spot, models=models)
    guesses = guess_objects(scene, models, name)
    planned = plan_guesses(scene, guesses, models, seed)
    holes = tuple(hole for hole, guess in zip(planned.holes, guesses, strict=True) if guess.words != NO_OBJECT)
    holes = tuple(replace(hole, candidates=()) for hole in holes) if name.strip() else holes
    return replace(planned, holes=holes, report=planned.report + Report(skipped=() if holes else (_NOTHING,)))


def paint_addition(
    image: Any,
    planned: Plan,
    seeds: Sequence[int] = (0,),
    *,
    painter: Painter | None = None,
    models: Models,
    progress: Progress | None = None,
) -> list[Result]:
    """One picture for each seed. A checkpoint gets each whole spot, in one pass, and what it paints is cut out."""
    picture, painter = as_picture(image), painter or Painter()
    options: dict[str, Any] = {"models": models, "progress": progress}
    if not painter.inpainter:
        drafts = paint(picture, _only(planned, silhouettes=True), seeds, painter=painter, **options)
        return [_cut_out(picture, each, planned, models, drafted=True) for each in drafts]
    known = replace(planned, holes=tuple(h for h in planned.holes if h.segments[-1].category in THING_IDS))
    start = paint_addition(picture, known, seeds[:1], painter=Painter(check=False), models=models)[0].picture
    results = paint(picture, _only(planned, silhouettes=False), seeds, painter=painter, start=start, **options)
    return [_cut_out(picture, each, planned, models, drafted=False) for each in results]


def _only(plan: Plan, silhouettes: bool) -> Plan:
    """The plan of the new objects alone, in their `silhouettes` or else in their whole holes."""

    def alone(hole: HolePlan) -> HolePlan:
        region = hole.segments[-1].region if silhouettes else hole.region
        return replace(hole, region=region, segments=(replace(hole.segments[-1], region=region),))

    return replace(plan, holes=tuple(map(alone, plan.holes)), fingerprint=b"")


def _cut_out(picture: np.ndarray, painted: Result, plan: Plan, models: Models, drafted: bool) -> Result:
    """The picture with only the objects of a painting, each on its shadow."""
    canvas, report = Canvas(picture), Report(doubted=(_DRAFT,) * (drafted and bool(plan.holes)))
    for hole in plan.holes:
        new = hole.segments[-1]
        room = grown(hole.region, band_width(plan.size), [], plan.size)
        outline = new.region if drafted else painted_outline(picture, painted.picture, hole, models)
        if outline.box.area and not (drafted and new.category > LAST_THING):
            set_down(canvas, lift(painted.picture, outline, 1 if drafted else None), plan.layout, room=room)
            report += Report(done=(f"Added {new.prompt}.",))
        else:
            canvas.put(lift(painted.picture, room, 1).layer())
            why = "is a background" if drafted else "has no outline to be found"
            report += Report(doubted=(f"The whole spot is repainted, since {quoted(new.prompt)} {why}.",))
    return Result(canvas.picture, canvas.changed, report + replace(painted.report, done=()), plan)
