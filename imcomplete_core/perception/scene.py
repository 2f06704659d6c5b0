"""Reading a picture, with its holes erased, into a Scene."""

from collections.abc import Sequence

import numpy as np
import torch

from ..image.fingerprint import fingerprint
from ..image.geometry import MAP_SIDE, Box, Size, at_most, resize, resize_mask
from ..image.masks import grow, smooth_fill, thickness
from ..image.pictures import ERASED, rgb
from ..image.regions import Region, union
from ..loading.models import Models
from ..networks.missing import VIEWS
from ..networks.scene import FEATURES, SceneHead
from ..values import Instance, Scene
from ..vocabulary.classes import BY_ID, UNKNOWN
from .detector import FULL_SIDE, QUICK_SIDE, Detection, query, select
from .doubt import is_flat_art, unsure_stuff
from .encoder import DENSE_TOKENS, describe_holes, load_encoder
from .head import instance_map, outline_objects, stuff_chances, stuff_labels
from .panoptic import segment

_READING_SIDE, _THOROUGH_SIDE = 640, 1152
_QUICK_TOKENS = 380
_THICKNESS_SIDE = 256
_THRESHOLD, FAINTEST = 0.7, 0.3
_LARGE = 0.08  # Of the frame.
_LEAST_VISIBLE = 0.3
MOST_OBJECT_HOLES = 12


def hidden_at(holes: Sequence[Region], frame: Size, size: Size) -> np.ndarray:
    """Every pixel that a hidden one can reach when `frame` is resized to `size`."""
    hidden = union([hole.scaled(frame, size, cover=0) for hole in holes], Box.of(size))
    return hidden if size == frame else grow(hidden, 1.5)


def has_room(hole: Region, frame: Size) -> bool:
    """Whether a hole could hold an object, rather than being a speck or a scratch."""
    least = max(10, 0.02 * max(frame), min(0.1 * max(hole.box.size), 0.05 * max(frame)))
    return min(hole.box.size) >= least and thickness(hole.mask, _THICKNESS_SIDE) >= least


@torch.no_grad()
def read_scene(
    picture: np.ndarray,
    holes: Sequence[Region],
    models: Models,
    describe: bool = True,
    thorough: bool = False,
    found: Sequence[Detection] | None = None,
) -> Scene:
    """The objects and the label map around `holes`. Nothing in it depends on the pixels that they hide.

    Without `describe` it is quicker, and no hole gets a new object. When `thorough` it is slower, and finds smaller
    objects. Objects that are already `found`, with any score, replace the detector's, and the look is quicker.
    """
    frame = (picture.shape[0], picture.shape[1])
    size, map_size = at_most(frame, _THOROUGH_SIDE if thorough else _READING_SIDE), at_most(frame, MAP_SIDE)
    photo, hidden = rgb(picture, size), hidden_at(holes, frame, size)
    # A grey hole in an object's shape is taken for that object, so the segmenters see it smoothed over.
    photo = smooth_fill(photo, ~hidden) if holes else photo
    unknown = resize_mask(hidden, map_size, cover=0)
    if models.choice.segmenter:
        labels, instances = segment(photo, frame, map_size, models)
        instances, unsure = _visible(instances, frame, hidden), set[int]()
    else:
        grid = load_encoder(models)(photo, DENSE_TOKENS if found is None else _QUICK_TOKENS)[1]
        if found is None:
            found = _detected(photo, hidden, frame, models, FULL_SIDE if thorough else QUICK_SIDE)
        head = models.network(SceneHead)
        instances = _visible(outline_objects(head, grid, photo, _believed(found, holes, frame), frame), frame, hidden)
        numbers = instance_map(instances, frame, map_size)
        chances, covered = stuff_chances(head, grid), (numbers > 0) | unknown
        labels = stuff_labels(chances, resize(photo, map_size), covered)
        unsure = unsure_stuff(chances, np.where(covered, np.uint8(UNKNOWN), labels))
        labels = np.where(numbers, np.array([0, *(i.category for i in instances)], np.uint8)[numbers], labels)
    labels[unknown] = UNKNOWN
    unsure |= {each.category for each in instances} - {each.category for each in instances if each.score >= _THRESHOLD}
    if is_flat_art(photo, ~hidden):
        unsure = set(BY_ID)
    photo[hidden] = ERASED
    roomy = [hole for hole in holes if describe and has_room(hole, frame)][:MOST_OBJECT_HOLES]
    surroundings = dict.fromkeys(holes, np.zeros((VIEWS, FEATURES), np.float32))
    if roomy:
        seen = describe_holes(load_encoder(models), photo, [hidden_at([hole], frame, size) for hole in roomy])
        surroundings |= {hole: rows.cpu().numpy() for hole, rows in zip(roomy, seen, strict=True)}
    described = tuple(surroundings[hole] for hole in holes)
    return Scene(
        frame, labels, tuple(instances), tuple(holes), described, fingerprint(picture, holes), frozenset(unsure)
    )


def _detected(photo: np.ndarray, hidden: np.ndarray, frame: Size, models: Models, side: int) -> list[Detection]:
    """The detector is not shown a hidden margin: it knows an object that the frame cuts better than a smeared one."""
    shown = Box.around(~hidden) if not hidden.all() else Box.of(hidden.shape)
    view = shown.scaled((hidden.shape[0], hidden.shape[1]), frame)
    found = select(*query(photo[shown.slices], models, side), view.size, FAINTEST)
    return [each._replace(box=each.box.shifted(view.left, view.top)) for each in found]


def _believed(found: Sequence[Detection], holes: Sequence[Region], frame: Size) -> list[Detection]:
    """The sure detections, and for each hole a large, faint one that it cuts: the hole may be why it is faint."""
    believed = [each for each in found if each.score >= _THRESHOLD]
    large, reach = [each for each in found if each.box.area > _LARGE * frame[0] * frame[1]], max(frame) // 50
    for hole in holes[:MOST_OBJECT_HOLES]:
        cut = (each for each in large if hole.on(each.box.padded(reach, frame)).any())
        believed += [each for each in cut if all(each.box.iou(other.box) < 0.5 for other in believed)][:1]
    return believed


def _visible(instances: list[Instance], frame: Size, hidden: np.ndarray) -> list[Instance]:
    """Without the objects that a model imagined inside a hole."""

    def seen(instance: Instance) -> bool:
        covered = hidden[instance.box.scaled(frame, (hidden.shape[0], hidden.shape[1])).slices]
        shape = resize(instance.shape, (covered.shape[0], covered.shape[1]))
        return bool(shape[~covered].sum() > _LEAST_VISIBLE * shape.sum())

    return [instance for instance in instances if seen(instance)]
