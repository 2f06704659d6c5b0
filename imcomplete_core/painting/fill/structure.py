"""Continuing lines, curves, patterns and flat colour through a hole, in step with the picture around it."""

from dataclasses import dataclass

import cv2
import numpy as np
import torch

from ...image.canvas import Canvas, remove_drift
from ...image.geometry import Box, Size, resize, resize_mask
from ...image.masks import grow, smooth_fill
from ...image.regions import Region
from ...networks.leads import LeadScorer
from .colours import resampled
from .leads import BLOCK, Leads, find_leads

_THICKNESS, _AREA = 150, 30_000  # A hole is reduced until it is no thicker and no larger than this.
_MARGINS = (56, 96)  # The least and the most of the picture that is then seen around it.
_DECISIVE = 1.5  # The scorer's shares are raised to this power, since an average of many leads is soft.
_LEAST_SHARE = 0.02
_SEAM = 2.5  # The blur that hides the step where a lead jumps from one source to the next.
_CROSSOVER = 1.5  # What is finer than this blur comes from one lead alone, at the picture's own resolution.
_BATCH = 96  # Blocks that are scored at a time, so that they stay in the CPU's cache.
_RIM = 6  # The leads' error in colour is measured on this ring around the hole, and taken off.


@dataclass(frozen=True, eq=False)
class Structure:
    """A `view` of the picture at a working size, with a hole continued by its self-shifts.

    `colours` is float RGB. `trust` is how like the hidden picture they should be, from 0 to 1. `flow` [h,w,2] leads
    across and down to the best source, in working pixels.
    """

    view: Box
    colours: np.ndarray
    trust: np.ndarray
    flow: np.ndarray

    def at_sources(self, labels: np.ndarray) -> np.ndarray:
        """The uint8 label of each working pixel's source."""
        sources = self.flow + _places(Box.of(labels.shape))
        return cv2.remap(labels, sources, None, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE)

    def sharp(self, canvas: Canvas, box: Box) -> np.ndarray:
        """Float RGB of `box` at the picture's resolution, with the detail of its sources."""
        scale = np.divide(self.view.size, self.trust.shape, dtype=np.float32)[::-1]
        sources = _enlarged(self.flow, self.view, box) * scale + _places(box)
        left, top, right, bottom = (float(end(sources[..., axis])) for end in (np.min, np.max) for axis in (0, 1))
        read = Box.covering(left, top, right, bottom).join(box).padded(3, canvas.size).intersect(self.view)
        broad, fine = _blurred(self.colours, _CROSSOVER), canvas.crop(read)
        fine -= resampled(broad, self.view, read, read.size)
        if (hidden := canvas.pending[read.slices]).any():
            near = Box.around(hidden)
            guessed = resampled(self.colours - broad, self.view, near.shifted(*read[:2]), near.size, cv2.INTER_LINEAR)
            cv2.copyTo(guessed, hidden[near.slices].view(np.uint8), fine[near.slices])
        sources -= np.array(read[:2], np.float32)
        fine = cv2.remap(fine, sources, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
        return np.add(fine, resampled(broad, self.view, box, box.size), out=fine)


def structure_view(region: Region, thickness: float, frame: Size) -> tuple[Box, Size]:
    """The part of the frame in which a hole's self-shifts are looked for, and its working size."""
    scale = max(min(thickness, max(region.box.size)) / _THICKNESS, (region.area / _AREA) ** 0.5, 1)
    view = region.box.padded(round(np.clip(2 * thickness, *_MARGINS) * scale), frame)
    if scale == 1 and min(view.size) >= BLOCK:  # Trimmed to whole blocks, it needs no resampling.
        left = view.left + view.width % BLOCK * (region.box.left - view.left >= BLOCK)
        top = view.top + view.height % BLOCK * (region.box.top - view.top >= BLOCK)
        view = Box(left, top, left + view.width // BLOCK * BLOCK, top + view.height // BLOCK * BLOCK).join(region.box)
    height, width = (max(round(side / scale / BLOCK), 1) * BLOCK for side in view.size)
    return view, (height, width)


def continue_structure(
    canvas: Canvas, view: Box, region: Region, band: int, barred: np.ndarray, scorer: LeadScorer
) -> Structure:
    """`region` and the `band` around it, continued from `view`. `barred`, at the working size, is never copied."""
    size = (barred.shape[0], barred.shape[1])
    hidden, hole = (resize_mask(mask, size, cover=0) for mask in (canvas.pending[view.slices], region.on(view)))
    photo, known = smooth_fill(canvas.crop(view, size), ~hidden), ~(hidden | barred)
    leads = find_leads(photo, known, hole)
    box, (shares, likeness) = leads.box, _scored(leads, scorer)
    weights = np.exp(_DECISIVE * (shares - shares.max(0)))
    weights *= weights > _LEAST_SHARE
    weights /= weights.sum(0)
    # Each lead is followed only over the part of the box where it has a share.
    parts, wanted = [], resize(leads.wanted.astype(np.float32), box.size) > 0
    for index in np.flatnonzero((weights * leads.wanted).any((1, 2))):
        weight = resize(weights[index], box.size)
        part = Box.around((weight > 0) & wanted)
        flow = _enlarged(leads.flows[index], box, part.shifted(*box[:2]))
        parts.append((index, part.slices, weight[part.slices][..., None], flow))
    places = _places(box)

    def blended(planes: np.ndarray) -> np.ndarray:
        total = np.zeros((*box.size, 3), np.float32)
        for _, own, weight, flow in parts:
            total[own] += (
                cv2.remap(planes, places[own] + flow, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE) * weight
            )
        return total

    painted = (hole | grow(hole, min(band * size[1] / view.width, _RIM)) & ~barred)[box.slices][..., None]
    colours = photo.copy()
    np.copyto(colours[box.slices], blended(photo), where=painted)
    broad = _blurred(colours, _SEAM)
    seamless = remove_drift(broad[box.slices] + blended(colours - broad), photo[box.slices], ~known[box.slices], _RIM)
    np.copyto(colours[box.slices], seamless, where=painted)

    # Of two leads that fit alike, the one in fewer steps repeats less of its texture.
    trust, flows = np.zeros(size, np.float32), np.zeros((*size, 2), np.float32)
    best = np.full(box.size, -np.inf, np.float32)
    for index, own, _, flow in parts:
        merit = resize(shares[index] - np.log(leads.steps[index] + 1) / 2, box.size)[own]
        cv2.copyTo(flow, ((merit > best[own]) & painted[own][..., 0]).view(np.uint8), flows[box.slices][own])
        np.maximum(best[own], merit, out=best[own])
    trust[box.slices] = resize((weights * likeness).sum(0), box.size)
    return Structure(view, colours, trust, flows)


@torch.no_grad()
def _scored(leads: Leads, scorer: LeadScorer) -> tuple[np.ndarray, np.ndarray]:
    """Each lead's logit, smoothed so that one lead keeps a whole area, and its likeness to what is hidden, [K,h,w]."""
    found, (rows, columns) = leads.steps > 0, np.nonzero(leads.wanted)
    given = (torch.from_numpy(x[:, rows, columns].swapaxes(0, 1)).split(_BATCH) for x in (leads.evidence, found))
    answers = [torch.stack(scorer(*(x.to(scorer.device) for x in batch))) for batch in zip(*given, strict=True)]
    logits, alike = torch.cat(answers, 1).cpu()
    shares, likeness = np.zeros((2, *found.shape), np.float32)
    shares[:, rows, columns] = (logits - logits.amax(1, keepdim=True)).clamp_min(-8).T.numpy()
    likeness[:, rows, columns] = alike.sigmoid().T.numpy()
    return np.stack([_blurred(plane, 1) for plane in shares]) - np.float32(10) * ~found, likeness


def _enlarged(flow: np.ndarray, span: Box, box: Box) -> np.ndarray:
    """A flow for each pixel of `box`. It is interpolated only where smooth: between two sources lies a third."""
    smooth, stepped = (resampled(flow, span, box, box.size, kind) for kind in (cv2.INTER_LINEAR, cv2.INTER_NEAREST))
    return np.where(np.abs(smooth - stepped) < 0.9, smooth, stepped)


def _blurred(planes: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(planes, (0, 0), sigma)


def _places(box: Box) -> np.ndarray:
    columns, rows = (np.arange(first, last, dtype=np.float32) for first, last in (box[::2], box[1::2]))
    return np.dstack(np.meshgrid(columns, rows))
