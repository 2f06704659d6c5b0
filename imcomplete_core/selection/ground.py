"""The ground around an object, at the size at which its shadow and reflection are looked for."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from ..image.geometry import Box, Size, at_most, resize, resize_mask
from ..image.pictures import rgb
from ..image.regions import Region, union
from ..perception.sam import Prompt
from .survey import Survey

_OBJECT_SIDE, _LARGEST = 160, 900  # The object's longer side, and at most the crop's, in the crop's pixels.
_REACH = 3  # In object sizes: the longest shadow.


class Ground(NamedTuple):
    """A `view` of the picture as float RGB `colours`, with each pixel's chance of being a `surface` and of `gloss`.

    The object is the `caster`. Others are `leaving` with it, or `staying`. These are boolean masks.
    """

    view: Box
    colours: np.ndarray
    surface: np.ndarray
    gloss: np.ndarray
    caster: np.ndarray
    leaving: np.ndarray
    staying: tuple[np.ndarray, ...]

    @property
    def size(self) -> Size:
        return self.caster.shape[0], self.caster.shape[1]

    @property
    def things(self) -> np.ndarray:
        return np.logical_or.reduce([self.caster, self.leaving, *self.staying])

    def answers(self, survey: Survey, point: tuple[int, int]) -> list[np.ndarray]:
        """SAM's outlines of what is at a row and column of the crop, as masks of the crop."""
        across, down = (np.array(point[::-1]) + 0.5) * self.view.size[::-1] / self.size[::-1] + self.view[:2]
        seen = survey.view_of(self.region(self.caster).box.join(Box.covering(across, down, across, down)))
        return [each.sampled(self.view, self.size) > 0 for each in survey.answers(Prompt([(across, down)]), seen)]

    def region(self, mask: np.ndarray) -> Region:
        """A mask of the crop in the picture's pixels."""
        small = Region.of(mask)
        if not small.box.area:
            return small
        box = small.box.padded(1, self.size)
        full = box.scaled(self.size, self.view.size)
        return Region.of(resize_mask(mask[box.slices], full.size), full.shifted(*self.view[:2]))


def ground_around(survey: Survey, caster: Region, leaving: Sequence[Region], staying: Sequence[Region]) -> Ground:
    extent = max(caster.box.size)
    view = caster.box.padded(_REACH * extent, survey.size)
    view = view._replace(top=max(caster.box.top - extent // 4, 0))
    scale = float(np.clip(_OBJECT_SIDE / extent, 480 / max(survey.size), 2))
    size = at_most((max(round(view.height * scale), 1), max(round(view.width * scale), 1)), _LARGEST)

    def small(regions: Sequence[Region]) -> np.ndarray:
        placed = (Region(each.box.within(view), each.mask).scaled(view.size, size) for each in regions)
        return union(list(placed), Box.of(size))

    surfaces = survey.surfaces()
    surface = resize(surfaces[view.scaled(survey.size, (surfaces.shape[0], surfaces.shape[1])).slices], size)
    near = tuple(small([each]) for each in staying if each.box.intersect(view).area)
    return Ground(
        view,
        rgb(survey.picture[view.slices], size),
        surface[..., 0],
        surface[..., 1],
        small([caster]),
        small(leaving),
        near,
    )


def footing(mask: np.ndarray) -> np.ndarray:
    """Where an object may touch the ground: its underside, within the lowest part of its height."""
    box = Box.around(mask)
    underside = mask & (np.cumsum(mask[::-1], 0)[::-1] <= 2)
    underside[: box.bottom - max(round(0.25 * box.height + 0.05 * box.width), 2)] = False
    return underside


def local_mean(values: np.ndarray, known: np.ndarray, sigma: float) -> np.ndarray:
    """The Gaussian mean of the `known` pixels of [h,w,C] around each pixel."""
    weight = known.astype(np.float32)
    total = cv2.GaussianBlur(values * weight[..., None], (0, 0), sigma).reshape(values.shape)
    return total / np.maximum(cv2.GaussianBlur(weight, (0, 0), sigma), 1e-6)[..., None]
