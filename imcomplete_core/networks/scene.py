"""The scene head: stuff classes and object masks from frozen DINOv2 features."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ..vocabulary.classes import LABEL_COUNT, STUFF_IDS
from .base import Network
from .residual import Residual, coordinates

FEATURES = 384
MASK_SIDE = 64
MASK_MARGIN = 4  # Cells of a mask that lie outside its box, on each side.


@dataclass(frozen=True)
class SceneConfig:
    stuff_width: int = 512
    mask_width: int = 96


def cut_boxes(planes: Tensor, boxes: Tensor, side: int) -> Tensor:
    """From [1,C,H,W], the view of each box [N,4] (fractions of the frame) with its margin, as [N,C,side,side]."""
    reach = MASK_SIDE / (MASK_SIDE - 2 * MASK_MARGIN)
    steps = ((torch.arange(side, device=boxes.device) + 0.5) * (2 / side) - 1) * reach
    centre, extent = boxes[:, :2] + boxes[:, 2:] - 1, boxes[:, 2:] - boxes[:, :2]
    x, y = (centre[..., None] + extent[..., None] * steps).unbind(1)
    # Held to the outer cells' centres, which gives "border" padding on devices that lack it.
    x, y = (axis.clamp(1 / count - 1, 1 - 1 / count) for axis, count in ((x, planes.shape[3]), (y, planes.shape[2])))
    grid = torch.stack(torch.broadcast_tensors(x[:, None], y[:, :, None]), -1)
    # Sampling is several times faster with the channels last, and with one tall grid in place of a batch.
    source = planes.contiguous(memory_format=torch.channels_last)
    tall = F.grid_sample(source, grid.flatten(0, 1)[None], "bilinear", align_corners=False)
    return tall[0].unflatten(1, (len(boxes), side)).transpose(0, 1)


class SceneHead(Network):
    kind = "scene"
    config_type = SceneConfig

    def __init__(self, config: SceneConfig) -> None:
        super().__init__(config)
        classes, width = len(STUFF_IDS) + 1, config.mask_width
        self.drop = nn.Dropout(0.25)
        self.linear = nn.Linear(FEATURES, classes)
        self.hidden = nn.Sequential(
            nn.Linear(FEATURES, config.stuff_width), nn.GELU(), nn.Dropout(0.3), nn.Linear(config.stuff_width, classes)
        )
        self.project = nn.Conv2d(FEATURES, width, 1)
        self.place = nn.Conv2d(2, width, 1)
        self.category = nn.Embedding(LABEL_COUNT, width)
        nn.init.normal_(self.category.weight, std=0.1)
        self.likeness = nn.Conv2d(width, width, 1)
        self.body = nn.Sequential(*(Residual(width, dilation) for dilation in (1, 3, 1)), nn.Conv2d(width, 32, 1))
        self.detail = nn.Sequential(nn.Conv2d(3, 16, 4, 2, 1), nn.GELU())
        self.merge = nn.Sequential(nn.Conv2d(48, 32, 3, padding=1), Residual(32), nn.GELU())
        self.fine = nn.Sequential(nn.Conv2d(32, 4, 3, padding=1), nn.PixelShuffle(2))

    def stuff(self, tokens: Tensor) -> Tensor:
        """Features [...,384] to logits [...,54]: the stuff classes in order, then "any object"."""
        tokens = self.drop(tokens / 2)
        return self.linear(tokens) + self.hidden(tokens)

    def masks(self, features: Tensor, photos: Tensor, categories: Tensor) -> Tensor:
        """Logits [N,64,64] from `cut_boxes` of the features [N,384,16,16] and the photo [N,3,64,64] in 0..1."""
        x = self.project(features / 2)
        centre = x[:, :, 5:11, 5:11].mean((2, 3), keepdim=True)
        x = x + self.likeness(x * centre) + self.place(coordinates(x)) + self.category(categories)[..., None, None]
        coarse = F.interpolate(self.body(x), scale_factor=2, mode="bilinear")
        return self.fine(self.merge(torch.cat([coarse, self.detail(photos * 4 - 2)], 1)))[:, 0]
