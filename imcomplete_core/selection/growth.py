"""What goes with a chosen object: its halo and its belongings, but no part of its neighbours."""

from dataclasses import replace

import numpy as np

from ..image import masks
from ..image.geometry import Box, Size
from ..image.regions import Region, union
from ..values import Instance, Scene, Selection
from ..vocabulary.classes import BY_NAME, PERSON
from .objects import is_covered

_HALO_OF_FRAME, _HALO_OF_OBJECT = 0.008, 0.03  # Of the longer side of each. Their sum is the automatic growth.
# A foot left behind is worse than a neighbour's edge repainted, so doubtful pixels go with what is removed.
_MAYBE, _SURELY = 0.25, 0.9
_CARRIED = ("backpack", "umbrella", "handbag", "tie", "suitcase", "cell phone")
_GEAR = ("frisbee", "tennis racket", "baseball bat", "baseball glove", "skis", "snowboard", "skateboard", "surfboard")
_BELONGINGS = {BY_NAME[name].id for name in _CARRIED + _GEAR}


def with_surroundings(selection: Selection, scene: Scene, pixels: int | None = None) -> Selection:
    """The selection grown by `pixels`. By default it grows enough to take a halo, and people take what they carry."""
    chosen, regions = list(selection.objects), {each: each.region() for each in scene.instances}
    if pixels is None:
        chosen += [each for each in regions if each not in chosen and _owner(each, regions, scene.size) in chosen]
        regions = {each: each.region(_MAYBE if each in chosen else _SURELY) for each in regions}
    others, mask = [region for each, region in regions.items() if each not in chosen], np.zeros(scene.size, bool)
    for each in chosen:
        grown = _grown(regions[each], others, scene.size, pixels)
        mask[grown.box.slices] |= grown.mask
    return replace(selection, objects=tuple(chosen), mask=mask)


def grown_mask(mask: np.ndarray, scene: Scene, pixels: int) -> np.ndarray:
    """A boolean mask of the frame grown by `pixels`, but not over the objects beside it."""
    others = [region for each in scene.instances if not is_covered(region := each.region(), mask)]
    return _grown(Region.of(mask), others, scene.size, pixels).on(Box.of(scene.size))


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
