"""Planning nothing but background where objects are removed."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..image.geometry import at_most
from ..image.masks import nearest_fill
from ..image.pictures import rgb
from ..image.regions import Region, union
from ..loading.models import Models
from ..perception.detector import Detection, query, select
from ..perception.inspection import SURE
from ..perception.scene import FAINTEST, read_scene
from ..values import Guess, Plan, Scene
from ..vocabulary.classes import BY_ID, LAST_THING, UNKNOWN
from ..vocabulary.names import known_class
from .assemble import assemble_plan
from .background import complete_background
from .missing import NO_OBJECT

_SIDE = 416
_BOX_INSIDE, _MASK_INSIDE = 0.7, 0.25
_CHANCE = 0.5  # What is removed often only touches its neighbours, so they need this much to be continued.


def plan_background(
    picture: np.ndarray, holes: Sequence[Region], models: Models, names: Sequence[str] = (), scene: Scene | None = None
) -> Plan:
    """The background-only plan. It avoids `names`, or without any, what the detector sees under the holes.

    Objects that a hole cuts are continued, but never one of a class that is being removed. A `scene` that was already
    read with these holes is used as it is.
    """
    if scene is None:
        scene, hidden = read_behind(picture, holes, models)
        names = names or hidden
    layout = complete_background(scene, models, _CHANCE)
    continued = (layout <= LAST_THING) & (scene.labels == UNKNOWN)
    removed = np.isin(layout, [known.id for known in map(known_class, names) if known])
    if (removed & continued).any():
        layout = np.where(removed & continued, nearest_fill(layout, layout > LAST_THING), layout)
    nothing = [Guess((), UNKNOWN, NO_OBJECT)] * len(holes)
    return replace(assemble_plan(scene, layout, nothing, [None] * len(holes)), avoid=tuple(names), erases=True)


def read_behind(picture: np.ndarray, holes: Sequence[Region], models: Models) -> tuple[Scene, list[str]]:
    """The scene without the objects that lie under the holes, and their names.

    A removal may read what it removes, so one look by the detector tells both what goes and what stays.
    """
    frame = (picture.shape[0], picture.shape[1])
    found = select(*query(rgb(picture, at_most(frame, 2 * _SIDE)), models, _SIDE), frame, FAINTEST)
    under = [each for each in found if _lies_under(each, holes)]
    scene = read_scene(picture, holes, models, describe=False, found=[each for each in found if each not in under])
    return scene, list(dict.fromkeys(BY_ID[each.category].words for each in under if each.score >= SURE))


def _lies_under(found: Detection, holes: Sequence[Region]) -> bool:
    """Whether the holes hide most of an object, rather than only reaching into it."""
    hidden = Region.of(union(holes, found.box))
    return hidden.box.area >= _BOX_INSIDE * found.box.area and hidden.area >= _MASK_INSIDE * found.box.area
