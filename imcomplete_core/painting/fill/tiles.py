"""Choosing a source for each tile of a hole, on a small grid of cells. A place is a tile's first row and column."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...image.geometry import Box
from ...image.masks import distance_to

Place = tuple[int, int]

TILE = 12  # In cells. Tiles overlap by half.
_STEP = TILE // 2
_SOURCE_STEP = 2
_SHORTLIST = 32
_MOST_LABELS = 12
_NEIGHBOURS = [(down, across) for down in (-_STEP, 0, _STEP) for across in (-_STEP, 0, _STEP) if down or across]

# What a match costs, beside the mean squared difference of its colours.
_MEAN_IGNORED = 0.4  # This much of a difference in mean colour is free, because tinting removes it.
_ROUGHNESS = 0.2
_LABEL = 0.01
_DOWN, _ACROSS = 0.01, 0.001  # Things change size and focus down a photo more than across it.
_OVERLAP = 0.5
_FLOOR = 3e-4
# Factors on that cost.
_REUSE = 0.35
_FOLLOWING = 0.85
_HINTED = 0.7
_CHANCE = 0.15


@dataclass(frozen=True)
class Grid:
    """A crop as cells of `scale` pixels a side, with a margin of one tile all round.

    `colours` is the picture where it is `readable` and the guide elsewhere. `roughness` is the strength of the
    detail within a cell, as seen or as expected. `wanted` marks the cells to paint.
    """

    scale: int
    colours: np.ndarray
    roughness: np.ndarray
    labels: np.ndarray
    readable: np.ndarray
    wanted: np.ndarray


def tile_at(place: Place) -> tuple[slice, slice]:
    return slice(place[0], place[0] + TILE), slice(place[1], place[1] + TILE)


class Matcher:
    """Shortlists sources for every tile at once, then picks for one tile at a time, from the hole's edge inward."""

    def __init__(self, grid: Grid, random: np.random.Generator) -> None:
        self.random = random
        # One spare cell all round a source leaves room to align it at full resolution.
        whole = cv2.erode(grid.readable.view(np.uint8), np.ones((TILE + 2, TILE + 2), np.uint8), anchor=(1, 1))
        self.sources = np.argwhere(whole[::_SOURCE_STEP, ::_SOURCE_STEP]) * _SOURCE_STEP
        self.numbers = {place: number for number, place in enumerate(map(tuple, self.sources.tolist()))}
        self.targets = _targets(grid, random) if len(self.sources) else []
        self.tiles = sliding_window_view(grid.colours, (TILE, TILE, 3))[:, :, 0]
        self.uses = np.zeros(grid.labels.shape, np.float32)
        self.chosen: dict[Place, Place] = {}
        if self.targets:
            wanted, offered = np.split(
                _describe(grid, np.concatenate([self.targets, self.sources])), [len(self.targets)]
            )
            self.costs = wanted @ (-2 * offered.T)
            self.costs += np.square(offered).sum(1)
            self.costs += np.square(wanted).sum(1, keepdims=True) + _FLOOR
            count = min(_SHORTLIST, len(offered))
            self.shortlists = np.argpartition(self.costs, count - 1, axis=1)[:, :count]

    def choose(self, index: int, painted: np.ndarray, settled: np.ndarray, hint: Place | None) -> Place:
        """The source of target `index`, given its cells as `painted` so far, and how `settled` each is, 0 to 1."""
        row, column = target = self.targets[index]
        leads = [
            (source[0] - down, source[1] - across)
            for down, across in _NEIGHBOURS
            if (source := self.chosen.get((row + down, column + across)))
        ]
        factors = dict.fromkeys(self.shortlists[index].tolist(), 1.0)
        factors |= {self.numbers[lead]: _FOLLOWING for lead in leads if lead in self.numbers}
        if hint and (near := (hint[0] - hint[0] % _SOURCE_STEP, hint[1] - hint[1] % _SOURCE_STEP)) in self.numbers:
            factors[self.numbers[near]] = _HINTED
        numbers = list(factors)
        rows, columns = self.sources[numbers].T
        gaps = (self.tiles[rows, columns] - painted).reshape(len(numbers), -1, 3)
        share = settled.ravel() / TILE**2
        spread = (np.square(gaps).transpose(0, 2, 1) @ share - np.square(share @ gaps) / (share.sum() + 1e-6)).mean(1)
        costs = (self.costs[index, numbers] + _OVERLAP * spread) * (1 + _REUSE * self.uses[rows, columns])
        costs *= (1 + _CHANCE * self.random.random(len(numbers))) * list(factors.values())
        top, left = self.chosen[target] = int(rows[costs.argmin()]), int(columns[costs.argmin()])
        self.uses[top - _STEP + 2 : top + _STEP - 1, left - _STEP + 2 : left + _STEP - 1] += 1
        return top, left


def _targets(grid: Grid, random: np.random.Generator) -> list[Place]:
    """The tiles whose middle holds a wanted cell, nearest to the visible picture first."""
    box, rim = Box.around(grid.wanted), (TILE - _STEP) // 2
    down, across = random.integers(_STEP, size=2).tolist()
    depth = distance_to(grid.readable)
    places = [
        (row - rim, column - rim)
        for row in range(box.top - down, box.bottom, _STEP)
        for column in range(box.left - across, box.right, _STEP)
        if grid.wanted[row : row + _STEP, column : column + _STEP].any()
    ]
    return sorted(places, key=lambda place: depth[place[0] + _STEP, place[1] + _STEP])


def _describe(grid: Grid, places: np.ndarray) -> np.ndarray:
    """One row a tile, so that the squared distance between two rows is the cost of matching them."""

    def taps(planes: np.ndarray, step: int) -> np.ndarray:
        means = np.atleast_3d(cv2.blur(planes, (step, step), anchor=(0, 0)))
        windows = sliding_window_view(means, (TILE, TILE), (0, 1))[..., ::step, ::step]  # type: ignore[call-overload]
        return np.reshape(windows[places[:, 0], places[:, 1]], (len(places), means.shape[2], -1)) * (step / TILE)

    colours = taps(grid.colours - 0.5, 2)
    colours -= _MEAN_IGNORED * colours.mean(2, keepdims=True)
    counts = np.bincount(grid.labels[grid.wanted])
    present = [label for label in np.argsort(-counts, kind="stable")[:_MOST_LABELS] if counts[label]]
    members = grid.labels[..., None] == present
    classes = np.dstack([members, ~members.any(2)]).astype(np.float32)
    parts = [
        colours * 3**-0.5,
        taps(grid.roughness, 4) * _ROUGHNESS**0.5,
        taps(classes, 4) * (_LABEL / 2) ** 0.5,
        (places / max(grid.labels.shape) * np.sqrt([_DOWN, _ACROSS])).astype(np.float32),
    ]
    return np.concatenate([part.reshape(len(places), -1) for part in parts], axis=1)
