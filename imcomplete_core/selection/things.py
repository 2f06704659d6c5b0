"""What selecting gives: objects with their outlines at the picture's resolution."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..image.geometry import Box, Size
from ..image.regions import Region, union
from ..values import Report

NOWHERE = Region(Box(0, 0, 0, 0), np.zeros((0, 0), bool))
UNNAMED = "object"


@dataclass(frozen=True, eq=False)
class Thing:
    """An outlined object. One that the detector does not know has the category UNKNOWN, and may be UNNAMED.

    The `doubtful` part of its region gives way to any other object's. A `pointed` one was found by a mark alone.
    """

    category: int
    name: str
    score: float
    region: Region
    doubtful: Region = NOWHERE
    pointed: bool = False


@dataclass(frozen=True, eq=False)
class Selection:
    """The chosen `objects` of a picture, largest first, and their `shadow`, of which `cast` is no reflection.

    `belongings` are what the chosen people carry, and `neighbours` the objects nearby. `kept` is what was asked to
    stay. `offered` are all that the choice was made among, in the order in which they are numbered.
    """

    size: Size
    objects: tuple[Thing, ...] = ()
    report: Report = field(default_factory=Report)
    belongings: tuple[Thing, ...] = ()
    neighbours: tuple[Thing, ...] = ()
    kept: tuple[Region, ...] = ()
    offered: tuple[Thing, ...] = ()
    shadow: Region = NOWHERE
    cast: Region = NOWHERE

    @property
    def regions(self) -> list[Region]:
        return [each.region for each in self.objects]

    @property
    def shadow_mask(self) -> np.ndarray:
        return self.shadow.on(Box.of(self.size))

    @cached_property
    def mask(self) -> np.ndarray:
        """Exactly the chosen objects, as a boolean mask of the picture."""
        return union(self.regions, Box.of(self.size))


def shared(first: Region, second: Region) -> int:
    """How many pixels are in both."""
    view = first.box.intersect(second.box)
    if not view.area:
        return 0
    return int(
        np.count_nonzero(first.mask[view.within(first.box).slices] & second.mask[view.within(second.box).slices])
    )


def share_in(part: Region, whole: Region) -> float:
    """The share of `part` that lies in `whole`."""
    return count / part.area if (count := shared(part, whole)) else 0.0


def iou(first: Region, second: Region) -> float:
    return count / (first.area + second.area - count) if (count := shared(first, second)) else 0.0


def without(region: Region, others: Sequence[Region]) -> Region:
    return Region.of(region.mask & ~union(others, region.box), region.box) if region.box.area else region
