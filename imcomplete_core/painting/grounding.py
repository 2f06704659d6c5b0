"""The soft shadow that an object casts on what it stands on. Without one, it floats like a sticker."""

import cv2
import numpy as np

from ..image.canvas import Layer
from ..image.geometry import Box, Size, at_most, resize, resize_mask
from ..image.masks import distance_to, grow
from ..image.pictures import alpha_of, rgb
from ..image.regions import Region
from ..vocabulary.classes import BY_NAME

_SIDE = 256  # The shadow is drawn at no more than this size.
_REACH = 0.2  # Of the object's longer side.
_FOOTING = 0.22  # Of the object's size: what is no higher than this above its lowest point may touch the ground.
_CONTACT, _UNDER, _AMBIENT = 0.62, 0.5, 0.38  # How dark the line of contact is, a low gap, and the pool around them.
_EDGE = 0.3  # And the lower edge of a thing that lies.
_BEHIND = 2.5  # A shadow fades this much sooner upward, where it would show as a halo.
_FADE = 0.03  # Of the view: how far inside its room a shadow fades out.
_FAINTEST, _VISIBLE = 0.006, 0.15
_AIR = [BY_NAME[name].id for name in ("sky-other-merged", "ceiling-merged")]


def pivot(box: Box, frame: Size) -> tuple[float, float]:
    """Where an object is held as it is scaled: at its foot, or at the side of the frame that cuts it."""
    across = 0.5 + 0.5 * (box.right == frame[1]) - 0.5 * (box.left == 0)
    down = box.top if box.top == 0 and box.bottom < frame[0] else box.bottom
    return box.left + across * box.width - 0.5, down - 0.5


def stands(box: Box, layout: np.ndarray, frame: Size) -> bool:
    """Whether a label map of the frame shows something to stand on at the foot of `box`, and not open air."""
    foot = Box(box.left, box.bottom - 1, box.right, box.bottom + box.height // 10).intersect(Box.of(frame))
    below = layout[foot.scaled(frame, (layout.shape[0], layout.shape[1])).slices]
    return box.bottom < frame[0] and bool(below.size) and bool(np.isin(below, _AIR).mean() < 0.5)


def contact_shadow(picture: np.ndarray, outline: Region, room: Region | None = None, strength: float = 1) -> Layer:
    """The shadow that the picture lacks under an object, as a black layer to put before it. It stays inside `room`."""
    view, shade, present = _survey(picture, outline)
    size, shade = (shade.shape[0], shade.shape[1]), shade * max(strength - present, 0)
    if room is not None:
        shade *= np.clip(distance_to(~resize_mask(room.on(view), size)) / (_FADE * max(size)), 0, 1)
    weight = np.maximum(resize(shade, view.size, cv2.INTER_CUBIC) - _FAINTEST, 0)
    region = Region.of((weight > 0) & (room.on(view) if room else True), view)
    weight = weight[region.box.within(view).slices] * region.mask * alpha_of(picture[region.box.slices])
    return Layer(region.box, np.zeros((1, 1, 3), np.float32), region, weight=weight)


def shadow_strength(picture: np.ndarray, outline: Region) -> float:
    """How dark the ground under an object is, from 0 to 1, which is a whole contact shadow."""
    return _survey(picture, outline)[2]


def shaded(outline: Region, frame: Size) -> Region:
    """Where an object's contact shadow would be dark enough to miss."""
    view, _, shade = _drawn(outline, frame)
    return Region.of(resize(shade, view.size) > _VISIBLE, view)


def _drawn(outline: Region, frame: Size) -> tuple[Box, np.ndarray, np.ndarray]:
    """A view around an outline, and the outline and its contact shadow at a small size."""
    view = outline.box.padded(round(_REACH * max(outline.box.size)) + 2, frame)
    shape = resize_mask(outline.on(view), at_most(view.size, _SIDE), cover=0.3)
    return view, shape, _shade(shape)


def _survey(picture: np.ndarray, outline: Region) -> tuple[Box, np.ndarray, float]:
    """The view and the shadow of `_drawn`, and the share of that shadow which the picture has."""
    view, shape, shade = _drawn(outline, (picture.shape[0], picture.shape[1]))
    grey, ground = rgb(picture[view.slices], (shape.shape[0], shape.shape[1])).mean(2), ~grow(shape, 1)
    dark, beside = ground & (shade > 0.5 * shade[ground].max(initial=0)), ground & (shade < 0.05)
    beside[: Box.around(dark).top] = False
    if not (dark.any() and beside.any()):
        return view, shade, 0
    lost = 1 - grey[dark].mean() / max(np.median(grey[beside]), 1e-3)
    return view, shade, float(np.clip(lost / shade[dark].mean(), 0, 1))


def _shade(shape: np.ndarray) -> np.ndarray:
    """How much light is lost around a boolean silhouette, from 0 to 1."""
    columns, shade = np.flatnonzero(shape.any(0)), np.zeros(shape.shape, np.float32)
    if not len(columns):
        return shade
    box = Box.around(shape)
    size = min(box.height, 1.3 * box.width)
    lowest = len(shape) - 1 - shape[::-1, columns].argmax(0)
    # The ground runs from foot to foot, along the lower hull of the parts that reach down to it.
    low = lowest >= lowest.max() - _FOOTING * max(size, 0.8 * box.width)
    hull = np.zeros(shape.shape, np.uint8)
    cv2.fillConvexPoly(hull, cv2.convexHull(np.column_stack([columns[low], lowest[low]]).astype(np.int32)), (1,))
    feet = np.flatnonzero(hull.any(0))
    ground = np.interp(columns, feet, len(shape) - 1 - hull[::-1, feet].argmax(0))
    gap = np.maximum(ground - lowest, 0) / size
    level = 1 / (1 + np.square(np.gradient(ground) if len(ground) > 1 else 0) / 2)  # A steep side touches nothing.
    rows = np.arange(len(shape), dtype=np.float32)[:, None]

    def pool(strength: np.ndarray, top: np.ndarray, bottom: np.ndarray, depth: float, spread: float) -> np.ndarray:
        drawn, apart = shade.copy(), np.maximum(np.maximum(_BEHIND * (top - rows), rows - bottom), 0)
        drawn[:, columns] = strength * np.exp(-0.5 * np.square(apart / max(depth * size, 0.7)))
        return cv2.GaussianBlur(drawn, (0, 0), max(spread * size, 0.5), sigmaY=max(depth * size / 3, 0.5))

    middle = (ground + lowest.max()) / 2 - 0.025 * size
    light = 1 - _CONTACT * pool(np.exp(-gap / 0.025) * low * level, lowest, lowest, 0.014, 0.018)
    light *= 1 - _UNDER * pool(np.exp(-np.square(gap / 0.2)) * low * level, lowest, ground, 0.022, 0.04)
    lying = np.clip(2 * box.width / box.height - 1.2, 0, 1)  # A wide thing is near the ground all along its edge.
    light *= 1 - _EDGE * pool(lying * np.exp(-np.square(gap / 0.6)), lowest, lowest, 0.025, 0.03)
    light *= 1 - _AMBIENT * pool(np.exp(-gap / 0.6), middle, middle, 0.06, 0.1)
    return np.asarray(1 - light, np.float32)
