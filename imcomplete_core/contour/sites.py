"""Where the networks look: a small crop around each stretch of an edit, with its completed cues."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
import torch

from ..image.geometry import MAP_SIDE, Box, Size, at_most, resize, resize_labels, resize_mask, window
from ..image.inputs import as_picture
from ..image.masks import components, grow, nearest_fill, thickness
from ..image.pictures import rgb, to_tensor
from ..image.regions import Region, joined, union
from ..loading.models import Models
from ..networks.contour import Cues
from ..networks.structure import StructureNetwork
from ..perception.depth import estimate_depth, stretched
from .cues import complete_cues, visible_cues
from .edit import Edit
from .fringe import REACH, Change, with_fringe

_MOST_SITES = 4
_CONTEXT = 1.9
_SMALLEST_VIEW = 96
_SIDES = (160, 288)  # The least and the most that a crop's longer side is reduced to.
_RADIUS = 26  # Within those, the adjusted area is made this many pixels from its edge to its middle.
_SOURCE_SHARE = 0.02  # Of a crop: how much of each label it should show.
_DEPTH_TOKENS = 256
_RIM = 1


@dataclass(frozen=True, eq=False)
class Site:
    """One crop. `changes` are the parts of the edit that it paints, by inclusion label.

    `inclusion` and `cues` span `view` at the networks' size, on the CPU. The cues number only the labels in sight.
    """

    view: Box
    changes: dict[int, Change]
    inclusion: np.ndarray
    cues: Cues

    @property
    def adjusted(self) -> np.ndarray:
        return self.cues.adjusted[0, 0].numpy()


def as_depth(values: Any) -> np.ndarray | None:
    """A user's depth picture as float32 [h,w] that spans 0 to 1. Which end is far matters little to the cues."""
    if values is None:
        return None
    picture = as_picture(values)
    return stretched(rgb(picture, at_most(picture.shape, 2 * MAP_SIDE)).mean(2))


def unread_area(groups: Iterable[dict[int, Change]], frame: Size) -> np.ndarray:
    """The pixels that are repainted, and so must not be drawn from."""
    return union([change.solid for changes in groups for change in changes.values()], Box.of(frame))


@torch.no_grad()
def prepare_sites(
    picture: np.ndarray,
    edit: Edit,
    models: Models,
    depth: np.ndarray | None = None,
    structure: np.ndarray | None = None,
) -> tuple[Site, ...]:
    """The crops of `edit`, with their cues completed.

    `depth` (float [h,w], 1 is far) and `structure` (a picture) span the frame at any size, and replace our own.
    """
    groups = [
        {label: with_fringe(picture, edit, label, area) for label, area in group.items()}
        for group in grouped_changes(edit)
    ]
    if not groups:
        return ()
    if depth is None:
        depth = estimate_depth(rgb(picture, at_most(edit.size, MAP_SIDE // 2)), models, _DEPTH_TOKENS)
    unread, sites = unread_area(groups, edit.size), []
    for changes in groups:
        view = _view(edit, changes, unread)
        size = _working_size(view, changes)
        adjusted = resize_mask(unread[view.slices], size, cover=0)
        inclusion = resize_labels(edit.inclusion(view), size)
        labels = np.union1d([0], inclusion)
        inclusion = np.searchsorted(labels, inclusion)
        planes = (_purified(rgb(picture[view.slices], size), inclusion, adjusted), _cut(depth, view, edit.size, size))
        photo, far, hidden, numbers = (to_tensor(plane, models.device) for plane in (*planes, adjusted, inclusion))
        cues = visible_cues(photo, hidden.bool(), numbers.long(), far)
        if structure is not None:
            given = _purified(rgb(_cut(structure, view, edit.size, size)), inclusion, adjusted)
            cues = cues._replace(structure=to_tensor(given, models.device) * ~cues.adjusted)
        cues = complete_cues(cues, models.network(StructureNetwork), len(labels) - 1)
        sites.append(Site(view, changes, labels[inclusion], Cues(*(part.cpu() for part in cues))))
    return tuple(sites)


def sources(inclusion: np.ndarray, adjusted: np.ndarray, label: int) -> np.ndarray:
    """The known pixels of a label, without the rim where its colour mixes with the next label's."""
    own = inclusion == label
    core = grow(own, -_RIM) & ~adjusted
    return core if core.any() else own & ~adjusted


def _purified(photo: np.ndarray, inclusion: np.ndarray, adjusted: np.ndarray) -> np.ndarray:
    """`photo` with the rim of each label taken from just inside it."""
    for label in np.unique(inclusion):
        photo = np.where(
            (inclusion == label)[..., None], nearest_fill(photo, sources(inclusion, adjusted, label)), photo
        )
    return photo


def _cut(values: np.ndarray, view: Box, frame: Size, size: Size) -> np.ndarray:
    """`view` of values that span the frame, at `size`."""
    return resize(values[view.scaled(frame, (values.shape[0], values.shape[1])).slices], size)


def grouped_changes(edit: Edit) -> list[dict[int, Region]]:
    """The edit's changes, in a few groups that each share a crop."""
    pieces = [
        (label, Region(piece.box.shifted(change.box.left, change.box.top), piece.mask))
        for label, change in edit.changes().items()
        for piece in components(change.mask)
    ]
    boxes: list[Box] = []
    members: list[dict[int, list[Region]]] = []
    for label, piece in sorted(pieces, key=lambda item: -item[1].area):
        stretch = [max(box.join(piece.box).size) / max(*box.size, _SMALLEST_VIEW / _CONTEXT) for box in boxes]
        if not boxes or (min(stretch) > 1.3 and len(boxes) < _MOST_SITES):
            boxes.append(piece.box)
            members.append({label: [piece]})
        else:
            nearest = stretch.index(min(stretch))
            boxes[nearest] = boxes[nearest].join(piece.box)
            members[nearest].setdefault(label, []).append(piece)
    return [{label: joined(group[label]) for label in sorted(group)} for group in members]


def _view(edit: Edit, changes: dict[int, Change], unread: np.ndarray) -> Box:
    """A crop around the changes, widened until it shows enough of each label that it paints."""
    around = reduce(Box.join, (change.solid.box for change in changes.values()))
    kept = {label: np.count_nonzero((edit.before == label) & (edit.after == label)) for label in changes if label}
    side = max(max(around.size) * _CONTEXT, _SMALLEST_VIEW, 6 * REACH * max(edit.size))
    while True:
        view = window(around, edit.size, 1, 8 * round(side / 8))
        inclusion, known = edit.inclusion(view), ~unread[view.slices]
        if view.size == edit.size or all(
            np.count_nonzero(known & (inclusion == label))
            >= min(_SOURCE_SHARE * view.area, kept.get(label, np.inf) / 4)
            for label in changes
        ):
            return view
        side *= 1.4


def _working_size(view: Box, changes: dict[int, Change]) -> Size:
    """The size at which the adjusted area is about as thick as those of training."""
    longest = max(view.size)
    small = resize_mask(
        union([change.solid for change in changes.values()], view), at_most(view.size, _SIDES[1]), cover=0
    )
    radius = thickness(small) / 2 * longest / max(small.shape)
    height, width = at_most(view.size, int(np.clip(longest * _RADIUS / radius, *_SIDES)))
    return max(8 * round(height / 8), 16), max(8 * round(width / 8), 16)
