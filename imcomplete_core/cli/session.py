"""What a command's pictures share: the models, the painter, and where results go."""

import argparse
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from ..errors import ImCompleteError
from ..image.files import Photo, read_photo, write_photo
from ..image.inputs import as_mask, read_mask
from ..jobs.paint import Painter, paint, variation_seeds
from ..loading.models import ModelChoice, Models
from ..values import Plan, Result
from .destination import Destination
from .diffusion import diffusion_from
from .filler import filler_from
from .tasks import Task


class Session:
    """One command's models and settings, and the picture that it is at."""

    def __init__(self, options: argparse.Namespace, tasks: Sequence[Task], device: str | None = None) -> None:
        self.options, given = options, vars(options)
        self.out = Destination(
            options.out,
            {path for task in tasks for paths in task.sources.values() for path in paths},
            options.overwrite,
            given.get("format"),
            {task.stem: path for task in tasks for path in task.sources.get("image", ())},
            may_be_file=len(tasks) == 1 and not options.folder_only,
        )
        choice = ModelChoice(
            options.segmenter, options.depth_model, tuple(options.weights), options.detector, options.word_detector
        )
        self.models = Models(choice, _device(options.device or device), options.models)
        checks = {key: given[key] for key in ("check", "retries") if key in given}
        self.painter = Painter(
            *diffusion_from(options, self.models), filler=filler_from(options, self.models), **checks
        )
        self._heading, self._merged = "", list[str]()
        self._photos: dict[Path, Photo] = {}
        self.doubted = False

    def begin(self, task: Task, heading: str = "") -> None:
        """Turn to the next picture, whose reports start with `heading`."""
        self._heading, self._merged, self._photos, self.doubted = heading, [], {}, False
        if "draft" in task.sources:
            draft = self.photo(task, "draft").picture
            self.painter = replace(self.painter, filler=filler_from(self.options, self.models, draft))

    def photo(self, task: Task, argument: str = "image") -> Photo:
        path = task.file(argument)
        if path not in self._photos:
            self._photos[path] = read_photo(path)
        if argument == "image":
            self.out.check_size(task.stem, self._photos[path].picture.shape)
        return self._photos[path]

    def mask(self, task: Task, argument: str, of: str = "image") -> np.ndarray | None:
        """The painted part [H,W] of the argument's mask, if one was given. It marks the picture `of`."""
        if argument not in task.sources or (argument in self.options.extra_files and not task.sources[argument]):
            return None
        picture, merging = self.photo(task, of).picture, self.options.merge and argument in self.options.files
        paths = task.files(argument) if merging else [task.file(argument)]
        masks = (read_mask(read_photo(path).picture, picture, self.options.mask_is, f"mask {path}") for path in paths)
        if len(paths) == 1:
            return next(masks)
        self._merged.append(f"Merged {len(paths)} masks: {', '.join(path.name for path in paths)}.")
        together = np.zeros(picture.shape[:2], bool)
        for path, levels in zip(paths, masks, strict=True):
            together |= as_mask(levels, picture.shape, f"mask {path}")
        return together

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
        self.doubted |= bool(result.report.doubted)
        self.tell(path, (*result.report.lines, *self.write(path, result.picture, photo)))

    def write(self, path: Path, picture: np.ndarray, photo: Photo | None = None) -> tuple[str, ...]:
        """Write a mask, a map or a preview, or else an edit of `photo`. The sentences say what its file lacks."""
        notes = write_photo(path, picture, photo)
        self.out.ledger.add([path])  # At once, so that it counts as ours if the process is killed.
        return notes

    def tell(self, path: Path, lines: Sequence[str]) -> None:
        print("\n  ".join([f"{self._heading}{path}", *self._merged, *lines]) + "\n", end="", flush=True)


def _device(name: str | None) -> torch.device | None:
    try:
        return torch.empty(0, device=name).device if name else None
    except (RuntimeError, AssertionError) as error:
        raise ImCompleteError(f"Cannot use --device {name}: {str(error).splitlines()[0]}") from None
