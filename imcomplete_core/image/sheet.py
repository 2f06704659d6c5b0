"""A preview of a picture, on which regions are tinted, outlined and named."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image, ImageDraw

from .geometry import Box, Size, at_most, resize_mask
from .lettering import Font, lettered
from .masks import distance_to
from .pictures import ERASED, rgb
from .regions import Region, union

WHITE = (255, 255, 255)
_DARK = (24, 24, 24)
_LONGEST = 40  # Letters of a name.


class _Name(NamedTuple):
    region: Region
    text: str
    font: Font
    beside: bool


class Sheet:
    """The picture at the preview's size, with the names that are still to be written on it."""

    def __init__(self, picture: np.ndarray, longest: int | None) -> None:
        self.frame: Size = (picture.shape[0], picture.shape[1])
        self.size = at_most(self.frame, longest or max(self.frame))
        self.pixels = cv2.convertScaleAbs(rgb(picture, self.size), alpha=255)
        self.line = max(max(self.size) // 400, 1)
        self.letter = max(max(self.size) // 42, 10)
        self._names: list[_Name] = []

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

    def name(self, region: Region, text: str, always: bool = False, otherwise: str = "") -> None:
        """Name a region on itself if it is large. With `always` it is named from beside, and no name may cover it.

        The name is `otherwise` if no font has its letters.
        """
        text, font = lettered(" ".join(text.split())[:_LONGEST], self.letter, otherwise)
        if text and region.area > (0 if always else len(text) * self.letter**2):
            self._names.append(_Name(region, text, font, always))

    def erase(self, holes: Sequence[Region]) -> None:
        self.tint(Region.of(union([self.fitted(h) for h in holes], Box.of(self.size))), (int(ERASED * 255),) * 3, 1)

    def finished(self) -> np.ndarray:
        """With the names written, first come first placed; one that would cover another is left out."""
        image, frame = Image.fromarray(self.pixels), Box.of(self.size)
        draw, taken = ImageDraw.Draw(image), list[Box]()
        subjects = [name.region for name in self._names if name.beside]
        cost = union(subjects, frame) * np.uint8(10)
        for subject in subjects:
            cost[subject.box.slices] |= 1
        for name in self._names:
            size = (round(1.4 * self.letter), round(draw.textlength(name.text, name.font)) + self.letter // 2)
            free = [box for box in self._places(name, size) if not any(box.intersect(o).area for o in taken)]
            if free:
                taken.append(box := min(free, key=lambda box: int(cost[box.slices].sum())))
                middle = ((box.left + box.right) / 2, (box.top + box.bottom) / 2)
                draw.line([middle, _nearest(name.region, middle)], _DARK, self.line)
                draw.rounded_rectangle(box, self.letter // 4, _DARK)
                draw.text(middle, name.text, WHITE, name.font, "mm")
        return np.array(image)

    def _places(self, name: _Name, size: Size) -> list[Box]:
        """Where a label of `size` may go, best first: on its region, above and below it, then at its sides."""
        box, (height, width), gap = name.region.box, size, self.letter // 3
        x, y = (box.left + box.right) / 2, (box.top + box.bottom) / 2
        middles = [] if name.beside else [_innermost(name.region)]
        for away in (height / 2 + gap, 1.5 * height + 2 * gap):
            middles += [(x, box.top - away), (x, box.bottom + away)]
        middles += [(box.left - width / 2 - gap, y), (box.right + width / 2 + gap, y)]
        room = np.maximum([self.size[1] - width, self.size[0] - height], 0)
        corners = np.clip(np.subtract(middles, (width / 2, height / 2)), 0, room).astype(int).tolist()
        return [Box(left, top, left + width, top + height) for left, top in corners]


def _innermost(region: Region) -> tuple[float, float]:
    small = resize_mask(region.mask, at_most(region.box.size, 64))
    depth = distance_to(~np.pad(small, 1))[1:-1, 1:-1]
    row, column = np.unravel_index(depth.argmax(), depth.shape)
    scale = max(region.box.size) / max(small.shape)
    return region.box.left + float(column + 0.5) * scale, region.box.top + float(row + 0.5) * scale


def _nearest(region: Region, point: tuple[float, float]) -> tuple[float, float]:
    pixels = np.argwhere(region.mask)[:, ::-1] + region.box[:2]
    x, y = pixels[np.square(pixels - point).sum(1).argmin()].tolist()
    return x, y
