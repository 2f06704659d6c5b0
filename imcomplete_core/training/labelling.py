"""Filling the photo bank: true labels where the data has them, and our heads' labels everywhere else."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from tqdm import tqdm

from ..image.geometry import Box, Size, at_most, resize, resize_labels
from ..image.pictures import rgb
from ..image.saving import replacing
from ..loading.models import ModelChoice, Models
from ..networks.depth import DepthHead
from ..networks.scene import SceneHead
from ..perception.depth import head_depth
from ..perception.detector import Detection
from ..perception.head import instance_map, outline_objects, stuff_chances, stuff_labels
from ..values import Instance
from .bank import SIDE, Bank, pack, read_bank
from .coco import Annotation, held_out, read_instances, read_pairs, read_photo
from .features import Features
from .recipe import Source
from .recipes.scene import allowed_classes, dense_labels

_SHARD = 1000
_SMALLEST = 5  # Objects narrower than this many bank pixels stay unlabelled.


def load_bank(source: Source, photos: bool = True) -> Bank:
    """The bank of `source`, filled first if the cache lacks it, or holds it for a lower limit or other labellers."""
    path = source.cache / "maps.npz"
    if not path.is_file() or not _serves(np.load(path), source):
        prepare_bank(source)
    return read_bank(source, photos)


def _labellers(source: Source) -> str:
    return ", ".join(source.weights_name(head.kind) for head in (SceneHead, DepthHead))


def _serves(maps: Any, source: Source) -> bool:
    """Whether the stored maps come from these labellers, and from as many photos as are asked for and can be had."""
    labellers = str(maps.get("labellers", _labellers(replace(source, weights=()))))
    enough = source.data is None or len(maps["sizes"]) >= min(source.limit, maps.get("offered", 0))
    return enough and labellers == _labellers(source)


@torch.no_grad()
def prepare_bank(source: Source) -> None:
    """Write `photos-NN.npz` and then `maps.npz` to the cache."""
    data, models = source.folder(), Models(ModelChoice(weights=source.weights), source.device)
    features, dense = Features(source.cache, models), dict(dense_labels(data))
    photos: list[tuple[Path, list[Annotation]]] = [(s.path, s.objects) for s in read_instances(data) if s.path]
    photos += [(photo, []) for photo, _ in read_pairs(data, "stanford")]
    offered = len(photos)
    photos = [photos[index] for index in np.random.default_rng(0).permutation(offered)[: source.limit]]
    encoded: dict[str, list[np.ndarray]] = {"labels": [], "instances": [], "depth": []}
    files, sizes, table = [], [], []
    for index, (path, objects) in enumerate(tqdm(photos, "labelling", disable=None)):
        original = read_photo(path)
        frame, size = (original.shape[0], original.shape[1]), at_most(original.shape, SIDE)
        grid, photo = features.grid(path)[None].to(source.device).float(), rgb(original, size)
        instances = _instances(models.network(SceneHead), grid, photo, objects, frame)
        numbers = instance_map(instances, frame, size)
        half = resize(photo, at_most(size, SIDE // 2))
        chances = stuff_chances(models.network(SceneHead), grid)
        if path in dense:
            allowed = allowed_classes()[resize_labels(dense[path], (len(chances), chances.shape[1]))]
            chances = (chances + 1e-6) * np.where(allowed, np.float32(1), np.float32(1e-4))
            chances /= chances.sum(-1, keepdims=True)
        labels = stuff_labels(chances, half, resize_labels(numbers, (len(half), half.shape[1])) > 0)
        depth = head_depth(models.network(DepthHead), grid, half)
        encoded["labels"].append(_encode(labels, ".png", cv2.IMWRITE_PNG_COMPRESSION, 9))
        encoded["instances"].append(_encode(numbers, ".png", cv2.IMWRITE_PNG_COMPRESSION, 9))
        encoded["depth"].append(_encode(np.rint(depth * 255).astype(np.uint8), ".webp", cv2.IMWRITE_WEBP_QUALITY, 80))
        if size == frame:
            files.append(np.fromfile(path, np.uint8))
        else:
            files.append(_encode(resize(original, size)[..., ::-1], ".webp", cv2.IMWRITE_WEBP_QUALITY, 80))
        sizes.append(size[::-1])
        areas = np.bincount(numbers.ravel(), minlength=len(instances) + 1)
        table += [
            (index, n, o.category, *Box.around(numbers == n), areas[n]) for n, o in enumerate(instances, 1) if areas[n]
        ]
    for start in range(0, len(files), _SHARD):
        content, ends = pack(files[start : start + _SHARD])
        _save(source.cache / f"photos-{start // _SHARD:02}.npz", photos=content, ends=ends)
    maps: dict[str, Any] = {"offered": offered, "labellers": _labellers(source)}
    for name, pictures in encoded.items():
        maps[name], maps[f"{name}_ends"] = pack(pictures)
    held = [held_out(path.stem) for path, _ in photos]
    _save(source.cache / "maps.npz", sizes=sizes, held_out=held, objects=np.array(table, np.int32), **maps)


def _instances(
    head: SceneHead, grid: torch.Tensor, photo: np.ndarray, objects: list[Annotation], frame: Size
) -> list[Instance]:
    """The objects' true outlines, and the head's mask for those that have only a box."""
    objects = [o for o in objects if min(o.box(frame).size) * SIDE / max(frame) >= _SMALLEST][:255]
    boxed = [Detection(o.category, 1.0, o.box(frame)) for o in objects if not o.polygons]
    drawn = [
        Instance(o.category, 1.0, o.box(frame), o.draw((192, 192), o.box(frame)).astype(np.float32))
        for o in objects
        if o.polygons
    ]
    with torch.autocast(grid.device.type, enabled=Models(device=grid.device).fast_dtype != torch.float32):
        return drawn + outline_objects(head, grid, photo, boxed, frame)


def _encode(pixels: np.ndarray, ending: str, *options: int) -> np.ndarray:
    return cv2.imencode(ending, pixels, options)[1]


def _save(path: Path, **arrays: Any) -> None:
    with replacing(path) as file:
        np.savez_compressed(file, **arrays)
