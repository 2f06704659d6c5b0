"""Choosing the objects to reshape from a scene, by name or by a rough scribble."""

import cv2
import numpy as np

from ..errors import ImCompleteError
from ..image.masks import components
from ..image.regions import Region
from ..planning.naming import known_class
from ..values import Scene
from ..vocabulary.classes import BY_ID

TOLERANCE = 0.012  # Of the longer side: how far a picked outline is taken to be off.
_TOUCHED = 0.15  # The least share of a stroke that must lie on an object to pick it.


def pick_objects(scene: Scene, name: str = "", scribble: np.ndarray | None = None, which: int = 0) -> list[Region]:
    """The objects called `name` ("sofa, dog"), or those that the strokes of `scribble` mark, largest first.

    With both, the strokes choose among the named ones. `which` keeps only the largest (1), the second (2) and so on.
    """
    names = [part for part in name.split(",") if part.strip()]
    strokes = [] if scribble is None else components(scribble)
    if not names and not strokes:
        raise ImCompleteError("Name the object to reshape, or scribble on it.")
    wanted = {category.id for category in map(known_class, names) if category}
    found = [instance.region() for instance in scene.instances if not names or instance.category in wanted]
    if strokes:
        found = list(dict.fromkeys(filter(None, (_marked(stroke, found) for stroke in strokes))))
    found = sorted((region for region in found if region.area), key=lambda region: -region.area)
    if len(found) < max(which, 1):
        seen = ", ".join(dict.fromkeys(BY_ID[instance.category].words for instance in scene.instances)) or "no object"
        sought = (f"'{name.strip()}'" if names else "an object") + (" under the scribble" if strokes else "")
        number = f" (number {which})" if which > 1 else ""
        raise ImCompleteError(f"Cannot find {sought}{number}. The scene shows: {seen}. Give the object's mask instead.")
    return found[which - 1 : which] if which else found


def _marked(stroke: Region, objects: list[Region]) -> Region | None:
    """The object that a stroke lies on, or goes around. Of several, it is the one that fits the stroke best."""
    inside = stroke.mask.astype(np.uint8)
    cv2.drawContours(inside, cv2.findContours(inside, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0], -1, (1,), -1)
    area = np.count_nonzero(inside)
    fits = {}
    for region in objects:
        shared = np.count_nonzero(region.on(stroke.box) & inside.view(bool))
        if shared >= _TOUCHED * area:
            fits[region] = shared / area * (shared / region.area) ** 0.25
    return max(fits, key=fits.__getitem__, default=None)
