"""The simplest affine map that takes one outline to another."""

from itertools import product

import cv2
import numpy as np

from ..compositing.warp import Warp
from ..image.geometry import Box, Size, at_most, resize
from ..image.regions import Region

_SEARCH_SIDE = 48
_SEARCH_SCALES = 1.16 ** np.arange(-4, 5)
_SIDES = (64, 160, 400)  # The outlines are aligned at each of these sizes in turn.
_STEPS = 8
_BLUR = 1.2
_GAIN = 0.6  # More freedom must leave under this share of the misfit.
_EXACT = 0.02  # A misfit under this many pixels squared along the outline cannot be bettered.
_UNIT = np.eye(6).reshape(6, 2, 3)
_SHIFT = [_UNIT[2], _UNIT[5]]
# The directions in which a matrix may change: shifted, also scaled, also slimmed, also turned, also sheared.
_FREEDOMS = (
    _SHIFT,
    [*_SHIFT, _UNIT[0] + _UNIT[4]],
    [*_SHIFT, _UNIT[0], _UNIT[4]],
    [*_SHIFT, _UNIT[0] + _UNIT[4], _UNIT[1] - _UNIT[3]],
    list(_UNIT),
)


def fit_affine(old: Region, new: Region, frame: Size) -> Warp:
    """The map under which `old` looks most like `new` inside the frame. What leaves the frame may be missing."""
    view = new.box.padded(max(new.box.size) // 6 + 4, frame)
    levels = [_Level(old, new, view, at_most(view.size, side)) for side in _SIDES]
    found = _search(old, new, frame)
    centre = _centre(new)
    scales = np.diag(found.matrix)
    best, least = found, np.inf
    even = np.full(2, scales.mean())
    for freedom, start in zip(_FREEDOMS, (np.ones(2), even, scales, even, scales), strict=True):
        linear = np.diag(start)
        warp = Warp(np.column_stack([linear, found.matrix @ [*centre, 1] - linear @ centre]))
        for level in levels:
            warp, misfit = level.aligned(warp, np.array(freedom))
            if misfit > 2 * least and level is not levels[0]:
                break
        if misfit < _GAIN * least:
            best, least = warp, misfit
        if least < _EXACT:
            break
    # A shift by whole pixels copies them exactly.
    return Warp(np.rint(best.matrix)) if np.array_equal(best.matrix[:, :2], np.eye(2)) else best


def _centre(region: Region) -> np.ndarray:
    return np.array([region.box.left + region.box.right - 1, region.box.top + region.box.bottom - 1]) / 2


def _search(old: Region, new: Region, frame: Size) -> Warp:
    """The scales and the shift with the best overlap, on a coarse grid."""
    reduction = max(new.box.size) / _SEARCH_SIDE
    margin = _SEARCH_SIDE // 2
    size = (max(round(new.box.height / reduction), 1), max(round(new.box.width / reduction), 1))
    cell = np.array([new.box.width / size[1], new.box.height / size[0]])
    target = np.pad(resize(new.mask.astype(np.float32), size), margin)
    corner = np.array(new.box[:2]) - margin * cell
    down, across = (corner[i] + (np.arange(target.shape[1 - i]) + 0.5) * cell[i] for i in (1, 0))
    framed = np.outer((down > 0) & (down < frame[0]), (across > 0) & (across < frame[1])).astype(np.float32)
    shape = resize(old.mask.astype(np.float32), at_most(old.box.size, 2 * _SEARCH_SIDE))
    touches = new.box.padded(1, frame).size != (new.box.height + 2, new.box.width + 2)
    best = (-1.0, np.ones(2), np.zeros(2))
    for stretch in product(_SEARCH_SCALES[2 if touches else 3 : None if touches else 6], repeat=2):
        width, height = np.maximum(np.rint(np.multiply(size[::-1], stretch)), 1).astype(int).tolist()
        template = resize(shape, (height, width))
        shared, shown = (cv2.matchTemplate(plane, template, cv2.TM_CCORR) for plane in (target, framed))
        _, overlap, _, place = cv2.minMaxLoc(shared / (shown + target.sum() - shared))
        if overlap > best[0]:
            best = (overlap, np.array([width, height]) * cell, corner + place * cell)
    _, extent, start = best
    pivot, scale = np.array(old.box[:2]) - 0.5, extent / old.box.size[::-1]
    return Warp.about(tuple(pivot), tuple(scale), shift=tuple(start - 0.5 - pivot))


class _Level:
    """Both outlines, blurred, at one working size."""

    def __init__(self, old: Region, new: Region, view: Box, size: Size) -> None:
        self._view, self._size, self._reduction = view, size, view.width / size[1]
        self._target = cv2.GaussianBlur(resize(new.on(view).astype(np.float32), size), (0, 0), _BLUR)
        reduced = at_most(old.box.size, max(round(max(old.box.size) / self._reduction), 1))
        self._source = resize(old.mask.astype(np.float32), reduced)
        self._corner, self._cell = np.array(old.box[:2]) - 0.5, np.divide(old.box.size, reduced)[::-1]
        self._points = Warp(np.eye(2, 3)).sources(view, size)

    def aligned(self, warp: Warp, freedom: np.ndarray) -> tuple[Warp, float]:
        """`warp` after Gauss-Newton steps within `freedom` [N,2,3], and its misfit in pixels squared."""
        for _ in range(_STEPS):
            local = ((warp.sources(self._view, self._size) - self._corner) / self._cell - 0.5).astype(np.float32)
            moved = cv2.GaussianBlur(
                cv2.remap(self._source, local[..., 0], local[..., 1], cv2.INTER_LINEAR), (0, 0), _BLUR
            )
            slopes = np.dstack(
                [cv2.Sobel(moved + self._target, -1, *order, scale=1 / 16) for order in ((1, 0), (0, 1))]
            )
            edge = np.abs(slopes).sum(2) > 0.01
            slope = slopes[edge] / self._reduction @ np.linalg.inv(warp.matrix[:, :2])
            points = np.column_stack([self._points[edge], np.ones(len(slope))])
            jacobian = np.einsum("pi,nij,pj->pn", slope, freedom, points, optimize=True)
            error = self._target - moved
            step = np.tensordot(np.linalg.lstsq(jacobian, error[edge], rcond=None)[0], freedom, 1)
            if np.linalg.det((warp.matrix + step)[:, :2]) < 0.5 * np.linalg.det(warp.matrix[:, :2]):
                break
            warp = Warp(warp.matrix + step)
            if np.abs(points @ step.T).max(initial=0) < 0.05 * self._reduction:
                break
        length = np.square(np.gradient(np.pad(self._target, 1, "edge"))).sum()
        return warp, float(np.square(error).sum() / max(length, 1e-6)) * self._reduction**2
