"""An object's reflection in water or a glossy floor: the object again, upside down beneath its feet."""

import numpy as np

from ..image.geometry import Box
from ..image.masks import grow
from .ground import Ground, local_mean

# The least share of a surface's variation that the mirror image must explain, and the least of the object's own colour
# that it must show. A matt surface, which mirrors only when wet, needs more of both.
_GLOSSY, _MATT = (0.33, -0.05), (0.5, 0.15)
_BRIGHTEST, _FAINTEST = 0.8, 0.03
_RIPPLE = 0.04  # Of the object's longer side.


def reflection(ground: Ground) -> np.ndarray:
    """The reflection as a mask of the ground's crop, which is empty where there is none."""
    box, free = Box.around(ground.caster), ~grow(ground.things, 2)
    axes = np.unique(np.linspace(box.bottom - 0.12 * box.height, box.bottom + 0.12 * box.height, 9).astype(int))
    explained, view = max(_mirrored(ground, free, box, axis) for axis in axes.tolist())
    found = np.zeros(ground.size, bool)
    if explained:
        found[view.slices] = ground.caster[view.shifted(0, -view.height).slices][::-1]
    return grow(found, _RIPPLE * max(box.size)) & ~ground.things


def _mirrored(ground: Ground, free: np.ndarray, box: Box, axis: int) -> tuple[float, Box]:
    """How well the object, mirrored in the row `axis`, explains the view beneath it. It is 0 if too poorly."""
    margin = box.width // 2 + 4
    view = Box(box.left - margin, axis, box.right + margin, 2 * axis - box.top).intersect(Box.of(ground.size))
    if view.height < max(0.35 * box.height, 6):
        return 0, view
    under, above = view.slices, view.shifted(0, -view.height).slices
    shape, seen = ground.caster[above][::-1], ground.colours[under]
    beside = free[under] & ~grow(shape, 3)
    known = free[under] & beside.any(1)[:, None]
    shown = np.count_nonzero(shape & known)
    if 2 * shown <= np.count_nonzero(shape) or ground.surface[under][known].mean() < 0.4:
        return 0, view
    plain = np.where(beside[..., None], seen, 0).sum(1, keepdims=True) / beside.sum(1).clip(1)[:, None, None]
    # The surface shows the object's colours in place of the sky's, and ripples blur them.
    planes = (seen - plain, shape[..., None] * ground.colours[above][::-1], shape[..., None] * plain)
    blur = 0.02 * max(box.size) + 0.5
    change, *causes = (local_mean(each.astype(np.float32), known, blur)[known].ravel() for each in planes)
    weights = np.linalg.lstsq(np.column_stack(causes), change, rcond=None)[0]
    fitted = np.square(np.column_stack(causes) @ weights).sum()
    explained = float(fitted / max(np.square(change).sum(), 1e-6))
    least, colour = _GLOSSY if ground.gloss[under][known].mean() > 0.4 else _MATT
    is_seen = explained > least and colour < weights[0] < _BRIGHTEST and fitted > 3 * shown * _FAINTEST**2
    return explained * bool(is_seen), view
