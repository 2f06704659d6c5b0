"""Random draws on the training device, with fixed shapes so that a CUDA graph can replay them."""

import torch
from torch import Tensor
from torch.nn import functional as F


def uniform(low: float, high: float, *shape: int, device: torch.device) -> Tensor:
    return torch.rand(shape, device=device) * (high - low) + low


def choose(values: Tensor, count: int) -> Tensor:
    """`count` rows of `values`, with replacement."""
    return values[torch.randint(len(values), (count,), device=values.device)]


def cumulative(weights: Tensor) -> Tensor:
    """What `weighted` draws from."""
    return (weights.double().cumsum(0) / weights.double().sum()).float()


def weighted(shares: Tensor, count: int) -> Tensor:
    """`count` indices, each as likely as its weight was in `cumulative`."""
    return torch.searchsorted(shares, torch.rand(count, device=shares.device), right=True).clamp_max(len(shares) - 1)


def ragged_boxes(boxes: Tensor, size: int, raggedness: float = 0.08) -> Tensor:
    """Holes [B,1,size,size] over `boxes` [B,4], given as fractions, whose edges wander outward."""
    steps = (torch.arange(size, device=boxes.device) + 0.5) / size
    left, top, right, bottom = boxes.float()[:, :, None, None, None].unbind(1)
    across = torch.maximum(left - steps, steps - right).clamp_min(0)
    down = torch.maximum(top - steps[:, None], steps[:, None] - bottom).clamp_min(0)
    noise = torch.rand(len(boxes), 1, 12, 12, device=boxes.device)
    reach = F.interpolate(noise, size, mode="bicubic") * torch.rand_like(left) * 2 * raggedness
    return torch.hypot(across, down) <= reach.clamp_min(0)


def random_boxes(count: int, smallest: float, largest: float, device: torch.device) -> Tensor:
    """Boxes [B,4] as fractions, each side between `smallest` and `largest`; some touch the frame."""
    sides = uniform(smallest, largest, count, 2, device=device)
    corner = uniform(-0.1, 1.1, count, 2, device=device).clamp(0, 1) * (1 - sides)
    return torch.cat([corner, corner + sides], 1)
