"""Narrowing a loose stroke to the scratch, wire, dust or lettering under it."""

import cv2
import numpy as np

from ..image.geometry import Box, resize_mask
from ..image.masks import components, grow, thickness
from ..image.pictures import rgb
from ..image.regions import Region

_BRUSH = 32  # A wider brush is read at this width.
_TILE = 256
_FAINTEST = 0.03
_LONG = 4  # A stroke of this many brush widths may follow a line.
_TURNS = np.radians([-24, -12, 0, 12, 24])  # How far a line may stray from the stroke's direction.
# Brighter, darker, and towards each primary and its opposite.
_TINTS = np.array([(1, 1, 1), (2, -1, -1), (-1, 2, -1), (-1, -1, 2)], np.float32)
_TINTS = np.concatenate([_TINTS, -_TINTS]) / np.abs(np.concatenate([_TINTS, _TINTS])).sum(1, keepdims=True)


def find_blemishes(picture: np.ndarray, strokes: np.ndarray) -> list[Region]:
    """For each connected stroke of a boolean mask, the part that stands out under it, which may be empty."""
    return [_blemish(picture, stroke) for stroke in components(strokes)]


def _blemish(picture: np.ndarray, stroke: Region) -> Region:
    width = thickness(stroke.mask, 2048)
    view = stroke.box.padded(round(width) + 2, (picture.shape[0], picture.shape[1]))
    scale = min(_BRUSH / max(width, 1), 1)
    size, brush = (max(round(view.height * scale), 1), max(round(view.width * scale), 1)), max(round(width * scale), 4)
    painted = stroke.on(view)
    inside = resize_mask(painted, size)
    near = cv2.dilate(inside.view(np.uint8), np.ones((2 * brush + 1,) * 2, np.uint8)).view(bool)
    at = np.nonzero(near)
    under, detail = inside[at], _detail(picture[view.slices], near, brush)[at] / np.float32(255)
    if under.all() or not under.any():
        return stroke
    # The blemish's tint is the one that is far stronger under the stroke than beside it.
    strengths = np.maximum(detail @ _TINTS.T, 0)
    strength = strengths[:, (np.square(strengths[under]).mean(0) - np.square(strengths[~under]).mean(0)).argmax()]
    peak = float(np.quantile(strength[under], 0.98))
    usual = float(np.quantile(strength[~under], 0.95))
    found = _connected(size, at, under & (strength > max(0.3 * peak, min(usual, 0.6 * peak), _FAINTEST)), strength > max(0.7 * peak, usual))
    if np.count_nonzero(inside) > _LONG * brush**2:
        line = _line(inside, at, strength, under, brush)
        if np.count_nonzero(grow(line, brush) & inside) > 0.8 * np.count_nonzero(inside) and (line & found).sum() > 0.4 * found.sum():
            found = line
    return Region.of(resize_mask(grow(found, 1), view.size, cover=0.25) & painted, view)


def _detail(crop: np.ndarray, near: np.ndarray, brush: int) -> np.ndarray:
    """How each pixel that is `near` differs from the median around it, as int16 RGB at the size of `near`."""
    size, frame = (near.shape[0], near.shape[1]), (crop.shape[0], crop.shape[1])
    detail = np.zeros((*size, 3), np.int16)
    for top, left in np.ndindex(-(-size[0] // _TILE), -(-size[1] // _TILE)):
        tile = Box(0, 0, _TILE, _TILE).shifted(left * _TILE, top * _TILE).intersect(Box.of(size))
        if near[tile.slices].any():
            around = tile.padded(brush, size)
            colours = cv2.convertScaleAbs(rgb(crop[around.scaled(size, frame).slices], around.size), alpha=255)
            detail[tile.slices] = (colours.astype(np.int16) - cv2.medianBlur(colours, brush | 1))[tile.within(around).slices]
    return detail


def _line(inside: np.ndarray, at: tuple[np.ndarray, ...], strength: np.ndarray, under: np.ndarray, brush: int) -> np.ndarray:
    """The pixels that stay strong for a brush's width along the stroke. An eye or a button beside them does not."""
    rows, columns = at[0][under], at[1][under]
    plane = np.zeros(inside.shape, np.float32)
    plane[at] = strength
    step = max(brush // 4, 1)
    coarse = cv2.GaussianBlur(inside[::step, ::step].astype(np.float32), (0, 0), 1.5)
    across, down = cv2.Sobel(coarse, -1, 1, 0), cv2.Sobel(coarse, -1, 0, 1)
    twice = [cv2.GaussianBlur(part, (0, 0), 4)[rows // step, columns // step] for part in (2 * across * down, across**2 - down**2)]
    reach, steady = np.linspace(-0.7, 0.7, 11)[:, None] * max(brush, 12), np.zeros(len(rows), np.float32)
    for angle in np.arctan2(*twice) / 2 + np.pi / 2 + _TURNS[:, None]:
        path = (np.rint(start + reach * way).astype(int) for start, way in ((rows, np.sin(angle)), (columns, np.cos(angle))))
        seen = plane.take(np.ravel_multi_index(tuple(path), plane.shape, mode="clip"))
        steady = np.maximum(steady, np.partition(seen, 3, axis=0)[3])
    plane[:] = 0
    plane[rows, columns] = steady
    strongest = cv2.dilate(plane, np.ones((brush | 1,) * 2, np.uint8))[rows, columns]
    on_line = (steady > np.maximum(0.5 * strongest, _FAINTEST)) & (strength[under] > 0.4 * strongest)
    return _connected((inside.shape[0], inside.shape[1]), (rows, columns), on_line, steady >= 0.9 * strongest)


def _connected(size: tuple[int, int], at: tuple[np.ndarray, ...], weak: np.ndarray, strong: np.ndarray) -> np.ndarray:
    """A mask of the parts of `weak` that hold a `strong` pixel. Both are given for the pixels `at`."""
    mask = np.zeros(size, bool)
    mask[at] = weak
    parts = cv2.connectedComponents(mask.view(np.uint8))[1][at]
    mask[at] = weak & np.isin(parts, parts[weak & strong])
    return mask
