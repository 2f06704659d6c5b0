"""The holes that planning and completion are measured on."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from ..errors import ImCompleteError
from ..image.geometry import Box
from ..image.pictures import rgb
from ..image.regions import Region
from ..loading.models import Models
from ..perception.detector import FULL_SIDE, detect
from ..training.coco import Annotation, Sample, coco_root, held_out, read_annotations, read_instances, read_photo
from ..training.holes import close_crop, ragged_hole

PROTOCOLS = ("fixed", "all", "paper", "unlabelled")
_PAPER_CLASSES = 30
_ENDINGS = (".jpg", ".jpeg", ".png", ".webp")


@dataclass(frozen=True, eq=False)
class Case:
    """A uint8 RGB photo, the hole in it, and the class and box of the object that the hole hides."""

    image: int
    photo: np.ndarray
    hole: Region
    category: int
    box: Box

    def hidden(self) -> np.ndarray:
        return self.hole.on(Box.of(self.photo.shape))

    def masked(self) -> np.ndarray:
        """All that the pack is shown."""
        return np.where(self.hidden()[..., None], np.uint8(128), self.photo)


def photographed(data: Path, split: str) -> list[Sample]:
    """The validation photos, or for the split "train" the held-out training photos."""
    samples = [sample for sample in read_instances(data, f"{split}2017") if sample.path]
    return [sample for sample in samples if split == "val" or (sample.path and held_out(sample.path.stem))]


def paper_classes(data: Path) -> set[int]:
    """The 30 classes that are commonest in training."""
    counts = Counter(o.category for sample in read_instances(data) for o in sample.objects)
    return {category for category, _ in counts.most_common(_PAPER_CLASSES)}


def make_cases(data: Path, protocol: str, split: str, limit: int | None, models: Models) -> Iterator[Case]:
    """Cases in a fixed random order.

    "fixed" reads `holes_val2017`, where the folder has it. "all" hides each object that covers 2% to 50% of the
    frame. "paper" crops around objects of the 30 commonest classes. "unlabelled" takes DETR's word for the objects.
    """
    random = np.random.default_rng(0)
    if protocol == "unlabelled":
        yield from _unlabelled(data, limit, models, random)
        return
    samples = photographed(data, split)
    masks: dict[int, Path] = {}
    if protocol == "fixed" and split == "val" and (coco_root(data) / "holes_val2017").is_dir():
        listed = read_annotations(data, "holes_val2017")
        masks = {entry["annotation_id"]: coco_root(data) / "holes_val2017" / entry["file_name"] for entry in listed}
    targets = [(s, o) for s in samples for o in (s.objects if masks else s.hideable()) if not masks or o.id in masks]
    if protocol == "paper":
        commonest = paper_classes(data)
        targets = [(sample, target) for sample, target in targets if target.category in commonest]
    for index in random.permutation(len(targets))[:limit]:
        sample, target = targets[index]
        assert sample.path is not None
        photo, box = read_photo(sample.path), target.box(sample.size)
        if protocol == "paper":
            view = close_crop(box, sample.size, random)
            photo, box = np.ascontiguousarray(photo[view.slices]), box.within(view)
        if masks:
            hole = read_photo(masks[target.id], cv2.IMREAD_GRAYSCALE) > 127
        else:
            hole = ragged_hole(box, (photo.shape[0], photo.shape[1]), random)
        yield Case(sample.id, photo, Region.of(hole), target.category, box)


def _unlabelled(folder: Path, limit: int | None, models: Models, random: np.random.Generator) -> Iterator[Case]:
    paths = sorted(path for path in folder.glob("*") if path.suffix.lower() in _ENDINGS)
    # A PNG beside a photo of the same name is its label map.
    stems = Counter(path.stem for path in paths)
    paths = [path for path in paths if path.suffix != ".png" or stems[path.stem] == 1]
    if not paths:
        raise ImCompleteError(f"{folder} holds no photos. Name a folder of JPEG, PNG or WebP files.")
    for number, path in enumerate(paths[:limit]):
        photo = read_photo(path)
        frame = (photo.shape[0], photo.shape[1])
        found = [Annotation(0, d.category, d.box, []) for d in detect(rgb(photo), models, 0.9, FULL_SIDE)]
        for target in Sample(number, frame, path, found).hideable():
            box = target.box(frame)
            yield Case(number, photo, Region.of(ragged_hole(box, frame, random)), target.category, box)
