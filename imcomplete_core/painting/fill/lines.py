"""Carrying straight lines across a hole: horizons, rails, planks and kerbs that enter one side and leave the other."""

import cv2
import numpy as np

from ...image.geometry import Box
from ...image.masks import grow

_RING = 10  # Pixels beside the hole in which lines are looked for.
_DIRECTIONS = 4
_LEAST_PEAK = 0.15  # Of the commonest direction's strength.
_ACROSS = 5.0  # Pixels over which neighbouring chords are judged together.
_FLAT = 4e-4  # Added to each contrast, so that a chord between two flat ends of one colour is trusted too.
_LEANS = (-2.0, -1.0, 1.0, 2.0)  # Degrees around the commonest direction, for lines in perspective.
_DOUBTFUL, _CERTAIN = 0.8, 0.3  # Disagreement along a chord, over the contrast across it.


def continue_lines(draft: np.ndarray, hole: np.ndarray) -> np.ndarray:
    """Float RGB `draft` [h,w,3], with chords of `hole` redrawn wherever the picture at both ends shows one line."""
    near = Box.around(hole).padded(_RING, (hole.shape[0], hole.shape[1])).slices
    colours, hidden = draft[near], hole[near]
    total, weights, surest = (
        np.zeros_like(colours),
        np.zeros(hidden.shape, np.float32),
        np.zeros(hidden.shape, np.float32),
    )
    for angle in _directions(colours, hidden):
        fill, trust, fitness = _chords(colours, hidden, angle)
        weight = trust * fitness**3
        total += fill * weight[..., None]
        weights += weight
        np.maximum(surest, trust, out=surest)
    share = (surest * hidden * (weights > 0))[..., None]
    result = draft.copy()
    result[near] += share * (total / np.maximum(weights, 1e-20)[..., None] - colours)
    return result


def _directions(colours: np.ndarray, hole: np.ndarray) -> list[float]:
    """The commonest directions of edges around the hole, in degrees."""
    grey, ring = colours.mean(2), grow(hole, _RING) & ~grow(hole, 2)
    across, down = (cv2.Scharr(grey, -1, *order) * ring for order in ((1, 0), (0, 1)))
    cosine, sine = (cv2.GaussianBlur(part, (0, 0), 2)[ring] for part in (across**2 - down**2, 2 * across * down))
    degrees = np.rint(np.degrees(np.arctan2(sine, cosine)) / 2 + 90).astype(int) % 180
    votes = np.bincount(degrees, np.hypot(cosine, sine) ** 0.5, 180)
    votes = np.convolve(np.tile(votes, 3), (1, 2, 3, 2, 1), "same")[180:360]
    peaks = (votes > np.roll(votes, 1)) & (votes >= np.roll(votes, -1)) & (votes > _LEAST_PEAK * votes.max())
    angles = [float(angle) for angle in np.argsort(-votes) if peaks[angle]][:_DIRECTIONS]
    return angles + [first + lean for first in angles[:1] for lean in _LEANS]


def _chords(colours: np.ndarray, hole: np.ndarray, angle: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The hole filled along `angle` between the ends of each chord, the trust in that (0 to 1), and its fitness."""
    height, width = hole.shape
    turn = cv2.getRotationMatrix2D(((width - 1) / 2, (height - 1) / 2), angle, 1)
    size = np.ceil(np.abs(turn[:, :2]) @ (width, height) - 1e-6).astype(int)
    turn[:, 2] += (size - (width, height)) / 2
    turned = cv2.warpAffine(np.dstack([colours, ~hole]).astype(np.float32), turn, size.tolist())
    known = turned[..., 3] > 0.99
    seen = np.dstack([turned[..., :3], np.square(turned[..., :3]).mean(2), known]) * known[..., None]
    columns, rows = np.arange(size[0]), np.arange(size[1])[:, None]
    before = np.maximum.accumulate(np.where(known, columns, 0), 1)
    after = np.minimum.accumulate(np.where(known, columns, size[0] - 1)[:, ::-1], 1)[:, ::-1]
    ends, doubt = [], np.where(known[rows, before] & known[rows, after], np.float32(0), np.float32(0.02))
    for places, anchor in ((before, _RING - 1), (after, 0)):
        sums = cv2.blur(seen, (_RING, 1), anchor=(anchor, 0), borderType=cv2.BORDER_CONSTANT)[rows, places]
        means = sums[..., :4] / np.maximum(sums[..., 4:], 1e-6)
        ends.append(means[..., :3])
        doubt += np.maximum(means[..., 3] - np.square(means[..., :3]).mean(2), 0)
    along = ((columns - before) / np.maximum(after - before, 1)).astype(np.float32)[..., None]
    fill = ends[0] + (ends[1] - ends[0]) * along
    inside = (~known & known[rows, before] & known[rows, after]).astype(np.float32)[..., None]

    def nearby(values: np.ndarray) -> np.ndarray:
        sums = cv2.GaussianBlur(np.dstack([values * inside, inside]), (1, 0), 0, sigmaY=_ACROSS)
        return sums[..., :-1] / np.maximum(sums[..., -1:], 1e-6)

    def variance(values: np.ndarray) -> np.ndarray:
        return np.maximum(nearby(np.square(values)) - np.square(nearby(values)), 0).mean(2)

    contrast = variance((ends[0] + ends[1]) / 2) + _FLAT
    doubt = (
        nearby(doubt[..., None])[..., 0]
        + variance(ends[0] - ends[1]) / 2
        + np.square(nearby(ends[0] - ends[1])).mean(2) / 20
    )
    trust = np.clip((_DOUBTFUL - doubt / contrast) / (_DOUBTFUL - _CERTAIN), 0, 1) * inside[..., 0]
    fill, judged = (
        cv2.warpAffine(planes, turn, (width, height), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
        for planes in (
            np.where(known[..., None], turned[..., :3], fill),
            np.dstack([trust, contrast / (doubt + _FLAT / 4)]),
        )
    )
    return fill, judged[..., 0], judged[..., 1]
