"""Smooth maps that follow an outline where no affine one does. Points are complex numbers here: x + iy."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from ..compositing.warp import Warp, spline_weights
from ..image.geometry import Box, Size, at_most, resize, resize_mask
from ..image.masks import grow
from ..image.regions import Region
from ..selection.things import NOWHERE

_CELLS = 16  # Along the longer side of the new outline.
_SIDE = 384  # Outlines are traced at this size.
_POINTS = 400
_STIFFNESS = (3e-2, 4e-3, 5e-4, 6e-5)
_ROUNDS = 20
_FACING = 0.06  # Of the object's size: the distance that counts as much as two opposite normals.
_OUTLIER = 0.08  # Of the object's size. Points much further from the other outline are a lobe or a cut.
_OUTSIDE, _STRAIGHT = 0.05, 2000.0  # Stiffness around the object and along its straight edges, against the usual.
_RIGID = 1.0  # The firmness of a face.


class Rigidity(NamedTuple):
    """What must keep its shape, on the picture before the edit: `faces` wholly, and `lines` their straightness."""

    faces: Region
    lines: Region


def fit_bends(old: Region, new: Region, frame: Size, start: Warp, rigid: Rigidity) -> Iterator[Warp]:
    """Maps that take `old` ever closer to `new`, each more supple than the last."""
    spline, size = _Spline(new.box, frame, start), max(old.box.size)
    (goals, goal_normals), (points, normals) = _traced(old, frame, 3 * _POINTS), _traced(new, frame, _POINTS)
    if not (len(goals) and len(points)):
        return
    weights, base = spline.weights(points), spline.affine(points)
    apart = np.abs(normals[:, None] - goal_normals) ** 2 * (_FACING * size / 2) ** 2
    bend = np.zeros(weights.shape[1], complex)
    for stiffness in _STIFFNESS:
        energy, pull = spline.energy(bend, old, rigid, stiffness)
        solver = np.linalg.inv(weights.T @ weights / len(points) + energy)
        for _ in range(_ROUNDS):
            moved = base + weights @ bend
            wanted = moved + _attraction(moved, goals, apart, _OUTLIER * size)
            bend = solver @ (weights.T @ (wanted - base) / len(points) + pull)
        yield spline.warp(bend)


def keep_faces(old: Region, frame: Size, start: Warp, faces: Region, zoom: float) -> Warp:
    """The affine map `start`, bent just enough that `faces` keep their shape, at `zoom` times their size."""
    new = start.reach(old.box).intersect(Box.of(frame))
    spline = _Spline(new, frame, start)
    bend = np.zeros(len(spline.nodes), complex)
    # The object is held most firmly at its feet and its top, so that it keeps its footing and gets its height.
    level = np.clip((spline.nodes.imag - new.top) / new.height, 0, 1)
    held = np.diag(0.05 + level**4 + 4 * (level == 0)) / len(level)
    for _ in range(2):
        energy, pull = spline.energy(bend, old, Rigidity(faces, NOWHERE), _STIFFNESS[1], zoom)
        bend = np.linalg.solve(energy + held, pull)
    return spline.warp(bend)


def _attraction(moved: np.ndarray, goals: np.ndarray, apart: np.ndarray, reach: float) -> np.ndarray:
    """Each point's step towards its nearest goal, and towards the goals whose nearest point it is."""
    steps = (goals - moved[:, None]).astype(np.complex64)
    costs = steps.real**2 + steps.imag**2 + apart
    rows = np.concatenate([np.arange(len(moved)), costs.argmin(0)])
    columns = np.concatenate([costs.argmin(1), np.arange(len(goals))])
    share = np.where(np.arange(len(rows)) < len(moved), 1, len(moved) / len(goals))
    pulls = steps[rows, columns] * share / (1 + (costs[rows, columns] / reach**2) ** 2)
    return np.asarray((np.bincount(rows, pulls.real) + 1j * np.bincount(rows, pulls.imag)) / np.bincount(rows, share))


def _traced(region: Region, frame: Size, count: int) -> tuple[np.ndarray, np.ndarray]:
    """At most `count` points along the outline, except where it runs along the frame, and their unit normals."""
    view = region.box.padded(max(region.box.size) // 50 + 2, frame)
    size = at_most(view.size, _SIDE)
    soft = cv2.GaussianBlur(resize(region.on(view).astype(np.float32), size), (0, 0), 1.5)
    inside = resize_mask(region.on(view), size)
    rows, columns = np.nonzero(inside & ~grow(inside, -1))
    slopes = cv2.Sobel(soft, -1, 1, 0)[rows, columns] + 1j * cv2.Sobel(soft, -1, 0, 1)[rows, columns]
    points = view.left + (columns + 0.5) * view.width / size[1] + 1j * (view.top + (rows + 0.5) * view.height / size[0])
    chosen = np.random.default_rng(0).permutation(len(rows))[:count]
    return points[chosen] - (0.5 + 0.5j), slopes[chosen] / (np.abs(slopes[chosen]) + 1e-6)


class _Spline:
    """A grid of control points around a new outline, which bends an affine map."""

    def __init__(self, around: Box, frame: Size, start: Warp) -> None:
        self._start, self._box = start, around.padded(max(around.size) // 10 + 2, frame)
        self._shape = tuple(max(round(_CELLS * side / max(self._box.size)), 1) + 3 for side in self._box.size)
        self._cell = np.divide(self._box.size, np.subtract(self._shape, 3))
        down, across = ((np.arange(count) - 1) * cell for count, cell in zip(self._shape, self._cell, strict=True))
        self.nodes = (self._box.left + across + 1j * (self._box.top + down[:, None])).ravel()

    def weights(self, points: np.ndarray) -> np.ndarray:
        rows = spline_weights((points.imag - self._box.top) / self._box.height, self._shape[0])
        columns = spline_weights((points.real - self._box.left) / self._box.width, self._shape[1])
        return (rows[:, :, None] * columns[:, None]).reshape(len(points), -1)

    def affine(self, points: np.ndarray) -> np.ndarray:
        across, down, shift = self._start.matrix[0] + 1j * self._start.matrix[1]
        return np.asarray(across * points.real + down * points.imag + shift)

    def warp(self, bend: np.ndarray) -> Warp:
        return Warp(
            self._start.matrix, np.float32(np.stack([bend.real, bend.imag], 1)).reshape(*self._shape, 2), self._box
        )

    def energy(
        self, bend: np.ndarray, old: Region, rigid: Rigidity, stiffness: float, zoom: float | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The quadratic and the linear part of what it costs to bend the object, and to stretch its faces.

        A face may turn and change its size, unless its `zoom` is given.
        """
        sources, count = self.affine(self.nodes) + bend, len(bend)
        inside, faces, lines = (self._share(region, sources) for region in (old, *rigid))
        firmness = stiffness * (_OUTSIDE + np.minimum(4 * inside, 1) + _STRAIGHT * lines) + _RIGID * faces
        unit = np.eye(count, dtype=np.float32).reshape(*self._shape, count)
        energy, pull = 1e-7 * np.eye(count, dtype=complex), np.zeros(count, complex)
        for axes, times in (((0, 0), 1), ((1, 1), 1), ((0, 1), 2)):
            curve = np.diff(np.diff(unit, axis=axes[0]), axis=axes[1]).reshape(-1, count)
            energy += curve.T @ (curve * (np.abs(curve) @ firmness * times / 4)[:, None])
        # A map keeps shapes where its derivative down is i times its derivative across.
        down, across = (np.gradient(unit, self._cell[i], axis=i).reshape(count, count)[faces > 0] for i in range(2))
        has_across, has_down, _ = self._start.matrix[0] + 1j * self._start.matrix[1]
        errors = [(across + 1j * down, has_across + 1j * has_down)]
        if zoom:
            errors = [(across, has_across - 1 / zoom), (down, has_down - 1j / zoom)]
        for rows, error in errors:
            weighted = rows.conj().T * (_RIGID * faces[faces > 0] * self._cell.prod())
            energy, pull = energy + weighted @ rows, pull - weighted.sum(1) * error
        return energy, pull

    def _share(self, region: Region, sources: np.ndarray) -> np.ndarray:
        """How much of the cell around each old point lies in a region."""
        if not region.box.area:
            return np.zeros(len(sources))
        offsets = np.linspace(-0.5, 0.5, 7) * self._cell[1] / self._start.zoom
        points = sources[:, None] + (offsets + 1j * offsets[:, None]).ravel() - complex(*region.box[:2])
        rows, columns = np.rint(points.imag).astype(int), np.rint(points.real).astype(int)
        within = (rows >= 0) & (rows < region.box.height) & (columns >= 0) & (columns < region.box.width)
        return np.asarray((region.mask[rows * within, columns * within] & within).mean(1))
