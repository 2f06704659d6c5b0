"""Where a person or an animal has its face."""

import cv2
import numpy as np
import torch
from torch import Tensor, nn

from ..image.geometry import Box, at_most, resize, resize_mask
from ..image.masks import components, grow
from ..image.pictures import ERASED, rgb
from ..image.regions import Region
from ..loading.models import Models
from ..vocabulary.classes import BY_NAME, LIVING
from .encoder import load_encoder
from .inspection import seen_under

_WITH_FACES = {*LIVING, BY_NAME["teddy bear"].id}
_HEADS = {8: 4, 10: 4}  # By layer, the attention heads of DINOv2 whose summary token looks at faces.
_HEAD_WIDTH = 64
_SIDE, _TOKENS = 384, 400
_MOST = 0.2  # Of the object's area.
_MARGIN = 0.25  # Of the face's size: the rest of the head.


@torch.no_grad()
def find_face(picture: np.ndarray, outline: Region, models: Models) -> Region:
    """The face of the object in `outline`, roughly. It is empty for a thing that has none."""
    if not any(found.category in _WITH_FACES for found in seen_under(picture, outline, models)):
        return Region.of(np.zeros((1, 1), bool))
    size = at_most(outline.box.size, _SIDE)
    inside = resize_mask(outline.mask, size)
    photo = np.where(inside[..., None], rgb(picture[outline.box.slices], size), np.float32(ERASED))
    heat = resize(cv2.GaussianBlur(_attention(photo, models), (0, 0), 1), size) * inside
    level = max(0.4 * heat.max(), np.quantile(heat[inside], 1 - _MOST))
    face = max(components(heat >= level), key=lambda part: heat[part.box.slices][part.mask].sum())
    head = grow(face.on(Box.of(size)), _MARGIN * face.area**0.5) & inside
    return Region.of(resize_mask(head, outline.box.size), outline.box)


def _attention(photo: np.ndarray, models: Models) -> np.ndarray:
    """How much those heads attend to each cell of the photo."""
    encoder, seen = load_encoder(models), list[Tensor]()
    hooks = [
        projection.register_forward_hook(
            lambda _module, _input, output, head=head: seen.append(output[0].float().split(_HEAD_WIDTH, 1)[head])
        )
        for layer, head in _HEADS.items()
        for projection in [m for m in encoder.body.encoder.layer[layer].modules() if isinstance(m, nn.Linear)][:2]
    ]
    try:
        grid = encoder(photo, _TOKENS)[1]
    finally:
        for hook in hooks:
            hook.remove()
    pairs = zip(seen[::2], seen[1::2], strict=True)
    shares = [(keys[1:] @ queries[0] / _HEAD_WIDTH**0.5).softmax(0) for queries, keys in pairs]
    return torch.stack(shares).mean(0).view(grid.shape[2:]).cpu().numpy()
