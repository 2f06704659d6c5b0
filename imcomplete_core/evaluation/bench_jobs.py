"""Timing the jobs that need no checkpoint. Each function returns a Markdown table."""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import torch
from PIL import Image

from ..errors import ImCompleteError
from ..image.files import write_photo
from ..image.geometry import Box, resize, with_area
from ..image.pictures import rgb, to_tensor
from ..jobs.complete import complete
from ..jobs.plan import plan as plan_holes
from ..jobs.remove import remove
from ..jobs.reshape import reshape
from ..loading.models import Models
from ..training.coco import read_instances, read_photo
from .appearance import patchmatch
from .bench_timing import Rounds, race, read_cases, seconds, table

_HEADER = ["Job", "Photos", "Ours, s", "Peer, s", "Times faster"]
_RUNS = 3


def planning(models: Models, options: argparse.Namespace) -> str:
    import transformers

    detector = transformers.pipeline("object-detection", "facebook/detr-resnet-50", device=models.device)
    cases = (case.load() for case in read_cases(options.data, options.limit))
    rounds: Rounds = (
        [partial(plan_holes, photo, mask, models=models), partial(detector, Image.fromarray(photo))]
        for photo, mask in cases
    )
    return table(_HEADER, [_row("A whole plan", race(rounds))])


def builtin(models: Models, options: argparse.Namespace) -> str:
    """The peer fills the same pixels as we change: the object, or the part of it that is grown or shrunk."""
    objects = list(_objects(options.data, options.limit))
    removals: Rounds = (
        [partial(remove, photo, mask, models=models), partial(patchmatch, photo, mask)] for photo, mask in objects
    )

    def reshapes(growing: bool) -> Rounds:
        for photo, mask in objects:
            cut = _three_quarters(mask)
            old, new = (cut, mask) if growing else (mask, cut)
            yield [partial(reshape, photo, old, new, models=models), partial(patchmatch, photo, mask & ~cut)]

    jobs = {"Remove": removals, "Reshape: grow": reshapes(True), "Reshape: shrink": reshapes(False)}
    return table(_HEADER, [_row(name, race(rounds)) for name, rounds in jobs.items()])


def lama(models: Models, options: argparse.Namespace) -> str:
    """Big-LaMa's time does not depend on its weights. It gets the hole's box plus 128 pixels, in float32."""
    from spandrel.architectures.LaMa import LaMa

    network = LaMa(in_nc=4).eval().to(models.device)

    @torch.no_grad()
    def peer(photo: np.ndarray, mask: np.ndarray) -> None:
        view = Box.around(mask).padded(128, (mask.shape[0], mask.shape[1]))
        view = Box(*view[:2], view.right - view.width % 8, view.bottom - view.height % 8)
        network(*(to_tensor(x, models.device) for x in (rgb(photo[view.slices]), mask[view.slices])))

    objects = list(_objects(options.data, options.limit))
    spotted = [(photo, _spots(mask, 100, 100)) for photo, mask in objects[:: max(len(objects) // 2, 1)][:2]]
    jobs = {"One object": objects, "100 spots": spotted}
    rounds: dict[str, Rounds] = {
        name: [[partial(remove, *case, models=models), partial(peer, *case)] for case in cases]
        for name, cases in jobs.items()
    }
    return table(_HEADER, [_row(name, race(each)) for name, each in rounds.items()])


def large(models: Models, options: argparse.Namespace) -> str:
    """Whole commands, best of three. The photo is enlarged and given grain, so that its PNG is of a real size."""
    case = read_cases(options.data)[0]
    with tempfile.TemporaryDirectory() as scratch:
        photo, mask, out = (Path(scratch, f"{name}.png") for name in ("photo", "mask", "out"))
        command = ["remove", str(photo), str(mask), "-o", str(out), "--device", str(models.device)]
        runs = []
        for megapixels in (0.3, 24):
            picture, hole = case.load(megapixels)
            write_photo(photo, cv2.add(picture, np.random.default_rng(0).integers(0, 4, picture.shape, np.uint8)))
            write_photo(mask, hole)
            runs.append(min(_command(command) for _ in range(_RUNS)))
        pillow = seconds(lambda: Image.open(photo).save(out))
    (small, _), (big, memory) = runs
    header = ["0.3 MP, s", "24 MP, s", "Added, s", "Pillow, s", "Times as long", "Peak, GiB"]
    return table(header, [[small, big, big - small, pillow, (big - small) / pillow, memory]])


def sizes(models: Models, options: argparse.Namespace) -> str:
    """Seconds for each job, models loaded."""
    case = read_cases(options.data)[1]
    rows: list[list[object]] = []
    for megapixels in (0.3, 2, 24):
        photo, hole = case.load(megapixels)
        for name, mask in {"object": hole, **_awkward_masks(hole)}.items():
            jobs = [partial(job, photo, mask, models=models) for job in (plan_holes, complete, remove)]
            jobs.append(partial(reshape, photo, mask, _three_quarters(mask), models=models))
            times = race([jobs])[0] if not rows else map(seconds, jobs)
            rows.append([f"{megapixels} MP, {name}", *times])
    return table(["Input", "Plan", "Complete", "Remove", "Reshape"], rows)


def _row(name: str, times: np.ndarray) -> list[object]:
    ours, peer = times.mean(0)
    return [name, len(times), ours, peer, peer / ours]


def _objects(data: Path, limit: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Validation photos at 1 MP, each with the outline of an object that covers over 4% of it."""
    found = 0
    for sample in read_instances(data, "val2017"):
        size = with_area(sample.size, 1e6)
        masks = (each.draw(size, Box.of(sample.size)) for each in sample.hideable())
        if sample.path and found < limit and (mask := next((m for m in masks if m.mean() > 0.04), None)) is not None:
            found += 1
            yield resize(read_photo(sample.path), size, cv2.INTER_CUBIC), mask


def _three_quarters(mask: np.ndarray) -> np.ndarray:
    """The mask without its rightmost quarter."""
    columns = mask.sum(0).cumsum()
    return mask & (columns <= columns[-1] * 0.75)


def _awkward_masks(like: np.ndarray) -> dict[str, np.ndarray]:
    height, width = like.shape
    half = np.zeros_like(like)
    half[height // 7 : -height // 7, width // 7 : -width // 7] = True
    return {"half the frame": half, "20 holes": _spots(like, 20, 50)}


def _spots(like: np.ndarray, count: int, across: int) -> np.ndarray:
    """A mask of `count` discs, whose radius goes `across` times into its width."""
    spots = np.zeros(like.shape, np.uint8)
    for x, y in (np.random.default_rng(0).random((count, 2)) * like.shape[::-1]).astype(int).tolist():
        cv2.circle(spots, (x, y), like.shape[1] // across, (1,), cv2.FILLED)
    return spots.view(bool)


def _command(arguments: list[str]) -> tuple[float, float]:
    """The seconds and the peak GiB of one `imcomplete` command."""
    began = os.times().elapsed
    process = subprocess.Popen([sys.executable, "-m", "imcomplete_core", *arguments], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise ImCompleteError(f"`imcomplete {' '.join(arguments)}` failed.")
    return os.times().elapsed - began, usage.ru_maxrss / (2**30 if sys.platform == "darwin" else 2**20)
