"""The optional diffusion finish: a plan of the reshaped areas, painted over the network's result."""

import numpy as np

from ..image.geometry import resize_mask
from ..image.masks import nearest_fill
from ..image.regions import Region, joined
from ..loading.models import Models
from ..perception.scene import read_scene
from ..values import HolePlan, Plan, Report, Scene, Segment
from ..vocabulary.classes import BY_ID, LAST_THING, UNKNOWN
from .edit import Edit
from .sites import grouped_changes

STRENGTH = 0.45  # Enough to redraw the texture, and too little to move the new outline.


def plan_finish(picture: np.ndarray, edit: Edit, models: Models, words: str = "") -> Plan:
    """What to paint in each adjusted area. `picture` is the one before the edit, and `words` name its objects."""
    scene = read_scene(picture, (), models)
    small = (scene.labels.shape[0], scene.labels.shape[1])
    behind = Plan(
        edit.size, nearest_fill(scene.labels, (scene.labels > LAST_THING) & ~resize_mask(edit.old(), small)), ()
    )
    shrunk = resize_mask(edit.old() & edit.adjusted(), small, cover=0)
    holes, names = [], []
    for changes in grouped_changes(edit):
        segments = []
        for label, area in changes.items():
            if label:
                category = _category(scene, Region.of(edit.before == label, edit.box))
                segments.append(Segment(category, words.strip() or _words(category, "object"), area))
                continue
            labels = behind.labels(area.box)
            for category in np.unique(labels[area.mask]).tolist():
                region = Region.of(area.mask & (labels == category), area.box)
                segments.append(Segment(category, _words(category, "background"), region))
        holes.append(HolePlan(joined([segment.region for segment in segments]), (), tuple(segments)))
    for label in np.unique(edit.before[(edit.before > 0) & (edit.after == 0)]):
        names.append(words.strip() or _words(_category(scene, Region.of(edit.before == label, edit.box)), ""))
    holes.sort(key=lambda hole: -hole.region.area)
    layout = np.where(shrunk, behind.layout, scene.labels)
    return Plan(edit.size, layout, tuple(holes), tuple(filter(None, names)), Report(skipped=edit.report.notes))


def _category(scene: Scene, region: Region) -> int:
    """The class that covers most of an object."""
    return int(np.bincount(Plan(scene.size, scene.labels, ()).labels(region.box)[region.mask]).argmax())


def _words(category: int, otherwise: str) -> str:
    return otherwise if category == UNKNOWN else BY_ID[category].words
