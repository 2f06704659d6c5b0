"""How close a filled area looks to the true picture, and the two classical fills that ours are compared with."""

from collections.abc import Callable

import cv2
import numpy as np
import torch
from torch import nn
from torch.nn import functional as F

from ..errors import ImCompleteError
from ..image.geometry import Box, resize, window
from ..image.masks import grow
from ..image.pictures import rgb, standardise, to_tensor
from ..loading.models import Models
from ..perception.encoder import load_encoder

JUDGE = "resnet18.a1_in1k"
_TELEA_RADIUS = 3
_EDGE_BLUR, _EDGE_RIM = 1.5, 4


class Judge:
    """LPIPS without its learned weights, on a network that no training here uses."""

    def __init__(self, models: Models) -> None:
        self.device, self._models = models.device, models

    @torch.no_grad()
    def distance(self, result: np.ndarray, truth: np.ndarray, mask: np.ndarray) -> float:
        """The squared difference of channel-normalised features under `mask`, averaged over the five stages."""
        pair = torch.cat([to_tensor(rgb(picture), self.device) for picture in (result, truth)])
        area, stages = to_tensor(mask, self.device), []
        for features in self._models.get(JUDGE, _load_judge)(standardise(pair)):
            made, real = F.normalize(features, dim=1)
            weight = F.adaptive_avg_pool2d(area, features.shape[2:])
            stages.append(float(((made - real).square().sum(0) * weight).sum() / weight.sum()))
        return float(np.mean(stages))

    @torch.no_grad()
    def transformer_distance(self, result: np.ndarray, truth: np.ndarray, mask: np.ndarray) -> float:
        """A second opinion, from no ResNet: one less the cosine of DINOv2's patch features under `mask`."""
        view = window(Box.around(mask), (mask.shape[0], mask.shape[1]), 1.5).slices
        made, real = (load_encoder(self._models)(rgb(picture[view]), 256)[1][0] for picture in (result, truth))
        weight = resize(mask[view].astype(np.float32), (made.shape[1], made.shape[2]))
        return float(np.average(1 - F.cosine_similarity(made, real, dim=0).cpu().numpy(), weights=weight))


def texture(result: np.ndarray, truth: np.ndarray, mask: np.ndarray) -> float:
    """The mean absolute Laplacian of the grey levels under `mask`, over the true picture's."""
    made, real = (
        float(np.abs(cv2.Laplacian(cv2.cvtColor(rgb(picture), cv2.COLOR_RGB2GRAY), -1))[mask].mean())
        for picture in (result, truth)
    )
    return made / max(real, 1e-6)


def edges_in_step(result: np.ndarray, truth: np.ndarray, mask: np.ndarray) -> float:
    """The cosine between the two pictures' grey gradients after a blur of sigma 1.5, under `mask` less a 4 px rim."""
    inner, slopes = grow(mask, -_EDGE_RIM), []
    for picture in (result, truth):
        grey = cv2.GaussianBlur(cv2.cvtColor(rgb(picture), cv2.COLOR_RGB2GRAY), (0, 0), _EDGE_BLUR)
        slopes.append(np.concatenate([slope[inner] for slope in np.gradient(grey)]))
    return float(slopes[0] @ slopes[1] / max(np.linalg.norm(slopes[0]) * np.linalg.norm(slopes[1]), 1e-12))


def telea(photo: np.ndarray, mask: np.ndarray) -> np.ndarray:
    return cv2.inpaint(erased(photo, mask), mask.astype(np.uint8), _TELEA_RADIUS, cv2.INPAINT_TELEA)


def patchmatch(photo: np.ndarray, mask: np.ndarray) -> np.ndarray:
    try:
        from patchmatch_cython import CythonSolver, inpaint_pyramid
    except ImportError:
        raise ImCompleteError("This comparison needs its peer: pip install patchmatch-cython") from None
    return np.asarray(inpaint_pyramid(erased(photo, mask), mask, solver_class=CythonSolver, seed=0), np.uint8)


PEERS: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {"telea": telea, "patchmatch": patchmatch}
"""Each takes uint8 RGB and a boolean mask, and returns uint8 RGB."""


def erased(photo: np.ndarray, mask: np.ndarray) -> np.ndarray:
    return np.where(mask[..., None], np.uint8(128), photo)


def _load_judge() -> nn.Module:
    import timm

    with torch.random.fork_rng(devices=[]):
        return timm.create_model(JUDGE, pretrained=True, features_only=True)
