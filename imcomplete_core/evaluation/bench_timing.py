"""What the benchmarks share: their cases, the clock and the tables."""

import platform
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import torch

from ..image.geometry import resize, resize_mask, with_area
from ..loading.models import Models
from ..training.coco import coco_root, read_annotations, read_photo

Rounds = Iterable[Sequence[Callable[[], object]]]


class Case(NamedTuple):
    """One of the evaluation holes, as files."""

    photo: Path
    mask: Path

    def load(self, megapixels: float | None = None) -> tuple[np.ndarray, np.ndarray]:
        photo, mask = read_photo(self.photo), read_photo(self.mask, cv2.IMREAD_GRAYSCALE) > 127
        size = with_area(mask.shape, megapixels * 1e6) if megapixels else (mask.shape[0], mask.shape[1])
        return resize(photo, size, cv2.INTER_CUBIC), resize_mask(mask, size)


def read_cases(data: Path, limit: int | None = None) -> list[Case]:
    """The holes of holes_val2017, or `limit` of them, evenly spread."""
    root, holes = coco_root(data), read_annotations(data, "holes_val2017")
    photos = {image["id"]: image["file_name"] for image in read_annotations(data, "instances_val2017")["images"]}
    cases = [Case(root / "val2017" / photos[h["image_id"]], root / "holes_val2017" / h["file_name"]) for h in holes]
    return cases[:: max(len(cases) // limit, 1)][:limit] if limit else cases


def clock() -> float:
    """The time in seconds, once the GPU has finished its work."""
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return time.perf_counter()


def seconds(job: Callable[[], object]) -> float:
    began = clock()
    job()
    return clock() - began


def race(rounds: Rounds) -> np.ndarray:
    """The seconds [rounds,contenders]. They take turns, so a busy machine slows all alike; the first round warms up."""
    times: list[list[float]] = []
    for contenders in rounds:
        if not times:
            for job in contenders:
                job()
        times.append([seconds(job) for job in contenders])
    return np.array(times)


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """A Markdown table, with three figures to a number."""
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(
        "| " + " | ".join(f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in line) + " |"
        for line in lines
    )


def hardware(models: Models) -> str:
    device = torch.cuda.get_device_name(models.device) if models.device.type == "cuda" else models.device.type
    precision = str(models.fast_dtype).removeprefix("torch.")
    return f"{device}, {platform.machine()}, {torch.get_num_threads()} threads, {precision}, torch {torch.__version__}"
