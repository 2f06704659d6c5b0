"""Where each self-shift leads from inside a hole, and the evidence that what it finds there belongs in the hole.

A shift is repeated until it reaches the visible picture. Forward and backward it gives two leads, which can be held
against each other. Leads are followed from cells of two pixels, and evidence is given for blocks of two cells.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from ...image.geometry import Box, resize, resize_mask
from ...image.masks import distance_to, grow, smooth_fill
from .colours import blur_over
from .shifts import self_shifts

CELL = 2
BLOCK = 2 * CELL  # It must divide each side of a crop.
_MOST_STEPS = 32
_HIDDEN, _VISIBLE, _OUTSIDE = range(3)
_NEAR, _FAR = 1.0, 3.0  # Evidence is pooled over both, in blocks.
_QUIET = 1e-5  # A squared difference that nobody sees.


@dataclass(frozen=True, eq=False)
class Leads:
    """K leads over `box`, which is in the crop's pixels.

    For each cell, `flows` [K,h,w,2] is the way to its source in pixels, and `values` [K,h,w,4] the `bands` there.
    For each block, `evidence` is [K,h,w,EVIDENCE], and `steps` [K,h,w] counts the shift's repeats; 0 found nothing.
    `wanted` [h,w] marks the blocks of the hole and its rim.
    """

    box: Box
    flows: np.ndarray
    values: np.ndarray
    steps: np.ndarray
    evidence: np.ndarray
    wanted: np.ndarray


def bands(photo: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Cells of float RGB as [h,w,4]: the edges of their grey levels, and their colours without edges."""
    broad = blur_over(photo, known, 4)
    return np.dstack([cv2.cvtColor(blur_over(photo, known, 0.5) - broad, cv2.COLOR_RGB2GRAY), broad])


def find_leads(photo: np.ndarray, known: np.ndarray, hole: np.ndarray) -> Leads:
    """The leads from `hole` to the `known` pixels of float RGB `photo`, whose other pixels are not read."""
    photo, size = photo * known[..., None], (len(hole) // CELL, hole.shape[1] // CELL)
    seen, wanted = ~resize_mask(~known, size, cover=0), grow(resize_mask(hole, size, cover=0), 4)
    left, top, right, bottom = Box.around(wanted)
    box = Box(left - left % 2, top - top % 2, right + right % 2, bottom + bottom % 2)
    to_pixels = np.array([[CELL, 0, (CELL - 1) / 2], [0, CELL, (CELL - 1) / 2], [0, 0, 1]])
    cells = _Cells(resize(photo, size), seen, wanted, box)
    pairs = map(cells.follow, np.linalg.inv(to_pixels) @ self_shifts(photo, known, hole) @ to_pixels)
    flows, values, steps, evidence = map(np.stack, zip(*(lead for pair in pairs for lead in pair), strict=True))
    blocks = halved(cells.wanted.astype(np.float32)) > 0
    return Leads(Box(*(CELL * edge for edge in box)), flows * CELL, values, steps, np.log(evidence + _QUIET), blocks)


def pooled(planes: np.ndarray, sigma: float = _NEAR) -> np.ndarray:
    """Values of cells as their means around each block."""
    return _blurred(halved(planes), sigma)


def halved(planes: np.ndarray) -> np.ndarray:
    return resize(planes, (len(planes) // 2, planes.shape[1] // 2))


class _Cells:
    """A crop as cells. Errors are summed in four planes: in edges, the edges themselves, in colour, and their count."""

    def __init__(self, colours: np.ndarray, seen: np.ndarray, wanted: np.ndarray, box: Box) -> None:
        self.bands = bands(colours, seen)
        self.visible = np.where(seen[..., None], self.bands, np.float32(np.nan))
        self.state = cv2.erode(seen.view(np.uint8), np.ones((3, 3), np.uint8), borderValue=(_HIDDEN,))
        self.places = np.dstack(np.meshgrid(range(box.left, box.right), range(box.top, box.bottom))).astype(np.float32)
        self.wanted, self.blocks = wanted[box.slices], Box(*(edge // 2 for edge in box)).slices
        self.smooth = halved(smooth_fill(self.bands[..., 1:], seen)[box.slices])
        self.depth = halved(distance_to(seen)[box.slices]) + 1

    def follow(self, shift: np.ndarray) -> list[tuple[np.ndarray, ...]]:
        """Both leads of a shift: flows, values, steps and evidence."""
        ways = (shift, np.linalg.inv(shift))
        sources, steps = zip(*map(self._orbit, ways), strict=True)
        values = [_at(self.bands, source) for source in sources]
        misfits = [pooled(_errors(self.visible, self._stepped(way))) for way in ways]
        near, both = misfits[0] + misfits[1], np.where((steps[0] > 0) & (steps[1] > 0), np.float32(1), np.nan)
        far, ends = _blurred(near, _FAR), halved(_errors(values[0], values[1] * both[..., None]))
        shared = [
            _means(sums) for sums in (_blurred(ends, _NEAR), _blurred(ends, _FAR), near[self.blocks], far[self.blocks])
        ]
        leads: list[tuple[np.ndarray, ...]] = []
        for source, count, value, misfit in zip(sources, steps, values, misfits, strict=True):
            flow, there = source - self.places, (source[::2, ::2] - 0.5) / 2
            lost = halved((self.wanted & (count == 0)).astype(np.float32)) > 0
            evidence = [
                *shared,
                _means(_at(misfit, there)),
                _means(_at(far, there)),
                np.linalg.norm(flow[::2, ::2], axis=2) + 1,
                count[::2, ::2] + 1,
                self.depth,
                pooled(np.square(value[..., 0])),
                _blurred(np.square(halved(value)[..., 1:] - self.smooth), _NEAR) @ np.ones(3, np.float32),
            ]
            leads.append((flow, value, np.maximum(count[::2, ::2], 1) * ~lost, np.dstack(evidence)))
        return leads

    def _orbit(self, shift: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The first visible place that repeating the shift reaches from each cell, and after how many steps, or 0."""
        sources, steps = self.places.reshape(-1, 2).copy(), np.zeros(self.wanted.size, np.float32)
        going = np.flatnonzero(self.wanted)
        places: np.ndarray = sources[going][None]
        for step in range(1, _MOST_STEPS + 1):
            places = cv2.perspectiveTransform(places, shift)
            state = cv2.remap(self.state, places, None, cv2.INTER_NEAREST, borderValue=(_OUTSIDE,))
            arrived, hidden = np.flatnonzero(state == _VISIBLE), np.flatnonzero(state == _HIDDEN)
            sources[going[arrived]], steps[going[arrived]] = places[0].take(arrived, 0), step
            going, places = going[hidden], places.take(hidden, 1)
            if not len(going):
                break
        return sources.reshape(self.places.shape), steps.reshape(self.wanted.shape)

    def _stepped(self, shift: np.ndarray) -> np.ndarray:
        flags, size = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, self.state.shape[::-1]
        return cv2.warpPerspective(self.visible, shift, size, flags=flags, borderValue=(np.nan,) * 4)


def _errors(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The four planes of errors between two sets of `bands`, which are all 0 where either is NaN."""
    edge, red, green, blue = cv2.split(np.square(first - second))
    one = edge * 0 + 1
    strength = (np.square(first[..., 0]) + np.square(second[..., 0])) / 2
    return cv2.patchNaNs(cv2.merge([edge, strength, red + green + blue, one]), 0)


def _means(sums: np.ndarray) -> np.ndarray:
    means = sums / (sums[..., 3:] + 1e-4)
    means[..., 3] = sums[..., 3] + 1e-3
    return means


def _blurred(planes: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(planes, (0, 0), sigma)


def _at(planes: np.ndarray, places: np.ndarray) -> np.ndarray:
    return cv2.remap(planes, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
