"""Reading a COCO-layout folder, and the optional sets that lie beside it."""

import json
import zlib
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from ..errors import ImCompleteError
from ..image.geometry import Box, Size
from ..vocabulary.classes import LAST_THING


@dataclass(frozen=True)
class Annotation:
    """An object: its box as left, top, right, bottom in pixels, and its outline if it has one."""

    id: int
    category: int
    edges: tuple[float, float, float, float]
    polygons: list[list[float]]

    def box(self, frame: Size) -> Box:
        return Box.covering(*self.edges).intersect(Box.of(frame))

    def draw(self, size: Size, view: tuple[float, float, float, float]) -> np.ndarray:
        """The outline as a boolean mask of `size` that spans `view` of the photo."""
        scale = np.array([size[1] / (view[2] - view[0]), size[0] / (view[3] - view[1])])
        canvas = np.zeros(size, np.uint8)
        for polygon in self.polygons:
            points = (np.reshape(polygon, (-1, 2)) - view[:2]) * scale - 0.5
            cv2.fillPoly(canvas, [np.rint(points * 16).astype(np.int32)], (1,), shift=4)
        return canvas.view(bool)

    def mask(self, frame: Size) -> np.ndarray:
        return self.draw(frame, Box.of(frame))


@dataclass(frozen=True)
class Sample:
    """One picture's annotations. `path` is None where the folder has its boxes but not the photo."""

    id: int
    size: Size
    path: Path | None
    objects: list[Annotation]

    def hideable(self) -> list[Annotation]:
        """The objects whose box covers 2% to 50% of the frame."""
        frame = self.size[0] * self.size[1]
        return [o for o in self.objects if 0.02 <= (o.edges[2] - o.edges[0]) * (o.edges[3] - o.edges[1]) / frame <= 0.5]


def coco_root(data: Path) -> Path:
    """`data` itself, or its `coco` folder."""
    for root in (data, data / "coco"):
        if (root / "annotations").is_dir():
            return root
    raise ImCompleteError(f"{data} is not a COCO-layout folder: it needs annotations/instances_train2017.json.")


def read_annotations(data: Path, name: str) -> Any:
    path = coco_root(data) / "annotations" / f"{name}.json"
    if not path.is_file():
        raise ImCompleteError(f"{path} is missing. Add it from COCO's annotations.")
    return json.loads(path.read_bytes())


def read_instances(data: Path, split: str = "train2017") -> list[Sample]:
    content = read_annotations(data, f"instances_{split}")
    objects = defaultdict(list)
    for entry in content["annotations"]:
        left, top, width, height = entry["bbox"]
        if not entry.get("iscrowd") and min(width, height) >= 1 and entry["category_id"] <= LAST_THING:
            outline = entry.get("segmentation")
            polygons = outline if isinstance(outline, list) else []
            edges = (left, top, left + width, top + height)
            objects[entry["image_id"]].append(Annotation(entry["id"], entry["category_id"], edges, polygons))
    photos = {path.name: path for path in (coco_root(data) / split).glob("*")}
    return [
        Sample(image["id"], (image["height"], image["width"]), photos.get(image["file_name"]), objects[image["id"]])
        for image in content["images"]
    ]


def read_panoptic(data: Path) -> dict[Path, tuple[Path, dict[int, int]]]:
    """For each training photo with a panoptic map: the map's file, and the category of each segment id."""
    content, root = read_annotations(data, "panoptic_train2017"), coco_root(data)
    photos = {image["id"]: root / "train2017" / image["file_name"] for image in content["images"]}
    return {
        photos[entry["image_id"]]: (
            root / "annotations" / "panoptic_train2017" / entry["file_name"],
            {segment["id"]: segment["category_id"] for segment in entry["segments_info"]},
        )
        for entry in content["annotations"]
    }


def panoptic_labels(path: Path, categories: dict[int, int]) -> np.ndarray:
    """A panoptic PNG as a map of category ids."""
    segments = read_photo(path).astype(np.int32) @ np.array([1, 256, 256**2], np.int32)
    ids, inverse = np.unique(segments, return_inverse=True)
    return np.array([categories.get(int(segment), 0) for segment in ids], np.uint8)[inverse].reshape(segments.shape)


def read_pairs(data: Path, name: str, split: str = "train") -> list[tuple[Path, Path]]:
    """The photos of a set beside the COCO folder, each with the PNG of the same stem. Empty without it."""
    photos = sorted(path for path in (coco_root(data).parent / name / split).glob("*") if path.suffix != ".png")
    return [(photo, photo.with_suffix(".png")) for photo in photos if photo.with_suffix(".png").is_file()]


def read_photo(path: Path, flags: int = cv2.IMREAD_COLOR_RGB) -> np.ndarray:
    """A data set's picture as uint8, in the stored orientation, which is the one its annotations use."""
    pixels = cv2.imdecode(np.fromfile(path, np.uint8), flags | cv2.IMREAD_IGNORE_ORIENTATION)
    if pixels is None:
        raise ImCompleteError(f"{path} is not a picture that can be read.")
    return pixels


def held_out(key: object) -> bool:
    """Whether a training picture belongs to the sixteenth that checkpoints are chosen on."""
    return zlib.crc32(str(key).encode()) % 16 == 0
