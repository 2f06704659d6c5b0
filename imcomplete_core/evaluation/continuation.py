"""Whether plans continue the large objects that a hole cuts: a hole inside one, and a hole over its lowest part."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
from tqdm import tqdm

from ..errors import ImCompleteError
from ..image.geometry import Box
from ..image.inputs import find_holes
from ..image.masks import distance_to
from ..loading.models import Models
from ..perception.scene import read_scene
from ..planning.planner import make_plan
from ..planning.preview import colour_map
from ..planning.removal import plan_background
from ..training.coco import read_instances, read_photo
from ..vocabulary.classes import BY_ID
from .appearance import erased
from .report import Figures, contact_sheet, mean_interval

_LARGE = (0.08, 0.6)  # The share of the frame that an outline covers.
_HIDDEN = 0.3
_INSIDE = 0.6  # A hole's diameter, over that of the largest disc in the object.
_MOSTLY = 0.8


def evaluate(data: Path, models: Models, out: Path, limit: int | None, split: str) -> Figures:
    """Complete's plans, which never see what is hidden, and for the hole inside also Remove's."""
    rows, sheet, captions = [], [], []
    for photo, whole, category in tqdm(islice(large_objects(data, split), limit), "objects", limit, disable=None):
        inside, below = hole_inside(whole), hole_below(whole)
        patched, grown = (_planned(photo, hole, models) for hole in (inside, below))
        cleaned = plan_background(photo, find_holes(inside), models).labels()
        made, hidden = (grown == category) & below, whole & below
        shared = np.count_nonzero(made & hidden)
        kept = [(labels[inside] == category).mean() >= _MOSTLY for labels in (patched, cleaned)]
        rows.append([*kept, shared / np.count_nonzero(hidden), shared / np.count_nonzero(made | hidden)])
        sheet.append([np.where((inside | below)[..., None], photo // 3, photo), colour_map(patched), colour_map(grown)])
        captions.append(f"{BY_ID[category].name}: both holes, the plan of each")
    if not rows:
        raise ImCompleteError(f"{data} has no {split} photo with a large outlined object.")
    contact_sheet(sheet[:24], out / "continuation.png", captions, (200, 150), across=3)
    names = [
        "hole inside, planned as the object",
        "hole inside, by Remove",
        "lowest part, share continued",
        "lowest part, IoU",
    ]
    return {name: mean_interval(values) for name, values in zip(names, np.transpose(rows), strict=True)}


def large_objects(data: Path, split: str) -> Iterator[tuple[np.ndarray, np.ndarray, int]]:
    """Each photo that has a large object, with the outline and class of the largest, less the objects on it."""
    for sample in read_instances(data, f"{split}2017"):
        if sample.path and (outlined := [each for each in sample.objects if each.polygons]):
            masks = [each.mask(sample.size) for each in outlined]
            index = int(np.argmax([np.count_nonzero(mask) for mask in masks]))
            whole = masks.pop(index) & ~np.any(masks, axis=0)
            if _LARGE[0] <= whole.mean() <= _LARGE[1]:
                yield read_photo(sample.path), whole, outlined[index].category


def hole_inside(whole: np.ndarray) -> np.ndarray:
    """A disc around the object's deepest point."""
    depth = distance_to(~np.pad(whole, 1))[1:-1, 1:-1]
    rows, columns = np.ogrid[: len(depth), : depth.shape[1]]
    row, column = np.unravel_index(depth.argmax(), depth.shape)
    return np.asarray(np.hypot(rows - row, columns - column) <= _INSIDE * depth.max())


def hole_below(whole: np.ndarray) -> np.ndarray:
    """Every row of the frame from the object's lowest 30% down."""
    box, hole = Box.around(whole), np.zeros_like(whole)
    hole[box.bottom - round(_HIDDEN * box.height) :] = True
    return hole


def _planned(photo: np.ndarray, hole: np.ndarray, models: Models) -> np.ndarray:
    return make_plan(read_scene(erased(photo, hole), find_holes(hole), models, describe=False), models, "none").labels()
