"""Pictures of a scene, a plan, and what a guess attended to. Each is uint8 RGB."""

from collections.abc import Sequence

import cv2
import numpy as np

from ..image.geometry import Box, resize, resize_labels
from ..image.regions import Region
from ..image.sheet import WHITE, Sheet
from ..values import Guess, Plan, Scene
from ..vocabulary.classes import BY_ID, LABEL_COUNT, LAST_THING, PALETTE
from .missing import NO_OBJECT

_COLOURS = np.array(PALETTE, np.uint8)
_PLAIN = (160, 160, 160)  # For what has no class.
_HEAT = (255, 170, 0)


def colour_map(labels: np.ndarray) -> np.ndarray:
    """A label map in COCO's palette."""
    return _COLOURS[labels]


def draw_plan(picture: np.ndarray, plan: Plan, longest: int | None = None, title: str = "") -> np.ndarray:
    """Each segment in its class's colour with its prompt, and each new object outlined, over the photo."""
    sheet = Sheet(picture, longest)
    sheet.name(Region.of(np.ones((1, 1), bool)), title, always=True)
    for hole in plan.holes:
        sheet.erase([hole.region])
        for segment in hole.segments:
            sheet.tint(sheet.fitted(segment.region), PALETTE[segment.category] if segment.category else _PLAIN, 1)
        for segment in sorted(hole.segments, key=lambda segment: not segment.new):
            region, text = sheet.fitted(segment.region), segment.prompt
            category = BY_ID.get(segment.category)
            if segment.new:
                sheet.outline(region, WHITE)
                if category and text == category.words:
                    text += "".join(f" {c.probability:.0%}" for c in hole.candidates if c.name == category.name)
            sheet.name(region, text, segment.new, category.words if category else "object")
    return sheet.finished()


def draw_scene(picture: np.ndarray, scene: Scene, longest: int | None = None) -> np.ndarray:
    """The label map over the photo, with the objects outlined and everything named."""
    sheet = Sheet(picture, longest)
    labels = resize_labels(scene.labels, sheet.size)
    sheet.pixels = cv2.addWeighted(sheet.pixels, 0.55, colour_map(labels), 0.45, 0)
    for instance in scene.instances:
        region = _sized(sheet, instance.box, instance.shape)
        sheet.outline(region, WHITE)
        sheet.name(region, BY_ID[instance.category].words, always=True)
    sheet.erase(scene.holes)
    shares = np.bincount(scene.labels.ravel(), minlength=LABEL_COUNT) / scene.labels.size
    for label in np.flatnonzero(shares > 0.01).tolist():
        if label > LAST_THING:
            sheet.name(Region.of(labels == label), BY_ID[label].words)
    return sheet.finished()


def draw_attention(
    picture: np.ndarray, scene: Scene, guesses: Sequence[Guess], longest: int | None = None
) -> np.ndarray:
    """Why each guess was made: the visible objects, lit by the share of attention that they drew."""
    sheet = Sheet(picture, longest)
    sheet.pixels = cv2.convertScaleAbs(sheet.pixels, alpha=0.5)
    sheet.erase(scene.holes)
    for hole, guess in zip(scene.holes, guesses, strict=True):
        if guess.words != NO_OBJECT:
            sheet.name(sheet.fitted(hole), f"{guess.words}?", always=True, otherwise="?")
    shares = np.max([guess.attention for guess in guesses if guess.attention] or [(0.0,) * len(scene.instances)], 0)
    for rank, index in enumerate(np.argsort(-shares)):
        instance = scene.instances[index]
        region = _sized(sheet, instance.box, instance.shape)
        sheet.tint(region, _HEAT, 0.75 * shares[index] / max(shares.max(), 1e-6))
        if rank < 5:
            sheet.outline(region, _HEAT)
            sheet.name(region, f"{BY_ID[instance.category].words} {shares[index]:.0%}", always=True)
    return sheet.finished()


def _sized(sheet: Sheet, box: Box, shape: np.ndarray) -> Region:
    small = box.scaled(sheet.frame, sheet.size)
    return Region(small, resize(shape, small.size, cv2.INTER_CUBIC) > 0.5)
