"""The small residual block that the perception heads and the background network share."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F


class Residual(nn.Module):
    def __init__(self, width: int, dilation: int = 1) -> None:
        super().__init__()
        self.norm = nn.GroupNorm(1, width)
        self.conv = nn.Conv2d(width, width, 3, padding=dilation, dilation=dilation)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.conv(F.gelu(self.norm(x)))


def coordinates(like: Tensor) -> Tensor:
    """Each cell's x and y from -1 to 1, as [B,2,H,W] for a tensor [B,C,H,W]."""
    y, x = (torch.linspace(-1, 1, count, device=like.device) for count in like.shape[2:])
    return torch.stack(torch.meshgrid(x, y, indexing="xy")).expand(len(like), -1, -1, -1).to(like.dtype)
