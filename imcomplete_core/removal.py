"""Removing objects: choosing their pixels, and planning nothing but background there."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from .errors import ImCompleteError
from .image import masks
from .image.geometry import Size
from .image.regions import Region, union
from .loading.models import Models
from .painting.check import seen_under
from .perception.scene import read_scene
from .planning.assemble import assemble_plan
from .planning.background import complete_background
from .planning.missing import NO_OBJECT
from .planning.naming import known_class
from .values import Guess, Instance, Plan
from .vocabulary.classes import BY_ID, BY_NAME, LAST_THING, PERSON, UNKNOWN, Category

_HALO_OF_FRAME, _HALO_OF_OBJECT = 0.008, 0.03  # Of the longer side of each. Their sum is the automatic growth.
_COVERED = 0.3  # An object with this share of its pixels under the mask is one of those being removed.
# A foot left behind is worse than a neighbour's edge repainted, so doubtful pixels go with what is removed.
_MAYBE, _SURELY = 0.25, 0.9
_IDENTIFIED_HOLES = 8
_CARRIED = ("backpack", "umbrella", "handbag", "tie", "suitcase", "cell phone")
_GEAR = ("frisbee", "tennis racket", "baseball bat", "baseball glove", "skis", "snowboard", "skateboard", "surfboard")
_BELONGINGS = {BY_NAME[name].id for name in _CARRIED + _GEAR}


@dataclass(frozen=True, eq=False)
class Removal:
    """The pixels to replace, as a boolean mask of the picture, and the classes that were found there by name."""

    mask: np.ndarray
    names: tuple[str, ...]


def select_removal(
    picture: np.ndarray,
    models: Models,
    mask: np.ndarray | None = None,
    names: str = "",
    grow: int | None = None,
    shadow: np.ndarray | None = None,
) -> Removal:
    """What to remove: `mask`, or the objects called `names` ("person, car"), or with both, those under the mask.

    The choice grows by `grow` pixels, but never over another object. By default objects found by name grow enough
    to take their halo, people take what they carry, and a mask does not grow. `shadow` is added as it is, if there
    is anything else to remove.
    """
    frame = (picture.shape[0], picture.shape[1])
    categories = {_thing(name).id for name in names.replace(";", ",").split(",") if name.strip()}
    chosen = np.zeros(frame, bool) if mask is None or categories else mask.copy()
    found: list[Instance] = []
    if categories or (grow and chosen.any()):
        scene = read_scene(picture, (), models, thorough=bool(categories))
        objects = {instance: instance.region() for instance in scene.instances}
        covered = [instance for instance, region in objects.items() if mask is None or _share(region, mask) >= _COVERED]
        found = [instance for instance in covered if not categories or instance.category in categories]
        if categories and grow is None:
            found += [each for each in objects if each not in found and _owner(each, objects, frame) in found]
            objects = {each: each.region(_MAYBE if each in found else _SURELY) for each in objects}
        cores = [objects[instance] for instance in found] if categories else [Region.of(chosen)]
        others = [region for instance, region in objects.items() if instance not in found]
        for core in cores:
            grown = _grown(core, others, frame, grow)
            chosen[grown.box.slices] |= grown.mask
    if shadow is not None and chosen.any():
        chosen |= shadow
    return Removal(chosen, _words([instance.category for instance in found] if categories else []))


def plan_removal(
    picture: np.ndarray, holes: Sequence[Region], models: Models, names: Sequence[str] = (), identify: bool = True
) -> Plan:
    """The background-only plan. It avoids `names`; without any, `identify` has the detector look under the holes.

    Objects that a hole cuts are continued, but never one of a class that is being removed. So where there is such an
    object, the detector looks even without `identify`.
    """
    scene = read_scene(picture, holes, models, describe=False)
    layout = complete_background(scene, models)
    continued = (layout <= LAST_THING) & (scene.labels == UNKNOWN)
    if not names and (identify or continued.any()):
        names = _words([d.category for hole in holes[:_IDENTIFIED_HOLES] for d in seen_under(picture, hole, models)])
    removed = np.isin(layout, [known.id for known in map(known_class, names) if known])
    if (removed & continued).any():
        layout = np.where(removed & continued, masks.nearest_fill(layout, layout > LAST_THING), layout)
    nothing = [Guess((), UNKNOWN, NO_OBJECT)] * len(holes)
    return replace(assemble_plan(scene, layout, nothing, [None] * len(holes)), avoid=tuple(names))


def _thing(name: str) -> Category:
    category = known_class(name)
    if category is None or category.id > LAST_THING:
        raise ImCompleteError(
            f"Cannot find '{name.strip()}' by name: the detector knows COCO's 80 objects, such as person, car "
            "and dog. Use one of those, or paint a mask over it."
        )
    return category


def _words(categories: list[int]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(BY_ID[category].words for category in categories))


def _share(region: Region, mask: np.ndarray) -> float:
    return np.count_nonzero(mask[region.box.slices] & region.mask) / max(region.area, 1)


def _owner(thing: Instance, objects: dict[Instance, Region], frame: Size) -> Instance | None:
    """Who wears, holds or stands on `thing`: the person who touches it most, of those that it does not dwarf."""
    if thing.category not in _BELONGINGS:
        return None
    near = _grown(objects[thing], [], frame, None)
    people = (each for each in objects if each.category == PERSON and 2 * objects[each].area > objects[thing].area)
    contact = {each: shared for each in people if (shared := np.count_nonzero(objects[each].on(near.box) & near.mask))}
    return max(contact, key=contact.__getitem__, default=None)


def _grown(core: Region, others: list[Region], frame: Size, pixels: int | None) -> Region:
    reach = _HALO_OF_FRAME * max(frame) + _HALO_OF_OBJECT * max(core.box.size) if pixels is None else pixels
    view = core.box.padded(int(reach) + 1, frame)
    inside = core.on(view)
    return Region(view, inside | (masks.grow(inside, reach) & ~union(others, view)))
