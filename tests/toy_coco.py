"""A tiny data folder in the layout that training and evaluation read: a red block and a yellow ball on a meadow."""

import json

import cv2
import numpy as np
from PIL import Image

from imcomplete_core.training.coco import held_out

HEIGHT, WIDTH, HORIZON = 96, 128, 44
BUS, BALL, SKY, GRASS = 6, 37, 187, 193


def _picture(random):
    """A photo, its segment ids (1 sky, 2 grass, 3 and 4 the objects), and the objects' outlines."""
    left, x = int(random.integers(4, 24)), int(random.integers(90, 108))
    outlines = [
        np.array([[left, 36], [left + 48, 36], [left + 48, 76], [left, 76]]),
        cv2.ellipse2Poly((x, 70), (16, 16), 0, 0, 360, 20),
    ]
    segments = np.repeat(np.where(np.arange(HEIGHT) < HORIZON, 1, 2).astype(np.uint8)[:, None], WIDTH, 1)
    for number, outline in enumerate(outlines, 3):
        cv2.fillPoly(segments, [outline.astype(np.int32)], number)
    colours = np.array([(0, 0, 0), (120, 170, 235), (70, 140, 60), (200, 30, 30), (235, 215, 40)])
    photo = (colours[segments] + random.normal(0, 6, (HEIGHT, WIDTH, 3))).clip(0, 255).astype(np.uint8)
    return photo, segments, outlines


def _save(pixels, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path)


def _numbers(start, count, held):
    return [n for n in range(start, start + 400) if held_out(f"{n:012}") == held][:count]


def write_toy_data(folder):
    random, coco = np.random.default_rng(0), folder / "coco"
    (coco / "annotations").mkdir(parents=True)
    for split, numbers in {"train": _numbers(0, 3, False) + _numbers(0, 1, True), "val": [900, 901]}.items():
        images, objects, panoptic = [], [], []
        for number in numbers:
            photo, segments, outlines = _picture(random)
            stem = f"{number:012}"
            for place in (coco / f"{split}2017", folder / "stanford" / split, folder / "nyu" / split):
                _save(photo, place / f"{stem}.jpg")
            _save(np.array([255, 0, 3, 7, 7], np.uint8)[segments], folder / "stanford" / split / f"{stem}.png")
            _save(np.array([0, 255, 128, 40, 20], np.uint8)[segments], folder / "nyu" / split / f"{stem}.png")
            _save(
                np.dstack([segments, 0 * segments, 0 * segments]), coco / f"annotations/panoptic_{split}2017/{stem}.png"
            )
            images.append({"id": number, "file_name": f"{stem}.jpg", "height": HEIGHT, "width": WIDTH})
            info = [{"id": n, "category_id": category} for n, category in enumerate((SKY, GRASS, BUS, BALL), 1)]
            panoptic.append({"image_id": number, "file_name": f"{stem}.png", "segments_info": info})
            for category, outline in zip((BUS, BALL), outlines, strict=True):
                box = [*outline.min(0).tolist(), *np.ptp(outline, axis=0).tolist()]
                polygons = [] if number == numbers[0] and split == "train" else [outline.ravel().tolist()]
                entry = {"image_id": number, "category_id": category, "bbox": box, "segmentation": polygons}
                objects.append(entry | {"id": len(objects), "iscrowd": 0})
        for name, entries in (("instances", objects), ("panoptic", panoptic)):
            content = json.dumps({"images": images, "annotations": entries})
            (coco / "annotations" / f"{name}_{split}2017.json").write_text(content)
    _save(np.repeat(np.repeat([[4], [1], [2]], 20, 0), 60, 1).astype(np.uint8), folder / "ade20k_rooms" / "room.png")
    return folder
