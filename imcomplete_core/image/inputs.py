"""The one place where a user's pictures, masks and batches are checked and put in the form that the stages take."""

from collections.abc import Sequence
from functools import reduce
from typing import Any

import cv2
import numpy as np
from PIL import Image

from ..errors import ImCompleteError
from .geometry import MAP_SIDE, Box, at_most, resize, resize_mask
from .masks import components, distance_to, grow
from .pictures import colour_channels, white
from .regions import Region

MOST_PIXELS = 200_000_000
MOST_CHARACTERS = 4000
EMPTY_MASK = "The mask is empty, so the picture is unchanged."
_FAINTEST = 0.1  # A mask that nowhere reaches this level is empty.
_GAP = 0.01  # Of the longer side: the widest pinhole's radius, and the gap between strokes of one hole.
_PINHOLE_SHARE = 0.05  # Of the area of the stroke around it.


def check_size(size: tuple[int, ...]) -> None:
    """Refuse a picture that has no pixels, or too many."""
    if not 0 < size[0] * size[1] <= MOST_PIXELS:
        raise ImCompleteError(
            f"The picture is {describe(size)}. Give one of between 1 pixel and {MOST_PIXELS // 10**6} megapixels."
        )


def check_text(text: str, name: str = "prompt") -> str:
    """`text` itself, unless it is too long to be one prompt or one list of names."""
    if len(text) > MOST_CHARACTERS:
        raise ImCompleteError(f"The {name} has {len(text):,} characters. Shorten it to {MOST_CHARACTERS:,} or fewer.")
    return text


def describe(size: tuple[int, ...]) -> str:
    """A size as artists write it, width first."""
    return f"{size[1]}x{size[0]}"


def as_picture(values: Any) -> np.ndarray:
    """A PIL image, or [H,W] or [H,W,C] values, as a picture: [H,W,1 to 4] of uint8, uint16, or float32 in 0..1."""
    picture = _array(values)
    if picture.ndim == 2:
        picture = picture[..., None]
    if picture.ndim != 3 or not 1 <= picture.shape[2] <= 4:
        raise ImCompleteError(f"A picture is [height, width, 1 to 4 channels], but this is {list(picture.shape)}.")
    check_size(picture.shape)
    return _levels(picture, "picture")


def as_mask(values: Any, size: tuple[int, ...], name: str = "mask") -> np.ndarray:
    """A picture or [H,W] values as a boolean mask of a picture of `size`: each stroke where over half its brightest.

    None and a mask of any size with nothing painted are empty. Another size with the picture's shape is scaled.
    """
    frame = (size[0], size[1])
    levels = _array(() if values is None else values)
    if levels.dtype.kind in "bi":
        levels = (levels > 0).view(np.uint8) * np.uint8(255)
    levels = _levels(levels, name)
    if levels.ndim == 3 and 1 <= levels.shape[2] <= 4:
        levels = _brightness(levels)
    peak = levels.max(initial=0)
    if peak < _FAINTEST * white(levels):
        return np.zeros(frame, bool)
    if levels.ndim != 2:
        raise ImCompleteError(f"A mask is [height, width], but the {name} is {list(levels.shape)}.")
    if abs(levels.shape[0] * frame[1] - levels.shape[1] * frame[0]) > max(*frame, *levels.shape):
        raise ImCompleteError(
            f"The {name} is {describe(levels.shape)} but the picture is {describe(frame)}. "
            f"Paint the {name} on this picture, or give one with the same aspect ratio."
        )
    return _solid(resize(levels, frame), peak)


def find_holes(mask: np.ndarray, margin: int = 0) -> tuple[Region, ...]:
    """The separate holes of a boolean mask grown by `margin` pixels, largest first and without pinholes."""
    gap = max(_GAP * max(mask.shape), 2)
    marked = grow(mask, margin) if margin else mask
    holes = [
        Region(hole.box, hole.mask | (_pinholes(hole, gap) & ~marked[hole.box.slices])) for hole in _joined(marked, gap)
    ]
    if sum(hole.area for hole in holes) == mask.size:
        raise ImCompleteError(
            "The mask covers the whole picture, so there is no scene to read. "
            "Paint only the part to change, or invert the mask: white marks the hole."
        )
    return tuple(sorted(holes, key=lambda hole: -hole.area))


def paired(**batches: Sequence[Any]) -> list[tuple[Any, ...]]:
    """One row a result. Batches of N run side by side, and a batch of one goes with each."""
    count = max(map(len, batches.values()))
    if any(len(batch) not in (1, count) for batch in batches.values()):
        counts = " and ".join(f"{len(batch)} {name}" for name, batch in batches.items() if len(batch) != 1)
        raise ImCompleteError(f"Cannot pair {counts}. Give the same number of each, or just one.")
    return [tuple(batch[index % len(batch)] for batch in batches.values()) for index in range(count)]


def parse_prompts(text: str) -> dict[str, str]:
    """Lines such as `sky: stormy sky at dusk`, as each segment's name and its new prompt."""
    prompts = {}
    for line in filter(str.strip, text.splitlines()):
        name, _, prompt = (part.strip() for part in check_text(line).partition(":"))
        if not (name and prompt):
            raise ImCompleteError(f"Write each prompt as 'segment: words', such as 'sky: stormy sky', not '{line}'.")
        prompts[name] = prompt
    return prompts


def _array(values: Any) -> np.ndarray:
    if not isinstance(values, Image.Image):
        return np.asarray(values)
    if values.mode.startswith("I"):
        return np.asarray(values).astype(np.uint16)
    mode = "RGBA" if values.has_transparency_data else {"1": "L", "L": "L", "F": "F"}.get(values.mode, "RGB")
    return np.asarray(values if values.mode == mode else values.convert(mode))


def _brightness(picture: np.ndarray) -> np.ndarray:
    """The brightest channel, with transparent pixels black."""
    planes, colours = np.moveaxis(picture, 2, 0), colour_channels(picture)
    return reduce(np.minimum, planes[colours:], reduce(np.maximum, planes[:colours]))


def _levels(array: np.ndarray, name: str) -> np.ndarray:
    if array.dtype in (np.uint8, np.uint16):
        return array
    if array.dtype.kind != "f":
        raise ImCompleteError(f"The {name} holds {array.dtype} values. Give uint8, uint16, or floats from 0 to 1.")
    if not np.isfinite([array.min(initial=0), array.max(initial=0)]).all():
        raise ImCompleteError(f"The {name} has NaN or infinite pixels. Fix the step that made it, often a VAE in fp16.")
    return array.astype(np.float32, copy=False)


def _solid(levels: np.ndarray, peak: float) -> np.ndarray:
    """A stroke of a half-opaque brush counts beside a solid one, and a soft edge ends halfway."""
    solid, faint = levels > peak / 2, levels > peak / 4
    if np.count_nonzero(faint) > np.count_nonzero(solid):
        for stroke in components(faint):
            own = levels[stroke.box.slices] * stroke.mask
            solid[stroke.box.slices] |= own > own.max() / 2
    return solid


def _pinholes(hole: Region, gap: float) -> np.ndarray:
    """The small, narrow gaps that a hole encloses, as a mask of its box."""
    around = np.pad(hole.mask, 1).view(np.uint8)
    cv2.floodFill(around, None, (0, 0), (1,))
    enclosed = around == 0
    if enclosed.any():
        _, islands, stats, _ = cv2.connectedComponentsWithStats(enclosed.view(np.uint8), connectivity=4)
        small = stats[:, cv2.CC_STAT_AREA] <= _PINHOLE_SHARE * hole.area
        small[islands[distance_to(~enclosed) > gap]] = False
        enclosed &= small[islands]
    return enclosed[1:-1, 1:-1]


def _joined(mask: np.ndarray, gap: float) -> list[Region]:
    """The mask in groups of strokes that lie within about `gap` of each other."""
    frame = (mask.shape[0], mask.shape[1])
    size = at_most(frame, MAP_SIDE)
    near = grow(resize_mask(mask, size, cover=0), gap / 2 * size[0] / frame[0])
    groups = []
    for island in components(near):
        box = island.box.scaled(size, frame)
        rows = (np.arange(box.top, box.bottom) * size[0] + size[0] // 2) // frame[0]
        columns = (np.arange(box.left, box.right) * size[1] + size[1] // 2) // frame[1]
        groups.append(Region.of(mask[box.slices] & island.on(Box.of(size))[rows].take(columns, axis=1), box))
    return [group for group in groups if group.box.area]
