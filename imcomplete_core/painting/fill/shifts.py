"""Finding the shifts that carry the picture around a hole onto itself: along its lines, or by a repeat of its pattern.

Each is a homography, so it follows perspective and goes round a circle. It starts as a guess at one place, and is
fitted outward from there to as much of the hole's surroundings as agrees with it. Points are x, then y.
"""

import cv2
import numpy as np

from ...image.masks import distance_to
from .colours import blur_over
from .guesses import matches, turns

_FITTED = 15
_PLAIN = ((20, 0), (70, 0), (0, 40))  # Always offered: a faint horizon or a flat wall gives nothing to fit.
SHIFTS = _FITTED + len(_PLAIN)

_RING = 28  # Pixels around the hole that shifts are fitted to.
_FULL_RING = 13_000  # A ring of fewer pixels gets fewer probes, spots and shifts.
_FAINT = 0.008  # Contrast under this is not raised.
_PROBES, _TURNS = 18, 16
_SPOTS = 150  # The small patches that a shift is fitted to.
_SPOT = np.dstack(np.meshgrid(range(-3, 4, 2), range(-3, 4, 2))).reshape(-1, 2)
_REACHES = np.geomspace(14, 250, 15)  # How far from its probe each step of a fit looks.
_UNIT = 64.0
_DAMPING = np.diag([1, 1, 0.02, 1, 1, 0.02, 2, 2]) / 60
_TOLERANCE = 0.1  # The share of a spot's contrast that a good fit leaves unexplained.
_SPANS = (40, 90)  # Short shifts are also tried repeated, to about these lengths.


def self_shifts(photo: np.ndarray, known: np.ndarray, hole: np.ndarray) -> np.ndarray:
    """At most SHIFTS homographies [K,3,3] that fit the `known` pixels of float RGB `photo` around `hole`."""
    grey = cv2.cvtColor(photo, cv2.COLOR_RGB2GRAY)[..., None]
    edges = blur_over(grey, known, 1.5) - blur_over(grey, known, 5)
    edges = (edges / np.sqrt(blur_over(np.square(edges), known, 6) + _FAINT**2))[..., 0] * known
    away, room = distance_to(hole), distance_to(~np.pad(known, 1))[1:-1, 1:-1]
    worth = (cv2.blur(np.square(edges), (9, 9)) + 0.02) / (away + 12) * (away < _RING)
    effort = float(np.clip(np.count_nonzero(known & (away < _RING)) / _FULL_RING, 0.25, 1))
    probes, offsets = matches(edges, room, worth, round(effort * _PROBES))
    spots, count = _spread(worth * (room > 5), round(effort * _SPOTS)), round(effort * _FITTED)
    if not len(probes) or not len(spots):
        return _translations(np.array(_PLAIN))
    fit = _Fit(edges, room > 1.5, spots)
    pairs, turned = turns(edges, spots, round(effort * _TURNS))
    shifts, starts = (
        np.concatenate([_translations(offsets), turned]),
        np.concatenate([np.stack([probes] * 2, 1), pairs]),
    )
    apart = np.square(starts[:, :, None] - spots).sum(3).min(1)
    for reach in _REACHES:
        shifts = fit.step(shifts, np.exp(-apart / (2 * reach**2)))
    shifts = fit.varied(shifts, count)
    if len(shifts):
        longer = np.concatenate([fit.repeated(shifts, span) for span in _SPANS])
        for _ in range(4):
            longer = fit.step(longer, 1.0)
        shifts = fit.varied(np.concatenate([shifts, longer]), count)
    return np.concatenate([shifts, _translations(np.array(_PLAIN))])


def _translations(offsets: np.ndarray) -> np.ndarray:
    shifts = np.tile(np.eye(3), (len(offsets), 1, 1))
    shifts[:, :2, 2] = offsets
    return shifts


def _moved(shifts: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Points [N,2] under each homography [K,3,3], as float32 [K,2,N]."""
    rows, lifting = shifts.reshape(-1, 3).astype(np.float32), np.ones((3, len(points)), np.float32)
    lifting[:2] = points.T
    lifted = (rows @ lifting).reshape(len(shifts), 3, -1)
    return np.asarray(lifted[:, :2] / np.maximum(lifted[:, 2:], 1e-3))


def _spread(worth: np.ndarray, count: int) -> np.ndarray:
    """At most `count` points [N,2] of positive worth, each the best of its own square."""
    side = max(int(np.sqrt(np.count_nonzero(worth) / (1.5 * count))), 2)
    padded = np.pad(worth, [(0, -length % side) for length in worth.shape])
    across = padded.shape[1] // side
    squares = padded.reshape(-1, side, across, side).swapaxes(1, 2).reshape(-1, side * side)
    best = squares.max(1)
    order = np.argsort(-best)[: min(count, np.count_nonzero(best))]
    inner = squares[order].argmax(1)
    return np.column_stack([order % across * side + inner % side, order // across * side + inner // side])


class _Fit:
    """Fits many homographies at once to the same `spots`, by robust inverse-compositional Gauss-Newton steps."""

    def __init__(self, edges: np.ndarray, usable: np.ndarray, spots: np.ndarray) -> None:
        self.spots, self.points = spots, (spots[:, None] + _SPOT).reshape(-1, 2)
        self.target = np.where(usable, edges, np.float32(np.nan))
        centre, where = spots.mean(0), (self.points[:, 1], self.points[:, 0])
        self.frame = np.array([[_UNIT, 0, centre[0]], [0, _UNIT, centre[1]], [0, 0, 1]])
        (x, y), (down, across) = ((self.points - centre) / _UNIT).T, (slope[where] for slope in np.gradient(edges))
        inward = -(across * x + down * y)
        columns = [across * x, across * y, across, down * x, down * y, down, inward * x, inward * y]
        self.slopes = np.column_stack(columns).astype(np.float32)
        each = self.slopes.reshape(len(spots), -1, 8)
        self.stiffness = (each.transpose(0, 2, 1) @ each).reshape(len(spots), 64)
        self.values = edges[where]
        self.energy = np.square(self.values).reshape(len(spots), -1).mean(1)

    def step(self, shifts: np.ndarray, weights: np.ndarray | float) -> np.ndarray:
        """Each shift a little closer to the spots that it already fits, which count by `weights` [K,spots]."""
        gaps, errors = self._errors(shifts)
        counted = (weights * _fitness(errors)).astype(np.float32)
        pull = (np.nan_to_num(gaps, copy=False) * counted[..., None]).reshape(len(shifts), -1) @ self.slopes
        change = np.linalg.solve((counted @ self.stiffness).reshape(-1, 8, 8) + _DAMPING, pull[..., None]) / _UNIT
        change = np.eye(3) + np.pad(change[..., 0], ((0, 0), (0, 1))).reshape(-1, 3, 3)
        shifts = shifts @ self.frame @ np.linalg.inv(self.frame @ change)
        return np.asarray(shifts / np.cbrt(np.linalg.det(shifts))[:, None, None])

    def repeated(self, shifts: np.ndarray, span: float) -> np.ndarray:
        """Each shift as many times as makes it about `span` pixels long, and at least once."""
        lengths = np.linalg.norm(self._flows(shifts), axis=1).mean(1).clip(4, span)
        return np.stack([*map(np.linalg.matrix_power, shifts, np.rint(span / lengths).astype(int))])

    def varied(self, shifts: np.ndarray, count: int) -> np.ndarray:
        """The few shifts that together explain most spots. Any short shift fits, so each is also tried repeated."""
        tried = (shifts, self.repeated(shifts, _SPANS[0]))
        errors = np.mean([np.fmin(self._errors(each)[1], self._errors(np.linalg.inv(each))[1]) for each in tried], 0)
        flows = self._flows(shifts)
        lengths = np.linalg.norm(flows, axis=1)
        fitness, unexplained, chosen = _fitness(errors) * (lengths > 4), self.energy.copy(), list[int]()
        while len(chosen) < count and (gains := fitness @ unexplained).max() > 0:
            chosen.append(best := int(gains.argmax()))
            unexplained *= 1 - fitness[best] / 2
            apart = np.minimum(np.abs(flows - flows[best]).sum(1), np.abs(flows + flows[best]).sum(1))
            fitness *= 1 - (apart < 3 + 0.15 * lengths[best]) * np.minimum(2 * fitness[best], 1)
            fitness[best] = 0
        return shifts[chosen]

    def _flows(self, shifts: np.ndarray) -> np.ndarray:
        return np.asarray(_moved(shifts, self.spots) - self.spots.T)

    def _errors(self, shifts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each point's difference [K,spots,16] and each spot's relative error; NaN where it lands on nothing."""
        places = _moved(shifts, self.points)
        there = cv2.remap(self.target, places[:, 0], places[:, 1], cv2.INTER_LINEAR, borderValue=(np.nan,))
        gaps = (there - self.values).reshape(len(shifts), len(self.spots), -1)
        return gaps, np.einsum("ksp,ksp->ks", gaps, gaps) / (len(_SPOT) * (self.energy + 0.05))


def _fitness(errors: np.ndarray) -> np.ndarray:
    return np.asarray(np.nan_to_num(1 / np.square(1 + errors / _TOLERANCE)))
