"""A light pass of diffusion over pixels that are already in place."""

from dataclasses import replace

from ..image.pictures import has_alpha
from ..loading.models import Models
from ..values import Plan, Progress, Report, Result
from .paint import Painter, paint


def finish(
    result: Result, plan: Plan, strength: float, painter: Painter, seed: int, models: Models, progress: Progress | None
) -> Result:
    """`result` with the holes of `plan` redrawn by the painter's checkpoint, at no more than `strength`."""
    style = replace(painter.style, strength=min(painter.style.strength or 1, strength))
    painter, plan = replace(painter, style=style, check=False, retries=0), replace(plan, report=Report())
    (done,) = paint(
        result.picture, plan, [seed], painter=painter, start=result.picture, models=models, progress=progress
    )
    if has_alpha(result.picture):
        done.picture[..., -1] = result.picture[..., -1]
    report = Report(done=(f"Finished it with diffusion, at a strength of {style.strength:g}.",), doubted=done.notes)
    return Result(done.picture, done.changed | result.changed, result.report + report, plan)
