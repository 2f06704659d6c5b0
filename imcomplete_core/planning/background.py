"""Completing the label map inside the holes: the stuff behind them, and the objects that they cut."""

import numpy as np
import torch

from ..image.geometry import Box, resize, resize_labels, resize_mask, window
from ..image.masks import components, distance_to, grow, nearest_fill, thickness
from ..image.pictures import to_array
from ..image.regions import Region
from ..loading.models import Models
from ..networks.background import BackgroundNetwork
from ..perception.families import likeliest_stuff
from ..perception.scene import hidden_at
from ..values import Scene
from ..vocabulary.classes import BY_NAME, STUFF_IDS, UNKNOWN
from .continuation import continue_objects

_CONTEXT = 2.5
_THIN = 20  # In a hole thinner than this many map pixels, the labels on either side simply meet.
_SEAM = 2.0  # Map pixels over which the visible labels outweigh the network's.
_FALLBACK = BY_NAME["wall-other-merged"].id


@torch.no_grad()
def complete_background(scene: Scene, models: Models, chance: float = 0.35) -> np.ndarray:
    """The scene's label map with no hole left in it, and no new object.

    An object that a hole cuts is continued wherever it has over this `chance` of being.
    """
    size = (scene.labels.shape[0], scene.labels.shape[1])
    hidden = grow(hidden_at(scene.holes, scene.size, size), 1.5)
    known = (scene.labels != UNKNOWN) & ~hidden
    nearest = nearest_fill(scene.labels, known) if known.any() else np.full(size, _FALLBACK, np.uint8)
    layout = np.where(hidden, nearest, scene.labels)
    for hole in components(hidden):
        if min(hole.box.size) >= _THIN and thickness(hole.mask) >= _THIN:
            view = window(hole.box, size, _CONTEXT, min(size) * 2 // 3)
            completed = _complete(models.network(BackgroundNetwork), scene.labels, hidden, nearest, hole, view)
            np.copyto(layout[hole.box.slices], completed, where=hole.mask)
    continue_objects(scene, hidden, layout, chance, models)
    return layout


def _complete(
    network: BackgroundNetwork, labels: np.ndarray, hidden: np.ndarray, nearest: np.ndarray, hole: Region, view: Box
) -> np.ndarray:
    """The stuff of one hole's box."""
    square, inner = (network.config.side,) * 2, hole.box.within(view).slices
    ids = torch.from_numpy(resize_labels(labels[view.slices], square)).long()
    holes = torch.from_numpy(resize_mask(hidden[view.slices], square, cover=0.25).copy())
    ids, holes = (torch.stack([x, x.flip(1)]).to(network.device) for x in (ids, holes))
    both = network(ids, holes)[0].softmax(1)
    stuff = to_array(both[:1] + both[1:].flip(3)) / 2
    closeness = np.exp(-(distance_to(~hidden[view.slices])[inner] - 1) / _SEAM)

    def votes(chances: np.ndarray, label: int) -> np.ndarray:
        return resize(chances, view.size)[inner] + closeness * (nearest[hole.box.slices] == label)

    winners = likeliest_stuff(stuff)
    present = np.unique(winners[resize_mask(hole.on(view), (winners.shape[0], winners.shape[1]), cover=0)])
    scores = [votes(stuff[..., i] + (winners == i) * np.float32(0.2), STUFF_IDS[i]) for i in present]
    return np.asarray(np.array(STUFF_IDS, np.uint8)[present][np.argmax(scores, 0)])
