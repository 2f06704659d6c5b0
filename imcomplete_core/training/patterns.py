"""Rendered pictures with exact structure: repeating planes in perspective, and flat art."""

import cv2
import numpy as np

from ..image.geometry import Size, resize


def built_scene(photos: list[np.ndarray], size: Size, random: np.random.Generator) -> np.ndarray:
    """Float RGB: up to three patterned planes over the first of some float RGB photos, unevenly lit."""
    scene = resize(photos[0], size).copy()
    x, y = np.meshgrid(*(np.linspace(-1, 1, side, dtype=np.float32) for side in size[::-1]))
    for index in range(random.integers(1, 4)):
        turn = random.uniform(0, 2 * np.pi)
        side = x * np.cos(turn) + y * np.sin(turn) > (random.uniform(-0.3, 0.5) if index else random.uniform(-2, 0))
        scene[side] = _plane(photos[random.integers(len(photos))], x, y, random)[side]
    stains = resize(photos[-1], size)
    scene += (stains - stains.mean()) * random.uniform(0, 0.7) ** 2
    scene *= 1 + 0.1 * _wave(size, 1, random)
    return (scene + random.normal(0, random.uniform(0, 0.02), (*size, 1))).clip(0, 1).astype(np.float32)


def flat_art(size: Size, random: np.random.Generator) -> np.ndarray:
    """Float RGB: discs, boxes and ink lines on a flat ground."""
    side, ink = max(size), random.integers(0, 80, 3).tolist()
    art = np.full((*size, 3), random.integers(120, 256, 3), np.uint8)
    for _ in range(random.integers(2, 10)):
        centre, width = random.integers(side, size=2).tolist(), int(random.integers(1, 6))
        axes = random.integers(side // 10, side // 2, 2)[random.integers(2, size=2)].tolist()
        corners = cv2.ellipse2Poly(centre, axes, int(random.integers(180)), 0, 360, int(random.choice((2, 2, 90, 180))))
        outline = [np.array(corners)]
        if random.random() < 0.6:
            cv2.fillPoly(art, outline, random.integers(256, size=3).tolist(), cv2.LINE_AA)
        if random.random() < 0.7:
            cv2.polylines(art, outline, True, ink, width, cv2.LINE_AA)
    return art / np.float32(255)


def _plane(photo: np.ndarray, x: np.ndarray, y: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """A piece of the photo, repeated both ways or drawn out into stripes, seen at a slant and slightly bent."""
    height, width = random.integers(10, 70, 2) if random.random() < 0.6 else random.permutation([1, 200])
    top, left = (random.integers(max(side - own, 1)) for side, own in zip(photo.shape, (height, width), strict=False))
    tile = photo[top : top + height, left : left + width]
    slant = np.eye(3) + random.normal(0, random.uniform(0, 0.3), (3, 3))
    across, down, depth = (row[0] * x + row[1] * y + row[2] for row in slant)
    places = np.dstack([across, down]) / np.maximum(depth, 0.3)[..., None] * len(x) / 2
    places += _wave(x.shape, 2, random) * random.exponential(0.8)
    return cv2.remap(tile, places.astype(np.float32), None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)


def _wave(size: tuple[int, ...], channels: int, random: np.random.Generator) -> np.ndarray:
    return resize(random.normal(size=(4, 4, channels)).astype(np.float32), (size[0], size[1]), cv2.INTER_CUBIC)
