"""Frozen pretrained features, for perceptual losses and for critics that start from them."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.fusion import fuse_conv_bn_eval

from ..errors import ImCompleteError
from ..image.pictures import standardise
from ..loading.models import Models

RESNET = "microsoft/resnet-50"
VGG = "vgg19"
_RESNET_STAGES = 3
_VGG_CUTS = (0, 2, 7, 12, 21, 30)  # After the first ReLU of each of its five blocks.


class FrozenFeatures(nn.Module):
    """The stages of VGG-19, or the stem and first three stages of a transformers ResNet by hub name or folder."""

    def __init__(self, name: str, device: torch.device) -> None:
        super().__init__()
        self.stages = nn.ModuleList(_vgg_stages() if name == VGG else _resnet_stages(name))
        self.dtype = torch.bfloat16 if device.type == "cuda" and torch.cuda.is_bf16_supported() else torch.float32
        self.eval().requires_grad_(False).to(device, self.dtype, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, photos: Tensor) -> list[Tensor]:
        """RGB [B,3,H,W] in 0..1 to maps [B,C,h,w], finest first, whose channels have a mean square of 1."""
        maps, x = [], standardise(photos).to(self.dtype)
        for stage in self.stages:
            x = stage(x)
            with torch.autocast(x.device.type, enabled=False):
                maps.append(F.rms_norm(x.permute(0, 2, 3, 1), (x.shape[1],), eps=1e-6).permute(0, 3, 1, 2))
        return maps


def weighted_mean(values: Tensor, weight: Tensor) -> Tensor:
    """The mean of `values` [B,1,h,w] under `weight` [B,1,H,W], which may be finer."""
    weight = F.adaptive_avg_pool2d(weight, (values.shape[2], values.shape[3]))
    return (values.float() * weight).sum() / weight.sum().clamp_min(1e-6)


def perceptual_loss(made: list[Tensor], real: list[Tensor], weight: Tensor) -> Tensor:
    """The mean squared difference of two lists of maps, under `weight` [B,1,H,W]."""
    gaps = (a - b for a, b in zip(made, real, strict=True))
    return torch.stack([weighted_mean((gap * gap).mean(1, keepdim=True), weight) for gap in gaps]).mean()


def shifted(*planes: Tensor) -> list[Tensor]:
    """The planes [...,S,S] rolled by the same few pixels, so that the generator cannot paint the critic's grid."""
    side, device = planes[0].shape[-1], planes[0].device
    rows, columns = (torch.arange(side, device=device) + torch.randint(-4, 4, (2, 1), device=device)) % side
    return [plane.index_select(-2, rows).index_select(-1, columns) for plane in planes]


def evened(weight: Tensor) -> Tensor:
    """`weight` [B,1,H,W], scaled so that a small hole counts for more than its area."""
    return weight * (weight.mean((2, 3), keepdim=True) + 0.02).rsqrt()


def _resnet_stages(name: str) -> list[nn.Module]:
    from transformers import ResNetModel

    body = Models().pretrained(ResNetModel, name).float().eval()
    for layer in list(body.modules()):
        if isinstance(getattr(layer, "normalization", None), nn.BatchNorm2d):
            layer.convolution = fuse_conv_bn_eval(layer.convolution, layer.normalization)
            layer.normalization = nn.Identity()
    first, *rest = body.encoder.stages[:_RESNET_STAGES]
    return [body.embedder.embedder, nn.Sequential(body.embedder.pooler, first), *rest]


def _vgg_stages() -> list[nn.Module]:
    from torchvision import models

    try:
        layers = models.vgg19(weights="IMAGENET1K_V1").features
    except OSError as error:
        raise ImCompleteError(f"Cannot download VGG-19 ({error}). Use --set perceptual={RESNET}.") from error
    return [layers[start:end] for start, end in pairwise(_VGG_CUTS)]
