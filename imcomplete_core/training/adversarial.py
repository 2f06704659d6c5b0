"""Pieces that several adversarial recipes share."""

from typing import TypeVar

from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.parametrizations import spectral_norm

M = TypeVar("M", bound=nn.Module)


def spectrally_normed(module: M) -> M:
    """`module`, with spectral normalisation on each of its convolutions, linear layers and embeddings."""
    for layer in list(module.modules()):
        if isinstance(layer, nn.Conv2d | nn.Linear | nn.Embedding) and layer.weight.requires_grad:
            spectral_norm(layer)
    return module


def hinge(real: Tensor, fake: Tensor) -> Tensor:
    """The critic's hinge loss on its scores."""
    return F.relu(1 - real.float()).mean() + F.relu(1 + fake.float()).mean()
