"""Grouping a plan's segments into diffusion passes, each with its crop."""

import dataclasses
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...image.geometry import Box, Size, window, with_area
from ...image.masks import grow, nearest_fill
from ...image.regions import Region, union
from ...values import HolePlan, Plan, Segment
from ...vocabulary.classes import THING_IDS
from ..prompts import Style, pass_prompts, wording
from .inpainter import Prompts, Wording

_MULTIPLE = 32
_APRON = 16  # Working pixels around a region that keep its prompt, whatever their class.
_OBJECT_ZOOM = 4  # Past this, the model sees only blur and paints blur.
_ROOM = 0.06  # Of an object's longer side: space for its true outline and its contact shadow.
_THIN = 3  # Working pixels from a hole's edge to its middle.
_SLIVER = 128  # Pixels at the working size. Two latent cells cannot show a prompt of their own.


@dataclass(frozen=True, eq=False)
class Part:
    """The segments that are painted with one wording."""

    wording: Wording
    segments: tuple[Segment, ...]

    @property
    def regions(self) -> list[Region]:
        return [segment.region for segment in self.segments]


@dataclass(frozen=True, eq=False)
class Pass:
    """One diffusion over `view`, resized to `size`, of which `keep` goes into the picture.

    If it draws a new object, that is its last part, and `room` is where the object may reach.
    """

    view: Box
    size: Size
    parts: tuple[Part, ...]
    prompts: Prompts
    keep: tuple[Region, ...]
    room: Region | None

    @property
    def enlargement(self) -> float:
        return self.view.width / self.size[1]

    def sized(self, regions: Sequence[Region]) -> np.ndarray:
        """The regions as one boolean mask at the working size."""
        inside = (Region(region.box.within(self.view), region.mask) for region in regions)
        return union([region.scaled(self.view.size, self.size, cover=0) for region in inside], Box.of(self.size))

    def owner(self, layout: np.ndarray) -> np.ndarray:
        """Each working pixel's index into `parts`, given the map of the crop without new objects.

        Other pixels take the background part of their own class, so that the model ties each region to its like
        in the photo, or else the nearest one. A new object's prompt never leaves its silhouette.
        """
        background = [part for part in self.parts if not part.segments[0].new]
        owner = np.full(self.size, -1 if background else 0, np.int16)
        for index, part in enumerate(background):
            owner[self.sized(part.regions)] = index
        far = ~grow(owner >= 0, _APRON)
        owner = nearest_fill(owner, owner >= 0)
        for index, part in reversed(list(enumerate(background))):
            owner[far & (layout == part.segments[0].category)] = index
        for index in range(len(background), len(self.parts)):
            owner[self.sized(self.parts[index].regions)] = index
        return owner


def make_passes(plan: Plan, style: Style, side: int) -> list[Pass]:
    """The passes that paint a plan at a working size of `side`: every background first, then the objects.

    A speck or scratch that is thinner than a latent cell is in no pass: the model could not see it.
    """
    backgrounds: list[Pass] = []
    objects: list[Pass] = []
    waiting = [hole for hole in plan.holes if not _too_thin(hole, plan.size, style, side)]
    while waiting:
        hole = waiting.pop(0)
        new = hole.new_object
        together = new is not None and style.grouping == "single"
        view = window(hole.region.box, plan.size, style.context, side // _OBJECT_ZOOM if together else side)
        holes = [hole]
        if style.grouping != "sequential":
            holes += [other for other in waiting if _can_share(other, view, plan.size, style, side)]
            waiting = [other for other in waiting if other not in holes]
        parts = _background_parts(holes, plan, style, view, side)
        whole = [each.region for each in holes]
        if style.grouping == "sequential":
            backgrounds += [_pass(view, side, [part], part.regions, None, style) for part in parts]
        elif parts and not together:
            backgrounds.append(_pass(view, side, parts, whole, None, style))
        if new:
            room, part = _room(hole, new, plan.size), Part(wording(new, hole, plan, style), (new,))
            if together:
                objects.append(_pass(view, side, [*parts, part], whole, room, style))
            else:
                close = window(room.box, plan.size, style.context, side // _OBJECT_ZOOM)
                objects.append(_pass(close, side, [part], [room], room, style))
    return backgrounds + objects


def frame_pass(plan: Plan, style: Style, size: Size) -> Pass:
    """Every hole as one pass over the whole frame at `size`, for a sampler that does not crop."""
    view = Box.of(plan.size)
    parts = _background_parts(list(plan.holes), plan, style, view, max(size))
    for hole in plan.holes:
        if new := hole.new_object:
            parts.append(Part(wording(new, hole, plan, style), (new,)))
    return dataclasses.replace(_pass(view, max(size), parts, [], None, style), size=size)


def _pass(view: Box, side: int, parts: list[Part], keep: list[Region], room: Region | None, style: Style) -> Pass:
    prompts = pass_prompts([part.segments[0] for part in parts], [part.wording for part in parts], style)
    return Pass(view, with_area(view.size, side**2, _MULTIPLE), tuple(parts), prompts, tuple(keep), room)


def _too_thin(hole: HolePlan, frame: Size, style: Style, side: int) -> bool:
    view = window(hole.region.box, frame, style.context, side)
    working = with_area(frame, math.prod(frame) * side**2 / view.area)
    return not hole.new_object and not grow(np.pad(hole.region.scaled(frame, working, cover=0).mask, 1), -_THIN).any()


def _can_share(hole: HolePlan, view: Box, frame: Size, style: Style, side: int) -> bool:
    """Whether a hole without an object lies well inside another's crop, and its own would be hardly sharper."""
    box = hole.region.box
    surrounded = box.padded(max(view.size) // 16, frame)
    own = window(box, frame, style.context, side)
    return not hole.new_object and surrounded.intersect(view) == surrounded and view.area <= 2 * own.area


def _background_parts(holes: list[HolePlan], plan: Plan, style: Style, view: Box, side: int) -> list[Part]:
    """One part for each wording, stuff before things and large before small. Slivers join their neighbours."""
    alike: dict[Wording, list[Segment]] = defaultdict(list)
    for hole in holes:
        for segment in hole.segments:
            if not segment.new:
                alike[wording(segment, hole, plan, style)].append(segment)
    areas = {words: sum(segment.region.area for segment in segments) for words, segments in alike.items()}
    least = min(_SLIVER * view.area / side**2, max(areas.values(), default=0))
    kept = [words for words in alike if areas[words] >= least]
    kept.sort(key=lambda words: (alike[words][0].category in THING_IDS, -areas[words]))
    if len(kept) < len(alike):
        parts = [Part(words, tuple(alike[words])) for words in kept]
        solid = _pass(view, side // 4, parts, [], None, style)
        owner = solid.owner(np.full(solid.size, -1))
        for sliver in (segment for words in alike if words not in kept for segment in alike[words]):
            nearest = np.bincount(owner[solid.sized([sliver.region])], minlength=1).argmax()
            alike[kept[nearest]].append(sliver)
    return [Part(words, tuple(alike[words])) for words in kept]


def _room(hole: HolePlan, new: Segment, frame: Size) -> Region:
    """The silhouette grown within its hole, but not over the visible objects that are continued there."""
    reach = math.ceil(max(new.region.box.size) * _ROOM)
    view = new.region.box.padded(reach, frame)
    others = [each.region for each in hole.segments if each.category in THING_IDS and not each.new]
    return Region.of(grow(new.region.on(view), reach) & hole.region.on(view) & ~union(others, view), view)
