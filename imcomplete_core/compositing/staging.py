"""Setting a cut-out into a scene: behind what is nearer, and on its shadow."""

import cv2
import numpy as np

from ..image.canvas import Canvas, Layer
from ..image.geometry import Box, Size, at_most, resize, resize_mask
from ..image.masks import distance_to, grow, smooth_fill
from ..image.pictures import rgb
from ..image.regions import Region, joined
from ..loading.models import Models
from ..painting.grounding import contact_shadow, stands
from ..perception.sam import has_sam
from ..planning.assemble import stands_in_front
from ..selection.edges import matte
from ..selection.selector import outline_in
from ..selection.things import NOWHERE, shared
from ..values import Instance, Report, Scene
from ..vocabulary.classes import BY_ID
from ..vocabulary.names import counted
from .cutout import Cutout

_TOUCHED = 0.01  # Of the cut-out: a smaller overlap with a rough outline is no overlap.
_SURE = 0.9  # A knot in the wood that is taken for an object would bite a piece out of the cut-out.
_CUT = 0.04
_MOST_HIDDEN = 0.8
_SHADOW_SIDE = 384
_LIT = 0.04  # The share of light that a fill may differ by without any shadow.


def set_down(
    canvas: Canvas,
    cutout: Cutout,
    layout: np.ndarray,
    *,
    room: Region | None = None,
    shadow: Cutout | None = None,
    grounding: float = 1,
    front: Region = NOWHERE,
) -> None:
    """Put a cut-out on the canvas, over its own `shadow`, and behind what is in `front`. It stays inside `room`.

    Where the label map `layout` shows ground, it also gets a contact shadow of strength `grounding`.
    """
    outline, cover = cutout.outline, matte(canvas.picture, front)
    if shadow:
        canvas.put(_behind(shadow.layer(), *cover))
    if outline.box.area and stands(outline.box, layout, canvas.size):
        canvas.put(_behind(contact_shadow(canvas.picture, outline, room, grounding), *cover))
    canvas.put(_behind((cutout if room is None else cutout.faded(_inside(room, cutout.box))).layer(), *cover))


def nearer(scene: Scene, outline: Region, least: float) -> list[Instance]:
    """The scene's objects that stand in front of an outline, and overlap it by over `least` pixels."""
    close = (each for each in scene.instances if each.score >= _SURE and each.box.intersect(outline.box).area)
    return [each for each in close if stands_in_front(each, outline.box) and shared(each.region(), outline) > least]


def least_cut(outline: Region) -> float:
    """The length, in pixels, from which a hidden stretch of an outline shows as a cut."""
    return max(_CUT * float(np.sqrt(outline.area)), 3)


def cut_by_frame(outline: Region, frame: Size) -> dict[Box, Region]:
    """The stretch of an outline on each side of the frame that cuts it."""
    height, width = frame
    sides = [
        Box(0, 0, 1, height),
        Box(0, 0, width, 1),
        Box(width - 1, 0, width, height),
        Box(0, height - 1, width, height),
    ]
    return {side: cut for side in sides if (cut := Region.of(outline.on(side), side)).area > least_cut(outline)}


def lift_shadow(picture: np.ndarray, cleared: np.ndarray, shadow: Region, outline: Region) -> Cutout:
    """A shadow as a black cut-out: the light that `picture` lacks against `cleared`, where the shadow is gone."""
    frame: Size = (picture.shape[0], picture.shape[1])
    view = shadow.box.padded(max(shadow.box.size) // 20 + 2, frame)
    size = at_most(view.size, _SHADOW_SIDE)
    shaded, body = (resize_mask(region.on(view), size, cover=0) for region in (shadow, outline))
    before, after = (cv2.GaussianBlur(rgb(each[view.slices], size).mean(2), (0, 0), 1) for each in (picture, cleared))
    lost = np.clip((1 - _LIT - before / np.maximum(after, 1e-3)) / (1 - _LIT), 0, 1)
    lost = smooth_fill(cv2.medianBlur(lost, 5)[..., None], ~grow(body, 2))[..., 0]
    lost *= cv2.GaussianBlur(grow(shaded, 2).astype(np.float32), (0, 0), 1.2)
    return Cutout(view, np.zeros((*view.size, 3), np.float32), resize(lost, view.size))


def in_front(picture: np.ndarray, outline: Region, scene: Scene, models: Models) -> tuple[Region, Report]:
    """The exact outline of the objects that one with this outline would pass behind."""
    objects = nearer(scene, outline, _TOUCHED * outline.area)
    if not objects:
        return NOWHERE, Report()
    front = joined([outline_in(picture, each.region(), models) if has_sam() else each.region() for each in objects])
    names = counted(BY_ID[each.category].words for each in objects)
    if shared(front, outline) > _MOST_HIDDEN * outline.area:
        return NOWHERE, Report(doubted=(f"It would be hidden behind {names}, so it was put in front.",))
    return front, Report(found=(f"It passes behind {names}.",))


def _behind(layer: Layer, view: Box, opacity: np.ndarray) -> Layer:
    both = layer.view.intersect(view)
    if not both.area or layer.weight is None:
        return layer
    weight = layer.weight.copy()
    weight[both.within(layer.view).slices] *= 1 - opacity[both.within(view).slices]
    return layer._replace(weight=weight)


def _inside(room: Region, view: Box) -> np.ndarray:
    """1 within a room, and 0 outside it, with a smooth edge of a pixel."""
    return np.clip(distance_to(~room.on(view)) / 1.5, 0, 1)
