"""Whether drawn outlines look like their class, are as intricate as real ones, and vary with the seed."""

from pathlib import Path

import cv2
import numpy as np
from tqdm import tqdm

from ..image.geometry import Box, at_most, resize, resize_mask
from ..image.regions import Region
from ..loading.models import Models
from ..planning.silhouette import draw_silhouette
from ..training.coco import Annotation, read_instances
from ..training.holes import ragged_hole
from ..vocabulary.classes import BY_ID
from .cases import photographed
from .report import Figures, contact_sheet, mean_interval, ratio_interval

_THUMBNAIL = 24
_PER_CLASS = 250
_NEIGHBOURS = 40
_ASPECT_WEIGHT = 6.0  # A factor of e in aspect counts as much as 36 of a thumbnail's 576 pixels.


def _outline(target: Annotation) -> np.ndarray:
    """A real outline in its own box, 128 pixels long."""
    box = Box.covering(*target.edges)
    return Region.of(target.draw(at_most((box.height * 128, box.width * 128), 128), target.edges)).mask


def _thumbnail(mask: np.ndarray) -> np.ndarray:
    return resize(mask.astype(np.float32), (_THUMBNAIL, _THUMBNAIL)).ravel()


def _descriptor(mask: np.ndarray) -> np.ndarray:
    return np.append(_thumbnail(mask), np.float32(_ASPECT_WEIGHT * np.log(mask.shape[1] / mask.shape[0])))


def intricacy(mask: np.ndarray) -> float:
    """Perimeter over the root of the area, with the mask's longer side at 64 pixels."""
    small = resize_mask(mask, at_most((mask.shape[0] * 64, mask.shape[1] * 64), 64))
    edges = cv2.findContours(np.pad(small, 1).view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]
    return float(sum(cv2.arcLength(edge, True) for edge in edges) / max(int(small.sum()), 1) ** 0.5)


class _Neighbours:
    """Real training outlines, as the judge of which class an outline looks like."""

    def __init__(self, data: Path, without: set[int]) -> None:
        objects = [o for s in read_instances(data) if s.id not in without for o in s.objects if o.polygons]
        kept: dict[int, list[np.ndarray]] = {}
        for index in np.random.default_rng(0).permutation(len(objects)):
            rows = kept.setdefault(objects[index].category, [])
            if len(rows) < _PER_CLASS and (mask := _outline(objects[index])).size:
                rows.append(_descriptor(mask))
        self.descriptors = np.array([row for rows in kept.values() for row in rows])
        self.lengths = np.square(self.descriptors).sum(1)
        self.categories = np.array([category for category, rows in kept.items() for _ in rows])

    def agree(self, mask: np.ndarray, category: int) -> bool:
        """Whether `category` is among the five commonest classes of the 40 nearest outlines. Nearer ones win ties."""
        nearest = self.categories[np.argsort(self.lengths - 2 * self.descriptors @ _descriptor(mask))[:_NEIGHBOURS]]
        classes, first, counts = np.unique(nearest, return_index=True, return_counts=True)
        return category in classes[np.lexsort((first, -counts))[:5]]


def evaluate(data: Path, models: Models, out: Path, limit: int | None, split: str) -> Figures:
    samples, random = photographed(data, split), np.random.default_rng(0)
    judge = _Neighbours(data, {sample.id for sample in samples})
    targets = [(sample, o) for sample in samples for o in sample.hideable() if o.polygons]
    sheet: list[list[np.ndarray]] = []
    rows, captions = [], []
    for index in tqdm(random.permutation(len(targets))[:limit], "outlines", disable=None):
        sample, target = targets[index]
        hole, real = Region.of(ragged_hole(target.box(sample.size), sample.size, random)), _outline(target)
        drawn = [draw_silhouette(hole, target.category, sample.size, models, random) for _ in range(2)]
        ellipse = np.hypot(*np.meshgrid(*(np.linspace(-1, 1, side) for side in real.shape[::-1]))) <= 1
        masks = (drawn[0].mask, real, ellipse)
        first, second = (_thumbnail(region.mask) > 0.5 for region in drawn)
        alike = (first & second).sum() / max((first | second).sum(), 1)
        rows.append([*(judge.agree(mask, target.category) for mask in masks), *map(intricacy, masks), alike])
        if len(sheet) < 48:
            shown = [real * np.uint8(160)] + [hole.mask * np.uint8(70) + r.on(hole.box) * np.uint8(185) for r in drawn]
            sheet.append([np.dstack([picture] * 3) for picture in shown])
            captions.append(f"{BY_ID[target.category].name}: real, two seeds")
    contact_sheet(sheet, out / "silhouettes.png", captions, (110, 110), across=6)
    columns = np.array(rows).reshape(-1, 7).T
    return {
        "looks like its class": mean_interval(columns[0]),
        "looks like its class, real outline": mean_interval(columns[1]),
        "looks like its class, ellipse": mean_interval(columns[2]),
        "intricacy over real": ratio_interval(columns[3], columns[4]),
        "intricacy over real, ellipse": ratio_interval(columns[5], columns[4]),
        "IoU of two seeds": mean_interval(columns[6]),
    }
