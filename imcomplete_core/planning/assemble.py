"""Putting the background and the silhouettes together into segments with prompts."""

import dataclasses
from collections.abc import Mapping, Sequence

import cv2
import numpy as np

from ..errors import ImCompleteError
from ..image.geometry import Box, Size
from ..image.masks import nearest_fill
from ..image.regions import Region
from ..values import Guess, HolePlan, Plan, Scene, Segment
from ..vocabulary.classes import BY_ID, BY_NAME, LAST_THING, UNKNOWN
from ..vocabulary.names import known_class
from .summary import described

_SLIVER = 0.015  # A class with less than this share of a hole joins its neighbours.
_MOST_COVERED = 0.3
_CARRIERS = ["dining table", "bed", "couch", "chair", "bench", "bowl", "horse", "elephant", "boat", "sink", "oven"]
_CARRIERS += ["surfboard", "skateboard", "snowboard", "skis", "motorcycle", "bicycle", "suitcase", "person", "vase"]


def assemble_plan(
    scene: Scene,
    layout: np.ndarray,
    guesses: Sequence[Guess],
    silhouettes: Sequence[Region | None],
    prompts: Mapping[str, str] | None = None,
    behind: bool = True,
) -> Plan:
    """The plan for every hole. With `behind`, a new object passes behind visible objects that stand nearer."""
    holes = []
    for hole, guess, silhouette in zip(scene.holes, guesses, silhouettes, strict=True):
        labels, present = _enlarged(layout, hole, scene.size)
        new = silhouette.on(hole.box) & hole.mask if silhouette and guess.category else np.zeros_like(hole.mask)
        if behind and silhouette and (nearer := _nearer(scene, hole.box, silhouette.box, present)):
            uncovered = new & ~np.isin(labels, nearer)
            if np.count_nonzero(uncovered) >= (1 - _MOST_COVERED) * np.count_nonzero(new):
                new = uncovered
        rest = hole.mask & ~new
        segments = [
            Segment(label, BY_ID[label].words, Region.of(rest & (labels == label), hole.box)) for label in present
        ]
        segments.sort(key=lambda segment: (segment.category <= LAST_THING, -segment.region.area))
        segments.append(Segment(guess.category, guess.words, Region.of(new, hole.box), new=True))
        holes.append(HolePlan(hole, guess.candidates, tuple(s for s in segments if s.region.box.area)))
    return with_prompts(Plan(scene.size, layout, tuple(holes)), prompts or {})


def split_silhouette(scene: Scene, mask: np.ndarray) -> tuple[Region | None, ...]:
    """The part of a boolean mask of the frame that lies in each hole."""
    parts = [Region.of(mask[hole.box.slices] & hole.mask, hole.box) for hole in scene.holes]
    if parts and mask.any() and not any(part.box.area for part in parts):
        raise ImCompleteError("The silhouette lies outside the hole. Paint it inside, or make the hole larger.")
    return tuple(part if part.box.area else None for part in parts)


def with_prompts(plan: Plan, prompts: Mapping[str, str]) -> Plan:
    """The plan with other prompts. A key is a segment's prompt or class name, or "object" for the new object."""
    wanted = {key.strip().casefold(): text for key, text in prompts.items()}
    wanted = {category.name: text for key, text in wanted.items() if (category := known_class(key))} | wanted

    def reworded(segment: Segment) -> Segment:
        category = BY_ID[segment.category]
        keys = ["object" if segment.new else None, segment.prompt.casefold(), category.words, category.name]
        keys += [category.words.removesuffix("s"), category.words.split()[-1] if category.id > LAST_THING else None]
        return dataclasses.replace(segment, prompt=next((wanted[k] for k in keys if k in wanted), segment.prompt))

    holes = (dataclasses.replace(hole, segments=tuple(map(reworded, hole.segments))) for hole in plan.holes)
    return described(dataclasses.replace(plan, holes=tuple(holes)))


def _enlarged(layout: np.ndarray, hole: Region, frame: Size) -> tuple[np.ndarray, list[int]]:
    """The layout over the hole's box at the picture's resolution, with smooth borders and no slivers; its classes."""
    size = (layout.shape[0], layout.shape[1])
    small = hole.scaled(frame, size, cover=0)
    labels = layout[small.box.slices]
    counts = np.bincount(labels[small.mask], minlength=2)
    counts[UNKNOWN] = 0
    least = np.where(np.arange(len(counts)) <= LAST_THING, _SLIVER / 4, _SLIVER) * counts.sum()
    present = np.flatnonzero((counts >= least) & (counts > 0)).tolist()
    if not present:
        raise ImCompleteError("The background layout does not cover this scene's holes. Make both from one scene.")
    enlarged = np.full(hole.box.size, present[0], np.uint8)
    if len(present) > 1:
        labels = nearest_fill(labels, np.isin(labels, present) & small.mask)
        scale = np.array([size[1] / frame[1], size[0] / frame[0]])
        shift = (np.array(hole.box[:2]) + 0.5) * scale - 0.5 - small.box[:2]
        mapping, flags = np.column_stack([np.diag(scale), shift]), cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        best = np.zeros(hole.box.size, np.uint8)
        for label in present:
            share = cv2.GaussianBlur((labels == label) * np.uint8(255), (0, 0), 1)
            share = cv2.warpAffine(share, mapping, hole.box.size[::-1], flags=flags, borderMode=cv2.BORDER_REPLICATE)
            np.putmask(enlarged, share > best, label)
            np.maximum(best, share, out=best)
    return enlarged, present


def _nearer(scene: Scene, hole: Box, new: Box, present: list[int]) -> list[int]:
    """The continued classes that stand in front of the new object: their feet are lower, and it cannot be on them."""
    carriers = {BY_NAME[name].id for name in _CARRIERS}
    cut = [i for i in scene.instances if i.category in present and i.box.padded(4, scene.size).intersect(hole).area]

    def in_front(box: Box, category: int) -> bool:
        carries = category in carriers and box.intersect(new).width > 0.6 * new.width
        return box.bottom > new.bottom + 0.05 * new.height and not carries

    return sorted({i.category for i in cut} - {i.category for i in cut if not in_front(i.box, i.category)})
