"""AdamW whose large weight matrices take orthogonalised momentum steps instead (Muon; Jordan et al. 2024)."""

from collections import defaultdict
from typing import Any

import torch
from torch import Tensor

_SMALLEST = 16  # A matrix with a shorter side than this stays with AdamW.
_MOMENTUM = 0.9
_QUINTIC = (3.4445, -4.7750, 2.0315)


class Muon(torch.optim.AdamW):
    """Its steps are scaled to AdamW's usual size, so that one rate serves both. A CUDA graph can record it."""

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            alike = defaultdict(list)
            for weight in group["params"]:
                if weight.grad is not None and weight.ndim > 1 and min(len(weight), weight[0].numel()) >= _SMALLEST:
                    alike[weight.shape].append(weight)
            for weights in alike.values():
                self._move(weights, group["lr"], group["weight_decay"])
        super().step()

    def _move(self, weights: list[Tensor], rate: Tensor, decay: float) -> None:
        """Step weights of one shape together, and clear their gradients so that AdamW passes them over."""
        gradients = torch.stack([weight.grad for weight in weights]).flatten(2)  # type: ignore[misc]
        state = self.state[weights[0]]
        if not state:
            state.update(step=gradients.new_zeros(()), momentum=torch.zeros_like(gradients))
        ahead = gradients.lerp(state["momentum"].lerp_(gradients, 1 - _MOMENTUM), _MOMENTUM)
        steps = _orthogonal(ahead).float() * (rate * 0.2 * max(ahead.shape[1:]) ** 0.5)
        for weight, step in zip(weights, steps, strict=True):
            if decay:
                weight.mul_(1 - rate * decay)
            weight.sub_(step.reshape(weight.shape))
            weight.grad = None


def _orthogonal(matrices: Tensor) -> Tensor:
    """[N,R,C] with every singular value brought near 1, by five Newton-Schulz steps."""
    tall = matrices.shape[1] > matrices.shape[2]
    x = matrices.mT if tall else matrices
    x = (x / x.norm(dim=(1, 2), keepdim=True).clamp_min(1e-12)).to(torch.bfloat16 if x.is_cuda else torch.float32)
    first, third, fifth = _QUINTIC
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=third, alpha=fifth), x, beta=first)
    return x.mT if tall else x
