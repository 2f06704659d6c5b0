"""Putting the background and the silhouettes together into segments with prompts."""

import dataclasses
from collections.abc import Mapping, Sequence

import cv2
import numpy as np

from ..errors import ImCompleteError
from ..image.geometry import Box, Size
from ..image.masks import nearest_fill
from ..image.regions import Region
from ..values import Guess, HolePlan, Instance, Plan, Report, Scene, Segment
from ..vocabulary.classes import BY_ID, LAST_THING, UNKNOWN
from ..vocabulary.names import known_class
from .missing import NO_OBJECT
from .summary import BACKGROUND, listed, quoted, where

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
    holes, skipped = [], []
    for hole, guess, silhouette in zip(scene.holes, guesses, silhouettes, strict=True):
        labels, present = _enlarged(layout, hole, scene.size)
        wanted = guess.words != NO_OBJECT
        new = silhouette.on(hole.box) & hole.mask if silhouette and wanted else np.zeros_like(hole.mask)
        if wanted and not new.any():
            skipped.append(f"Left out {quoted(guess.words)} {where(hole.box, scene.size)}: its silhouette is empty.")
        if behind and silhouette and (nearer := _nearer(scene, hole.box, silhouette.box, present)):
            uncovered = new & ~np.isin(labels, nearer)
            if np.count_nonzero(uncovered) >= (1 - _MOST_COVERED) * np.count_nonzero(new):
                new = uncovered
        rest = hole.mask & ~new
        words = {label: BACKGROUND if label in scene.unsure else BY_ID[label].words for label in present}
        segments = [Segment(label, words[label], Region.of(rest & (labels == label), hole.box)) for label in present]
        segments.sort(key=lambda segment: (segment.category <= LAST_THING, -segment.region.area))
        segments.append(Segment(guess.category, guess.words, Region.of(new, hole.box), guess.category <= LAST_THING))
        holes.append(HolePlan(hole, guess.candidates, tuple(s for s in segments if s.region.box.area)))
    plan = Plan(scene.size, layout, tuple(holes), report=Report(skipped=tuple(skipped)), fingerprint=scene.fingerprint)
    return with_prompts(plan, prompts or {})


def stands_in_front(other: Instance, new: Box) -> bool:
    """Whether a visible object is nearer than one in the box `new`: its feet are lower, and that cannot be on it."""
    carries = BY_ID[other.category].name in _CARRIERS and other.box.intersect(new).width > 0.6 * new.width
    return other.box.bottom > new.bottom + 0.05 * new.height and not carries


def split_silhouette(scene: Scene, mask: np.ndarray) -> tuple[Region | None, ...]:
    """The part of a boolean mask of the frame that lies in each hole."""
    parts = [Region.of(mask[hole.box.slices] & hole.mask, hole.box) for hole in scene.holes]
    if parts and mask.any() and not any(part.box.area for part in parts):
        raise ImCompleteError("The silhouette lies outside the hole. Paint it inside, or make the hole larger.")
    return tuple(part if part.box.area else None for part in parts)


def with_prompts(plan: Plan, prompts: Mapping[str, str]) -> Plan:
    """The plan with other prompts. A key is a segment's prompt or class name, or "object" for the new object."""
    keys = {key.strip().casefold(): key for key in prompts}
    keys = {category.name: key for name, key in keys.items() if (category := known_class(name))} | keys
    used = set()

    def reworded(segment: Segment) -> Segment:
        if (key := next((keys[name] for name in _names(segment) if name in keys), None)) is None:
            return segment
        used.add(key)
        return dataclasses.replace(segment, prompt=prompts[key])

    holes = tuple(dataclasses.replace(hole, segments=tuple(map(reworded, hole.segments))) for hole in plan.holes)
    report = plan.report
    if plan.holes and (unused := [quoted(key) for key in prompts if key not in used]):
        present = listed([quoted(segment.prompt) for hole in plan.holes for segment in hole.segments])
        report += Report(skipped=(f"Did not use the prompt for {listed(unused, 'or')}: the segments are {present}.",))
    return dataclasses.replace(plan, holes=holes, report=report)


def _names(segment: Segment) -> list[str]:
    """What a prompt may call a segment."""
    names = ["object"] * segment.new + [segment.prompt.casefold()]
    if category := BY_ID.get(segment.category):
        names += [category.words, category.name, category.words.removesuffix("s")]
        names += category.words.split()[-1:] * (category.id > LAST_THING)
    return names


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
    """The continued classes whose objects all stand in front of the new one."""
    cut = [i for i in scene.instances if i.category in present and i.box.padded(4, scene.size).intersect(hole).area]
    return sorted({i.category for i in cut} - {i.category for i in cut if not stands_in_front(i, new)})
