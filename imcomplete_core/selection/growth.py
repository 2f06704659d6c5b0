"""What a removal repaints: the chosen objects with their halo, belongings and shadow, but no part of a neighbour."""

import numpy as np

from ..image.geometry import Box
from ..image.masks import grow
from ..image.regions import Region, union
from ..values import Scene
from .choosing import COVERED
from .neighbours import grown, halo, is_surface
from .things import Selection, share_in, without

_RIM = 0.002  # Of the longer side. The outer rim of a neighbour is partly the removed object's colour.
_SHADOW_HALO = 0.5  # Of the object's.


def removal_area(selection: Selection, pixels: int | None = None) -> tuple[np.ndarray, tuple[Region, ...]]:
    """The boolean mask to repaint, and the regions beside it that must not change.

    The objects grow by `pixels`. By default they grow enough to take a halo, and people take what they carry.
    """
    frame, rim = selection.size, max(_RIM * max(selection.size), 1)
    things = selection.objects + (selection.belongings if pixels is None else ())
    staying = [each for each in selection.neighbours + selection.belongings if each not in things and not is_surface(each)]
    protected = [region for each in staying if (region := _inner(each.region, rim, frame)).box.area]
    protected = [without(region, [each.region for each in things]) for region in protected] + list(selection.kept)
    parts = [grown(each.region, halo(each.region, frame) if pixels is None else pixels, protected, frame) for each in things]
    if selection.shadow.box.area:
        reach = _SHADOW_HALO * max(halo(each.region, frame) for each in things)
        parts.append(grown(selection.shadow, reach, protected, frame))
    return union(parts, Box.of(frame)), tuple(protected)


def grown_mask(mask: np.ndarray, scene: Scene, pixels: int) -> np.ndarray:
    """A boolean mask of the frame grown by `pixels`, but not over the objects beside it."""
    given = Region.of(mask)
    others = [region for each in scene.instances if share_in(region := each.region(), given) < COVERED]
    return grown(given, pixels, others, scene.size).on(Box.of(scene.size))


def _inner(region: Region, rim: float, frame: tuple[int, int]) -> Region:
    view = region.box.padded(1, frame)
    return Region.of(grow(region.on(view), -rim), view)
