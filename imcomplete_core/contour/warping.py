"""Dividing an edit between warps, which carry an object's own pixels, and the contour network."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..compositing.given import Reading, fringe, read_given
from ..compositing.load import REACH, Load
from ..compositing.warp import Warp
from ..image.geometry import Box
from ..image.masks import components, distance_to, grow
from ..image.regions import Region, joined, union
from ..loading.models import Models
from ..painting.grounding import pivot
from ..perception.faces import find_face
from ..selection.neighbours import grown
from ..selection.things import NOWHERE
from ..values import Report
from .bending import keep_faces
from .edit import Edit, edit_outlines
from .explain import explain

_LOBE = 0.035  # Of the object's size. An outline that a warp misses by more has a lobe or a cut there.

Warps = dict[tuple[int, ...], Warp]
"""The warp of each group of an edit's objects, by their labels."""


def fitted_warps(picture: np.ndarray, edit: Edit, models: Models, forced: bool) -> Warps:
    """One warp for all the objects that change, or else one for each that has one."""
    differs = edit.before != edit.after
    changed = tuple(label for label in np.union1d(edit.before[differs], edit.after[differs]).tolist() if label)

    def fit(labels: tuple[int, ...], force: bool) -> Warp | None:
        old, new = (_region(numbers, labels, edit.box) for numbers in (edit.before, edit.after))
        return explain(picture, old, new, models, force) if new.box.area else None

    if len(changed) > 1 and (together := fit(changed, False)):
        return {changed: together}
    return {(label,): warp for label in changed if (warp := fit((label,), forced))}


def stretching_warps(
    picture: np.ndarray, edit: Edit, scale: float, width: float, height: float, models: Models
) -> Warps:
    """Each object's warp to so many times its size, width and height, about its foot. A face is only scaled."""
    warps: Warps = {}
    for label in range(1, int(edit.before.max()) + 1):
        old = _region(edit.before, (label,), edit.box)
        warp = Warp.about(pivot(old.box, edit.size), (scale * width, scale * height))
        if width != height and (face := find_face(picture, old, models)).box.area:
            warp = keep_faces(old, edit.size, warp, face, scale)
        warps[label,] = warp
    return warps


def warped_outlines(edit: Edit, warps: Warps) -> np.ndarray:
    """The old outlines after their warps, as a boolean mask of the frame."""
    moved = [warp.carried(_region(edit.before, labels, edit.box), edit.size) for labels, warp in warps.items()]
    return union(moved, Box.of(edit.size))


def with_warps(
    picture: np.ndarray, edit: Edit, warps: Warps, models: Models, outlined: bool = False, behind: bool = False
) -> Edit:
    """The edit with a load for each warp, and what is left for the network. `outlined` objects need no cutting out."""
    if not warps:
        return edit
    frame, whole, loads, report = edit.size, Box.of(edit.size), [], edit.report
    olds = {labels: _region(edit.before, labels, edit.box) for labels in warps}
    moved = {labels: warp.carried(olds[labels], frame) for labels, warp in warps.items()}
    kept = [label for label in range(1, int(edit.before.max()) + 1) if not any(label in each for each in warps)]
    before, after = [_region(edit.before, (label,), edit.box) for label in kept], [_region(edit.after, kept, edit.box)]
    read = {key: Reading(old, old) if outlined else read_given(picture, old, models) for key, old in olds.items()}
    vacated = grown(joined([each.goes for each in read.values()]), fringe(frame) + edit.tolerance, before, frame)
    reach = REACH * max(frame) + edit.tolerance
    for labels, warp in warps.items():
        view = joined([olds[labels], moved[labels], _region(edit.after, labels, edit.box)]).box
        view = view.padded(int(reach) + 1, frame)
        shape, numbers, least = moved[labels].on(view), edit.inclusion(view), _LOBE * max(moved[labels].box.size) + 1
        cuts = _beyond(shape, numbers > 0, least)
        lobes = _beyond(_among(numbers, labels), union(list(moved.values()), view), least)
        room = grow((numbers > 0) | olds[labels].on(view), reach) & ~(grow(cuts, reach) & (numbers == 0))
        loads.append(Load(read[labels].outline, warp, NOWHERE, Region.of(room, view), behind, read[labels].softness))
        before.append(Region.of(shape & ~cuts, view))
        after.append(Region.of(shape & ~cuts | lobes, view))
        report += read[labels].report
    rest = edit_outlines(union(before, whole), union(after, whole), [each for each in before if each.box.area])
    rest = replace(rest, report=Report(), tolerance=edit.tolerance)
    return replace(edit, loads=tuple(loads), vacated=vacated, rest=rest, report=report)


def _among(numbers: np.ndarray, labels: Sequence[int]) -> np.ndarray:
    return np.isin(np.arange(256), labels)[numbers]


def _region(numbers: np.ndarray, labels: Sequence[int], box: Box) -> Region:
    return Region.of(_among(numbers, labels), box)


def _beyond(mask: np.ndarray, other: np.ndarray, least: float) -> np.ndarray:
    """The pieces of `mask` outside `other` that reach further from it than `least` pixels."""
    far = distance_to(other) > least
    pieces = components(mask & ~other) if (mask & far).any() else []
    return union([each for each in pieces if far[each.box.slices][each.mask].any()], Box.of(mask.shape))
