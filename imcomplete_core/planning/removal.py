"""Planning nothing but background where objects are removed."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..image.masks import nearest_fill
from ..image.regions import Region
from ..loading.models import Models
from ..perception.inspection import seen_under
from ..perception.scene import read_scene
from ..values import Guess, Plan
from ..vocabulary.classes import BY_ID, LAST_THING, UNKNOWN
from ..vocabulary.names import known_class
from .assemble import assemble_plan
from .background import complete_background
from .missing import NO_OBJECT

_IDENTIFIED_HOLES = 8


def plan_background(picture: np.ndarray, holes: Sequence[Region], models: Models, names: Sequence[str] = ()) -> Plan:
    """The background-only plan. It avoids `names`, or without any, what the detector sees under the holes.

    Objects that a hole cuts are continued, but never one of a class that is being removed.
    """
    scene = read_scene(picture, holes, models, describe=False)
    layout = complete_background(scene, models)
    continued = (layout <= LAST_THING) & (scene.labels == UNKNOWN)
    if not names:
        hidden = (found for hole in holes[:_IDENTIFIED_HOLES] for found in seen_under(picture, hole, models))
        names = list(dict.fromkeys(BY_ID[found.category].words for found in hidden))
    removed = np.isin(layout, [known.id for known in map(known_class, names) if known])
    if (removed & continued).any():
        layout = np.where(removed & continued, nearest_fill(layout, layout > LAST_THING), layout)
    nothing = [Guess((), UNKNOWN, NO_OBJECT)] * len(holes)
    return replace(assemble_plan(scene, layout, nothing, [None] * len(holes)), avoid=tuple(names))
