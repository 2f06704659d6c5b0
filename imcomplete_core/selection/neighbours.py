"""What is next to the chosen objects: what goes with them, and what must stay."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..image import masks
from ..image.geometry import Size
from ..image.regions import Region, union
from ..perception.inspection import SURE
from ..vocabulary.classes import BY_NAME, PERSON
from .choosing import by_size
from .finding import distinct, is_twin
from .survey import Survey
from .things import NOWHERE, Selection, Thing, share_in, shared, without

_HALO_OF_FRAME, _HALO_OF_OBJECT = 0.007, 0.02  # Of the longer side of each. Their sum is the automatic growth.
_CARRIED = ("backpack", "umbrella", "handbag", "tie", "suitcase", "cell phone")
_GEAR = ("frisbee", "tennis racket", "baseball bat", "baseball glove", "skis", "snowboard", "skateboard", "surfboard")
BELONGINGS = frozenset(BY_NAME[name].id for name in _CARRIED + _GEAR)
_HOLDERS = (
    "car",
    "bus",
    "truck",
    "train",
    "airplane",
    "tv",
    "laptop",
    "cell phone",
    "book",
    "microwave",
    "oven",
    "bowl",
)
_SHOW_THEIR_INSIDE = {BY_NAME[name].id for name in _HOLDERS}
_INSIDE = 0.8
_SLIVER = 0.003  # Of the longer side.
_LIKELY = 0.5  # A neighbour with this score stops growth. Only a sure one is cut out of the chosen object.
_SURFACES = {BY_NAME[name].id for name in ("dining table", "bed")}


def among_neighbours(survey: Survey, selection: Selection, widely: bool = False) -> Selection:
    """The selection with its belongings and neighbours, and without what stands in front of it or is kept.

    Looking `widely`, the neighbours are all that its shadow may reach.
    """
    chosen, kept, frame = selection.objects, selection.kept, survey.size
    margins = (2 * round(halo(each.region, frame)) + widely * max(each.region.box.size) for each in chosen)
    reaches = [each.region.box.padded(margin, frame) for each, margin in zip(chosen, margins, strict=True)]
    passed_over = [each for each in selection.offered if each not in chosen]
    near = [each for each in survey.detections() if any(each.box.intersect(reach).area for reach in reaches)]
    others = distinct([*passed_over, *survey.things([each for each in near if each.score >= _LIKELY])])
    others = [each for each in others if not any(is_twin(each, own) or _shown_in(each, own) for own in chosen)]
    for own in (each for each in chosen if each.pointed):
        # What was pointed at is meant, even if the detector takes most of it for other things.
        fronts = {each: _in_front(each, own) for each in others if each.score >= SURE}
        if 2 * without(own.region, list(fronts.values())).area < own.region.area:
            others = [each for each in others if each not in fronts or 2 * fronts[each].area < each.region.area]
    people = [each for each in (*chosen, *others) if each.category == PERSON]
    carried = [each for each in others if _owner(each, people, frame) in chosen]
    carried = [each for each in carried if not any(share_in(each.region, own) > 0.5 for own in kept)]
    others = [each for each in others if each not in carried]

    def visible(thing: Thing) -> Thing:
        fronts = [_in_front(each, thing) for each in others if each.score >= SURE]
        return replace(thing, region=_behind(thing.region, [*fronts, *kept], frame))

    chosen, belongings = (tuple(by_size([visible(each) for each in things])) for things in (chosen, carried))
    taken = [each.region for each in chosen + belongings]
    neighbours = by_size([replace(each, region=without(each.region, taken)) for each in others])
    return replace(selection, objects=chosen, belongings=belongings, neighbours=tuple(neighbours))


def is_surface(thing: Thing) -> bool:
    """Whether things rest on it, so that it takes their shadows and must be mended where they were."""
    return thing.category in _SURFACES


def halo(region: Region, frame: Size) -> float:
    """How far an object's blur, glow and contact shadow are taken to reach, in pixels."""
    return _HALO_OF_FRAME * max(frame) + _HALO_OF_OBJECT * max(region.box.size)


def grown(core: Region, pixels: float, others: Sequence[Region], frame: Size) -> Region:
    """A region grown by `pixels`, but not into `others`."""
    view = core.box.padded(int(pixels) + 1, frame)
    inside = core.on(view)
    return Region(view, inside | (masks.grow(inside, pixels) & ~union(others, view)))


def _behind(region: Region, fronts: Sequence[Region], frame: Size) -> Region:
    """The region without what is in front of it, and without the slivers that that leaves along their outlines."""
    cut = region.mask & union(fronts, region.box)
    if not cut.any():
        return region
    rest, sliver = region.mask & ~cut, max(_SLIVER * max(frame), 1)
    solid = masks.grow(masks.grow(rest, -sliver), sliver + 1)
    return Region.of(rest & (solid | ~masks.grow(cut, 2 * sliver + 1)), region.box)


def _in_front(other: Thing, thing: Thing) -> Region:
    """The part of `other` that wins over `thing`: where it is surer, and where they are as sure, if it is smaller."""
    view = other.region.box.intersect(thing.region.box)
    if not view.area:
        return NOWHERE
    theirs, ours = other.doubtful.on(view), thing.doubtful.on(view)
    smaller = other.region.area < thing.region.area
    return Region(view, other.region.on(view) & np.where(theirs == ours, smaller, ours))


def _shown_in(thing: Thing, holder: Thing) -> bool:
    """Such as a driver behind the glass or a face on a screen, who cannot stay when it goes."""
    return holder.category in _SHOW_THEIR_INSIDE and share_in(thing.region, holder.region) >= _INSIDE


def _owner(thing: Thing, people: Sequence[Thing], frame: Size) -> Thing | None:
    """Who wears, holds or stands on `thing`: the person who touches it most, of those that it does not dwarf."""
    if thing.category not in BELONGINGS:
        return None
    near = grown(thing.region, halo(thing.region, frame), [], frame)
    contact = {each: shared(each.region, near) for each in people if 2 * each.region.area > thing.region.area}
    return max(filter(contact.get, contact), key=contact.__getitem__, default=None)
