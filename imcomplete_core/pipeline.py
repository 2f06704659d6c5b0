"""The four jobs as plain functions, from a user's picture and masks to a plan or a finished picture.

A picture is an array or a PIL image, and a mask is white where it marks. Pass one `Models` to every call to load
the networks only once.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from .contour.edit import edit_outlines
from .contour.finish import finish_with_diffusion
from .contour.reshape import apply_edit
from .errors import ImCompleteError
from .image.geometry import MAP_SIDE, at_most
from .image.inputs import EMPTY_MASK, as_mask, as_picture, describe, find_holes
from .loading.models import Models
from .painting.check import paint_checked
from .painting.diffusion.inpainter import Inpainter
from .painting.diffusion.paint import paint_variations
from .painting.fill.paint import paint_builtin
from .painting.prompts import Style
from .perception.scene import read_scene
from .planning.planner import make_plan
from .removal import plan_removal, select_removal
from .values import Plan, Progress, Result, Scene


@dataclass(frozen=True)
class Painter:
    """How a plan is painted: by the built-in `generator`, and then by `inpainter` if there is one.

    `check` has the detector look at the result; by default it does, except after a built-in removal by mask.
    `retries` allows more seeds for a hole that fails.
    """

    inpainter: Inpainter | None = None
    style: Style = field(default_factory=Style)
    generator: str = "oasis"
    check: bool | None = None
    retries: int = 0


def read(image: Any, mask: Any = None, *, grow: int = 0, models: Models | None = None) -> Scene:
    """What can be seen in the picture outside the mask."""
    picture = as_picture(image)
    return read_scene(picture, find_holes(as_mask(mask, picture.shape), grow), models or Models())


def plan(
    image: Any,
    mask: Any,
    *,
    name: str = "",
    seed: int = 0,
    rank: int = 0,
    grow: int = 0,
    silhouette: Any = None,
    prompts: Mapping[str, str] | None = None,
    models: Models | None = None,
) -> Plan:
    """Decide what belongs in the mask. `name` is the object: any text, "none", or empty for the guess of `rank`."""
    models = models or Models()
    return make_plan(read(image, mask, grow=grow, models=models), models, name, seed, rank, silhouette, prompts)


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
    """One finished picture for each seed. Diffusion begins from `start`, by default the built-in painter's draft."""
    picture, painter, models = fitting(image, planned), painter or Painter(), models or Models()
    if not planned.holes:
        return [Result(picture, np.zeros(planned.size, bool), (EMPTY_MASK,), planned) for _ in seeds]
    if start is not None:
        start = fitting(start, planned, "start picture")
    elif painter.inpainter:
        start = paint_builtin(picture, planned, models, 0, painter.generator, detail=False).picture

    def attempt(canvas: np.ndarray, part: Plan, batch: Sequence[int], told: Progress | None) -> list[Result]:
        if painter.inpainter:
            return paint_variations(canvas, part, painter.inpainter, painter.style, batch, start, told)
        return [paint_builtin(canvas, part, models, seed, painter.generator, told) for seed in batch]

    def checked(seed: int, first: Result) -> Result:
        def again(canvas: np.ndarray, part: Plan, other: int) -> Result:
            return first if other == seed else attempt(canvas, part, [other], progress)[0]

        return paint_checked(picture, planned, again, models, seed, painter.retries)[0]

    results = attempt(picture, planned, seeds, progress)
    if painter.check is not False or painter.retries:
        results = list(map(checked, seeds, results))
    return [replace(result, plan=planned) for result in results]


def complete(
    image: Any,
    mask: Any,
    *,
    name: str = "",
    seed: int = 0,
    grow: int = 0,
    prompts: Mapping[str, str] | None = None,
    painter: Painter | None = None,
    models: Models | None = None,
) -> Result:
    """Plan the mask and paint it."""
    models = models or Models()
    planned = plan_to_paint(image, mask, name=name, seed=seed, grow=grow, prompts=prompts, models=models)
    return paint(image, planned, [seed], painter=painter, models=models)[0]


def remove(
    image: Any,
    mask: Any = None,
    *,
    names: str = "",
    shadow: Any = None,
    grow: int | None = None,
    seed: int = 0,
    painter: Painter | None = None,
    models: Models | None = None,
) -> Result:
    """Replace the mask, or the objects called `names` ("person, car"), with background."""
    painter, models = painter or Painter(), models or Models()
    planned = plan_to_remove(image, mask, names=names, shadow=shadow, grow=grow, painter=painter, models=models)
    return with_removal_note(paint(image, planned, [seed], painter=painter, models=models)[0], names)


def reshape(
    image: Any,
    old: Any,
    new: Any,
    *,
    depth: Any = None,
    tolerance: float = 0,
    seed: int = 0,
    painter: Painter | None = None,
    models: Models | None = None,
) -> Result:
    """Move an object's outline from the mask `old`, which may be `tolerance` pixels off, to the mask `new`.

    A painter's checkpoint adds a finish.
    """
    picture, models = as_picture(image), models or Models()
    before, after = as_mask(old, picture.shape, "old mask"), as_mask(new, picture.shape, "new mask")
    edit = edit_outlines(before, after, tolerance=tolerance)
    result = apply_edit(picture, edit, models, depth)
    if painter and painter.inpainter:
        return finish_with_diffusion(picture, result, edit, models, painter.inpainter, painter.style, seed)
    return result


def plan_to_paint(image: Any, mask: Any, **options: Any) -> Plan:
    """`plan`, but an empty mask loads and runs no model."""
    picture = as_picture(image)
    hidden = as_mask(mask, picture.shape)
    return plan(picture, hidden, **options) if hidden.any() else _blank(picture)


def plan_to_remove(
    image: Any,
    mask: Any = None,
    *,
    names: str = "",
    shadow: Any = None,
    grow: int | None = None,
    painter: Painter | None = None,
    models: Models | None = None,
) -> Plan:
    """The background-only plan of `remove`. What the mask covers is named unless `painter` has no use for that."""
    picture, models = as_picture(image), models or Models()
    given, shade = as_mask(mask, picture.shape), as_mask(shadow, picture.shape, "shadow mask")
    removal = select_removal(picture, models, given if given.any() else None, names, grow, shade)
    if not (holes := find_holes(removal.mask)):
        return _blank(picture)
    identify = painter is None or bool(painter.inpainter or painter.check or painter.retries)
    return plan_removal(picture, holes, models, removal.names, identify)


def with_removal_note(result: Result, names: str) -> Result:
    """The result of a removal, saying so if no object answered to `names`."""
    if names.strip() and result.notes == (EMPTY_MASK,):
        return replace(result, notes=(f"Found no {names.strip()} to remove, so the picture is unchanged.",))
    return result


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


def _blank(picture: np.ndarray) -> Plan:
    return Plan((picture.shape[0], picture.shape[1]), np.zeros(at_most(picture.shape, MAP_SIDE), np.uint8), ())
