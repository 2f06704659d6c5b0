"""What diffusion painting costs, beside one stock inpainting and beside the paper's scheme.

Model evaluations are counted over all the evaluation holes' plans. Time follows from a plan's numbers of segments and
passes, so one real plan is timed for each pair, on SD 1.5's architecture with random weights.
"""

import argparse
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from ..image.files import read_photo, write_photo
from ..image.pictures import rgb
from ..jobs.paint import Painter, paint
from ..jobs.plan import plan as plan_holes
from ..loading.models import Models
from ..painting.diffusion.diffusers_inpainter import DiffusersInpainter
from ..painting.diffusion.families import FAMILIES, SD15, Family, Sampling
from ..painting.diffusion.inpainter import Inpainter, steps_at
from ..painting.diffusion.passes import make_passes
from ..painting.prompts import Style
from ..planning.storage import SUFFIX, load_plan, save_plan
from ..values import Plan
from .bench_timing import clock, read_cases, seconds, table
from .standins import random_parts, sd_pipeline

Layers = list[tuple[Tensor, str]]
_MANY = 5
_IN_TURN = Style(grouping="sequential")
_SCHEMES = ("Ours", "One stock inpainting", "Paper's scheme")


class Backend(NamedTuple):
    """One model, reached two ways. `inpainter` makes ours.

    `stock` takes a crop [1,H,W,3], a mask [1,H,W] and a prompt for each inpainting, and the steps.
    """

    unet: nn.Module
    inpainter: Callable[[Sampling], Inpainter]
    stock: Callable[[Tensor, Layers, int], object]


def diffusers_backend(models: Models, parts: dict[str, Any] | None = None) -> Backend:
    inpaint = sd_pipeline(parts or random_parts(device=models.device, dtype=models.fast_dtype))

    def stock(crop: Tensor, layers: Layers, steps: int) -> Tensor:
        image = crop.permute(0, 3, 1, 2).to(models.device)
        options = {"height": image.shape[2], "width": image.shape[3], "guidance_scale": SD15.cfg, "output_type": "pt"}
        for mask, prompt in ((mask.to(models.device), prompt) for mask, prompt in layers):
            painted = inpaint(prompt, image=image, mask_image=mask, num_inference_steps=steps, **options).images
            image = torch.where(mask > 0, painted, image)
        return image.cpu()

    return Backend(inpaint.unet, partial(DiffusersInpainter, inpaint), stock)


def evaluations(models: Models, options: argparse.Namespace) -> str:
    """The mean model evaluations of each scheme at each family's defaults. Nothing is sampled."""
    plans = [load_plan(path) for path in kept_plans(options.plans, options.data, models)]
    rows = []
    for family in (SD15, FAMILIES["Flux Fill"]):
        steps = np.array([_steps(plan, family) for plan in plans])
        counts = steps * (1 if family.cfg == 1 else 2)
        rows += [[family.name, *row] for row in _means(counts, steps[:, 2] // family.steps, np.ones(len(plans), int))]
    return table(["Family", *_header()], rows)


@torch.inference_mode()
def compare(backend: Backend, models: Models, options: argparse.Namespace) -> str:
    """The mean seconds of each scheme at SD 1.5's defaults, from runs of fewer steps."""
    steps = options.steps or (SD15.steps if models.device.type == "cuda" else 2)
    groups = defaultdict(list)
    for path in kept_plans(options.plans, options.data, models):
        plan = load_plan(path)
        groups[len(make_passes(plan, _IN_TURN, SD15)), len(make_passes(plan, Style(), SD15))].append(path)
    kinds = [kind for kind in sorted(groups) if not options.segments or kind[0] in options.segments]
    totals, splits = list[np.ndarray](), list[np.ndarray]()
    for kind in kinds:
        path = groups[kind][0]
        photo, plan = read_photo(path.with_name(path.name.removesuffix(SUFFIX) + ".png")).picture, load_plan(path)
        timed = partial(_costs, backend, models, photo, plan, options.size)
        if models.device.type == "cuda":  # A GPU's first pass at each size is slow.
            timed(2)
        elif not totals:
            paint(photo, plan, painter=Painter(check=False), models=models)  # The draft's networks load.
        splits.append(np.array(timed(steps)))
        totals.append(splits[-1][:, 0] + splits[-1][:, 1] * _steps(plan, SD15))
    weights = np.array([len(groups[kind]) for kind in kinds])
    split = [[name, *row] for name, row in zip(_SCHEMES, np.average(splits, 0, weights), strict=True)]
    return "\n\n".join(
        [
            f"Seconds for {SD15.steps} steps at {options.size} px, from runs of {steps}.",
            table(_header(), _means(np.array(totals), np.array(kinds)[:, 0], weights)),
            table(["Mean", "Fixed cost", "Cost a step"], split),
        ]
    )


def kept_plans(folder: Path, data: Path, models: Models) -> list[Path]:
    """The files of the evaluation holes' plans, each beside its photo. They are made once, and kept in `folder`."""
    if not any(folder.glob(f"*{SUFFIX}")):
        cases = read_cases(data)
        for case, plan in [(case, plan_holes(*case.load(), models=models)) for case in cases]:
            save_plan(plan, folder / (case.mask.stem + SUFFIX))
            write_photo(folder / f"{case.mask.stem}.png", case.load()[0])
    return sorted(folder.glob(f"*{SUFFIX}"))


def _steps(plan: Plan, family: Family) -> list[int]:
    """The sampling steps of each of _SCHEMES."""
    ours = sum(steps_at(family.steps, each.strength) for each in make_passes(plan, Style(), family))
    return [ours, family.steps, family.steps * len(make_passes(plan, _IN_TURN, family))]


def _header() -> list[str]:
    return ["Segments", "Plans", *_SCHEMES, "Ours over stock", "Paper's over ours"]


def _means(costs: np.ndarray, segments: np.ndarray, weights: np.ndarray) -> list[Sequence[object]]:
    """Rows for `costs` [N,3] of _SCHEMES, by their numbers of segments."""
    rows: list[Sequence[object]] = []
    for label, chosen in (
        (f"1 to {_MANY - 1}", segments < _MANY),
        (f"{_MANY} or more", segments >= _MANY),
        ("All", weights > 0),
    ):
        if chosen.any():
            ours, stock, paper = np.average(costs[chosen], 0, weights[chosen])
            rows.append([label, weights[chosen].sum(), ours, stock, paper, ours / stock, paper / ours])
    return rows


def _costs(
    backend: Backend, models: Models, photo: np.ndarray, plan: Plan, size: int, steps: int
) -> list[tuple[float, float]]:
    """The fixed cost and the cost of a step, for each of _SCHEMES.

    The peers are handed their crop and masks. Our time includes the built-in painter's draft, cropping and blending.
    """
    whole = make_passes(plan, Style(grouping="single", size=size), SD15)[0]
    crop = torch.from_numpy(rgb(photo[whole.view.slices], whole.size))[None]

    def layer(regions: Any, prompt: str) -> tuple[Tensor, str]:
        return torch.from_numpy(whole.sized(regions)).float()[None], prompt

    painter = Painter(backend.inpainter(Sampling(steps=steps)), Style(size=size), check=False)
    layers = [layer(each.parts[0].regions, each.prompts.whole.positive) for each in make_passes(plan, _IN_TURN, SD15)]
    jobs: list[Callable[[], object]] = [
        partial(paint, photo, plan, painter=painter, models=models),
        partial(backend.stock, crop, [layer(whole.keep, whole.prompts.whole.positive)], steps),
        partial(backend.stock, crop, layers, steps),
    ]
    return [_split(backend.unet, job) for job in jobs]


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
