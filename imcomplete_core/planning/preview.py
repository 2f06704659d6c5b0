"""Pictures of a scene, a plan, and what a guess attended to. Each is uint8 RGB."""

from collections.abc import Sequence

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ..image.geometry import Box, Size, at_most, resize, resize_labels, resize_mask
from ..image.masks import distance_to
from ..image.pictures import ERASED, rgb
from ..image.regions import Region, union
from ..values import Guess, Plan, Scene
from ..vocabulary.classes import BY_ID, LABEL_COUNT, LAST_THING, PALETTE

_COLOURS = np.array(PALETTE, np.uint8)
_WHITE = (255, 255, 255)
_HEAT = (255, 170, 0)


class _Sheet:
    """The picture at the preview's size, with the names that are still to be written on it."""

    def __init__(self, picture: np.ndarray, longest: int | None) -> None:
        self.frame: Size = (picture.shape[0], picture.shape[1])
        self.size = at_most(self.frame, longest or max(self.frame))
        self.pixels = cv2.convertScaleAbs(rgb(picture, self.size), alpha=255)
        self.line = max(max(self.size) // 400, 1)
        self.letter = max(max(self.size) // 42, 10)
        self.names: list[tuple[str, tuple[float, float]]] = []

    def fitted(self, region: Region) -> Region:
        return region.scaled(self.frame, self.size)

    def tint(self, region: Region, colour: Sequence[int], strength: float) -> None:
        if region.box.area:
            part = self.pixels[region.box.slices]
            tinted = cv2.transform(part, np.column_stack([np.eye(3) * (1 - strength), np.multiply(colour, strength)]))
            np.copyto(part, tinted, where=region.mask[..., None])

    def outline(self, region: Region, colour: Sequence[int]) -> None:
        if region.box.area:
            mask = np.ascontiguousarray(region.mask).view(np.uint8)
            edges = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE, offset=region.box[:2])[0]
            cv2.drawContours(self.pixels, edges, -1, colour, self.line, cv2.LINE_AA)

    def name(self, region: Region, text: str, always: bool = False) -> None:
        """Name a region at its innermost point. One that its name would hide is named above itself, or not at all."""
        text = " ".join(text.split())[:40]
        if region.area > (8 if always else 1) * len(text) * self.letter**2:
            small = resize_mask(region.mask, at_most(region.box.size, 64))
            depth = distance_to(~np.pad(small, 1))[1:-1, 1:-1]
            row, column = np.unravel_index(depth.argmax(), depth.shape)
            scale = max(region.box.size) / max(small.shape)
            self.names.append((text, (region.box.left + (column + 0.5) * scale, region.box.top + (row + 0.5) * scale)))
        elif always and region.box.area:
            self.names.append((text, ((region.box.left + region.box.right) / 2, region.box.top - self.letter)))

    def erase(self, holes: Sequence[Region]) -> None:
        self.tint(Region.of(union([self.fitted(h) for h in holes], Box.of(self.size))), (int(ERASED * 255),) * 3, 1)

    def finished(self) -> np.ndarray:
        """With the names written, first come first placed; one that would cover another is left out."""
        image = Image.fromarray(self.pixels)
        draw, height = ImageDraw.Draw(image), self.letter
        font, taken = ImageFont.load_default(height), list[Box]()
        for text, (x, y) in self.names:
            width = draw.textlength(text, font) + height / 2
            left = max(min(x - width / 2, self.size[1] - width), 0)
            for shift in (-0.7, 0.8, -2.2):
                top = max(min(y + shift * height, self.size[0] - 1.4 * height), 0)
                box = Box.covering(left, top, left + width, top + 1.4 * height)
                if not any(box.intersect(other).area for other in taken):
                    taken.append(box)
                    draw.rounded_rectangle(box, height // 4, (24, 24, 24))
                    draw.text((left + width / 2, top + 0.7 * height), text, _WHITE, font, "mm")
                    break
        return np.array(image)


def colour_map(labels: np.ndarray) -> np.ndarray:
    """A label map in COCO's palette."""
    return _COLOURS[labels]


def draw_plan(picture: np.ndarray, plan: Plan, longest: int | None = None) -> np.ndarray:
    """Each segment in its class's colour with its prompt, and each new object outlined, over the photo."""
    sheet = _Sheet(picture, longest)
    for hole in plan.holes:
        sheet.erase([hole.region])
        for segment in hole.segments:
            sheet.tint(sheet.fitted(segment.region), BY_ID[segment.category].colour, 1)
        for segment in sorted(hole.segments, key=lambda segment: not segment.new):
            region, text = sheet.fitted(segment.region), segment.prompt
            if segment.new:
                sheet.outline(region, _WHITE)
                category = BY_ID[segment.category]
                if text == category.words:
                    text += "".join(f" {c.probability:.0%}" for c in hole.candidates if c.name == category.name)
            sheet.name(region, text, always=segment.new)
    return sheet.finished()


def draw_scene(picture: np.ndarray, scene: Scene, longest: int | None = None) -> np.ndarray:
    """The label map over the photo, with the objects outlined and everything named."""
    sheet = _Sheet(picture, longest)
    labels = resize_labels(scene.labels, sheet.size)
    sheet.pixels = cv2.addWeighted(sheet.pixels, 0.55, colour_map(labels), 0.45, 0)
    for instance in scene.instances:
        region = _sized(sheet, instance.box, instance.shape)
        sheet.outline(region, _WHITE)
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
    sheet = _Sheet(picture, longest)
    sheet.pixels = cv2.convertScaleAbs(sheet.pixels, alpha=0.5)
    sheet.erase(scene.holes)
    for hole, guess in zip(scene.holes, guesses, strict=True):
        if guess.category:
            sheet.name(sheet.fitted(hole), f"{guess.words}?", always=True)
    shares = np.max([guess.attention for guess in guesses if guess.attention] or [(0.0,) * len(scene.instances)], 0)
    for rank, index in enumerate(np.argsort(-shares)):
        instance = scene.instances[index]
        region = _sized(sheet, instance.box, instance.shape)
        sheet.tint(region, _HEAT, 0.75 * shares[index] / max(shares.max(), 1e-6))
        if rank < 5:
            sheet.outline(region, _HEAT)
            sheet.name(region, f"{BY_ID[instance.category].words} {shares[index]:.0%}", always=True)
    return sheet.finished()


def _sized(sheet: _Sheet, box: Box, shape: np.ndarray) -> Region:
    small = box.scaled(sheet.frame, sheet.size)
    return Region(small, resize(shape, small.size, cv2.INTER_CUBIC) > 0.5)
