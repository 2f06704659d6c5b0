"""Which part of a mask file is the painted one. Every editor saves it another way."""

from functools import reduce

import cv2
import numpy as np

from ..errors import ImCompleteError
from .formats import READINGS
from .geometry import Box, at_most, resize, same_shape
from .masks import components
from .pictures import alpha_of, colour_channels, has_alpha, rgb, white

_OPPOSITES = {"white": "black", "transparent": "opaque"}
_IMPLAUSIBLE = 0.8  # Of the frame: a mask that marks more, all around something, is more likely inverted.
_SIDE = 256  # A mask's kind is told from a copy this small.
_STRIP = 32  # Rows that are compared at a time.
_MID = 0.1  # Levels this far from both black and white are those of a photo, or of a soft edge.
_ROUGH, _TINT, _PHOTO_SHARE = 0.03, 0.015, 0.15
_SAME = 0.05  # A copy of the photo is this close to it.
_STROKE = 0.15  # A stroke on a compressed copy differs by this much on average.
_LEAST_STROKE = 16  # Pixels.
_SHEET = 0.75  # A layer with more opaque pixels than this is no brush stroke.
_WIDEST_MARGIN = 0.85  # Of the frame.
_FRAMED = 0.8  # Of the frame's edge.


def painted_part(mask: np.ndarray, picture: np.ndarray | None, painted: str, name: str) -> np.ndarray:
    """The levels [H,W] of a mask that is itself a picture. `painted` is one of READINGS."""
    if picture is not None and not same_shape(mask.shape, picture.shape):
        picture = None
    if painted != "auto":
        return _levels(mask, picture, painted, name)
    painted = _reading(mask, picture, name)
    levels = _levels(mask, picture, painted, name)
    if painted in _OPPOSITES and (share := surrounding_share(levels > white(levels) / 2)) > _IMPLAUSIBLE:
        raise ImCompleteError(
            f"The {name} is {painted} on {share:.0%} of the picture, all around the rest. Say which part you painted: "
            f"--mask-is {_OPPOSITES[painted]} or --mask-is {painted}."
        )
    return levels


def _levels(mask: np.ndarray, picture: np.ndarray | None, painted: str, name: str) -> np.ndarray:
    if painted not in READINGS:
        raise ImCompleteError(f"A mask's painted part is one of {', '.join(READINGS)}, not {painted}.")
    if painted == "changed":
        if picture is None:
            raise ImCompleteError(f"To find what changed in the {name}, give the picture, with the same aspect ratio.")
        return _changed(mask, picture).view(np.uint8) * np.uint8(255)
    if painted in ("opaque", "transparent"):
        if not has_alpha(mask):
            raise ImCompleteError(f"The {name} has no transparency, so its {painted} part cannot be the painted one.")
        return alpha_of(mask) if painted == "opaque" else 1 - alpha_of(mask)
    planes, colours = np.moveaxis(np.asarray(mask), 2, 0), colour_channels(mask)
    inks = planes[:colours] if painted == "white" else mask.dtype.type(white(mask)) - planes[:colours]
    return reduce(np.minimum, planes[colours:], reduce(np.maximum, inks))


def surrounding_share(mask: np.ndarray) -> float:
    """The share of the frame that a boolean mask takes if it runs all around something, and otherwise 0.

    A margin around a rectangle is outpainting, and does not count.
    """
    edge = np.concatenate([mask[0], mask[-1], mask[:, 0], mask[:, -1]])
    if edge.mean() < _FRAMED:
        return 0.0
    marked, inner = np.count_nonzero(mask), Box.around(~mask)
    padded = mask.size - marked >= 0.99 * inner.area and marked < _WIDEST_MARGIN * mask.size
    return 0.0 if padded or not inner.area else marked / mask.size


def _reading(mask: np.ndarray, picture: np.ndarray | None, name: str) -> str:
    size = at_most(mask.shape, _SIDE)
    small = resize(mask, size)
    colours, alpha = rgb(small), alpha_of(small)
    shown, layered = alpha > 0.9 * alpha.max(), has_alpha(mask) and np.ptp(mask[..., -1]) > _MID * white(mask)
    if picture is not None and _is_copy(colours, rgb(picture, size), shown):
        own_alpha = np.abs(alpha - alpha_of(resize(picture, size))).max() < _MID
        return "transparent" if layered and not (own_alpha and _changed(mask, picture).any()) else "changed"
    levels = colours.max(2)
    if _is_photo(colours, shown):
        if layered:
            return "transparent"
        raise ImCompleteError(
            f"The {name} looks like a photo, not like white strokes on black. If you painted on a copy of the picture, "
            "say --mask-is changed; to take its bright parts, --mask-is white."
        )
    dark, light = (float(side[shown].mean()) if shown.any() else 0.0 for side in (levels < _MID, levels > 1 - _MID))
    if not layered or (shown.mean() > 0.5 and light > 0 and dark > _MID):
        return "white"
    if shown.mean() <= 0.5 or (light > 0.5 and shown.mean() <= _SHEET):
        return "opaque"
    if shown.mean() > _SHEET:
        return "transparent"
    raise ImCompleteError(
        f"The {name} is {shown.mean():.0%} opaque, so either part may be the painted one. "
        "Say --mask-is opaque or --mask-is transparent."
    )


def _is_mid(levels: np.ndarray) -> np.ndarray:
    return (levels > _MID) & (levels < 1 - _MID)


def _is_photo(colours: np.ndarray, shown: np.ndarray) -> bool:
    """A photo has many middle levels, with texture or colour. Those of a soft edge are smooth and few, or grey."""
    levels, inner = colours.max(2), cv2.erode(shown.view(np.uint8), np.ones((3, 3), np.uint8)).view(bool)
    rough, coloured = np.abs(cv2.Laplacian(levels, -1)) > _ROUGH, np.ptp(colours, axis=2) > _TINT
    lively = inner & _is_mid(levels) & (rough | (coloured & (colours.min(2) > _MID)))
    return bool(lively.sum() > _PHOTO_SHARE * max(inner.sum(), inner.size / 10) and len(np.unique(levels[lively])) > 32)


def _is_copy(colours: np.ndarray, photo: np.ndarray, shown: np.ndarray) -> bool:
    """Black and white are left out: there a plain mask is like the photo too."""
    telling = shown & _is_mid(photo.mean(2))
    return bool(telling.mean() > 0.02 and (np.abs(colours - photo).max(2)[telling] < _SAME).mean() > 0.4)


def _changed(mask: np.ndarray, picture: np.ndarray) -> np.ndarray:
    """Where a copy of the picture differs from it by more than its compression explains."""
    size = min(mask.shape[:2], picture.shape[:2])
    copy, photo, difference = resize(mask, size), resize(picture, size), np.empty(size, np.float32)
    for rows in (slice(top, top + _STRIP) for top in range(0, size[0], _STRIP)):
        planes = np.moveaxis(cv2.absdiff(rgb(copy[rows]), rgb(photo[rows])), 2, 0)
        difference[rows] = reduce(np.maximum, planes) * (alpha_of(copy[rows]) > 0)
    differing = difference > 1.5 / 255
    if np.count_nonzero(difference > _SAME) > 0.8 * np.count_nonzero(differing):  # It was saved without loss.
        return differing
    noise = float(np.median(difference[::3, ::3]))
    changed = cv2.medianBlur(difference, 3) > min(_SAME + 4 * noise, _STROKE)
    for part in components(changed):
        own = difference[part.box.slices]
        usual = np.median(own[part.mask])
        is_stroke = part.area >= _LEAST_STROKE and usual >= _STROKE + 2 * noise
        changed[part.box.slices] &= ~(part.mask & (own < usual / 4 if is_stroke else True))
    return changed
