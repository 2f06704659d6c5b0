"""The smooth fill that the networks take as input. `masks.smooth_fill` is its like for one picture's arrays."""

import torch
import torch.nn.functional as F
from torch import Tensor


def push_pull(values: Tensor, known: Tensor, gain: float = 4, levels: int | None = None, prior: float = 0) -> Tensor:
    """`values` [B,C,H,W] continued smoothly outside `known` [B,1,H,W], from ever smaller copies of themselves.

    A cell counts in full once 1 / `gain` of it is known. There are at most `levels` halvings, and the smallest
    copy's mean is drawn towards grey with the weight `prior`. Trained weights depend on all three.
    """
    pyramid = [torch.cat([values * known, known.to(values.dtype)], 1)]
    while max(pyramid[-1].shape[2:]) > 1 and len(pyramid) - 1 != levels:
        pyramid.append(F.avg_pool2d(pyramid[-1], [min(side, 2) for side in pyramid[-1].shape[2:]], ceil_mode=True))
    mean = pyramid[-1].mean((2, 3), keepdim=True)
    filled = (mean[:, :-1] + prior / 2) / (mean[:, -1:] + prior).clamp_min(1e-9)
    for level in reversed(pyramid):
        sure = (level[:, -1:] * gain).clamp_max(1)
        coarse = F.interpolate(filled, level.shape[2:], mode="bilinear")
        filled = level[:, :-1] * (sure / level[:, -1:].clamp_min(1e-9)) + (1 - sure) * coarse
    return filled
