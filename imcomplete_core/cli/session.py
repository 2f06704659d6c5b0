"""Running one command over its pictures: the models and the painter that they share, and where results go."""

import argparse
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from ..errors import ImCompleteError
from ..image.files import Photo, read_photo, write_photo
from ..jobs.paint import Painter, paint, variation_seeds
from ..loading.models import ModelChoice, Models
from ..values import Plan, Result
from .diffusion import diffusion_from
from .filler import filler_from
from .tasks import Destination, Task, find_tasks


def run(options: argparse.Namespace, do: "Callable[[Session, Task], None]") -> int:
    """Do every picture that can be done. The status is 1 if any could not."""
    Image.MAX_IMAGE_PIXELS = None  # `check_size` sets the limit.
    given = {name: path for name in (*options.files, *options.extra_files) if (path := getattr(options, name))}
    tasks = find_tasks(given) if given else [Task(options.command, {})]
    session, failed = Session(options, tasks), []
    for task in tasks:
        try:
            do(session, task)
        except ImCompleteError as error:
            failed.append(task.stem)
            print(f"imcomplete: {task.stem}: {error}", file=sys.stderr)
    if failed and len(tasks) > 1:
        print(f"imcomplete: {len(failed)} of {len(tasks)} pictures failed: {', '.join(failed)}", file=sys.stderr)
    return int(bool(failed))


class Session:
    """One command's models and settings, shared by all its pictures."""

    def __init__(self, options: argparse.Namespace, tasks: Sequence[Task]) -> None:
        self.options = options
        self.out = Destination(options.out, tasks, may_be_file=not options.folder_only)
        choice = ModelChoice(options.segmenter, options.depth_model, tuple(options.weights))
        self.models = Models(choice, _device(options.device), options.models)
        checks = {key: value for key, value in vars(options).items() if key in ("check", "retries")}
        self.painter = Painter(
            *diffusion_from(options, self.models), filler=filler_from(options, self.models), **checks
        )

    def photo(self, task: Task, argument: str = "image") -> Photo:
        return read_photo(task.file(argument))

    def mask(self, task: Task, argument: str) -> np.ndarray | None:
        """The argument's mask, if one was given for this picture."""
        if argument not in task.sources or (argument in self.options.extra_files and not task.sources[argument]):
            return None
        return read_photo(task.file(argument)).picture

    def variations(self, task: Task) -> dict[int, Path]:
        """The file of each paint seed. Ask before the work, since a name may be refused."""
        first = self.options.seed if self.options.paint_seed is None else self.options.paint_seed
        seeds = variation_seeds(first, self.options.variations)
        return {seed: self.out.path(task.stem, "" if seed == first else f".seed{seed}") for seed in seeds}

    def paint(self, paths: dict[int, Path], photo: Photo, plan: Plan, painter: Painter | None = None) -> None:
        """Paint a plan with each seed of `variations`, and save the results."""
        results = paint(photo.picture, plan, list(paths), painter=painter or self.painter, models=self.models)
        for path, result in zip(paths.values(), results, strict=True):
            self.save(path, result, photo)

    def save(self, path: Path, result: Result, photo: Photo | None = None) -> None:
        """Write a result as `photo` was stored, and print its report."""
        write_photo(path, result.picture, photo.profile if photo else None)
        self.tell(path, result.report.lines)

    def write(self, path: Path, picture: np.ndarray) -> None:
        """Write a mask, a map or a preview."""
        write_photo(path, picture)

    def tell(self, path: Path, lines: Sequence[str]) -> None:
        print(path, *lines, sep="\n  ", flush=True)


def _device(name: str | None) -> torch.device | None:
    try:
        return torch.empty(0, device=name).device if name else None
    except (RuntimeError, AssertionError) as error:
        raise ImCompleteError(f"Cannot use --device {name}: {str(error).splitlines()[0]}") from None
