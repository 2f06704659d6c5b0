"""What a removal repaints: the chosen objects with their halo, belongings and shadow, but no part of a neighbour."""

from typing import NamedTuple

import numpy as np

from ..image.canvas import Layer
from ..image.geometry import Box, Size
from ..image.masks import grow
from ..image.regions import Region, union
from ..values import Scene
from .choosing import COVERED
from .neighbours import grown, halo, is_surface
from .relight import relight
from .things import Selection, share_in, without

_RIM = 0.002  # Of the longer side. The outer rim of a neighbour is partly the removed object's colour.
_SHADOW_HALO = 0.6  # Of the object's.


class Area(NamedTuple):
    """The boolean `mask` to replace, the regions beside it that must not change, and the parts that can be relit."""

    mask: np.ndarray
    protected: tuple[Region, ...]
    relit: tuple[Layer, ...] = ()


def removal_area(picture: np.ndarray, selection: Selection, pixels: int | None = None) -> Area:
    """The objects grown by `pixels`, and their shadows. By default they take a halo, and people what they carry."""
    frame, whole = selection.size, Box.of(selection.size)
    things = selection.objects + (selection.belongings if pixels is None else ())
    leaving = [each.region for each in things]
    staying = (
        each for each in selection.neighbours + selection.belongings if each not in things and not is_surface(each)
    )
    inner = (without(_inner(each.region, frame), leaving) for each in staying)
    protected = tuple(region for region in (*inner, *selection.kept) if region.box.area)
    mask = union(
        [grown(each, halo(each, frame) if pixels is None else pixels, protected, frame) for each in leaving], whole
    )
    if not selection.shadow.box.area:
        return Area(mask, protected)
    reach = _SHADOW_HALO * max(halo(each, frame) for each in leaving)
    shaded = mask | grown(selection.shadow, reach, protected, frame).on(whole)
    return Area(shaded, protected, relight(picture, selection.cast, mask | union(protected, whole), shaded))


def grown_mask(mask: np.ndarray, scene: Scene, pixels: int) -> np.ndarray:
    """A boolean mask of the frame grown by `pixels`, but not over the objects beside it."""
    given = Region.of(mask)
    others = [region for each in scene.instances if share_in(region := each.region(), given) < COVERED]
    return grown(given, pixels, others, scene.size).on(Box.of(scene.size))


def _inner(region: Region, frame: Size) -> Region:
    view = region.box.padded(1, frame)
    return Region.of(grow(region.on(view), -max(_RIM * max(frame), 1)), view)
