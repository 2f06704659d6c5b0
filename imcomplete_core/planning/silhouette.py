"""Drawing each new object's outline and standing it in its hole."""

import math
from collections.abc import Sequence

import cv2
import numpy as np
import torch

from ..image.geometry import Box, Size, at_most, resize, resize_mask
from ..image.masks import components, grow
from ..image.regions import Region
from ..loading.models import Models
from ..networks.silhouette import SIDE, SilhouetteGenerator, describe_boxes
from ..values import Guess, Instance, Scene
from ..vocabulary.classes import BY_NAME, THING_IDS
from .missing import NO_OBJECT

_DRAWS = 6
_GUIDANCE = 3.0
_FINENESS = 0.8
_FITTING_SIDE = 96
_LEVEL = 0.25  # Proportions further from a square than this, as a logarithm, are upright or wide.
_SCALES = 0.96 ** np.arange(64)
_UNGROUNDED = {BY_NAME[name].id for name in ("airplane", "kite", "frisbee", "sports ball", "clock", "umbrella")}


@torch.no_grad()
def draw_silhouettes(
    scene: Scene, guesses: Sequence[Guess], models: Models, seed: int = 0
) -> tuple[Region | None, ...]:
    """An outline inside each hole that gets something. A background, or a thing of no known shape, fills its hole."""

    def outline(index: int, hole: Region, guess: Guess) -> Region | None:
        if guess.category not in THING_IDS:
            return None if guess.words == NO_OBJECT else hole
        return draw_silhouette(hole, guess.category, scene.size, models, np.random.default_rng([seed % 2**64, index]))

    return tuple(outline(index, *each) for index, each in enumerate(zip(scene.holes, guesses, strict=True)))


@torch.no_grad()
def draw_silhouette(hole: Region, category: int, frame: Size, models: Models, random: np.random.Generator) -> Region:
    """Of a few poses, the one that can be drawn largest inside the hole."""
    network = models.network(SilhouetteGenerator)
    shape = _proportions(math.log(hole.box.width / hole.box.height), *network.usual_shapes[category].tolist())
    height = min(hole.box.height, hole.box.width / math.exp(shape))
    extent = np.array([height * math.exp(shape), height])
    anchor = _anchor(hole.box, category, frame)
    corner = np.array(hole.box[:2]) + anchor * (hole.box.size[::-1] - extent)
    box = torch.tensor(np.concatenate([corner, corner + extent]) / (frame[::-1] * 2), dtype=torch.float32)
    boxes = describe_boxes(box[None], torch.tensor([shape]), torch.ones(1), torch.tensor([_FINENESS]))
    condition = torch.full((_DRAWS,), category, device=network.device), boxes.expand(_DRAWS, -1).to(network.device)
    noise = torch.from_numpy(random.standard_normal((_DRAWS, network.config.latent), np.float32))
    drawn = network(network.prior.sample(noise.to(network.device), *condition, _GUIDANCE), *condition)
    poses = [_tidy(mask) for mask in (drawn[:, 0] / 2).sigmoid().cpu().numpy()]

    fits = [fit_inside(pose, extent, hole, frame, anchor) for pose, _ in poses]
    best = max(range(_DRAWS), key=lambda i: fits[i].area * poses[i][1] ** 3)
    smooth = cv2.GaussianBlur(resize(poses[best][0], (SIDE * 4, SIDE * 4), cv2.INTER_CUBIC), (0, 0), 2)
    outline = Region.of(Instance(category, 1.0, fits[best], smooth).region().on(hole.box) & hole.mask, hole.box)
    return outline if outline.box.area else hole


def fit_inside(shape: np.ndarray, extent: np.ndarray, hole: Region, frame: Size, anchor: np.ndarray) -> Box:
    """The largest box in which the float32 mask `shape` stays inside a hole, as near to `anchor` as it can be.

    `extent` is the largest width and height to try, and `anchor` an x and y from 0 to 1 in the hole's box.
    """
    room = _room(hole, frame)
    fitted = _fit(shape, extent * max(room.shape) / max(hole.box.size), room, anchor)
    return fitted.scaled((room.shape[0], room.shape[1]), hole.box.size).shifted(hole.box.left, hole.box.top)


def _proportions(hole: float, narrowest: float, widest: float) -> float:
    """The logarithm of an object's width over its height, from its hole's and from the range of its class.

    A hole that is wider than the class ever is says nothing about the pose. Nor does any wide one for upright things.
    """
    usual = (narrowest + widest) / 2
    if usual < -_LEVEL and hole > _LEVEL:
        return usual
    return (usual + widest) / 2 if hole > widest else max(hole, narrowest)


def _anchor(hole: Box, category: int, frame: Size) -> np.ndarray:
    """Where the object rests in its hole's box, as x and y from 0 to 1: low, and against any frame it touches."""
    across = 0.5 + 0.5 * (hole.right == frame[1]) - 0.5 * (hole.left == 0)
    return np.array([across, 0.5 if category in _UNGROUNDED else 1.0])


def _tidy(mask: np.ndarray) -> tuple[np.ndarray, float]:
    """A drawn mask without its stray specks, and the share of it that is in its main piece."""
    parts = components(mask > 0.5)
    for speck in (part for part in parts if part.area < 0.04 * parts[0].area):
        mask[grow(speck.on(Box.of(mask.shape)), 1)] = 0
    return mask, parts[0].area / sum(part.area for part in parts) if parts else 0.0


def _room(hole: Region, frame: Size) -> np.ndarray:
    """The hole at a small size, less a margin of background on every side that is not the frame."""
    small = resize_mask(hole.mask, at_most(hole.box.size, _FITTING_SIDE))
    left, top, right, bottom = (int(edge != end) for edge, end in zip(hole.box, Box.of(frame), strict=True))
    inner = grow(np.pad(small, ((top, bottom), (left, right))), -min(small.shape) * 0.035)
    return inner[top : top + small.shape[0], left : left + small.shape[1]]


def _fit(pose: np.ndarray, extent: np.ndarray, room: np.ndarray, anchor: np.ndarray) -> Box:
    """The largest box, of the proportions of `extent` and nearest to `anchor`, that keeps `pose` inside `room`."""
    outside = (~room).astype(np.float32)
    for scale in _SCALES:
        width, height = np.clip(np.rint(extent * scale), 1, room.shape[::-1]).astype(int).tolist()
        template = resize(pose, (height, width))
        spill = cv2.matchTemplate(outside, template, cv2.TM_CCORR)
        places = np.argwhere(spill <= 0.002 * template.sum() + 1e-3)[:, ::-1]
        if len(places):
            wanted = anchor * (np.array(spill.shape[::-1]) - 1)
            left, top = places[np.square(places - wanted).sum(1).argmin()].tolist()
            return Box(left, top, left + width, top + height)
    return Box.of(room.shape)
