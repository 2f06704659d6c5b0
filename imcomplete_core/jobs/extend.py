"""Extend: a larger canvas, with the picture continued over its margins."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..errors import ImCompleteError
from ..image.inputs import as_picture, check_size, describe
from ..image.margins import Margins, borders, margins_for
from ..loading.models import Models
from ..planning.missing import NO_OBJECT
from ..planning.planner import empty_plan, make_plan
from ..planning.summary import listed
from ..values import Plan, Report, Result
from .paint import Painter, paint
from .plan import read

_LEAST_PICTURE = 0.25  # Of the new canvas. Under this, one step has too little to go on.


def extend(
    image: Any,
    *,
    aspect: str | float = "",
    pad: Sequence[int] = (),
    name: str = "",
    seed: int = 0,
    prompts: Mapping[str, str] | None = None,
    painter: Painter | None = None,
    models: Models | None = None,
) -> Result:
    """Add the margins `pad` (left, top, right, bottom), and more to reach the `aspect` ("16:9"), and paint them."""
    models = models or Models()
    canvas, planned = plan_extension(
        image, aspect=aspect, pad=pad, name=name, seed=seed, prompts=prompts, models=models
    )
    return paint(canvas, planned, [seed], painter=painter, models=models)[0]


def plan_extension(
    image: Any,
    *,
    aspect: str | float = "",
    pad: Sequence[int] = (),
    name: str = "",
    seed: int = 0,
    prompts: Mapping[str, str] | None = None,
    models: Models | None = None,
) -> tuple[np.ndarray, Plan]:
    """The picture on its larger canvas, and the plan of the margins. Only a `name` puts a new object in the largest."""
    picture = as_picture(image)
    if not (str(aspect).strip() or any(pad)):
        raise ImCompleteError("Say how far to extend: an aspect ratio such as 16:9, or a margin on at least one side.")
    margins = margins_for(picture.shape, aspect, pad)
    size = margins.around(picture.shape)
    check_size(size)
    if not any(margins):
        return picture, empty_plan(size, Report(skipped=(f"The picture is already {aspect}, so it is unchanged.",)))
    canvas = as_picture(np.pad(picture, (margins[1::2], margins[::2], (0, 0)), "edge"))
    lines = Margins(*(depth * bool(margin) for depth, margin in zip(borders(picture), margins, strict=True)))
    left, top, right, bottom = np.add(margins, lines)
    hidden = np.ones(size, bool)
    hidden[top : size[0] - bottom, left : size[1] - right] = False
    models = models or Models()
    scene = read(canvas, hidden, models=models)
    choices = [name if name.strip() else NO_OBJECT] + [NO_OBJECT] * (len(scene.holes) - name.count(";") - 1)
    made = make_plan(scene, models, ";".join(choices), seed, prompts=prompts)
    done = [f"Extended the picture from {describe(picture.shape)} to {describe(size)}."]
    if sides := [side for side, depth in lines._asdict().items() if depth]:
        done.append(f"Painted over a thin border at the {listed(sides)}.")
    notes = [f"The picture is only {1 - hidden.mean():.0%} of the new canvas. Extend it in several smaller steps."]
    report = Report(done=tuple(done), doubted=tuple(notes * bool(1 - hidden.mean() < _LEAST_PICTURE)))
    return canvas, replace(made, report=report + made.report, erases=True)
