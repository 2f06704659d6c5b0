"""Objects and their boxes, from DETR unless another detector is chosen."""

import itertools
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_weights

from ..image.geometry import Box, Size, resize, with_area
from ..image.pictures import standardise, to_tensor
from ..loading.models import Models
from ..vocabulary.classes import THING_IDS
from .other_detectors import ChosenDetector

NAME = "facebook/detr-resnet-50"
QUICK_SIDE = 480  # The detector sees about side x side pixels, in the photo's own aspect ratio.
FULL_SIDE = 924  # As DETR was trained: 800 x 1066.


class Detection(NamedTuple):
    category: int
    score: float
    box: Box


class Detector(nn.Module):
    def __init__(self, models: Models) -> None:
        from transformers import DetrForObjectDetection

        super().__init__()
        self.dtype = models.fast_dtype
        self.device = models.device
        self.body = models.pretrained(DetrForObjectDetection, NAME)
        _fold_norms(self.body)
        self.body.model.to(self.dtype, memory_format=torch.channels_last)

    def forward(self, photo: np.ndarray, side: int) -> tuple[Tensor, Tensor]:
        """Float RGB [H,W,3] to each query's probabilities by id [100,91] and box [100,4] as fractions."""
        pixels = standardise(to_tensor(resize(photo, with_area(photo.shape, side**2, 32)), self.device))
        states = self.body.model(pixel_values=pixels.to(self.dtype)).last_hidden_state[0].float()
        centre, extent = self.body.bbox_predictor(states).sigmoid().chunk(2, -1)
        boxes = torch.cat([centre - extent / 2, centre + extent / 2], -1).clamp(0, 1)
        return self.body.class_labels_classifier(states).softmax(-1)[:, :-1].cpu(), boxes.cpu()


def _fold_norms(model: nn.Module) -> None:
    """Fold each frozen batch norm into the convolution before it, which saves a pass over memory."""
    for parent in list(model.modules()):
        children = list(parent.named_children())
        for (_, conv), (name, norm) in itertools.pairwise(children):
            if isinstance(conv, nn.Conv2d) and hasattr(norm, "running_var"):
                mean, variance, gain, bias = map(norm.get_buffer, ("running_mean", "running_var", "weight", "bias"))
                conv.weight, conv.bias = fuse_conv_bn_weights(conv.weight, conv.bias, mean, variance, 1e-5, gain, bias)
                setattr(parent, name, nn.Identity())


@torch.no_grad()
def query(photo: np.ndarray, models: Models, side: int = QUICK_SIDE) -> tuple[Tensor, Tensor]:
    """The raw answers of DETR or of the chosen detector, as `Detector.forward` gives them."""
    if models.choice.detector:
        return models.get(("detector", models.choice.detector), lambda: ChosenDetector(models))(photo, side)
    return models.get(NAME, lambda: Detector(models))(photo, side)


def select(chances: Tensor, boxes: Tensor, frame: Size, threshold: float) -> list[Detection]:
    """The queries that reach `threshold`, surest first, with boxes in the pixels of `frame`."""
    scores, categories = chances.max(1)
    edges = (boxes * torch.tensor(frame[::-1] * 2)).round().int().tolist()
    found = [Detection(int(categories[i]), float(scores[i]), Box(*edges[i])) for i in scores.argsort(descending=True)]
    return [d for d in found if d.score >= threshold and d.category in THING_IDS and d.box.area]


def detect(photo: np.ndarray, models: Models, threshold: float = 0.7, side: int = QUICK_SIDE) -> list[Detection]:
    """The objects in float RGB `photo` [H,W,3], surest first."""
    return select(*query(photo, models, side), (photo.shape[0], photo.shape[1]), threshold)
