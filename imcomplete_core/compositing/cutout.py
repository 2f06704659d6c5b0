"""An object lifted off its background, which can be warped and laid on another."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from ..image.canvas import Layer
from ..image.geometry import Box, Size, at_most, resize, resize_mask
from ..image.masks import grow, smooth_fill
from ..image.pictures import has_alpha, rgb, white
from ..image.regions import Region
from ..selection.edges import matte
from .warp import Warp

_SIDE = 1024  # The colours on either side of an edge are estimated at this size.
_CLEAR = 0.02
_DOUBT = 0.1  # A faint pixel says little about the object's colour, and takes that of its neighbours.
_ALIASED = 0.75  # Under this zoom a cut-out is averaged down before it is sampled.
_STRIP = 512  # Rows that are warped at a time.


@dataclass(frozen=True, eq=False)
class Cutout:
    """Float32 RGB `colours` [h,w,3] and their `alpha` [h,w] over `box`. The colours go on where the alpha ends."""

    box: Box
    colours: np.ndarray
    alpha: np.ndarray

    @property
    def outline(self) -> Region:
        return Region.of(self.alpha > 0.5, self.box)

    def layer(self) -> Layer:
        return Layer(self.box, self.colours, Region(self.box, self.alpha > 0.5), weight=self.alpha, alpha=1.0)

    def faded(self, share: np.ndarray | float) -> "Cutout":
        return replace(self, alpha=(self.alpha * share).astype(np.float32))

    def warped(self, warp: Warp, frame: Size) -> "Cutout":
        """The part of the warped cut-out that lies in the frame. A shift by whole pixels copies them exactly."""
        view = warp.reach(self.box).intersect(Box.of(frame))
        size = self.box.size
        if warp.zoom < _ALIASED:
            size = at_most(size, max(round(max(size) * warp.zoom * 1.15), 1))
        colours, alpha = resize(self.colours, size), resize(self.alpha, size)
        scale, corner = np.divide(size, self.box.size, dtype=np.float32)[::-1], np.array(self.box[:2], np.float32)
        moved = Cutout(view, np.zeros((*view.size, 3), np.float32), np.zeros(view.size, np.float32))
        for top in range(view.top, view.bottom if view.area else view.top, _STRIP):
            strip = Box(view.left, top, view.right, min(top + _STRIP, view.bottom))
            across, down = cv2.split((warp.sources(strip) - corner + 0.5) * scale - 0.5)
            rows = strip.within(view).slices
            moved.colours[rows] = cv2.remap(colours, across, down, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
            moved.alpha[rows] = cv2.remap(alpha, across, down, cv2.INTER_LINEAR)
        return moved


def lift(picture: np.ndarray, outline: Region, reach: float | None = None) -> Cutout:
    """The object in `outline`, with a matte that is soft within `reach` pixels of it, and none of its background."""
    view, alpha = matte(picture, outline, reach)
    crop = picture[view.slices]
    colours = rgb(crop)
    if has_alpha(crop):  # The picture's own matte is better than ours.
        own = np.divide(crop[..., -1], white(crop), dtype=np.float32)
        edge = grow(own < 1, 2)
        alpha = np.where(edge, own * grow(outline.on(view), 2), alpha)
        return Cutout(view, _unmixed(colours, np.where(edge, own > 0, alpha).astype(np.float32)), alpha)
    return Cutout(view, _unmixed(colours, alpha), alpha)


def _unmixed(colours: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    """The object's own colours: what the background adds to a translucent pixel is taken out again."""
    size = at_most(alpha.shape, _SIDE)
    small, solid, clear = resize(colours, size), alpha > 1 - _CLEAR, alpha < _CLEAR
    if not (solid.any() and clear.any()):
        return colours
    sides = []
    for side in (solid, clear):
        known = resize_mask(side, size, cover=0.9)
        sides.append(smooth_fill(small, known if known.any() else resize_mask(side, size, cover=0)))
    rows, columns = np.nonzero(~solid & ~clear)
    front, back = (side[rows * size[0] // alpha.shape[0], columns * size[1] // alpha.shape[1]] for side in sides)
    share = alpha[rows, columns, None]
    unexplained = colours[rows, columns] - share * front - (1 - share) * back
    colours[rows, columns] = np.clip(front + unexplained * share * (1 + _DOUBT) / (share**2 + _DOUBT), 0, 1)
    np.copyto(colours, resize(sides[0], (alpha.shape[0], alpha.shape[1])), where=clear[..., None])
    return colours
