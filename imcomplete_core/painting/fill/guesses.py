"""First guesses at a picture's self-shifts. `edges` is its band-passed grey, and points are x, then y."""

import cv2
import numpy as np

_PROBE = 20  # The side of a patch that is matched.
_LENGTHS = ((7, 14), (14, 28), (28, 56), (56, 96))  # Each probe offers two directions in each range.
_LEAST_MATCH = 0.5
_SHORTEST_CHORD = 40
_TURN = 14  # The pixels that a turn moves along its curve.


def matches(edges: np.ndarray, room: np.ndarray, worth: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Points [N,2] at `count` probes of high `worth`, and for each an offset [N,2] at which its patch comes again.

    `room` is each pixel's distance from anything unknown.
    """
    far, clear = min(_LENGTHS[-1][1], max(edges.shape) // 3), room > _PROBE // 2
    grid = np.dstack(np.meshgrid(*[np.arange(-far, far + 1, dtype=np.float32)] * 2)).reshape(-1, 2)
    lengths = np.hypot(*grid.T)
    rings = [np.flatnonzero((lengths >= low) & (lengths < high)) for low, high in _LENGTHS if low <= far]
    headings = [grid[ring] / lengths[ring, None] for ring in rings]
    padded, fits, left = np.pad(edges, far + _PROBE // 2), np.pad(clear, far), worth * clear
    gap = int(0.9 * np.sqrt(np.count_nonzero(left) / count)) + 1
    probes, offsets = [], []
    for _ in range(count):
        _, most, _, (x, y) = cv2.minMaxLoc(left)
        if most <= 0:
            break
        cv2.circle(left, (x, y), gap, (0,), cv2.FILLED)
        around = padded[y : y + 2 * far + _PROBE, x : x + 2 * far + _PROBE]
        match = cv2.matchTemplate(around, around[far:-far, far:-far], cv2.TM_CCORR_NORMED)
        match = (match * fits[y : y + 2 * far + 1, x : x + 2 * far + 1]).ravel()
        for ring, heading in zip(rings, headings, strict=True):
            scores = match[ring]
            for _ in range(2):
                if scores[best := scores.argmax()] >= _LEAST_MATCH:
                    probes.append((x, y))
                    offsets.append(grid[ring[best]])
                    scores[np.abs(heading @ heading[best]) > 0.9] = 0
    return np.array(probes), np.array(offsets)


def turns(edges: np.ndarray, spots: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Up to `count` pairs of spots [N,2,2] whose edges may be one curve, and for each a turn [N,3,3] along it."""
    down, across = np.gradient(edges)
    parts = (across**2 - down**2, 2 * across * down, across**2 + down**2)
    cosine, sine, strength = (cv2.blur(part, (7, 7))[spots[:, 1], spots[:, 0]] for part in parts)
    angles, clarity = np.arctan2(sine, cosine) / 2, (np.hypot(cosine, sine) / (strength + 0.01)) ** 4
    tangents, ends = np.column_stack([-np.sin(angles), np.cos(angles)]), np.array(np.triu_indices(len(spots), 1))
    chords = spots[ends[1]] - spots[ends[0]]
    lengths = np.linalg.norm(chords, axis=1)
    # The sines at which the two edges leave the chord. On a circle they are equal.
    leans = np.abs(tangents[ends, 0] * chords[:, 1] - tangents[ends, 1] * chords[:, 0]) / lengths
    odds = clarity[ends].prod(0) * np.exp(-8 * np.square(leans[0] - leans[1]))
    odds *= (lengths > _SHORTEST_CHORD) & (leans.min(0) > 0.1) & (np.abs(np.sin(np.subtract(*angles[ends]))) > 0.25)
    chosen: list[np.ndarray] = []
    while len(chosen) < count and odds.max(initial=0) > 0.1:
        chosen.append(pair := ends[:, odds.argmax()])
        near_first, near_second = (np.abs(spots - spots[pair, None]).max(2) < 12)[:, ends]
        odds[(near_first & near_second[::-1]).any(0)] = 0
    shifts = [_turn(spots[pair], tangents[pair]) for pair in chosen]
    return spots[np.array(chosen, int).reshape(-1, 2)], np.reshape(shifts, (-1, 3, 3))


def _turn(ends: np.ndarray, tangents: np.ndarray) -> np.ndarray:
    """A step along the ellipse that touches both tangents: a circle's arc, sheared until its corner is theirs."""
    chord = ends[1] - ends[0]
    corner, length = ends[0] + tangents[0] * np.linalg.solve(tangents.T, chord)[0], np.linalg.norm(chord)
    half = np.arccos(min(length / np.linalg.norm(ends - corner, axis=1).sum(), 0.999))
    arc = [[np.cos(half), np.cos(half), 1 / np.cos(half)], [-np.sin(half), np.sin(half), 0], [1, 1, 1]]
    frame = np.vstack([np.column_stack([*ends, corner]), np.ones(3)]) @ np.linalg.inv(arc)
    turn = np.vstack([cv2.getRotationMatrix2D((0, 0), np.degrees(2 * half * _TURN / length), 1), [0, 0, 1]])
    return np.asarray(frame @ turn @ np.linalg.inv(frame))
