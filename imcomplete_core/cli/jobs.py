"""The commands that work on pictures: read the files, call the pipeline, write the results."""

import argparse
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image

from .. import pipeline, samples
from ..errors import ImCompleteError
from ..image.files import read_photo, write_photo
from ..image.inputs import EMPTY_MASK, parse_prompts
from ..loading.models import ModelChoice, Models
from ..painting.diffusion.diffusers_inpainter import load_inpainter
from ..painting.prompts import Style
from ..planning.missing import guess_objects
from ..planning.planner import make_plan
from ..planning.preview import draw_attention, draw_plan
from ..planning.storage import summarise, write_json
from ..planning.summary import describe_plan
from ..values import Result
from .tasks import Destination, Task, find_tasks

_FILE_ARGUMENTS = ("image", "mask", "old_mask", "new_mask", "silhouette", "shadow")


def run(options: argparse.Namespace) -> int:
    """Do every picture that can be done. The status is 1 if any could not."""
    Image.MAX_IMAGE_PIXELS = None  # `check_size` sets the limit.
    if options.command == "demo":
        Job(options, []).demo()
        return 0
    if options.command == "remove" and not (options.mask or options.names.strip()):
        raise ImCompleteError('Give a MASK, or say what to remove: --names "person, car".')
    tasks = find_tasks({name: path for name in _FILE_ARGUMENTS if (path := getattr(options, name, None))})
    job = Job(options, tasks)
    failed = []
    for task in tasks:
        try:
            getattr(job, options.command)(task)
        except ImCompleteError as error:
            failed.append(task.stem)
            print(f"imcomplete: {task.stem}: {error}", file=sys.stderr)
    if failed and len(tasks) > 1:
        print(f"imcomplete: {len(failed)} of {len(tasks)} pictures failed: {', '.join(failed)}", file=sys.stderr)
    return int(bool(failed))


class Job:
    """One command's models and settings, shared by all its pictures."""

    def __init__(self, options: argparse.Namespace, tasks: Sequence[Task]) -> None:
        self.options = options
        self.out = Destination(options.out, tasks, may_be_file=options.command not in ("plan", "demo"))
        self.prompts = parse_prompts("\n".join(getattr(options, "prompt", ())))
        choice = ModelChoice(options.segmenter, options.depth_model, tuple(options.weights))
        self.models = Models(choice, _device(options.device), options.models)
        self.painter = self._painter()

    def plan(self, task: Task) -> None:
        picture = read_photo(task.file("image")).picture
        parts = (".labels", ".silhouette", ".preview")
        labels, silhouette, preview = (self.out.path(task.stem, part) for part in parts)
        given, models = self.options, self.models
        scene = pipeline.read(picture, self._mask(task, "mask"), grow=given.grow, models=models)
        outline = self._mask(task, "silhouette")
        plan = make_plan(scene, models, given.object, given.seed, given.rank, outline, self.prompts)
        write_photo(labels, plan.labels())
        write_photo(silhouette, plan.silhouettes())
        write_photo(preview, draw_plan(picture, plan))
        if given.why:
            why = draw_attention(picture, scene, guess_objects(scene, models), None)
            write_photo(self.out.path(task.stem, ".why"), why)
        summary = self.out.path(task.stem, suffix=".json")
        write_json(summary, summarise(plan))
        _tell(summary, describe_plan(plan) or [EMPTY_MASK])

    def complete(self, task: Task) -> None:
        paths = self._variations(task)
        picture, profile = read_photo(task.file("image"))
        given = {key: getattr(self.options, key) for key in ("seed", "rank", "grow")}
        given |= {"name": self.options.object, "silhouette": self._mask(task, "silhouette"), "prompts": self.prompts}
        plan = pipeline.plan_to_paint(picture, self._mask(task, "mask"), models=self.models, **given)
        results = pipeline.paint(picture, plan, list(paths), painter=self.painter, models=self.models)
        for path, result in zip(paths.values(), results, strict=True):
            _save(path, result, profile, describe_plan(plan))

    def remove(self, task: Task) -> None:
        paths, names = self._variations(task), self.options.names
        picture, profile = read_photo(task.file("image"))
        shadow = self._mask(task, "shadow")
        tools: dict[str, Any] = {"painter": self.painter, "models": self.models}
        mask = self._mask(task, "mask")
        plan = pipeline.plan_to_remove(picture, mask, names=names, shadow=shadow, grow=self.options.grow, **tools)
        for path, result in zip(paths.values(), pipeline.paint(picture, plan, list(paths), **tools), strict=True):
            _save(path, pipeline.with_removal_note(result, names), profile)

    def reshape(self, task: Task) -> None:
        path = self.out.path(task.stem)
        picture, profile = read_photo(task.file("image"))
        old, new = self._mask(task, "old_mask"), self._mask(task, "new_mask")
        given = {key: getattr(self.options, key) for key in ("seed", "tolerance")}
        _save(path, pipeline.reshape(picture, old, new, painter=self.painter, models=self.models, **given), profile)

    def demo(self) -> None:
        tools: dict[str, Any] = {"seed": self.options.seed, "painter": self.painter, "models": self.models}
        lake, hole = samples.read_sample("lake")
        completed = pipeline.complete(lake, hole, **tools)
        assert completed.plan
        write_photo(self.out.path("plan"), draw_plan(lake, completed.plan))
        _save(self.out.path("complete"), completed, None, describe_plan(completed.plan))
        moose, outline = samples.read_sample("moose")
        _save(self.out.path("remove"), pipeline.remove(moose, outline, **tools))
        old, grown, shrunk = (samples.read_sample(f"moose-{part}")[1] for part in ("outline", "grow", "shrink"))
        _save(self.out.path("reshape"), pipeline.reshape(moose, old, (old | grown) & ~shrunk, **tools))

    def _painter(self) -> pipeline.Painter:
        given = vars(self.options)
        painter = pipeline.Painter(**{key: given[key] for key in ("generator", "check", "retries") if key in given})
        if not given.get("checkpoint"):
            return painter
        inpainter = load_inpainter(given["checkpoint"], self.models, given["steps"], given["cfg"])
        return replace(painter, inpainter=inpainter, style=Style(given["style"], given["negative"], given["grouping"]))

    def _variations(self, task: Task) -> dict[int, Path]:
        first = self.options.seed if self.options.paint_seed is None else self.options.paint_seed
        seeds = pipeline.variation_seeds(first, self.options.variations)
        return {seed: self.out.path(task.stem, "" if seed == first else f".seed{seed}") for seed in seeds}

    @staticmethod
    def _mask(task: Task, argument: str) -> np.ndarray | None:
        """The argument's mask. A folder of shadows or silhouettes need not have one for every picture."""
        if argument not in task.sources or (argument in ("shadow", "silhouette") and not task.sources[argument]):
            return None
        return read_photo(task.file(argument)).picture


def _device(name: str | None) -> torch.device | None:
    try:
        return torch.empty(0, device=name).device if name else None
    except (RuntimeError, AssertionError) as error:
        raise ImCompleteError(f"Cannot use --device {name}: {str(error).splitlines()[0]}") from None


def _save(path: Path, result: Result, profile: bytes | None = None, about: Sequence[str] = ()) -> None:
    write_photo(path, result.picture, profile)
    _tell(path, [*about, *result.notes])


def _tell(path: Path, notes: Sequence[str]) -> None:
    print(path, *notes, sep="\n  ", flush=True)
