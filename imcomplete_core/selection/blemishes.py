"""Narrowing a loose stroke to the scratch, wire, dust or lettering under it."""

from typing import NamedTuple

import cv2
import numpy as np

from ..image.geometry import Box, Size, resize_mask
from ..image.masks import components, grow, thickness
from ..image.pictures import rgb
from ..image.regions import Region

_BRUSH = 40  # A wider brush is read at this width.
_TILE = 256
_FAINTEST = 0.02
_LONG = 2.5  # A stroke of this many brush widths may follow a line.
_TURNS = np.radians(np.arange(-30, 31, 10))  # How far a line may stray from the stroke's direction.
# Brighter and darker, then towards each primary and its opposite.
_TINTS = np.array([(1, 1, 1), (1.5, -0.75, -0.75), (-0.75, 1.5, -0.75), (-0.75, -0.75, 1.5)], np.float32) / 3
_TINTS = np.stack([_TINTS, -_TINTS], 1).reshape(-1, 3)


class _Pixels(NamedTuple):
    """The pixels `under` a stroke and beside it, in a list: where they are `at`, their colours, and the median
    colour around each, which is the picture without its blemish."""

    size: Size
    at: tuple[np.ndarray, ...]
    under: np.ndarray
    colours: np.ndarray
    ground: np.ndarray

    def plane(self, values: np.ndarray) -> np.ndarray:
        plane = np.zeros(self.size, values.dtype)
        plane[self.at] = values
        return plane

    def excess(self, values: np.ndarray) -> float:
        """How much more there is of something under the stroke than beside it."""
        return float(values[self.under].mean() - values[~self.under].mean())

    def connected(self, weak: np.ndarray, strong: np.ndarray) -> np.ndarray:
        """The parts of `weak` under the stroke that hold a `strong` pixel."""
        weak = weak & self.under
        parts = cv2.connectedComponents(self.plane(weak).view(np.uint8))[1][self.at]
        return weak & np.isin(parts, parts[weak & strong])


def find_blemishes(picture: np.ndarray, strokes: np.ndarray) -> list[Region]:
    """For each connected stroke of a boolean mask, the part that stands out under it, which may be empty."""
    return [_blemish(picture, stroke) for stroke in components(strokes)]


def _blemish(picture: np.ndarray, stroke: Region) -> Region:
    width = thickness(stroke.mask, 2048)
    view = stroke.box.padded(round(width) + 2, (picture.shape[0], picture.shape[1]))
    scale = min(_BRUSH / max(width, 1), 1)
    size, brush = (max(round(view.height * scale), 1), max(round(view.width * scale), 1)), max(round(width * scale), 5)
    painted = stroke.on(view)
    pixels = _read(picture[view.slices], resize_mask(painted, size), brush)
    if pixels.under.all() or not pixels.under.any():
        return stroke
    strengths = list(np.maximum((pixels.colours - pixels.ground) @ _TINTS.T, 0).T)
    tint = max(strengths, key=lambda strength: pixels.excess(strength**2))
    inked = max(
        (_inked(pixels, each) for each in (*strengths[:2], tint)),
        key=lambda ink: pixels.excess(ink**2) / (ink.mean() + 0.02) ** 0.5,
    )
    found = pixels.connected(inked > 0.3, inked > 0.7)
    if np.count_nonzero(pixels.under) > _LONG * brush**2:
        line, held = max((_line(pixels, each, brush) for each in (*strengths[:2], tint)), key=lambda pair: pair[1])
        near = grow(pixels.plane(line), 2)[pixels.at]
        # Lettering leaves much of its colour outside any one line. An eye beside a scratch leaves little.
        if held > _FAINTEST and pixels.excess((inked > 0.7) & ~near) < 0.5 * line[pixels.under].mean():
            found = line | (found & near)
    return Region.of(resize_mask(grow(pixels.plane(found), 1.5), view.size, cover=0.25) & painted, view)


def _read(crop: np.ndarray, inside: np.ndarray, brush: int) -> _Pixels:
    """Only the tiles near the stroke are filtered, since a wire's box can be the whole picture."""
    size, frame = (inside.shape[0], inside.shape[1]), (crop.shape[0], crop.shape[1])
    near = cv2.dilate(inside.view(np.uint8), np.ones((2 * brush + 1,) * 2, np.uint8))
    both = np.zeros((*size, 6), np.uint8)
    for top, left in np.ndindex(-(-size[0] // _TILE), -(-size[1] // _TILE)):
        tile = Box(0, 0, _TILE, _TILE).shifted(left * _TILE, top * _TILE).intersect(Box.of(size))
        if near[tile.slices].any():
            around = tile.padded(brush, size)
            colours = cv2.convertScaleAbs(rgb(crop[around.scaled(size, frame).slices], around.size), alpha=255)
            both[tile.slices] = np.dstack([colours, cv2.medianBlur(colours, brush | 1)])[tile.within(around).slices]
    at = np.nonzero(near)
    return _Pixels(size, at, inside[at], *np.hsplit(both[at] / np.float32(255), 2))


def _inked(pixels: _Pixels, strength: np.ndarray) -> np.ndarray:
    """How far each pixel is covered, from 0 to 1, by the colour that the strongest ones under the stroke have."""
    least = max(np.quantile(strength[pixels.under], 0.98), _FAINTEST)
    if not (strongest := pixels.under & (strength >= least)).any():
        return np.zeros_like(strength)
    seen, full = pixels.colours - pixels.ground, np.median(pixels.colours[strongest], 0) - pixels.ground
    contrast = np.square(full).sum(1) + 3 * _FAINTEST**2
    cover = (seen * full).sum(1) / contrast
    stray = np.square(seen - np.clip(cover, 0, 1.2)[:, None] * full).sum(1)
    return np.clip(cover, 0, 1) / (1 + 20 * stray / contrast)


def _line(pixels: _Pixels, strength: np.ndarray, brush: int) -> tuple[np.ndarray, float]:
    """The pixels that stay strong for a brush's width along the stroke, and how strong that line typically is."""
    rows, columns = (each[pixels.under] for each in pixels.at)
    step, plane = max(brush // 4, 1), pixels.plane(strength)
    coarse = cv2.GaussianBlur(pixels.plane(pixels.under)[::step, ::step].astype(np.float32), (0, 0), 1.5)
    across, down = cv2.Sobel(coarse, -1, 1, 0), cv2.Sobel(coarse, -1, 0, 1)
    doubled = (cv2.GaussianBlur(part, (0, 0), 3) for part in (2 * across * down, across**2 - down**2))
    heading = np.arctan2(*(part[rows // step, columns // step] for part in doubled)) / 2 + np.pi / 2
    reach, steady = np.linspace(-0.6, 0.6, 11)[:, None] * max(brush, 14), np.zeros_like(strength)
    for angle in heading + _TURNS[:, None]:
        path = (np.rint(rows + reach * np.sin(angle)).astype(int), np.rint(columns + reach * np.cos(angle)).astype(int))
        seen = plane.take(np.ravel_multi_index(path, plane.shape, mode="clip"))
        steady[pixels.under] = np.maximum(steady[pixels.under], np.partition(seen, 3, axis=0)[3])
    strongest = cv2.dilate(pixels.plane(steady), np.ones((brush | 1,) * 2, np.uint8))[pixels.at]
    weak = (steady > np.maximum(0.4 * strongest, _FAINTEST)) & (strength > 0.3 * strongest)
    return pixels.connected(weak, steady >= 0.85 * strongest), float(np.sqrt(strongest[pixels.under]).mean() ** 2)
