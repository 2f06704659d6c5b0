"""How opaque a picture is where it gets painted."""

from collections.abc import Sequence

import cv2
import numpy as np

from .geometry import at_most, resize
from .masks import grow, smooth_fill
from .pictures import alpha_of, has_alpha, white
from .regions import Region, union

_RING = 4  # Pixels around a hole that say how opaque its surroundings are.
_EDGE_SIDE = 128
_STRAIGHTENING, _ROUNDING = np.geomspace(8, 2, 60), np.geomspace(4, 2, 20)  # Blurs, in pixels of that side.
_CLEAR = 0.1
_DETOUR = 1.3
_GAP_SHARE = 0.25  # A hole that is transparent over this much of its area, and borders on the picture, is a gap in it.
_BORDER_SHARE = 0.05


def with_opacity(
    picture: np.ndarray, holes: Sequence[Region], objects: Sequence[Region] = (), erases: bool = False
) -> np.ndarray:
    """`picture` with the alpha that its `holes` have once they are painted. Its colours are as they were.

    A hole continues the alpha around it, and new `objects` are opaque. So is all of a transparent gap or margin,
    unless the job `erases` what the hole holds.
    """
    if not has_alpha(picture):
        return picture
    result, frame = picture.copy(), (picture.shape[0], picture.shape[1])
    for hole in holes:
        view = hole.box.padded(_RING + max(hole.box.size) // 3, frame)
        crop, inside, known = picture[view.slices], hole.on(view), ~union(holes, view)
        clear, ring = alpha_of(crop) < 0.5, grow(inside, _RING) & known
        gap = clear[inside].mean() > _GAP_SHARE and (ring & ~clear).sum() > _BORDER_SHARE * ring.sum()
        alpha = np.where(union(objects, view) | (gap and not erases), 1, continued_alpha(crop, known))
        levels = alpha[inside] * white(picture)
        result[view.slices][inside, -1] = np.rint(levels) if picture.dtype.kind == "u" else levels
    return result


def continued_alpha(crop: np.ndarray, known: np.ndarray) -> np.ndarray:
    """The alpha [h,w] of a picture's crop, continued outside `known`. A cut-out's edge goes on as a sharp line."""
    alpha = alpha_of(crop)
    seen = alpha[known] if has_alpha(crop) and known.any() else np.ones(1, np.float32)
    if seen.min() == seen.max():
        return np.broadcast_to(seen[0], known.shape)
    size, full = at_most(known.shape, _EDGE_SIDE), (known.shape[0], known.shape[1])
    share = resize(known.astype(np.float32), size)
    mean = resize(alpha * known, size) / np.maximum(share, 1e-6)
    filled = smooth_fill(mean[..., None], share > 0)[..., 0]
    solid, clear = np.count_nonzero(seen > 1 - _CLEAR), np.count_nonzero(seen < _CLEAR)
    if not (solid and clear and solid + clear > 0.7 * seen.size):
        return np.where(known, alpha, resize(filled, full))
    fixed = share > 0
    straight = _smoothed(filled, fixed, _STRAIGHTENING, curved=False)
    own = np.where(fixed, mean, _anchored(resize(alpha, size), fixed))
    straight, own = (_smoothed(edge, fixed, _ROUNDING, curved=True) for edge in (straight, own))
    # An outline that only passes through the hole is kept, without its bumps. Any other is cut short.
    near = grow(~fixed, 2)
    edge = own if _length(own, near) <= _DETOUR * _length(straight, near) else straight
    enlarged = resize(cv2.GaussianBlur(edge, (0, 0), 1), full, cv2.INTER_CUBIC)
    return np.where(known, alpha, _sharp(enlarged, max(full) / max(size)))


def _anchored(alpha: np.ndarray, fixed: np.ndarray) -> np.ndarray:
    """Without the opaque and the transparent islands that touch nothing `fixed`."""
    for inside, other in ((alpha > _CLEAR, 0), (alpha < 1 - _CLEAR, 1)):
        islands = cv2.connectedComponents(inside.view(np.uint8))[1]
        alpha = np.where(inside & ~np.isin(islands, islands[fixed]), np.float32(other), alpha)
    return alpha


def _smoothed(alpha: np.ndarray, fixed: np.ndarray, widths: np.ndarray, curved: bool) -> np.ndarray:
    """Blurred and sharpened in turn, an edge pulls itself straight. Less a wider blur, it keeps a steady curve."""
    for width in widths:
        blurred = cv2.GaussianBlur(alpha, (0, 0), width)
        if curved:
            blurred = 2 * blurred - cv2.GaussianBlur(alpha, (0, 0), 2 * width)
        alpha = np.where(fixed, alpha, _sharp(blurred, float(width)))
    return alpha


def _sharp(blurred: np.ndarray, width: float) -> np.ndarray:
    """An edge that is blurred by `width`, about one pixel wide again."""
    return np.clip((blurred - 0.5) * (2 * width) + 0.5, 0, 1)


def _length(alpha: np.ndarray, inside: np.ndarray) -> float:
    return float(np.hypot(*cv2.spatialGradient((alpha * 255).astype(np.uint8)))[inside].sum())
