"""Deciding how much of an outline's change is the same object, moved, scaled, slimmed or bent."""

from collections.abc import Iterator
from itertools import islice

import cv2
import numpy as np

from ..compositing.warp import Warp
from ..image.geometry import Box, at_most, resize_mask
from ..image.masks import distance_to, grow
from ..image.pictures import rgb
from ..image.regions import Region
from ..loading.models import Models
from ..perception.faces import find_face
from .affine import fit_affine
from .bending import Rigidity, fit_bends

_SIDE = 256
_SAME = 1.5  # Pixels at that size: outlines this close coincide.
_LOCAL = 0.35  # An edit that leaves this share of the outline in place is a local one.
_EXACT = 0.002  # Of the area: an affine map that leaves less is what the artist did, however far it stretches.
_GAIN = 0.8  # A suppler warp must leave under this share of what the last one left.
_REDRAWN = 0.7  # An outline that runs along the old one, but exactly on less of it than this, was drawn anew by hand.
_ENOUGH, _LEAST = 0.04, 0.45  # The share of the change left unexplained that ends the search, and that fails it.
_LOCAL_LEAST, _STIFF_LEAST = 0.3, 0.1
_LOCAL_AREA = 0.17  # A local edit that changes the area by more, as a logarithm, is affine or else no warp.
_WOBBLE = 0.008  # Of the object's size: a hand's wobble, which a redrawn outline's warp need not follow.
_LOCAL_STRAIN, _STRAIN = 1.4, 1.8  # How much more one part may be stretched than the rest.
_STRAIGHT = 0.2  # Of the object's size: the length of an edge that must stay straight.


def explain(picture: np.ndarray, old: Region, new: Region, models: Models, forced: bool = False) -> Warp | None:
    """The stiffest warp that takes `old` to `new`, or None if the change is rather a new lobe or a cut.

    When `forced`, it is the best that does not fold the object, however little it explains.
    """
    frame = (picture.shape[0], picture.shape[1])
    view = old.box.join(new.box).padded(max(new.box.size) // 8 + 2, frame)
    size = at_most(view.size, _SIDE)
    was, will = (resize_mask(region.on(view), size) for region in (old, new))
    edges = [(padded := np.pad(each, 1)) & ~grow(padded, -1) for each in (was, will)]
    apart = distance_to(edges[0])[edges[1]]
    local = bool(np.count_nonzero(apart <= _SAME) > _LOCAL * len(apart))
    redrawn = np.count_nonzero(apart == 0) < _REDRAWN * np.count_nonzero(apart <= _SAME)
    wobble, change = _WOBBLE * max(new.box.size) * size[0] / view.height, max(_misfit(was, will, 0), 1)
    slack, least, most_strain = (0, _LOCAL_LEAST, _LOCAL_STRAIN) if local else (wobble, _LEAST, _STRAIN)
    if local and redrawn:
        slack, most_strain = wobble, (_LOCAL_STRAIN + _STRAIN) / 2
    # A supple warp could also squeeze an object into what a large cut leaves of it.
    stiff = local and not forced and abs(np.log(new.area / old.area)) > _LOCAL_AREA
    if stiff:
        slack, least = wobble, _STIFF_LEAST
    if forced:
        least, most_strain = np.inf, _STRAIN
    best = None
    for warp in islice(_candidates(picture, old, new, local, models), 1 if stiff else None):
        moved = warp.covered(old, view, size)
        if warp.bend is None and _misfit(moved, will, 1) < _EXACT * will.sum() < change / 4:
            return warp
        sound = least == np.inf or _strain(warp.sources(view, size), moved, view, local) <= most_strain
        if sound and (left := _misfit(moved, will, slack) / change) < (_GAIN * least if best else least):
            best, least = warp, left
        if best and least < _ENOUGH:
            break
    return best


def rigidity(picture: np.ndarray, outline: Region, models: Models) -> Rigidity:
    """An object's face, or for a thing without one, its long straight edges."""
    face, view = find_face(picture, outline, models), outline.box
    size = at_most(view.size, 2 * _SIDE)
    lines = np.zeros(size, np.uint8)
    if not face.box.area:
        grey = np.rint(rgb(picture[view.slices], size).mean(2).clip(0, 1) * 255).astype(np.uint8)
        found = cv2.createLineSegmentDetector().detect(grey)[0]
        for x, y, far_x, far_y in np.rint(() if found is None else found).astype(int).reshape(-1, 4).tolist():
            if np.hypot(far_x - x, far_y - y) > _STRAIGHT * max(size):
                cv2.line(lines, (x, y), (far_x, far_y), (1,), max(size) // 24 + 1)
    return Rigidity(face, Region.of(resize_mask(lines.view(bool), view.size) & outline.mask, view))


def _candidates(picture: np.ndarray, old: Region, new: Region, local: bool, models: Models) -> Iterator[Warp]:
    """Warps from stiff to supple."""
    frame = (picture.shape[0], picture.shape[1])
    affine = fit_affine(old, new, frame)
    yield affine
    yield from fit_bends(old, new, frame, Warp(np.eye(2, 3)) if local else affine, rigidity(picture, old, models))


def _misfit(shape: np.ndarray, goal: np.ndarray, slack: float) -> int:
    """How many pixels of either mask lie further than `slack` from the other."""
    return int(np.count_nonzero(shape & ~grow(goal, slack) | goal & ~grow(shape, slack)))


def _strain(sources: np.ndarray, inside: np.ndarray, view: Box, local: bool) -> float:
    """The factor by which a warp stretches or squeezes the worst part. Unless `local`, its mean scale is free."""
    if min(inside.shape) < 2 or not inside.any():
        return np.inf
    slopes = np.gradient(sources, view.height / inside.shape[0], view.width / inside.shape[1], axis=(0, 1))
    jacobians = np.stack(slopes[::-1], -1)[inside][::7]
    if (np.linalg.det(jacobians) <= 0).any():
        return np.inf
    stretches = np.log(np.linalg.svd(jacobians, compute_uv=False))
    return float(np.exp(np.quantile(np.abs(stretches - (0 if local else stretches.mean())).max(1), 0.98)))
