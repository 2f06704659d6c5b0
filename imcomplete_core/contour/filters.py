"""The two classical filters behind the cues: relative total variation, and the renormalised Gaussian blur.

They work on batches in float32, and never read a tensor's value unless asked to stop early, so training can
record them in a CUDA graph.
"""

import torch
from torch import Tensor

from ..networks.pyramid import push_pull

KERNEL = 15
SIGMA = 4.0

_SMOOTHING = (0.002, 0.001, 0.0005)  # The weight of each pass of relative total variation.
_TEXTURE_SIZE = (2.5, 1.5, 1.0)  # The Gaussian's sigma in each pass, in pixels.
_HALVINGS = 5  # A pass smooths over 2**5 pixels each way.


def gaussian_blur(planes: Tensor, sigma: float = SIGMA) -> Tensor:
    """[B,C,H,W] under a KERNEL x KERNEL Gaussian whose weights sum to 1, with zeros beyond the frame."""

    def band(length: int) -> Tensor:
        steps = torch.arange(max(length, KERNEL), device=planes.device)
        apart = steps[:, None] - steps
        weights = torch.exp(apart.square() / (-2 * sigma**2)) * (apart.abs() <= KERNEL // 2)
        return (weights / weights[KERNEL // 2].sum())[:length, :length]

    with torch.autocast(planes.device.type, enabled=False):
        return band(planes.shape[2]) @ planes.float().contiguous() @ band(planes.shape[3])


def diffuse(values: Tensor, known: Tensor, area: Tensor, rounds: int | None = None) -> Tensor:
    """`values` [B,C,H,W] with `area` filled from `known` alone; both masks are boolean [B,1,H,W].

    Each round blurs what is known or already filled, divides by the blurred mask (the supplement's Eq. 3), and
    so advances KERNEL // 2 pixels. A picture's rounds end once they reach nothing new. Parts of `area` that they
    never reach, being islands or beyond `rounds`, take the smooth continuation of `known`.
    """
    state, reached = torch.where(area, push_pull(values, known), values), known
    for _ in range(sum(values.shape[2:]) if rounds is None else rounds):
        blurred = gaussian_blur(torch.cat([state * reached, reached.float()], 1))
        touched = area & (blurred[:, -1:] > 0)
        advancing = (touched & ~reached).flatten(1).any(1)[:, None, None, None]
        if rounds is None and not advancing.any():
            break
        state = torch.where(touched & advancing, blurred[:, :-1] / blurred[:, -1:].clamp_min(1e-12), state)
        reached = reached | touched
    return state


def relative_total_variation(photo: Tensor, regions: Tensor | None = None) -> Tensor:
    """`photo` [B,3,H,W] with its texture smoothed away and its edges kept (Xu et al. 2012).

    Nothing passes between pixels whose `regions` [B,1,H,W] differ. Each pass weighs the links between neighbours
    by the relative total variation, then solves the weighted least squares along rows and along columns.
    """
    structure = photo.float().contiguous()
    for smoothing, sigma in zip(_SMOOTHING, _TEXTURE_SIZE, strict=True):
        links = []
        for axis in (2, 3):
            linked = 1.0 if regions is None else regions.diff(dim=axis) == 0
            step = structure.diff(dim=axis) * linked
            inherent = gaussian_blur(step, sigma).abs().mean(1, keepdim=True).clamp_min(1e-3)
            links.append(smoothing * linked / (inherent * step.abs().mean(1, keepdim=True).clamp_min(0.02)))
        structure = smooth_lines(smooth_lines(structure, links[0], 2), links[1], 3)
    return structure


def smooth_lines(values: Tensor, links: Tensor, axis: int) -> Tensor:
    """The x that minimises |x - values|² + sum(links * diff(x)²) along `axis`, by parallel cyclic reduction.

    `links` has one channel, and is one shorter along `axis`. Each halving doubles the reach; what lies beyond the
    last is left out, which keeps every result a weighted mean of `values`.
    """
    length = values.shape[axis]
    state = torch.cat([values, torch.ones_like(values[:, :1])], 1)
    before = after = links
    for reach in (2**halving for halving in range(_HALVINGS) if 2**halving < length):
        count = length - reach
        diagonal = state[:, -1:].clone()
        diagonal.narrow(axis, reach, count).add_(before)
        diagonal.narrow(axis, 0, count).add_(after)
        before, after = before / diagonal.narrow(axis, reach, count), after / diagonal.narrow(axis, 0, count)
        scaled = state / diagonal
        state = scaled.clone()
        state.narrow(axis, reach, count).addcmul_(before, scaled.narrow(axis, 0, count))
        state.narrow(axis, 0, count).addcmul_(after, scaled.narrow(axis, reach, count))
        if count > reach:
            before, after = (
                side.narrow(axis, 0, count - reach) * side.narrow(axis, reach, count - reach)
                for side in (before, after)
            )
    return state[:, :-1] / state[:, -1:]
