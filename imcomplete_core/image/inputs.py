"""The one place where a user's pictures, masks and batches are checked and put in the form that the stages take."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from PIL import Image

from ..errors import ImCompleteError
from .geometry import MAP_SIDE, Box, at_most, resize, resize_mask, same_shape
from .marks import painted_part, surrounding_share
from .masks import components, distance_to, grow
from .pictures import Bright, white
from .regions import Region

MOST_PIXELS = 200_000_000
MOST_CHARACTERS = 4000
EMPTY_MASK = "The mask is empty, so the picture is unchanged."
_FAINT_STROKE = "Ignored a stroke that is under 10% opaque. Paint it again more strongly to include it."
_INVERTED = (
    "The mask marks most of the picture, all around an unmarked part. If that part was meant, invert the mask: "
    "with Invert Mask, or with --mask-is."
)
_COLON = re.compile("[:\N{FULLWIDTH COLON}]")
_FAINTEST = 0.1  # A stroke that nowhere reaches this level does not count.
_TRACE = 0.03  # Below this it is not even a faint one.
_RINGING = 8  # Pixels around a stroke in which JPEG leaves specks.
_MOST_NUMBERED = 256  # More specks than this, one level above black, are noise.
_GAP = 0.01  # Of the longer side: the widest pinhole's radius, and the gap between strokes of one hole.
_PINHOLE_SHARE = 0.05  # Of the area of the stroke around it.
_MESH_SHARE = 0.2  # Where gaps take up more of a stroke than this, it traces a fence or a net.
_OVERSHOOT = 1.02  # Resizing and decoding leave ordinary pictures about this bright.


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
    """A PIL image, or [H,W] or [H,W,C] values, as a picture: [H,W,1 to 4] of uint8, uint16 or float32."""
    if isinstance(values, Bright) and values.dtype == np.float32 and values.ndim == 3:
        return values
    picture = _array(values)
    if picture.ndim == 2:
        picture = picture[..., None]
    if picture.ndim != 3 or not 1 <= picture.shape[2] <= 4:
        raise ImCompleteError(f"A picture is [height, width, 1 to 4 channels], but this is {list(picture.shape)}.")
    check_size(picture.shape)
    picture = _levels(picture, "picture")
    peak = float(picture.max()) if picture.dtype.kind == "f" else 1.0
    return Bright.of(picture, peak) if peak > _OVERSHOOT else picture


def as_mask(values: Any, size: tuple[int, ...], name: str = "mask") -> np.ndarray:
    """A picture or [H,W] values as a boolean mask of a picture of `size`: each stroke where over half its brightest.

    None and a mask of any size with nothing painted are empty. Another size with the picture's shape is scaled.
    """
    frame, levels = (size[0], size[1]), read_mask(values, name=name)
    peak = levels.max(initial=0)
    if peak < _FAINTEST * white(levels):
        return np.zeros(frame, bool)
    if levels.ndim != 2:
        raise ImCompleteError(f"A mask is [height, width], but the {name} is {list(levels.shape)}.")
    if not same_shape(levels.shape, frame):
        raise ImCompleteError(
            f"The {name} is {describe(levels.shape)} but the picture is {describe(frame)}. "
            f"Paint the {name} on this picture, or give one with the same aspect ratio."
        )
    return _solid(resize(levels, frame), peak)


def read_mask(values: Any, picture: Any = None, painted: str = "auto", name: str = "mask") -> np.ndarray:
    """How strongly each pixel of a mask is painted, [H,W].

    `painted` says which part that is: "white", "black", "opaque", "transparent", or "changed" from `picture`.
    """
    levels = _array(() if values is None else values)
    if levels.dtype.kind in "bi":
        levels = (levels > 0).view(np.uint8) * np.uint8(255)
    levels = _levels(levels, name)
    if levels.ndim == 2 and (painted != "auto" or picture is not None or isinstance(values, Image.Image)):
        levels = levels[..., None]
    if levels.size and levels.ndim == 3 and levels.shape[2] <= 4:
        levels = painted_part(levels, None if picture is None else as_picture(picture), painted, name)
    peak = levels.max(initial=0)
    if levels.ndim == 2 and 0 < peak < _FAINTEST * white(levels) and _is_numbered(levels, peak):
        return (levels > 0).view(np.uint8) * np.uint8(255)
    return levels


def mask_notes(values: Any) -> tuple[str, ...]:
    """What a report should say of a mask that may not mark what was meant."""
    levels = read_mask(values)
    if levels.ndim != 2 or not levels.size:
        return ()
    solid = as_mask(levels, levels.shape)
    notes = {_FAINT_STROKE: bool(_strokes_beside(solid, levels)), _INVERTED: surrounding_share(solid) > 0.5}
    return tuple(note for note, applies in notes.items() if applies)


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
            "Paint only the part to change, or invert the mask (Invert Mask, or --mask-is black): white marks the hole."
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
    prompts: dict[str, str] = {}
    for line in filter(str.strip, text.splitlines()):
        name, prompt, *_ = (part.strip() for part in [*_COLON.split(check_text(line), 1), ""])
        name = unicodedata.normalize("NFKC", name).strip("\ufeff\u200b")
        if not (name and prompt):
            raise ImCompleteError(f"Write each prompt as 'segment: words', such as 'sky: stormy sky', not '{line}'.")
        if prompts.setdefault(name, prompt) != prompt:
            raise ImCompleteError(f"There are two prompts for '{name}'. Put all its words on one line.")
    return prompts


def _array(values: Any) -> np.ndarray:
    if not isinstance(values, Image.Image):
        return np.asarray(values)
    if values.mode.startswith("I"):
        whole = np.asarray(values)
        if values.mode == "I" and not 0 <= whole.min() <= whole.max() <= 65535:
            raise ImCompleteError("Pillow does not say what white is in this 32-bit picture. Open it with read_photo.")
        return whole.astype(np.uint16)
    mode = {"1": "L", "L": "L", "LA": "L", "F": "F"}.get(values.mode, "RGB") + "A" * values.has_transparency_data
    return np.asarray(values if values.mode == mode else values.convert(mode))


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
    for stroke in _strokes_beside(solid, levels):
        own = levels[stroke.box.slices] * stroke.mask
        if own.max() >= _FAINTEST * white(levels):
            solid[stroke.box.slices] |= own > own.max() / 2
    return solid


def _strokes_beside(solid: np.ndarray, levels: np.ndarray) -> list[Region]:
    """The strokes of `levels` that `solid` leaves out altogether."""
    traces = levels > _TRACE * white(levels)
    if np.count_nonzero(traces) <= np.count_nonzero(solid):
        return []
    near = grow(solid, _RINGING)
    return [each for each in components(traces) if each.area > _RINGING and not near[each.box.slices][each.mask].any()]


def _is_numbered(levels: np.ndarray, peak: float) -> bool:
    """Whether a mask is written as 0 and 1, or as 0 and another number too small to show."""
    marked = levels > 0
    parts = cv2.connectedComponents(marked.view(np.uint8))[0]
    return bool(not marked.all() and (levels[marked] == peak).all() and parts <= _MOST_NUMBERED)


def _pinholes(hole: Region, gap: float) -> np.ndarray:
    """The few small, narrow gaps that a hole encloses, as a mask of its box."""
    solid = np.pad(hole.mask, 1)
    around = solid.astype(np.uint8)
    cv2.floodFill(around, None, (0, 0), (1,))
    enclosed = around == 0
    if enclosed.any():
        _, islands, stats, _ = cv2.connectedComponentsWithStats(enclosed.view(np.uint8), connectivity=4)
        small = stats[:, cv2.CC_STAT_AREA] <= _PINHOLE_SHARE * hole.area
        small[islands[distance_to(~enclosed) > gap]] = False
        enclosed &= small[islands]
        reach = (6 * round(gap) + 1,) * 2
        gaps, strokes = (cv2.boxFilter(part.view(np.uint8), cv2.CV_32F, reach)[enclosed] for part in (enclosed, solid))
        crowding = np.bincount(islands[enclosed], gaps / (gaps + strokes), len(small)) / stats[:, cv2.CC_STAT_AREA]
        enclosed &= (crowding <= _MESH_SHARE)[islands]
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
