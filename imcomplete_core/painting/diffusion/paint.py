"""Painting a plan with a diffusion model: crop, paint, correct the drift, blend, for one pass after another."""

import dataclasses
import math
from collections.abc import Sequence

import cv2
import numpy as np

from ...errors import ImCompleteError
from ...image.canvas import Canvas, band_width, remove_drift
from ...image.geometry import resize, resize_mask
from ...image.masks import grow, smooth_fill
from ...image.pictures import rgb
from ...image.regions import Region, union
from ...values import Plan, Progress, Result, Segment
from ..fill.detail import add_detail
from ..prompts import Style
from .inpainter import Inpainter, Job, steps_at
from .passes import Pass, make_passes

_BATCH = 4
_MARGIN = 8  # One latent cell of picture is repainted around the background: the model's drift shows there.
_FRINGE = 2  # Pixels around a silhouette that its draft has tinted.
_SOFT = 1.5  # An enlargement that shows.
_SEED_STRIDE = 0x9E3779B97F4A7C15  # Noise that is added to its own result again burns it, so each pass has its own.


def paint_diffusion(
    picture: np.ndarray,
    plan: Plan,
    inpainter: Inpainter,
    style: Style | None = None,
    seed: int = 0,
    start: np.ndarray | None = None,
    progress: Progress | None = None,
) -> Result:
    """Paint every hole of `plan`. `start` is a picture of the same size whose holes already hold a draft."""
    return paint_variations(picture, plan, inpainter, style, [seed], start, progress)[0]


def paint_variations(
    picture: np.ndarray,
    plan: Plan,
    inpainter: Inpainter,
    style: Style | None,
    seeds: Sequence[int],
    start: np.ndarray | None = None,
    progress: Progress | None = None,
) -> list[Result]:
    """What `paint_diffusion` gives for each seed, sampled in batches."""
    for name, given in (("picture", picture), ("starting picture", start)):
        if given is not None and given.shape[:2] != plan.size:
            raise ImCompleteError(
                f"The {name} is {given.shape[1]}x{given.shape[0]} but the plan is {plan.size[1]}x{plan.size[0]}. "
                "Use the picture that the plan was made from."
            )
    style = style or Style()
    side = style.size or inpainter.side
    passes = make_passes(plan, style, side)
    notes = []
    if not inpainter.regional and any(each.prompts.regions for each in passes):
        notes.append("This model family cannot confine prompts to regions, so each segment was painted in turn.")
        passes = make_passes(plan, dataclasses.replace(style, grouping="sequential"), side)
    if (enlarged := max((each.enlargement for each in passes if each.room or not style.detail), default=0)) > _SOFT:
        notes.append(f"The painting was enlarged {enlarged:.1f} times. A larger size or model makes it sharper.")
    painted_in = {segment: each for each in passes for part in each.parts for segment in part.segments}
    if thin := [hole.region for hole in plan.holes if painted_in.keys().isdisjoint(hole.segments)]:
        notes.append(f"Holes too thin for the model were filled from their surroundings: {len(thin)}.")
    inpainter.encode([each.prompts for each in passes])

    strengths = [1.0 if start is None else pass_strength(each, style) for each in passes]
    steps = [steps_at(inpainter.steps, strength) for strength in strengths]
    batches = [seeds[first : first + _BATCH] for first in range(0, len(seeds), _BATCH)]
    tally = _Tally(sum(steps) * len(batches), progress)
    results = []
    for batch in batches:
        painting = _Painting([Canvas(picture) for _ in batch], plan, start)
        for region in thin:
            painting.fill(region)
        for index, each in enumerate(passes):
            pass_seeds = tuple((seed + index * _SEED_STRIDE) % 2**64 for seed in batch)
            job, hidden = painting.job(each, pass_seeds, strengths[index], shared=index == 0)
            painting.keep(each, job, hidden, inpainter.paint(job, tally.share(steps[index])))
        if style.detail:
            painting.sharpen(painted_in, batch)
        results += [Result(canvas.picture, canvas.changed, tuple(notes), plan) for canvas in painting.canvases]
    return results


def pass_strength(step: Pass, style: Style) -> float:
    """How far a pass may leave the draft that it starts from."""
    return style.object_strength if step.room else style.strength


class _Tally:
    """One count of steps over all passes."""

    def __init__(self, total: int, progress: Progress | None) -> None:
        self._total, self._progress, self._given = total, progress or (lambda done, total: None), 0

    def share(self, steps: int) -> Progress:
        """The progress of the next pass, which is worth `steps`."""
        before, self._given = self._given, self._given + steps
        return lambda done, total: self._progress(before + steps * min(done, total) // total, self._total)


class _Painting:
    """The variations that are being painted, and the pixels that are still to paint."""

    def __init__(self, canvases: list[Canvas], plan: Plan, start: np.ndarray | None) -> None:
        self.canvases, self._plan, self._start = canvases, plan, start
        self._unpainted = plan.hidden()
        self._background = plan.without_objects()

    def fill(self, region: Region) -> None:
        """Paint a region without the model: from the starting picture, or smoothly from its surroundings."""
        view = region.box.padded(_MARGIN, self._plan.size)
        if self._start is None:
            colours = smooth_fill(self.canvases[0].crop(view), ~self._unpainted[view.slices])
        else:
            colours = rgb(self._start[view.slices])
        for canvas in self.canvases:
            canvas.put(view, colours, region, 0)
        self._unpainted[region.box.slices] &= ~region.mask

    def job(self, step: Pass, seeds: tuple[int, ...], strength: float, shared: bool) -> tuple[Job, np.ndarray]:
        """The job of a pass, and the part of its mask that holds no picture.

        Every unpainted pixel of the crop is masked, whichever pass will keep it.
        """
        unpainted = resize_mask(self._unpainted[step.view.slices], step.size, cover=0)
        room = step.sized([step.room] if step.room else [])
        hidden = unpainted | room
        mask = hidden | grow(unpainted & ~room, _MARGIN)
        pictures = self._starting_crops(step, self.canvases[:1] if shared else self.canvases)
        layout = self._background.labels(step.view, step.size)
        labels = self._plan.labels(step.view, step.size) if step.room else layout
        owner = step.owner(layout) if step.prompts.regions else np.zeros(step.size, np.int16)
        return Job(pictures, mask, step.prompts, owner, labels, seeds, strength), hidden

    def _starting_crops(self, step: Pass, canvases: list[Canvas]) -> np.ndarray:
        """The crops at the working size, with a draft or a smooth fill in place of whatever is not painted yet.

        The drafts of other passes' objects are left out, or they would be painted as background. Crops are filled
        before they are enlarged, which would smear the hidden pixels beyond the mask.
        """
        view = step.view
        size = step.size if math.prod(step.size) < view.area else view.size
        blank = resize_mask(self._unpainted[view.slices], size, cover=0)
        drafted, draft = np.zeros(size, bool), None
        if self._start is not None:
            own = step.parts[-1].regions if step.room else []
            objects = [hole.new_object.region for hole in self._plan.holes if hole.new_object]
            others = resize_mask(union([each for each in objects if each not in own], view), size, cover=0)
            drafted = blank & ~grow(others, _FRINGE) | resize_mask(union(own, view), size)
            draft = rgb(self._start[view.slices], size)
        crops = []
        for canvas in canvases:
            crop = canvas.crop(view, size)
            if draft is not None:
                np.copyto(crop, draft, where=drafted[..., None])
            if (blank & ~drafted).any():
                crop = smooth_fill(crop, ~blank | drafted)
            crops.append(resize(crop, step.size, cv2.INTER_CUBIC))
        return np.clip(np.stack(crops), 0, 1)

    def keep(self, step: Pass, job: Job, hidden: np.ndarray, painted: np.ndarray) -> None:
        """Put the kept part of each painted crop into its canvas."""
        if not np.isfinite(painted).all():
            raise ImCompleteError("The checkpoint gave NaN pixels. Run its VAE in full precision, or use another VAE.")
        originals = np.broadcast_to(job.pictures, painted.shape)
        for canvas, colours, original in zip(self.canvases, painted, originals, strict=True):
            colours = remove_drift(colours, original, hidden, _MARGIN)
            for region in step.keep:
                canvas.put(step.view, colours, region, _band(region, canvas))
        for region in step.keep:
            self._unpainted[region.box.slices] &= ~region.mask

    def sharpen(self, painted_in: dict[Segment, Pass], seeds: Sequence[int]) -> None:
        """Add fine texture to each hole whose background was enlarged."""
        for hole in self._plan.holes:
            step = next((painted_in.get(segment) for segment in hole.segments if not segment.new), None)
            if step and step.enlargement > _SOFT:
                for canvas, seed in zip(self.canvases, seeds, strict=True):
                    band = _band(hole.region, canvas)
                    add_detail(canvas, self._background, hole, step.view, step.size, band, seed)


def _band(region: Region, canvas: Canvas) -> int:
    """The blend band, narrowed for a speck or a scratch, where it would change far more than the hole does."""
    return min(band_width(canvas.size), math.ceil(region.area / max(*region.box.size, 1) / 4))
