"""Frozen DINOv2 features: what the scene head, the depth head and the object guess all read."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from ..image.geometry import Box, resize, window, with_area
from ..image.pictures import standardise, to_tensor
from ..loading.models import Models

NAME = "facebook/dinov2-small"
PATCH = 14
DENSE_TOKENS = 520
_FRAME_TOKENS = 192
_CLOSE_TOKENS = 144
_CLOSE_CONTEXT = 1.8


class Encoder(nn.Module):
    def __init__(self, models: Models) -> None:
        from transformers import Dinov2Model

        super().__init__()
        self.dtype = models.fast_dtype
        self.device = models.device
        self.body = models.pretrained(Dinov2Model, NAME).to(self.dtype)

    def forward(self, photo: np.ndarray, tokens: int = DENSE_TOKENS) -> tuple[Tensor, Tensor]:
        """Float RGB [H,W,3] to a summary [384] and a grid [1,384,h,w] of about `tokens` cells."""
        size = with_area(photo.shape, tokens * PATCH**2, PATCH)
        pixels = standardise(to_tensor(resize(photo, size), self.device)).to(self.dtype)
        states = self.body(pixel_values=pixels).last_hidden_state.float()
        grid = states[:, 1:].unflatten(1, (size[0] // PATCH, size[1] // PATCH))
        return states[0, 0], grid.permute(0, 3, 1, 2)


def load_encoder(models: Models) -> Encoder:
    return models.get(NAME, lambda: Encoder(models))


def describe_holes(encoder: Encoder, erased: np.ndarray, holes: Sequence[np.ndarray]) -> list[Tensor]:
    """What surrounds each hole, as [6,384]: for the frame and a close view, a summary, the hole and its ring.

    `erased` is float RGB [H,W,3] with every hole grey, and each of `holes` a boolean [H,W].
    """
    size, whole, described = (erased.shape[0], erased.shape[1]), encoder(erased, _FRAME_TOKENS), []
    for hole in holes:
        view = window(Box.around(hole), size, _CLOSE_CONTEXT, max(size) // 4).slices
        described.append(torch.stack(_pooled(whole, hole) + _pooled(encoder(erased[view], _CLOSE_TOKENS), hole[view])))
    return described


def _pooled(features: tuple[Tensor, Tensor], hole: np.ndarray) -> list[Tensor]:
    summary, grid = features
    inside = to_tensor(resize(hole.astype(np.float32), (grid.shape[2], grid.shape[3])), grid.device)
    ring = nn.functional.max_pool2d(inside, 3, 1, 1) * (1 - inside)
    return [summary, *((grid * share).sum((0, 2, 3)) / share.sum().clamp_min(1e-6) for share in (inside, ring))]
