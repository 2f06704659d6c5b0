"""Choosing a stuff class when near-synonyms split the vote."""

import numpy as np

from ..vocabulary.classes import OUTDOOR_GROUPS, STUFF_IDS

_NAMES = [next((name for name, ids in OUTDOOR_GROUPS.items() if label in ids), str(label)) for label in STUFF_IDS]
_RELATED = np.equal.outer(_NAMES, _NAMES).astype(np.float32)


def family_chances(chances: np.ndarray) -> np.ndarray:
    """Probabilities [...,53], each with those of its near-synonyms added."""
    return np.asarray(chances @ _RELATED)


def likeliest_stuff(chances: np.ndarray) -> np.ndarray:
    """Probabilities [...,53] to an index into STUFF_IDS: the best class of the likeliest family.

    Road at 0.3 and pavement at 0.3 together outvote grass at 0.4.
    """
    return (family_chances(chances) + chances * np.float32(0.01)).argmax(-1)
