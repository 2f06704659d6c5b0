"""Painting a plan, whichever job made it: draft, diffuse, check."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ..errors import ImCompleteError
from ..image.inputs import as_picture, describe
from ..loading.models import Models
from ..painting.check import checked
from ..painting.diffusion.inpainter import Inpainter
from ..painting.diffusion.paint import paint_variations
from ..painting.fill.builtin import GENERATORS, BuiltinFiller
from ..painting.fill.filler import Filler
from ..painting.fill.paint import paint_filled
from ..painting.loop import share_of
from ..painting.prompts import Style
from ..values import Plan, Progress, Result, Scene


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
    if not planned.holes:
        return [Result(picture, np.zeros(planned.size, bool), planned.report, planned) for _ in seeds]
    filler = painter.filler or BuiltinFiller(models, painter.generator)
    if start is not None:
        start = fitting(start, planned, "start picture")
    elif painter.inpainter:
        start = paint_filled(picture, planned, filler, detail=False).picture

    def painted(canvas: np.ndarray, part: Plan, batch: Sequence[int], told: Progress | None = None) -> list[Result]:
        if painter.inpainter:
            return paint_variations(canvas, part, painter.inpainter, painter.style, batch, start, told)
        return [paint_filled(canvas, part, filler, seed, share_of(told, i, len(batch))) for i, seed in enumerate(batch)]

    results = painted(picture, planned, seeds, progress)
    if painter.check is not False or painter.retries:
        results = [
            checked(result, planned, painted, models, seed, painter.retries)[0]
            for result, seed in zip(results, seeds, strict=True)
        ]
    return [replace(result, report=planned.report + result.report, plan=planned) for result in results]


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


def variation_seeds(seed: int, count: int) -> list[int]:
    """The seeds of `count` variations. Each alone gives its picture again."""
    return [(seed + index) % 2**64 for index in range(count)]
