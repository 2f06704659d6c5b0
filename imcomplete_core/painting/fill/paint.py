"""Painting a plan with no checkpoint: the generator drafts a small crop, and patches bring it to full resolution."""

from contextlib import nullcontext
from functools import partial
from itertools import pairwise

import numpy as np
import torch

from ...errors import ImCompleteError
from ...image.canvas import Canvas, band_width
from ...image.geometry import Box, Size, resize_labels, resize_mask, window, with_area
from ...image.masks import distance_to, grow, smooth_fill
from ...image.pictures import to_array, to_tensor
from ...image.regions import Region
from ...loading.models import Models
from ...networks.generator import Generator
from ...values import Plan, Progress, Result, Segment
from ...vocabulary.classes import LABEL_COUNT, LAST_THING, PERSON, UNKNOWN
from .colours import in_photo_colours
from .lines import continue_lines
from .patches import copy_patches
from .tiles import TILE

GENERATORS = ("oasis", "spade")

_BACKGROUND_CONTEXT = 2.2
_BACKGROUND_ZOOM = 1.5  # The generator sees background at this multiple of the side that it was trained on.
_OBJECT_CONTEXT = 1.3
_OBJECT_ZOOM = 1.15
_OBJECT_MARGIN = 6  # The generator's pixels that it may paint around a silhouette.
_RIM = 5  # The generator's pixels around a hole that patches are always matched to.
_SMALLEST_VIEW = 96
_HAIRLINE = 4  # Pixels.
_THIN = 0.005  # Of the picture's longer side, beyond a hairline.
_LONGEST_PIECE = 8  # Times its thickness.


def paint_builtin(
    picture: np.ndarray,
    plan: Plan,
    models: Models,
    seed: int = 0,
    generator: str = "oasis",
    progress: Progress | None = None,
    detail: bool = True,
) -> Result:
    """Paint every hole's background, then the new objects. What the holes hide is never read.

    Without `detail` the generator's draft is only enlarged, which is enough to start a diffusion from.
    """
    if generator not in GENERATORS:
        raise ImCompleteError(f"There is no built-in generator '{generator}'. Choose {' or '.join(GENERATORS)}.")
    job = _Job(picture, plan, models, generator, seed)
    pieces = [piece for hole in reversed(plan.holes) for piece in _pieces(hole.region, plan.size)]
    steps = [partial(job.paint_background, piece, thickness, detail) for piece, thickness in pieces]
    steps += [partial(job.paint_object, hole.new_object) for hole in plan.holes if hole.new_object]
    for done, step in enumerate(steps, 1):
        step()
        if progress:
            progress(done, len(steps))
    return Result(job.canvas.picture, job.canvas.changed, plan=plan)


class _Job:
    """One picture while it is painted. `pending` marks what is still hidden."""

    def __init__(self, picture: np.ndarray, plan: Plan, models: Models, generator: str, seed: int) -> None:
        self.canvas, self.plan, self.models, self.generator = Canvas(picture), plan, models, generator
        self.pending = plan.hidden()
        self.random = np.random.default_rng(seed)
        self.background = plan.without_objects()

    @property
    def network(self) -> Generator:
        return self.models.network(Generator, self.generator)

    def paint_background(self, region: Region, thickness: float, detail: bool) -> None:
        band = min(band_width(self.plan.size), round(thickness / 16))
        if thickness <= _THIN * max(self.plan.size) + _HAIRLINE:
            self._paint_thin(region, thickness, band, detail)
        else:
            self._paint_wide(region, band, detail)
        self.pending[region.box.slices] &= ~region.mask

    def _paint_thin(self, region: Region, thickness: float, band: int, detail: bool) -> None:
        """A speck or a wire needs no generator, and a hairline no patches either."""
        view = region.box.padded(round(3 * thickness) + TILE, self.plan.size)
        hidden = self.pending[view.slices]
        draft = smooth_fill(self.canvas.crop(view), ~hidden)
        if detail and thickness > _HAIRLINE:
            cell = round(thickness / 8)
            copy_patches(self.canvas, view, region, draft, hidden=hidden, seed=self._seed(), band=band, cell=cell)
        else:
            self.canvas.put(view, draft, region, band)

    def _paint_wide(self, region: Region, band: int, detail: bool) -> None:
        view = window(region.box, self.plan.size, _BACKGROUND_CONTEXT, _SMALLEST_VIEW)
        size = self._working_size(view, _BACKGROUND_ZOOM)
        hidden, labels = self.pending[view.slices], self.background.labels(view, size)
        photo, hole = self.canvas.crop(view, size), resize_mask(hidden, size, cover=0)
        draft = self._draft(photo, hole, labels, np.zeros(size, bool))
        draft = continue_lines(in_photo_colours(draft, photo, hole, labels), hole)
        if detail:
            unread = hidden | resize_labels(_bystanders(labels, hole).view(np.uint8), view.size).view(bool)
            copy_patches(self.canvas, view, region, draft, labels, unread, seed=self._seed(), band=band, faithful=True)
        else:
            self.canvas.put(view, draft, region, band)

    def paint_object(self, segment: Segment) -> None:
        """Draft the object over the finished background, and cut it out along its silhouette."""
        outline, category = segment.region, segment.category
        view = window(outline.box, self.plan.size, _OBJECT_CONTEXT, _SMALLEST_VIEW)
        size = self._working_size(view, _OBJECT_ZOOM)
        photo, shape = self.canvas.crop(view, size), resize_mask(outline.on(view), size, cover=0.3)
        labels = np.where(shape, np.uint8(category), self.plan.labels(view, size))
        draft = self._draft(photo, grow(shape, _OBJECT_MARGIN), labels, shape)
        self.canvas.put(view, draft, outline, min(band_width(self.plan.size), 1))

    def _working_size(self, view: Box, zoom: float) -> Size:
        """Past the side that the generator was trained on, a crop is enlarged to at most three times its area."""
        config = self.network.config
        area = min((config.side * zoom) ** 2, max(3 * view.area, config.side**2))
        return with_area(view.size, area, config.stride)

    @torch.no_grad()
    def _draft(self, photo: np.ndarray, hole: np.ndarray, labels: np.ndarray, new: np.ndarray) -> np.ndarray:
        """Float RGB `photo` with `hole` painted by the generator."""
        network, dtype = self.network, self.models.fast_dtype
        device = network.where
        # The generator heeds its noise only a little, so half of all seeds see the crop in a mirror.
        facing = np.s_[:, :: self.random.choice((1, -1))]
        colours, hidden, classes, added = (to_tensor(array[facing], device) for array in (photo, hole, labels, new))
        noise = network.draw_noise(1, hole.shape, torch.device("cpu"), torch.Generator().manual_seed(self._seed()))
        with nullcontext() if dtype == torch.float32 else torch.autocast(device.type, dtype):
            output = network(colours, hidden > 0, classes[0].long(), added > 0, noise.to(device))
        return np.where(hole[..., None], to_array(output.clamp(0, 1))[facing], photo)

    def _seed(self) -> int:
        return int(self.random.integers(2**63))


def _bystanders(labels: np.ndarray, hole: np.ndarray) -> np.ndarray:
    """The objects that no patch may come from: those that the hole does not continue, and people, who have faces.

    A hole that lies mostly on a person does take patches from people. The rim of the hole stays readable.
    """
    counts = np.bincount(labels[hole], minlength=LABEL_COUNT)
    unfit = counts == 0
    unfit[PERSON] = counts[PERSON] < counts.sum() / 2
    unfit[UNKNOWN] = unfit[LAST_THING + 1 :] = False
    return unfit[labels] & ~grow(hole, _RIM)


def _pieces(region: Region, frame: Size) -> list[tuple[Region, float]]:
    """The hole with its thickness in pixels, cut up if it is so long and thin that one crop would miss its detail."""
    around = region.box.padded(1, frame)
    thickness = 2 * float(distance_to(~region.on(around)).max(initial=0))
    longest = max(min(thickness, max(frame)) * _LONGEST_PIECE, _SMALLEST_VIEW)
    down, across = (
        np.linspace(first, last, int((last - first) // longest) + 2).astype(int).tolist()
        for first, last in (region.box[1::2], region.box[::2])
    )
    boxes = [Box(left, top, right, bottom) for top, bottom in pairwise(down) for left, right in pairwise(across)]
    return [(piece, thickness) for box in boxes if (piece := Region.of(region.on(box), box)).box.area]
