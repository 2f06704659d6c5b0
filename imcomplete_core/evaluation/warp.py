"""Reshaping a real object to its own outline, shifted, scaled or slimmed, where the true result is known."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from ..image.geometry import Box, window
from ..jobs.reshape import reshape
from ..loading.models import Models
from .appearance import edges_in_step
from .report import Figures, contact_sheet, mean_interval
from .reshape import SHOWN, Case, large_objects

_IN_STEP = 0.8
_CHANGES = {"shifted": (1, 1, 0.3), "scaled": (1.2, 1.2, 0), "slimmed": (0.8, 1, 0)}  # Width, height and shift.


def cases(data: Path, split: str, limit: int | None = None) -> Iterator[Case]:
    """Three cases for each object, which is pasted on another photo. It shifts towards the middle of the frame."""
    for photo, whole, ground, _ in large_objects(data, split, limit):
        box, pasted = Box.around(whole), np.where(whole[..., None], photo, ground)
        x, y = (box.left + box.right) / 2, (box.top + box.bottom) / 2
        for kind, (width, height, shift) in _CHANGES.items():
            across = shift * box.width * (1 if 2 * x < whole.shape[1] else -1)
            matrix = np.array([[width, 0, x * (1 - width) + across], [0, height, y * (1 - height)]])
            moved, mask = (cv2.warpAffine(each, matrix, whole.shape[::-1]) for each in (photo, whole * np.uint8(255)))
            yield Case(kind, pasted, whole, mask > 127, np.where(mask[..., None] > 127, moved, ground))


def evaluate(data: Path, models: Models, out: Path, limit: int | None = None, split: str = "val") -> Figures:
    """Edges in step inside the new outline, and the share of cases in which they are. Writes a contact sheet."""
    scores: dict[str, list[float]] = defaultdict(list)
    rows: list[list[np.ndarray]] = []
    for case in cases(data, split, limit):
        result = reshape(case.picture, case.old, case.new, models=models).picture
        for kind in (case.kind, "all"):
            scores[kind].append(edges_in_step(result, case.truth, case.new))
        if len(rows) < SHOWN:
            view = window(Box.around(case.old | case.new), (result.shape[0], result.shape[1]), 1.2)
            rows.append([picture[view.slices] for picture in (case.picture, result, case.truth)])
    contact_sheet(rows, out / "warp.jpg")
    figures: Figures = {f"{kind}: edges in step": mean_interval(own) for kind, own in scores.items()}
    return figures | {
        f"{kind}: share over {_IN_STEP}": mean_interval(np.greater(own, _IN_STEP)) for kind, own in scores.items()
    }
