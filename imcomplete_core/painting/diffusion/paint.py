"""Painting a plan with a diffusion model: crop, paint, correct the drift, feather, for one pass after another."""

import dataclasses
import math
from collections.abc import Iterator, Sequence
from functools import partial

import cv2
import numpy as np

from ...errors import ImCompleteError
from ...image.canvas import Canvas, Layer, band_width, remove_drift
from ...image.geometry import resize, resize_mask
from ...image.masks import grow, smooth_fill, thickness, thickness_in
from ...image.pictures import rgb
from ...image.regions import Region, union
from ...values import HolePlan, Plan, Progress, Report, Result
from ..fill.detail import add_detail
from ..loop import Step, paint_steps, share_of
from ..prompts import Style
from .families import Family
from .inpainter import Inpainter, PassInput, steps_at
from .passes import Pass, make_passes
from .seams import feathered, realigned, soft_mask

_NOT_FINITE = "The checkpoint gave NaN pixels. Run its VAE in full precision, or use another VAE."
_BATCH = 4
_MARGIN = 8  # Pixels that a thin hole is filled from.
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
    passes = make_passes(plan, style, inpainter.family)
    notes = []
    if not inpainter.family.attention and any(each.prompts.regions for each in passes):
        notes.append("This model family cannot confine prompts to regions, so each segment was painted in turn.")
        passes = make_passes(plan, dataclasses.replace(style, grouping="sequential"), inpainter.family)
    if start is None:
        passes = [dataclasses.replace(each, strength=1.0) for each in passes]
    if (enlarged := max((each.enlargement for each in passes if each.room or not style.detail), default=0)) > _SOFT:
        notes.append(f"The painting was enlarged {enlarged:.1f} times. A larger size or model makes it sharper.")
    painted_in = {segment: each for each in passes for part in each.parts for segment in part.segments}
    if thin := [hole.region for hole in plan.holes if painted_in.keys().isdisjoint(hole.segments)]:
        notes.append(f"Holes too thin for the model were filled from their surroundings: {len(thin)}.")
    inpainter.encode([each.prompts for each in passes])

    painting, results = _Painting(plan, inpainter, style, start), list[Result]()
    batches = [seeds[first : first + _BATCH] for first in range(0, len(seeds), _BATCH)]
    for index, batch in enumerate(batches):
        steps = [Step.each(painting.fill, region, cost=0) for region in thin]
        steps += [painting.sampling(each, number, batch) for number, each in enumerate(passes)]
        for hole in plan.holes if style.detail else ():
            last = next((painted_in.get(segment) for segment in hole.segments if not segment.new), None)
            if last and last.enlargement > _SOFT:
                steps.append(Step(partial(painting.sharpen, hole, last, batch), cost=0))
        canvases = [Canvas(picture, plan.hidden()) for _ in batch]
        paint_steps(canvases, steps, share_of(progress, index, len(batches)))
        report = Report(done=_used(inpainter.family, passes), doubted=tuple(notes)) + inpainter.report
        results += [Result(canvas.picture, canvas.changed, report, plan) for canvas in canvases]
    return results


def _used(family: Family, passes: Sequence[Pass]) -> tuple[str, ...]:
    """The sentence that says how the passes were sampled, if there were any."""
    if not passes:
        return ()
    settings = [
        " ".join(filter(None, [family.sampler, family.scheduler])),
        f"{family.steps} step" + "s" * (family.steps > 1),
        f"CFG {family.cfg:g}" + " (the negative is not read)" * (family.cfg == 1),
        f"guidance {family.guidance:g}" if family.guidance else "",
        "denoise " + " and ".join(dict.fromkeys(f"{each.strength:g}" for each in passes)),
    ]
    count = "one pass" if len(passes) == 1 else f"{len(passes)} passes"
    size = round(math.sqrt(math.prod(passes[0].size)) / 64) * 64
    return (f"Painted with {family.name} in {count} at {size} px: {', '.join(filter(None, settings))}.",)


class _Painting:
    """The layers of one plan, for the variations that are painted side by side."""

    def __init__(self, plan: Plan, inpainter: Inpainter, style: Style, start: np.ndarray | None) -> None:
        self._plan, self._inpainter, self._style, self._start = plan, inpainter, style, start
        self._background = plan.without_objects()

    def fill(self, canvas: Canvas, region: Region) -> Layer:
        """A region without the model: from the starting picture, or smoothly from its surroundings."""
        view = region.box.padded(_MARGIN, self._plan.size)
        if self._start is None:
            return Layer(view, smooth_fill(canvas.crop(view), ~canvas.pending[view.slices]), region)
        return Layer(view, rgb(self._start[view.slices]), region)

    def sampling(self, step: Pass, number: int, seeds: Sequence[int]) -> Step:
        """Pass `number`. Every unpainted pixel of its crop is masked, whichever pass will keep it.

        One latent cell of picture is repainted around the background: the model's drift shows there.
        """
        family = self._inpainter.family
        own_seeds = tuple((seed + number * _SEED_STRIDE) % 2**64 for seed in seeds)

        def paint(canvases: Sequence[Canvas], progress: Progress) -> Iterator[list[Layer]]:
            unpainted = resize_mask(canvases[0].pending[step.view.slices], step.size, cover=0)
            room = step.sized([step.room] if step.room else [])
            hidden = unpainted | room
            feather = self._style.feather * thickness(hidden, closed=hidden.all())
            mask = soft_mask(hidden, hidden | grow(unpainted & ~room, family.cell), max(feather, family.cell))
            pictures = self._starting_crops(step, canvases if number else canvases[:1])
            layout = self._background.labels(step.view, step.size)
            labels = self._plan.labels(step.view, step.size) if step.room else layout
            owner = step.owner(layout) if step.prompts.regions else np.zeros(step.size, np.int16)
            view = step.view.fractions(self._plan.size)
            request = PassInput(pictures, mask, step.prompts, owner, labels, own_seeds, step.strength, view)
            painted = self._inpainter.paint(request, progress)
            if not np.isfinite(painted).all():
                raise ImCompleteError(_NOT_FINITE)
            for colours, original in zip(painted, np.broadcast_to(pictures, painted.shape), strict=True):
                if family.edits:
                    colours = realigned(colours, original, hidden)
                colours = feathered(remove_drift(colours, original, hidden, family.cell), original, hidden, feather)
                yield [Layer(step.view, colours, region, self._band(region)) for region in step.keep]

        return Step(paint, steps_at(family.steps, step.strength))

    def _starting_crops(self, step: Pass, canvases: Sequence[Canvas]) -> np.ndarray:
        """The crops at the working size, with a draft or a smooth fill in place of whatever is not painted yet.

        The drafts of other passes' objects are left out, or they would be painted as background. Crops are filled
        before they are enlarged, which would smear the hidden pixels beyond the mask.
        """
        view = step.view
        size = step.size if math.prod(step.size) < view.area else view.size
        blank = resize_mask(canvases[0].pending[view.slices], size, cover=0)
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

    def sharpen(
        self, hole: HolePlan, step: Pass, seeds: Sequence[int], canvases: Sequence[Canvas], _: Progress
    ) -> Iterator[list[Layer]]:
        """Fine texture for a hole whose background was enlarged."""
        for canvas, seed in zip(canvases, seeds, strict=True):
            yield [add_detail(canvas, self._background, hole, step.view, step.size, self._band(hole.region), seed)]

    def _band(self, region: Region) -> int:
        return band_width(self._plan.size, thickness_in(region, self._plan.size))
