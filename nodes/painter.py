"""The inputs that every painting node shares, and painting a batch as they say."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from comfy_api.latest import io

from ..imcomplete_core.jobs.paint import Painter, paint, variation_seeds
from ..imcomplete_core.values import Plan, Progress, Result
from . import filler
from .convert import progress
from .diffusion import options as diffusion
from .models import chosen
from .options import RARE, given
from .sockets import seed_input


def variation_inputs() -> list[io.Input]:
    return [
        seed_input("The painting's seed. A new one keeps the plan."),
        io.Int.Input(
            "variations", default=1, min=1, max=64, tooltip="Pictures to paint, with seed, seed + 1 and so on."
        ),
    ]


def check_inputs() -> list[io.Input]:
    return [
        filler.generator_input(),
        io.Boolean.Input(
            "check", default=True, tooltip="Report an object that did not appear, or that is still there.", **RARE
        ),
        io.Int.Input(
            "retries",
            default=0,
            min=0,
            max=16,
            tooltip="More seeds to try on a hole that fails the check. The best attempt is kept.",
            **RARE,
        ),
    ]


def job_inputs() -> list[io.Input]:
    """How a whole job is painted, with or without a checkpoint."""
    return [*variation_inputs(), *diffusion.checkpoint_inputs(optional=True), *check_inputs()]


def later_inputs() -> list[io.Input]:
    """What follows all of a node's first inputs, for a node that has `job_inputs`."""
    return [*diffusion.later_inputs(), *filler.later_inputs()]


def painter_from(values: dict[str, Any], index: int = 0, count: int = 1) -> Painter:
    """The painter that the values of these inputs describe, for picture `index` of `count`."""
    checks: dict[str, Any] = {"check": True} | given(values, "check", "retries")
    drafts = filler.filler_from(values, chosen(values.get("models")), index, count)
    inpainter, style = diffusion.diffusion_from(values)
    return Painter(inpainter, replace(style, **given(values, text="style")), filler=drafts, **checks)


def progress_of(painter: Painter, index: int, count: int) -> Progress:
    """The node's bar for picture `index` of `count`, with the latest sampling preview."""
    return progress(index, count, lambda: getattr(painter.inpainter, "preview", None))


def painted(
    rows: Iterable[tuple[np.ndarray, Plan, np.ndarray | None]], count: int, values: dict[str, Any]
) -> list[Result]:
    """The variations of each of `count` rows of picture, plan and start."""
    painter, models = painter_from(values, 0, count), chosen(values.get("models"))
    seeds, results = variation_seeds(values["seed"], values["variations"]), []
    for index, (picture, plan, start) in enumerate(rows):
        painter = replace(painter, filler=filler.filler_from(values, models, index, count))
        bar = progress_of(painter, index, count)
        results += paint(picture, plan, seeds, painter=painter, start=start, models=models, progress=bar)
    return results
