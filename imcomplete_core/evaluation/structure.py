"""How well the built-in fill keeps lines and patterns in step, on photos of buildings."""

from collections import defaultdict
from pathlib import Path

import cv2
from tqdm import tqdm

from ..errors import ImCompleteError
from ..image.geometry import Box, window
from ..jobs.remove import remove
from ..loading.models import Models
from ..training.coco import coco_root, read_photo
from .appearance import Judge, edges_in_step, erased, telea, texture
from .removal import marked
from .report import Figures, contact_sheet, mean_interval, median_interval

_LAST_TUNED = "049"


def evaluate(data: Path, models: Models, out: Path, limit: int | None, split: str) -> Figures:
    """The split "train" is the photos up to 049, which settings are chosen on, and "val" the rest."""
    folder = coco_root(data).parent / "urban"
    paths = [path for path in sorted((folder / "val").glob("*")) if (path.stem > _LAST_TUNED) == (split == "val")]
    if not paths:
        raise ImCompleteError("This needs urban/val and urban/holes beside the COCO folder: photos and their masks.")
    judge, sheet = Judge(models), []
    measures = {"edges in step": edges_in_step, "distance": judge.distance, "texture": texture}
    measures["DINOv2 distance"] = judge.transformer_distance
    values: dict[str, list[float]] = defaultdict(list)
    for path in tqdm(paths[:limit], "structure", disable=None):
        photo, hole = read_photo(path), read_photo(folder / "holes" / f"{path.stem}.png", cv2.IMREAD_GRAYSCALE) > 127
        fills = {"built-in": remove(erased(photo, hole), hole, models=models).picture, "telea": telea(photo, hole)}
        for measure, function in measures.items():
            for name, fill in fills.items():
                values[f"{measure}, {name}"].append(function(fill, photo, hole))
        view = window(Box.around(hole), (hole.shape[0], hole.shape[1]), 1.5).slices
        sheet.append([marked(photo, hole)[view], fills["built-in"][view]])
    contact_sheet(sheet, out / "structure.png", [f"{path.stem}: truth, fill" for path in paths], (220, 220), across=4)
    return {name: (median_interval if "texture" in name else mean_interval)(each) for name, each in values.items()}
