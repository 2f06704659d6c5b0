"""Timing diffusion painting beside the paper's scheme, on SD 1.5's architecture with random weights.

A painting's time follows from its number of segments. So one real plan is timed for each number, and the means
weight those times by how many of the evaluation holes have that number.
"""

import argparse
import dataclasses
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from ..image.files import read_photo, write_photo
from ..image.pictures import rgb
from ..jobs.plan import plan as plan_holes
from ..loading.models import Models
from ..painting.diffusion.diffusers_inpainter import DiffusersInpainter
from ..painting.diffusion.inpainter import CFG, STEPS, Inpainter, steps_at
from ..painting.diffusion.paint import paint_diffusion, pass_strength
from ..painting.diffusion.passes import make_passes
from ..painting.fill.builtin import BuiltinFiller
from ..painting.fill.paint import paint_filled
from ..painting.prompts import Style
from ..planning.storage import SUFFIX, load_plan, save_plan
from ..values import Plan
from .bench_timing import clock, read_cases, seconds, table
from .standins import random_parts, sd_pipeline

Layers = list[tuple[Tensor, str]]
_MANY = 5


class Backend(NamedTuple):
    """One model, reached two ways. `inpainter` makes ours for a number of steps.

    `stock` takes a crop [1,H,W,3], a mask [1,H,W] and a prompt for each inpainting, and the steps.
    """

    unet: nn.Module
    inpainter: Callable[[int], Inpainter]
    stock: Callable[[Tensor, Layers, int], object]


class Cost(NamedTuple):
    """Seconds outside the UNet and for one step of it, and the steps that a painting at STEPS steps takes."""

    fixed: float
    step: float
    steps: int

    @property
    def total(self) -> float:
        return self.fixed + self.step * self.steps


def diffusers_backend(models: Models, parts: dict[str, Any] | None = None) -> Backend:
    inpaint = sd_pipeline(parts or random_parts(device=models.device, dtype=models.fast_dtype))

    def stock(crop: Tensor, layers: Layers, steps: int) -> Tensor:
        image = crop.permute(0, 3, 1, 2).to(models.device)
        options = {"height": image.shape[2], "width": image.shape[3], "guidance_scale": CFG, "output_type": "pt"}
        for mask, prompt in ((mask.to(models.device), prompt) for mask, prompt in layers):
            painted = inpaint(prompt, image=image, mask_image=mask, num_inference_steps=steps, **options).images
            image = torch.where(mask > 0, painted, image)
        return image.cpu()

    return Backend(inpaint.unet, partial(DiffusersInpainter, inpaint), stock)


@torch.inference_mode()
def compare(backend: Backend, models: Models, options: argparse.Namespace) -> str:
    """Each plan's costs, then the means."""
    steps = options.steps or (STEPS if models.device.type == "cuda" else 2)
    groups = plans_by_segments(options.plans, options.data, models)
    counts = [count for count in sorted(groups) if count in (options.segments or groups)]
    costs: list[list[Cost]] = []
    for count in counts:
        path = groups[count][0]
        photo = read_photo(path.with_name(path.name.removesuffix(SUFFIX) + ".png")).picture
        timed = partial(_costs, backend, models, photo, load_plan(path), options.size)
        if not costs or models.device.type == "cuda":  # A GPU's first pass at each size is slow.
            timed(2, warm_up=True)
        costs.append(timed(steps))
    totals = np.array([[cost.total for cost in each] for each in costs])
    weights = np.array([len(groups[count]) for count in counts])
    labelled = [(str(count), np.equal(counts, count)) for count in counts]
    labelled += [(f"{_MANY} or more", np.greater_equal(counts, _MANY)), ("All", weights > 0)]
    rows = []
    for label, chosen in labelled:
        if chosen.any():
            paper, default, stock, single = np.average(totals[chosen], 0, weights[chosen])
            rows.append([label, weights[chosen].sum(), paper, default, paper / default, stock, single, single / stock])
    names = ["Paper's scheme", "Default", "One stock inpainting", "`single`"]
    header = ["Segments", "Plans", *names[:2], "Times faster", *names[2:], "Times as long"]
    split = np.average(np.array(costs), 0, weights)
    return "\n\n".join(
        [
            f"Seconds for {STEPS} steps at {options.size} px, from runs of {steps}.",
            table(header, rows),
            table(
                ["Mean", "Fixed cost", "Cost a step", "Steps"], [[n, *row] for n, row in zip(names, split, strict=True)]
            ),
        ]
    )


def plans_by_segments(folder: Path, data: Path, models: Models) -> dict[int, list[Path]]:
    """The evaluation holes' plans, by the passes that the paper's scheme needs. The first of each has its photo.

    They are made once, and kept in `folder`.
    """
    made = {}
    if not any(folder.glob(f"*{SUFFIX}")):
        made = {folder / (case.mask.stem + SUFFIX): case for case in read_cases(data)}
        plans = {path: plan_holes(*case.load(), models=models) for path, case in made.items()}
        for path, plan in plans.items():
            save_plan(plan, path)
    groups = defaultdict(list)
    for path in sorted(folder.glob(f"*{SUFFIX}")):
        groups[len(make_passes(load_plan(path), Style(grouping="sequential"), 512))].append(path)
    for first, *_ in groups.values() if made else ():
        write_photo(folder / f"{made[first].mask.stem}.png", made[first].load()[0])
    return groups


def _costs(
    backend: Backend, models: Models, photo: np.ndarray, plan: Plan, size: int, steps: int, warm_up: bool = False
) -> list[Cost]:
    """The paper's scheme, our default, one stock inpainting and `single`, on one crop.

    The peers are handed their crop and masks. Our times include cropping, blending, the text encoder and, for the
    default, the built-in painter's draft. `single` has no draft, so that it takes as many steps as its peer.
    """
    style = Style(size=size)
    together = dataclasses.replace(style, grouping="single")
    whole = make_passes(plan, together, size)[0]
    crop = torch.from_numpy(rgb(photo[whole.view.slices], whole.size))[None]

    def layer(regions: Any, prompt: str) -> tuple[Tensor, str]:
        return torch.from_numpy(whole.sized(regions)).float()[None], prompt

    def default() -> None:
        start = paint_filled(photo, plan, BuiltinFiller(models), detail=False).picture
        paint_diffusion(photo, plan, backend.inpainter(steps), style, start=start)

    in_turn = make_passes(plan, Style(grouping="sequential"), 512)
    layers = [layer(each.parts[0].regions, each.prompts.whole.positive) for each in in_turn]
    once = [layer(whole.keep, whole.prompts.whole.positive)]
    drafted = sum(steps_at(STEPS, pass_strength(each, style)) for each in make_passes(plan, style, size))
    jobs: list[tuple[Callable[[], object], int]] = [
        (partial(backend.stock, crop, layers, steps), STEPS * len(layers)),
        (default, drafted),
        (partial(backend.stock, crop, once, steps), STEPS),
        (
            lambda: paint_diffusion(photo, plan, backend.inpainter(steps), together),
            STEPS * len(make_passes(plan, together, size)),
        ),
    ]
    return [Cost(*_split(backend.unet, job), count) for job, count in (jobs[1:3] if warm_up else jobs)]


def _split(unet: nn.Module, job: Callable[[], object]) -> tuple[float, float]:
    """The seconds of a job outside the UNet, and the mean seconds of one call of it."""
    marks: list[float] = []
    with (
        unet.register_forward_pre_hook(lambda *_: marks.append(clock())),
        unet.register_forward_hook(lambda *_: marks.append(clock())),
    ):
        total = seconds(job)
    calls = np.diff(marks)[::2]
    return total - calls.sum(), calls.mean()
