"""An object's cast shadow: dark patches at its feet are outlined, and kept if they look and lie like its shadow."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from ..image.geometry import Box, resize
from ..image.masks import components, distance_to, grow
from .ground import Ground, footing, local_mean
from .marks import hull
from .survey import Survey

_BLACK = 0.03  # Added before each logarithm, so that noise in the dark is no edge.
_DARK = 0.25  # A log ratio to the lit ground.
_SEEDS = 3
_RISES = (0.12, 0.22, 0.35, 0.5, 0.7, 0.95, 1.25)  # How much lighter than its seed a patch may get, as log ratios.
_SKYLIGHT = np.array([0.45, 0.72, 1.2], np.float32)
_SURE, _DOUBTFUL = 0.5, 0.25
_SMALLEST = 0.015  # Of the object's area.
_TOUCHING = 0.04  # Of the object's longer side.

# Each cue scales a patch's score, from 0 at its first value to 1 at its second.
_CUES = {
    "share of the edge that is lighter outside": (0.55, 0.92),
    "contrast": (0.12, 0.36),
    "contrast over the ground's own": (1.0, 2.8),
    "change of hue": (0.12, 0.04),
    "raggedness": (1.8, 1.3),
    "unevenness": (0.55, 0.3),
    "hull over the object's box": (2.2, 0.9),
    "on a surface": (0.15, 0.5),
    "share above the object's middle": (0.6, 0.2),
    "area over the object's": (4, 2),
    "share of the edge on the frame": (0.45, 0.15),
    "reach to both sides": (0.8, 0.4),
}


class _Patch(NamedTuple):
    """`gap` is its distance from the object's feet, over the object's longer side."""

    mask: np.ndarray
    score: float
    gap: float


def cast_shadow(survey: Survey, ground: Ground) -> tuple[np.ndarray, bool]:
    """The shadow as a mask of the ground's crop, and whether a dark patch was left in doubt."""
    search = _Search(ground)
    patches = [patch for seed in search.seeds() for patch in search.patches(survey, seed)]
    sure = [each for each in patches if each.score >= _SURE and not search.is_shared(each.mask)]
    shadow = np.logical_or.reduce([np.zeros(ground.size, bool), *(p.mask for p in sure if p.gap <= _TOUCHING)])
    if np.count_nonzero(shadow) < 0.1 * search.body:  # An object in the air has its shadow some way off.
        apart = (each for each in sure if each.score >= 0.7 + 0.3 * each.gap and search.is_beneath(each.mask))
        shadow |= next((each.mask for each in apart), False)
    if shadow.any():
        beside = grow(shadow, 2 * _TOUCHING * search.extent)
        pieces = (each.mask for each in sure if (each.mask & beside).any() and each.mask.sum() < shadow.sum())
        shadow = search.with_fringe(np.logical_or.reduce([shadow, *pieces]))
    left = (each.mask & ~shadow for each in patches if each.score >= _DOUBTFUL and each.gap <= 3 * _TOUCHING)
    return shadow, any(np.count_nonzero(mask) > max(0.05 * search.body, 0.5 * shadow.sum()) for mask in left)


class _Search:
    def __init__(self, ground: Ground) -> None:
        self.ground, self.box = ground, Box.around(ground.caster)
        self.extent, self.body = max(self.box.size), np.count_nonzero(ground.caster)
        self.level = np.log(cv2.GaussianBlur(ground.colours, (0, 0), 0.7).mean(2) + _BLACK)
        self.free = ~grow(ground.things, 1)
        self.away = distance_to(footing(ground.caster)) / self.extent

    @cached_property
    def dark(self) -> np.ndarray:
        """How much darker than the lit ground nearby each pixel is."""
        size = (max(self.ground.size[0] // 4, 1), max(self.ground.size[1] // 4, 1))
        small = resize(self.level, size)[..., None]
        known = resize((self.free & (self.ground.surface > 0.3)).astype(np.float32), size) > 0.5
        lit = local_mean(small, known, self.extent / 12)
        for _ in range(2):
            lit = local_mean(small, known & (small > lit - 0.1)[..., 0], self.extent / 12)
        return (
            resize(np.where(grow(known, self.extent / 6), lit[..., 0], np.float32(-4)), self.ground.size) - self.level
        )

    def seeds(self) -> Iterator[np.ndarray]:
        """The dark places that are most worth a look: at the object's feet, or under it if it is in the air."""
        rows, columns = np.ogrid[: self.ground.size[0], : self.ground.size[1]]
        under = (rows > self.box.bottom) & (np.abs(2 * columns - self.box.left - self.box.right) < 2 * self.extent)
        near = ((self.away < 0.4) & (rows > self.box.bottom - 0.3 * self.extent)) | (under & (self.away < 1.3))
        worth = np.minimum(self.dark, 1) * (np.exp(-self.away / 0.1) + 0.03) * self.ground.surface
        seeds = [
            each for each in components((self.dark > _DARK) & near & self.free)[:30] if each.area > 0.004 * self.body
        ]
        seeds.sort(key=lambda each: -worth[each.box.slices][each.mask].sum())
        return (each.on(Box.of(self.ground.size)) for each in seeds[:_SEEDS])

    def patches(self, survey: Survey, seed: np.ndarray) -> Iterator[_Patch]:
        """The best outline of a dark place, and of the rest of it if that leaves much out."""
        for _ in range(2):
            if 2 * np.count_nonzero(seed) < _SMALLEST * self.body:
                return
            depth = np.minimum(distance_to(~seed), 4) * cv2.blur(self.dark, (3, 3)) * np.exp(-self.away / 0.3)
            point = divmod(int(depth.argmax()), self.ground.size[1])
            outlines = (*self.ground.answers(survey, point), *self.levels(point))
            yield (best := max(map(self.judged, outlines), key=self.preference))
            if not best.score or 3 * np.count_nonzero(best.mask & seed) >= 2 * np.count_nonzero(seed):
                return
            seed = seed & ~grow(best.mask, 3)

    def levels(self, point: tuple[int, int]) -> Iterator[np.ndarray]:
        """The ever larger patches around a point that stay under a brightness."""
        base = cv2.blur(self.level, (3, 3))[point]
        for rise in _RISES:
            parts = cv2.connectedComponents(((self.level < base + rise) & self.free).view(np.uint8))[1]
            if parts[point]:
                yield parts == parts[point]

    def judged(self, outline: np.ndarray) -> _Patch:
        mask = outline & self.free
        area, around = np.count_nonzero(mask), Box.around(mask)
        if not _SMALLEST * self.body < area < 4 * self.body:
            return _Patch(mask, 0, 0)
        crop = around.padded(12, self.ground.size).slices
        own, level, colours = mask[crop], self.level[crop], self.ground.colours[crop]
        out, core = np.where(self.free[crop], distance_to(own), 0), grow(own, -1)
        ring, beyond, core = (
            (out > 1.5) & (out <= 3.5),
            (out > 3.5) & (out <= 10),
            core if core.sum() > 0.3 * area else own,
        )
        if min(ring.sum(), beyond.sum()) < 8:
            return _Patch(mask, 0, 0)
        rise = level - local_mean(level[..., None], core, 4)[..., 0]
        contrast = min(np.median(rise[ring]), np.median(rise[beyond]))
        spread = _spread((level - local_mean(level[..., None], out > 1.5, 6)[..., 0])[beyond])
        smooth = cv2.GaussianBlur(own.astype(np.float32), (0, 0), 1.2) > 0.35
        on_frame = mask[-1].sum() + mask[:, 0].sum() + mask[:, -1].sum()
        cues = {
            "share of the edge that is lighter outside": np.mean(rise[ring] > max(0.4 * contrast, 0.1)),
            "contrast": contrast,
            "contrast over the ground's own": contrast / (spread + 0.03),
            "change of hue": _hue_change(np.median(colours[ring], 0), np.median(colours[core], 0)),
            "unevenness": _spread(level[core]) / max(contrast, 0.3),
            "hull over the object's box": np.count_nonzero(hull(own))
            / self.extent
            / max(self.box.height, self.extent / 2),
            "raggedness": _perimeter(own) / max(_perimeter(smooth), 1),
            "on a surface": self.ground.surface[crop][ring | own].mean(),
            "share above the object's middle": mask[: self.box.top + self.box.height // 2].sum() / area,
            "area over the object's": area / self.body,
            "share of the edge on the frame": on_frame / _perimeter(own),
            "reach to both sides": min(self.box.left - around.left, around.right - self.box.right) / self.extent,
        }
        shares = [np.clip((cues[name] - none) / (full - none), 0, 1) for name, (none, full) in _CUES.items()]
        return _Patch(mask, float(np.prod(shares)), float(self.away[mask].min()))

    def preference(self, patch: _Patch) -> float:
        """Of two good outlines, the larger is likelier to be all of the shadow."""
        return patch.score * min(np.count_nonzero(patch.mask) / self.body, 1) ** 0.25

    def is_beneath(self, mask: np.ndarray) -> bool:
        """Whether a patch lies where the shadow of a jumping object would: close by, or alone and right below."""
        around = Box.around(mask)
        alone = around.padded(1, self.ground.size).size == (around.height + 2, around.width + 2)
        near = self.away[mask].min() < 0.2
        alone &= abs(around.left + around.right - self.box.left - self.box.right) < 1.2 * self.extent
        return (
            (alone or near)
            and around.top > self.box.bottom - 0.1 * self.extent
            and 0.08 * self.body < mask.sum() < 0.8 * self.body
        )

    def is_shared(self, mask: np.ndarray) -> bool:
        """Whether an object that stays stands in it too, and is large enough to have cast much of it."""
        reach = grow(mask, 3)
        return any(
            (footing(each) & reach).any() and each.sum() > max(0.5 * self.body, 0.3 * mask.sum())
            for each in self.ground.staying
            if each.any()
        )

    def with_fringe(self, shadow: np.ndarray) -> np.ndarray:
        """With the thin and faint parts that an outline misses, such as the shadows of legs."""
        faint = (
            (self.dark > max(0.5 * np.median(self.dark[shadow]), 0.6 * _DARK))
            & self.free
            & grow(shadow, 0.15 * self.extent)
        )
        parts = cv2.connectedComponents(grow(faint | shadow, 1).view(np.uint8))[1]
        fringe = faint & np.isin(parts, np.unique(parts[shadow])) & (self.ground.surface > 0.5)
        # Where much of it goes on into the dark, the fringe is something else.
        return shadow | fringe if self.judged(shadow | fringe).score >= 0.7 else shadow


def _hue_change(lit: np.ndarray, shaded: np.ndarray) -> float:
    """How far a colour is from any that `lit` can have in shade: duller or deeper, and bluer from the sky."""
    depths, blues = np.array([0, 0.3, 0.6, 1, 1.5, 2])[:, None, None], np.linspace(0, 1, 6)[:, None]
    possible = ((lit + _BLACK) ** depths * _SKYLIGHT**blues).reshape(-1, 3)
    possible /= np.linalg.norm(possible, axis=1, keepdims=True)
    return float(np.linalg.norm(np.cross(possible, shaded), axis=1).min() / (np.linalg.norm(shaded) + 0.3))


def _spread(values: np.ndarray) -> float:
    """A standard deviation that a few outliers do not move."""
    return float(np.subtract(*np.quantile(values, (0.84, 0.16))) / 2)


def _perimeter(mask: np.ndarray) -> int:
    padded = np.pad(mask, 1)
    return int(np.count_nonzero(np.diff(padded, axis=0)) + np.count_nonzero(np.diff(padded, axis=1)))
