"""Painting a plan with no checkpoint: each hole's background, then a draft of each new object."""

from collections import defaultdict
from itertools import pairwise

import numpy as np

from ...image.canvas import Canvas, Layer, band_width
from ...image.geometry import Box, Size, resize_mask
from ...image.masks import grow, thickness_in
from ...image.regions import Region, joined
from ...values import Plan, Progress, Result, Segment
from ..grounding import contact_shadow, stands
from ..loop import Step, paint_steps
from .background import Backgrounds, is_small
from .filler import Crop, Filler

Piece = tuple[Region, float]
"""A hole, or a part of one, and the hole's thickness in pixels."""

_OBJECT_MARGIN = 6  # The filler's pixels that it may paint around a silhouette.
_REFRAMING = 0.2  # The most that a seed widens an object's crop on each side, as a share of the object.
_LONGEST_PIECE = 8  # Times its thickness.
_SHORTEST_PIECE = 96  # Pixels.
_BATCH_SIDE = 320  # Pixels. A network fills all the small holes of such a square at once.


def paint_filled(
    picture: np.ndarray,
    plan: Plan,
    filler: Filler,
    seed: int = 0,
    progress: Progress | None = None,
    detail: bool = True,
) -> Result:
    """Paint every hole's background, then the new objects. What the holes hide is never read.

    Without `detail` the draft is only enlarged, which is enough to start a diffusion from.
    """
    canvas, random = Canvas(picture, plan.hidden()), np.random.default_rng(seed)
    backgrounds = Backgrounds(plan.without_objects(), filler, random, detail)
    pieces = [piece for hole in reversed(plan.holes) for piece in _pieces(hole.region, plan.size)]
    steps = [
        Step.each(backgrounds.layer, *piece) for piece in (pieces if filler.scorer else _batched(pieces, plan.size))
    ]
    for hole in plan.holes:
        if (new := hole.new_object) and new.category:
            if stands(new.region.box, plan.layout, plan.size):
                steps.append(Step.each(_shadow, new.region, hole.region))
            steps.append(Step.each(_new_object, new, plan, filler, random, seed != 0))
    paint_steps([canvas], steps, progress)
    return Result(canvas.picture, canvas.changed, plan=plan)


def _shadow(canvas: Canvas, outline: Region, room: Region) -> Layer:
    return contact_shadow(canvas.picture, outline, room)


def _new_object(
    canvas: Canvas, segment: Segment, plan: Plan, filler: Filler, random: np.random.Generator, reframed: bool
) -> Layer:
    """The object, drafted over the finished background and cut out along its silhouette.

    The generator heeds its noise only a little, so variations differ by being `reframed`.
    """
    box = segment.region.box
    if reframed:
        reach = random.uniform(0, _REFRAMING, 4) * max(box.size) * (-1, -1, 1, 1)
        box = Box.covering(*(box + reach)).intersect(Box.of(canvas.size))
    view = filler.view(box, canvas.size, new_object=True)
    size = filler.size(view, canvas.size, new_object=True)
    shape = resize_mask(segment.region.on(view), size, cover=0.3)
    labels = np.where(shape, np.uint8(segment.category), plan.labels(view, size))
    crop = Crop(view, canvas.crop(view, size), grow(shape, _OBJECT_MARGIN), labels, shape, canvas.size)
    return Layer(view, filler.fill(crop, random), segment.region, min(band_width(canvas.size), 1))


def _pieces(region: Region, frame: Size) -> list[Piece]:
    """The hole, cut up if it is so long and thin that one crop would miss its detail."""
    thickness = thickness_in(region, frame)
    longest = max(min(thickness, max(frame)) * _LONGEST_PIECE, _SHORTEST_PIECE)
    down, across = (
        np.linspace(first, last, int((last - first) // longest) + 2).astype(int).tolist()
        for first, last in (region.box[1::2], region.box[::2])
    )
    boxes = [Box(left, top, right, bottom) for top, bottom in pairwise(down) for left, right in pairwise(across)]
    return [(piece, thickness) for box in boxes if (piece := Region.of(region.on(box), box)).box.area]


def _batched(pieces: list[Piece], frame: Size) -> list[Piece]:
    """The pieces, with the small ones of each square of the frame joined."""
    groups: dict[object, list[Piece]] = defaultdict(list)
    for region, thickness in pieces:
        square = (region.box.left // _BATCH_SIDE, region.box.top // _BATCH_SIDE)
        groups[square if is_small(thickness, frame) else region].append((region, thickness))
    return [(joined([region for region, _ in group]), min(each for _, each in group)) for group in groups.values()]
