"""Painting a plan, whichever job made it: draft, diffuse, check."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from ..errors import ImCompleteError
from ..image.alpha import with_opacity
from ..image.fingerprint import difference, fingerprint
from ..image.inputs import as_picture, describe
from ..image.tones import TONED, tones_of
from ..loading.models import Models
from ..painting.check import checked
from ..painting.diffusion.inpainter import Inpainter
from ..painting.diffusion.paint import paint_variations
from ..painting.fill.builtin import GENERATORS, BuiltinFiller
from ..painting.fill.filler import Filler
from ..painting.fill.paint import paint_filled
from ..painting.keeping import keep_protected, relit_first
from ..painting.loop import share_of
from ..painting.prompts import Style
from ..painting.reach import beyond_reach
from ..planning.summary import describe_painting, quoted
from ..values import Plan, Progress, Report, Result, Scene

_EDITED, _ANOTHER = 0.03, 0.3  # Shares of the frame that differ from the plan's own picture.


@dataclass(frozen=True)
class Painter:
    """How a plan is painted: by `filler`, or else the built-in `generator`, and then by `inpainter` if there is one.

    `check` has the detector look at the result; by default it does, except after a built-in removal by mask.
    `retries` allows more seeds for a hole that fails.
    """

    inpainter: Inpainter | None = None
    style: Style = field(default_factory=Style)
    generator: str = GENERATORS[0]
    check: bool | None = None
    retries: int = 0
    filler: Filler | None = None


def paint(
    image: Any,
    planned: Plan,
    seeds: Sequence[int] = (0,),
    *,
    painter: Painter | None = None,
    start: Any = None,
    models: Models | None = None,
    progress: Progress | None = None,
) -> list[Result]:
    """One finished picture for each seed. Diffusion begins from `start`, by default the filler's draft."""
    picture, painter, models = fitting(image, planned), painter or Painter(), models or Models()
    report = describe_painting(planned, painter.inpainter is not None)
    if not planned.holes:
        return [Result(picture, np.zeros(planned.size, bool), report, planned) for _ in seeds]
    report += _compared(picture, planned)
    if not painter.inpainter:
        report += _without_checkpoint(planned, painter.style)
        if painter.filler is None or isinstance(painter.filler, BuiltinFiller):
            report += beyond_reach(picture, planned)
    if tones_of(picture, planned.hidden()) is not None:
        report += Report(found=(TONED,))
    holes, objects = [h.region for h in planned.holes], [h.new_object.region for h in planned.holes if h.new_object]
    prepared, rest = relit_first(with_opacity(picture, holes, objects, planned.erases), planned)
    start = None if start is None else fitting(start, planned, "start picture")
    return [
        keep_protected(replace(result, report=report + result.report, plan=planned), picture, planned)
        for result in _paint_holes(prepared, rest, seeds, painter, start, models, progress)
    ]


def _paint_holes(
    picture: np.ndarray,
    planned: Plan,
    seeds: Sequence[int],
    painter: Painter,
    start: np.ndarray | None,
    models: Models,
    progress: Progress | None,
) -> list[Result]:
    """Paint with every seed, which takes four fifths of the progress if each result is then checked."""
    filler = painter.filler or BuiltinFiller(models, painter.generator)
    if painter.inpainter and start is None:
        start = paint_filled(picture, _draftable(planned), filler, detail=False).picture

    def painted(canvas: np.ndarray, part: Plan, batch: Sequence[int], told: Progress | None = None) -> list[Result]:
        if painter.inpainter:
            return paint_variations(canvas, part, painter.inpainter, painter.style, batch, start, told)
        return [paint_filled(canvas, part, filler, seed, share_of(told, i, len(batch))) for i, seed in enumerate(batch)]

    if painter.check is False and not painter.retries:
        return painted(picture, planned, seeds, progress)
    results, tell = painted(picture, planned, seeds, share_of(progress, 0, 5, 4)), share_of(progress, 4, 5)
    for index, seed in enumerate(seeds):
        again = partial(painted, told=share_of(tell, index, len(seeds), 0))
        results[index] = checked(results[index], planned, again, models, seed, painter.retries)[0]
        if tell:
            tell(index + 1, len(seeds))
    return results


def fitting(image: Any, made: Plan | Scene, name: str = "picture") -> np.ndarray:
    """`image` as a picture, if it has the size that a plan or a scene was made for."""
    picture = as_picture(image)
    if picture.shape[:2] != made.size:
        kind = type(made).__name__.lower()
        raise ImCompleteError(
            f"The {name} is {describe(picture.shape)} but the {kind} is for {describe(made.size)}. "
            f"Use the picture that the {kind} was made from."
        )
    return picture


def _compared(picture: np.ndarray, planned: Plan) -> Report:
    """Refuse another photo than the plan's own. One that was graded, or edited in a part, is accepted."""
    if not planned.fingerprint:
        return Report()
    share = difference(planned.fingerprint, fingerprint(picture, [hole.region for hole in planned.holes]))
    if share > _ANOTHER:
        raise ImCompleteError(
            f"The plan was made from another picture: {share:.0%} of this one is different. "
            "Use the picture that the plan was made from, or make a new plan with the same mask."
        )
    notes = [f"About {share:.0%} of this picture differs from the one that the plan was made from."]
    return Report(doubted=tuple(notes * (share > _EDITED)))


def _draftable(planned: Plan) -> Plan:
    """The plan without the new objects of which only a checkpoint knows the look."""
    holes = (replace(h, segments=tuple(s for s in h.segments if s.category or not s.new)) for h in planned.holes)
    return replace(planned, holes=tuple(holes))


def _without_checkpoint(planned: Plan, style: Style) -> Report:
    """Refuse an object that the built-in painter has no class for, and say that it reads no style."""
    for new in (hole.new_object for hole in planned.holes):
        if new and not new.category:
            raise ImCompleteError(
                f"The built-in painter knows only COCO's 80 objects and 53 backgrounds, and {quoted(new.prompt)} is "
                "not one. Use a checkpoint, or place a cut-out of it with Place Object (add --from)."
            )
    notes = [f"Did not use the style {quoted(style.text)}: only a checkpoint reads prompts."]
    return Report(skipped=tuple(notes * bool(style.text.strip())))


def variation_seeds(seed: int, count: int) -> list[int]:
    """The seeds of `count` variations. Each alone gives its picture again."""
    return [(seed + index) % 2**64 for index in range(count)]
