"""Painting a plan with no checkpoint: a filler drafts a small crop, and patches bring it to full resolution."""

from itertools import pairwise

import cv2
import numpy as np

from ...image.canvas import Canvas, Layer, band_width
from ...image.geometry import Box, Size, resize, resize_labels, resize_mask
from ...image.masks import grow, smooth_fill, thickness_in
from ...image.regions import Region
from ...values import Plan, Progress, Result, Segment
from ...vocabulary.classes import LABEL_COUNT, LAST_THING, PERSON, UNKNOWN
from ..loop import Step, paint_steps
from .detail import with_detail
from .filler import Crop, Filler
from .patches import Guide, copy_patches
from .tiles import TILE

_OBJECT_MARGIN = 6  # The filler's pixels that it may paint around a silhouette.
_RIM = 5  # The filler's pixels around a hole that patches are always matched to.
_ENLARGED = 1.2  # A draft that is enlarged by less than this lacks no detail.
_HAIRLINE = 4  # Pixels.
_THIN = 0.005  # Of the picture's longer side, beyond a hairline.
_LONGEST_PIECE = 8  # Times its thickness.
_SHORTEST_PIECE = 96  # Pixels.


def paint_filled(
    picture: np.ndarray,
    plan: Plan,
    filler: Filler,
    seed: int = 0,
    progress: Progress | None = None,
    detail: bool = True,
) -> Result:
    """Paint every hole's background, then the new objects. What the holes hide is never read.

    Without `detail` the filler's draft is only enlarged, which is enough to start a diffusion from.
    """
    filling, canvas = _Filling(plan, filler, seed, detail), Canvas(picture, plan.hidden())
    pieces = [piece for hole in reversed(plan.holes) for piece in _pieces(hole.region, plan.size)]
    steps = [Step.each(filling.background, *piece) for piece in pieces]
    steps += [Step.each(filling.new_object, hole.new_object) for hole in plan.holes if hole.new_object]
    paint_steps([canvas], steps, progress)
    return Result(canvas.picture, canvas.changed, plan=plan)


class _Filling:
    """The layers of one plan, from one seed."""

    def __init__(self, plan: Plan, filler: Filler, seed: int, detail: bool) -> None:
        self._plan, self._behind, self._filler, self._detail = plan, plan.without_objects(), filler, detail
        self._random = np.random.default_rng(seed)

    def background(self, canvas: Canvas, region: Region, thickness: float) -> Layer:
        band = band_width(canvas.size, thickness)
        if self._filler.rough and thickness <= _THIN * max(canvas.size) + _HAIRLINE:
            return self._thin(canvas, region, thickness, band)
        view = self._filler.view(region.box, canvas.size, new_object=False)
        size, hidden = self._filler.size(view, canvas.size, new_object=False), canvas.pending[view.slices]
        hole, labels = resize_mask(hidden, size, cover=0), self._behind.labels(view, size)
        crop = Crop(view, canvas.crop(view, size), hole, labels, np.zeros(size, bool), canvas.size)
        draft = self._filler.fill(crop, self._random)
        for correct in self._filler.corrections:
            draft = correct(draft, crop)
        if not self._detail or (not self._filler.rough and view.width < _ENLARGED * size[1]):
            return Layer(view, draft, region, band)
        unread = hidden | resize_labels(_bystanders(labels, hole).view(np.uint8), view.size).view(bool)
        if not self._filler.rough:
            near = region.box.padded(band, canvas.size).intersect(view)
            soft = Layer(near, resize(draft, view.size, cv2.INTER_CUBIC)[near.within(view).slices], region, band)
            return with_detail(soft, canvas.picture, view, Guide(draft, labels, unread), self._seed())
        guide = Guide(draft, labels, unread, faithful=True)
        return copy_patches(canvas.picture, view, region, guide, band, self._seed())

    def _thin(self, canvas: Canvas, region: Region, thickness: float, band: int) -> Layer:
        """A speck or a wire needs no filler, and a hairline no patches either."""
        view = region.box.padded(round(3 * thickness) + TILE, canvas.size)
        hidden = canvas.pending[view.slices]
        draft = smooth_fill(canvas.crop(view), ~hidden)
        if not self._detail or thickness <= _HAIRLINE:
            return Layer(view, draft, region, band)
        guide = Guide(draft, unread=hidden, cell=round(thickness / 8))
        return copy_patches(canvas.picture, view, region, guide, band, self._seed())

    def new_object(self, canvas: Canvas, segment: Segment) -> Layer:
        """The object, drafted over the finished background and cut out along its silhouette."""
        view = self._filler.view(segment.region.box, canvas.size, new_object=True)
        size = self._filler.size(view, canvas.size, new_object=True)
        shape = resize_mask(segment.region.on(view), size, cover=0.3)
        labels = np.where(shape, np.uint8(segment.category), self._plan.labels(view, size))
        crop = Crop(view, canvas.crop(view, size), grow(shape, _OBJECT_MARGIN), labels, shape, canvas.size)
        return Layer(view, self._filler.fill(crop, self._random), segment.region, min(band_width(canvas.size), 1))

    def _seed(self) -> int:
        return int(self._random.integers(2**63))


def _bystanders(labels: np.ndarray, hole: np.ndarray) -> np.ndarray:
    """The objects that no patch may come from: those that the hole does not continue, and people, who have faces.

    A hole that lies mostly on a person does take patches from people. The rim of the hole stays readable.
    """
    counts = np.bincount(labels[hole], minlength=LABEL_COUNT)
    unfit = counts == 0
    unfit[PERSON] = counts[PERSON] < counts.sum() / 2
    unfit[UNKNOWN] = unfit[LAST_THING + 1 :] = False
    return unfit[labels] & ~grow(hole, _RIM)


def _pieces(region: Region, frame: Size) -> list[tuple[Region, float]]:
    """The hole with its thickness in pixels, cut up if it is so long and thin that one crop would miss its detail."""
    thickness = thickness_in(region, frame)
    longest = max(min(thickness, max(frame)) * _LONGEST_PIECE, _SHORTEST_PIECE)
    down, across = (
        np.linspace(first, last, int((last - first) // longest) + 2).astype(int).tolist()
        for first, last in (region.box[1::2], region.box[::2])
    )
    boxes = [Box(left, top, right, bottom) for top, bottom in pairwise(down) for left, right in pairwise(across)]
    return [(piece, thickness) for box in boxes if (piece := Region.of(region.on(box), box)).box.area]
