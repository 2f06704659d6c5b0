"""Where the scene reader's names are only guesses, so that no prompt repeats them."""

import cv2
import numpy as np

from ..image.geometry import resize
from ..vocabulary.classes import STUFF_IDS
from .families import family_chances

_SURE = 0.45
_FLAT_SHARE = 0.45


def unsure_stuff(chances: np.ndarray, labels: np.ndarray) -> set[int]:
    """The stuff classes that the scene head's `chances` [h,w,54] do not bear out where `labels` shows them."""
    likely, unsure = family_chances(chances[..., :-1]), set(STUFF_IDS)
    for label in unsure & set(np.unique(labels).tolist()):
        share = resize((labels == label).astype(np.float32), (likely.shape[0], likely.shape[1]))
        if (likely[..., STUFF_IDS.index(label)] * share).sum() > _SURE * (share.sum() + 1):
            unsure.remove(label)
    return unsure


def is_flat_art(photo: np.ndarray, seen: np.ndarray) -> bool:
    """Whether the `seen` part of float RGB is a drawing or a screenshot: flat areas between hard edges."""
    levels = np.rint(photo.clip(0, 1) * 255).astype(np.uint8)
    steps = cv2.morphologyEx(cv2.cvtColor(levels, cv2.COLOR_RGB2GRAY), cv2.MORPH_GRADIENT, np.ones((5, 5), np.uint8))
    if np.count_nonzero(seen & (steps == 0)) < _FLAT_SHARE * np.count_nonzero(seen):
        return False
    # A photo's other pixels shade gently into each other, where a drawing's lie on its edges.
    return bool(np.count_nonzero(seen & (steps > 2) & (steps < 24)) < 0.3 * np.count_nonzero(seen & (steps > 2)) + 1)
