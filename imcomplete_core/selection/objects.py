"""Choosing among a picture's objects, by name or by marks. Every job chooses through here."""

from collections.abc import Sequence

import cv2
import numpy as np

from ..errors import ImCompleteError
from ..image.geometry import Box
from ..image.masks import components
from ..image.regions import Region, union
from ..loading.models import Models
from ..perception.scene import read_scene
from ..values import Instance, Report, Scene, Selection
from ..vocabulary.classes import BY_ID, LAST_THING, Category
from ..vocabulary.names import known_class

_COVERED = 0.3  # An object with this share of its pixels under a mask is meant by it.
_TOUCHED = 0.15  # The least share of a stroke that must lie on an object to pick it.


def find_objects(picture: np.ndarray, models: Models) -> Scene:
    """The scene to choose from, read closely enough to find small objects."""
    return read_scene(picture, (), models, thorough=True)


def named_classes(names: str) -> list[Category]:
    """The classes in a list such as "person, car"."""
    return list(dict.fromkeys(_thing(name) for name in names.replace(";", ",").split(",") if name.strip()))


def select_objects(scene: Scene, names: str = "", marks: np.ndarray | None = None, which: int = 0) -> Selection:
    """The objects called `names`, or those that the strokes of the boolean mask `marks` lie on or go around.

    With both, the marks choose among the named ones. `which` keeps only the largest (1), the second (2) and so on.
    """
    classes, strokes = named_classes(names), [] if marks is None else components(marks)
    if not classes and not strokes:
        raise ImCompleteError("Name the object, or scribble on it.")
    regions = {each: each.region() for each in scene.instances if not classes or BY_ID[each.category] in classes}
    chosen = [each for each, region in regions.items() if region.area]
    if marks is not None and strokes:
        pointed = [_pointed_at(stroke, regions) for stroke in strokes]
        chosen = [each for each in chosen if each in pointed or (classes and is_covered(regions[each], marks))]
    chosen.sort(key=lambda each: -regions[each].area)
    chosen = chosen[which - 1 : which] if which else chosen
    missing = [each.words for each in classes if each.id not in {found.category for found in chosen}]
    if not classes and not chosen:
        missing = ["object"]
    place = (f" number {which}" if which > 1 else "") + (" under the marks" if strokes else "")
    report = Report(skipped=tuple(f"Found no {name}{place}." for name in missing))
    return Selection(tuple(chosen), union([regions[each] for each in chosen], Box.of(scene.size)), report)


def is_covered(region: Region, mask: np.ndarray) -> bool:
    """Whether a boolean mask of the frame covers enough of an object to mean it."""
    return int(np.count_nonzero(mask[region.box.slices] & region.mask)) >= _COVERED * max(region.area, 1)


def class_words(objects: Sequence[Instance]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(BY_ID[each.category].words for each in objects))


def _thing(name: str) -> Category:
    category = known_class(name)
    if category is None or category.id > LAST_THING:
        raise ImCompleteError(
            f"Cannot find '{name.strip()}' by name: the detector knows COCO's 80 objects, such as person, car "
            "and dog. Use one of those, or paint a mask over it."
        )
    return category


def _pointed_at(stroke: Region, objects: dict[Instance, Region]) -> Instance | None:
    """The object that a stroke lies on, or goes around. Of several, it is the one that fits the stroke best."""
    inside = stroke.mask.astype(np.uint8)
    cv2.drawContours(inside, cv2.findContours(inside, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0], -1, (1,), -1)
    area = np.count_nonzero(inside)
    fits = {}
    for each, region in objects.items():
        shared = np.count_nonzero(region.on(stroke.box) & inside.view(bool))
        if shared >= _TOUCHED * area:
            fits[each] = shared / area * (shared / region.area) ** 0.25
    return max(fits, key=fits.__getitem__, default=None)
