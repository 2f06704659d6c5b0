"""The background of one hole, by the fewest stages that it needs."""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from ...image.canvas import Canvas, Layer, band_width
from ...image.geometry import Box, Size, at_most, resize, resize_labels, resize_mask, window
from ...image.masks import grow, smooth_fill
from ...image.regions import Region, union
from ...networks.leads import LeadScorer
from ...perception.scene import hidden_at
from ...values import Plan, Segment
from ...vocabulary.classes import LABEL_COUNT, LAST_THING, LIVING, UNKNOWN
from .colours import resampled
from .detail import with_detail
from .filler import Crop, Filler
from .patches import Guide, copy_patches
from .structure import Structure, continue_structure, structure_view

_HAIRLINE = 4  # Pixels.
_SMALL = 0.025  # Of the picture's longer side, beyond a hairline.
_FLAT, _PLAIN = 1.5 / 255, 0.04  # A rim of one colour to within the first has no grain, and the second no pattern.
_GUIDE_SIDE = 448
_GUIDING = (-0.05, 0.3)  # The trust over which the structure takes the draft's place as the patches' guide.
_SHOWING = (0.4, 0.6)  # The trust over which it takes the patches' place.
_NEGLIGIBLE = 0.02  # Of a hole.
_RIM = 5  # The filler's pixels around a hole that patches are always matched to.
_ENLARGED = 1.2  # A draft that is enlarged by less than this lacks no detail.
_LIVING = np.isin(range(LABEL_COUNT), LIVING)
_EXPECTED = 0.2  # The least share of a segment that the layout gives its class, unless the artist chose it.
_BESIDE = 28  # Working pixels.


def is_small(thickness: float, frame: Size) -> bool:
    """Whether a hole is a spot or a wire, whose surroundings say all that there is to know."""
    return thickness <= _SMALL * max(frame) + _HAIRLINE


@dataclass(frozen=True, eq=False)
class Backgrounds:
    """Paints holes as `plan`, which has no new objects, says. Without `detail` no patches are laid."""

    plan: Plan
    filler: Filler
    random: np.random.Generator
    detail: bool

    def layer(self, canvas: Canvas, region: Region, thickness: float) -> Layer:
        band, scorer = band_width(canvas.size, thickness), self.filler.scorer
        if not scorer:
            return self._kept(canvas, region, band, is_small(thickness, canvas.size))
        if thickness <= _HAIRLINE:
            return _smoothed(canvas, region, band)
        invents = (union(self._invented, region.box) & region.mask).any()
        plain = None if invents else _plain_colour(canvas, region)
        if plain is not None and np.ptp(plain, axis=0).max() <= _FLAT:
            return _smoothed(canvas, region, band)
        structure = self._structure(canvas, region, thickness, band, plain, scorer())
        near = region.box.padded(band, canvas.size).intersect(structure.view)
        if plain is not None:
            return Layer(near, structure.sharp(canvas, near).clip(*plain), region)
        if is_small(thickness, canvas.size) and not invents:
            return Layer(near, structure.sharp(canvas, near), region, band)
        return self._quilted(canvas, region, band, structure, near)

    def _quilted(self, canvas: Canvas, region: Region, band: int, structure: Structure, near: Box) -> Layer:
        """The structure where it is trusted. Elsewhere patches, laid to a mix of it and the filler's draft."""
        share = resampled(_ramp(structure.trust, _SHOWING), structure.view, near, near.size, cv2.INTER_LINEAR)
        unsure = Region.of(region.on(near) & (share < 0.9), near)
        if unsure.area < _NEGLIGIBLE * region.area:
            return Layer(near, structure.sharp(canvas, near), region, band)
        view = self.filler.view(region.box, canvas.size, new_object=False)
        draft, crop = self._draft(canvas, view)
        _recolour(draft, crop, resize_mask(union(self._invented, view), (draft.shape[0], draft.shape[1])))
        size = at_most(view.size, _GUIDE_SIDE)
        guide, led = resize(draft, size, cv2.INTER_CUBIC), _ramp(structure.trust, _GUIDING) * (structure.trust > 0)
        led = resampled(led, structure.view, view, size, cv2.INTER_LINEAR)[..., None]
        guide = guide + led * (resampled(structure.colours, structure.view, view, size) - guide)
        if not self.detail:
            return Layer(view, guide, region, band)
        quilt = copy_patches(canvas.picture, view, unsure, self._guide(canvas, guide, crop), band, self._seed())
        colours = resampled(quilt.colours, quilt.view, near, near.size, cv2.INTER_NEAREST)
        share[~Region(quilt.view, np.ones(quilt.view.size, bool)).on(near)] = 1
        if (shown := Box.around(share > 0)).area:
            sharp, weight = structure.sharp(canvas, shown.shifted(*near[:2])), share[shown.slices]
            colours[shown.slices] = cv2.blendLinear(sharp, colours[shown.slices], weight, 1 - weight)
        return Layer(near, colours, region, band)

    def _kept(self, canvas: Canvas, region: Region, band: int, small: bool) -> Layer:
        """The filler's own draft, with the photo's detail if it had to be enlarged."""
        view = window(region.box, canvas.size, 1.25, 256) if small else self.filler.view(region.box, canvas.size, False)
        draft, crop = self._draft(canvas, view)
        if not self.detail or view.width < _ENLARGED * draft.shape[1]:
            return Layer(view, draft, region, band)
        near = region.box.padded(band, canvas.size).intersect(view)
        soft = Layer(near, resampled(draft, view, near, near.size), region, band)
        return with_detail(soft, canvas.picture, view, self._guide(canvas, draft, crop), self._seed())

    def _structure(
        self, canvas: Canvas, region: Region, thickness: float, band: int, plain: np.ndarray | None, scorer: LeadScorer
    ) -> Structure:
        """It copies only the `plain` colour, if there is one.

        It is not trusted on an invented segment, nor across a person's or an animal's outline.
        """
        view, size = structure_view(region, thickness, canvas.size)
        labels, hole = self.plan.labels(view, size), resize_mask(region.on(view), size, cover=0)
        barred = bystanders(labels, hole)
        if plain is not None:
            hidden = resize_mask(canvas.pending[view.slices], size, cover=0)
            barred |= (np.abs(canvas.crop(view, size) - plain.mean(0)).max(2) > _PLAIN) & ~hidden
        structure = continue_structure(canvas, view, region, band, grow(barred, 2) & ~hole, scorer)
        fits = _LIVING[labels] == _LIVING[structure.at_sources(labels)]
        fits &= ~resize_mask(union(self._invented, view), size)
        return replace(structure, trust=structure.trust * cv2.blur(fits.astype(np.float32), (5, 5)))

    @cached_property
    def _invented(self) -> list[Region]:
        """The segments that copying cannot give: a class that is nowhere seen, or one that the artist asked for."""
        layout, frame = self.plan.layout, self.plan.size
        size = (layout.shape[0], layout.shape[1])
        shown = np.unique(layout[~hidden_at([hole.region for hole in self.plan.holes], frame, size)])

        def is_expected(segment: Segment) -> bool:
            small = segment.region.scaled(frame, size, cover=0)
            under = layout[small.box.slices][small.mask]
            return segment.category in shown and bool((under == segment.category).mean() > _EXPECTED)

        return [each.region for hole in self.plan.holes for each in hole.segments if not is_expected(each)]

    def _draft(self, canvas: Canvas, view: Box) -> tuple[np.ndarray, Crop]:
        size = self.filler.size(view, canvas.size, new_object=False)
        hole, labels = resize_mask(canvas.pending[view.slices], size, cover=0), self.plan.labels(view, size)
        crop = Crop(view, canvas.crop(view, size), hole, labels, np.zeros(size, bool), canvas.size)
        return self.filler.fill(crop, self.random), crop

    def _guide(self, canvas: Canvas, colours: np.ndarray, crop: Crop) -> Guide:
        barred = bystanders(crop.labels, crop.hole) & ~grow(crop.hole, _RIM)
        unread = canvas.pending[crop.view.slices] | resize_labels(barred.view(np.uint8), crop.view.size).view(bool)
        return Guide(colours, crop.labels, unread)

    def _seed(self) -> int:
        return int(self.random.integers(2**63))


def bystanders(labels: np.ndarray, hole: np.ndarray) -> np.ndarray:
    """The objects that nothing may be copied from: those that the hole does not touch, and people and animals.

    Of a person or an animal that the hole continues, the part beside the hole may be copied, but no face beyond it.
    """
    unfit, continued = (np.bincount(labels[area], minlength=LABEL_COUNT) for area in (grow(hole, _RIM), hole))
    unfit = (unfit == 0) | _LIVING
    unfit[UNKNOWN] = unfit[LAST_THING + 1 :] = False
    return np.asarray(unfit[labels] & ~((continued > 0)[labels] & grow(hole, _BESIDE)))


def _recolour(draft: np.ndarray, crop: Crop, invented: np.ndarray) -> None:
    """Give each invented class the colour of its visible part: the generator would give it the rim's."""
    for label in np.unique(crop.labels[invented & crop.hole]):
        own = crop.labels == label
        if (seen := own & ~crop.hole).any():
            made = own & invented & crop.hole
            draft[made] += crop.photo[seen].mean(0) - draft[made].mean(0)


def _smoothed(canvas: Canvas, region: Region, band: int) -> Layer:
    """The region filled from its rim alone."""
    near = region.box.padded(band + _RIM, canvas.size)
    colours, hidden = canvas.crop(near), canvas.pending[near.slices]
    filled = smooth_fill(colours, grow(region.on(near), 2) & ~hidden)
    return Layer(near, np.where(hidden[..., None], filled, colours), region, band)


def _plain_colour(canvas: Canvas, region: Region) -> np.ndarray | None:
    """The least and the most [2,3] of the colours just around a region, if they are all but one colour."""
    near = region.box.padded(_RIM, canvas.size)
    size = at_most(near.size, _GUIDE_SIDE)
    ring = grow(resize_mask(region.on(near), size, cover=0), 2)
    rim = canvas.crop(near, size)[ring & ~resize_mask(canvas.pending[near.slices], size, cover=0)]
    return np.stack([rim.min(0), rim.max(0)]) if len(rim) and np.ptp(rim, axis=0).max() <= _PLAIN else None


def _ramp(trust: np.ndarray, ends: tuple[float, float]) -> np.ndarray:
    return np.clip((trust - ends[0]) / (ends[1] - ends[0]), 0, 1)
