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
from ..prompts import Part, Style, wording
from .families import Family
from .inpainter import Prompts
from .sentences import pass_prompts

_MULTIPLE = 32
_APRON = 16  # Working pixels around a region that keep its prompt, whatever their class.
_OBJECT_ZOOM = 4  # Past this, the model sees only blur and paints blur.
_ROOM = 0.06  # Of an object's longer side: space for its true outline and its contact shadow.
_THIN = 3 / 8  # Latent cells from a hole's edge to its middle.
_SLIVER = 2  # Fewer latent cells than this cannot show a prompt of their own.
_SMALL = 0.5  # An object whose own crop is less than this of its hole's gets a pass of its own.


@dataclass(frozen=True, eq=False)
class Pass:
    """One diffusion over `view`, resized to `size`, of which `keep` goes into the picture.

    If it draws a new object, that is its last part, and `room` is where the object may reach. `strength` is how
    far it may leave the draft.
    """

    view: Box
    size: Size
    parts: tuple[Part, ...]
    prompts: Prompts
    keep: tuple[Region, ...]
    room: Region | None
    strength: float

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
        background = [part for part in self.parts if not part.new]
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


def make_passes(plan: Plan, style: Style, family: Family) -> list[Pass]:
    """The passes that paint a plan: those of background alone first, then those with an object.

    A speck or scratch that is thinner than a latent cell is in no pass: the model could not see it.
    """
    maker = _Maker(plan, style, family, style.size or family.side)
    backgrounds: list[Pass] = []
    objects: list[Pass] = []
    waiting = [hole for hole in plan.holes if not maker.too_thin(hole)]
    while waiting:
        hole = waiting.pop(0)
        new = hole.new_object
        room = _room(hole, new, plan.size) if new else None
        together = maker.together(hole, room)
        view = maker.view(hole.region, zoomed=together)
        holes = [hole]
        if style.grouping != "sequential":
            holes += [other for other in waiting if maker.can_share(other, view)]
            waiting = [other for other in waiting if other not in holes]
        parts, whole = maker.background_parts(holes, view), [each.region for each in holes]
        if style.grouping == "sequential":
            backgrounds += [maker.made(view, [part], part.regions) for part in parts]
        elif parts and not together:
            backgrounds.append(maker.made(view, parts, whole))
        if new and room:
            part = Part(*wording(new, hole, plan, style), (new,))
            if together:
                objects.append(maker.made(view, [*parts, part], whole, room))
            else:
                objects.append(maker.made(maker.view(room, zoomed=True), [part], [room], room))
    return backgrounds + objects


def frame_pass(plan: Plan, style: Style, family: Family, size: Size) -> Pass:
    """Every hole as one pass over the whole frame at `size`, for a sampler that does not crop."""
    maker, view = _Maker(plan, style, family, max(size)), Box.of(plan.size)
    parts = maker.background_parts(plan.holes, view)
    parts += [Part(*wording(new, hole, plan, style), (new,)) for hole in plan.holes if (new := hole.new_object)]
    return dataclasses.replace(maker.made(view, parts, []), size=size)


@dataclass(frozen=True)
class _Maker:
    """The choices behind a plan's passes, at a working size of `side`."""

    plan: Plan
    style: Style
    family: Family
    side: int

    def made(self, view: Box, parts: list[Part], keep: list[Region], room: Region | None = None) -> Pass:
        size, prompts = (
            with_area(view.size, self.side**2, _MULTIPLE),
            pass_prompts(parts, view, self.style, self.family),
        )
        strength = self._strength(parts[-1].segments[0] if room else None)
        return Pass(view, size, tuple(parts), prompts, tuple(keep), room, strength)

    def view(self, region: Region, zoomed: bool = False) -> Box:
        return window(region.box, self.plan.size, self.style.context, self.side // (_OBJECT_ZOOM if zoomed else 1))

    def together(self, hole: HolePlan, room: Region | None) -> bool:
        """Whether a hole's object and background share a pass, which has the object's strength."""
        if room is None or self.style.grouping != "auto":
            return room is not None and self.style.grouping == "single"
        small = self.view(room, zoomed=True).area < _SMALL**2 * self.view(hole.region, zoomed=True).area
        return not small and self.style.strength in (None, self._strength(hole.new_object))

    def too_thin(self, hole: HolePlan) -> bool:
        frame = self.plan.size
        working = with_area(frame, math.prod(frame) * self.side**2 / self.view(hole.region).area)
        mask = np.pad(hole.region.scaled(frame, working, cover=0).mask, 1)
        return not hole.new_object and not grow(mask, -_THIN * self.family.cell).any()

    def can_share(self, hole: HolePlan, view: Box) -> bool:
        """Whether a hole without an object lies well inside another's crop, and its own would be hardly sharper."""
        surrounded = hole.region.box.padded(max(view.size) // 16, self.plan.size)
        inside = surrounded.intersect(view) == surrounded
        return not hole.new_object and inside and view.area <= 2 * self.view(hole.region).area

    def background_parts(self, holes: Sequence[HolePlan], view: Box) -> list[Part]:
        """One part for each wording, stuff before things and large before small. Slivers join their neighbours."""
        alike: dict[tuple[str, str], list[Segment]] = defaultdict(list)
        for hole in holes:
            for segment in hole.segments:
                if not segment.new:
                    alike[wording(segment, hole, self.plan, self.style)].append(segment)
        areas = {words: sum(segment.region.area for segment in segments) for words, segments in alike.items()}
        least = min(_SLIVER * self.family.cell**2 * view.area / self.side**2, max(areas.values(), default=0))
        kept = [words for words in alike if areas[words] >= least]
        kept.sort(key=lambda words: (alike[words][0].category in THING_IDS, -areas[words]))
        if len(kept) < len(alike):
            parts = [Part(*words, tuple(alike[words])) for words in kept]
            solid = dataclasses.replace(self, side=self.side // 4).made(view, parts, [])
            owner = solid.owner(np.full(solid.size, -1))
            for sliver in (segment for words in alike if words not in kept for segment in alike[words]):
                nearest = np.bincount(owner[solid.sized([sliver.region])], minlength=1).argmax()
                alike[kept[nearest]].append(sliver)
        return [Part(*words, tuple(alike[words])) for words in kept]

    def _strength(self, new: Segment | None) -> float:
        """That of the background, or of a new object. The draft holds no object of a class that it does not know."""
        if new is None:
            return self.style.strength or self.family.denoise
        own = self.family.object_denoise if new.category in THING_IDS else 1.0
        return self.style.object_strength or max(own, self.style.strength or 0)


def _room(hole: HolePlan, new: Segment, frame: Size) -> Region:
    """The silhouette grown within its hole, but not over the visible objects that are continued there."""
    reach = math.ceil(max(new.region.box.size) * _ROOM)
    view = new.region.box.padded(reach, frame)
    others = [each.region for each in hole.segments if each.category in THING_IDS and not each.new]
    return Region.of(grow(new.region.on(view), reach) & hole.region.on(view) & ~union(others, view), view)
