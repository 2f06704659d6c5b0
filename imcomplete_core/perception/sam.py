"""SAM 2: the outline of whatever some points or a box indicate."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from ..errors import ImCompleteError
from ..image.geometry import Box, resize
from ..image.pictures import standardise, to_tensor
from ..loading.models import Models

NAME = "facebook/sam2.1-hiera-tiny"
SIDE = 1024  # SAM sees any view stretched to this square.
CELLS = 256  # It answers on a square grid of this side.
TOO_OLD = "Outlining with SAM 2 needs transformers 4.56 or later: pip install -U transformers."

Point = tuple[float, float]
"""Across and down, in the picture's pixels."""


class Prompt(NamedTuple):
    """Points that are `on` an object and `off` it, and a box around it."""

    on: Sequence[Point] = ()
    off: Sequence[Point] = ()
    box: Box | None = None


def has_sam() -> bool:
    import transformers

    return hasattr(transformers, "Sam2Model")


class Sam(nn.Module):
    def __init__(self, models: Models) -> None:
        if not has_sam():
            raise ImCompleteError(TOO_OLD)
        from transformers import AttentionInterface, Sam2Model

        super().__init__()
        self.dtype = models.fast_dtype
        self.device = models.device
        AttentionInterface.register("imcomplete_in_strips", _attend_in_strips)
        attention = "imcomplete_in_strips" if self.dtype == torch.bfloat16 else "sdpa"
        self.body = models.pretrained(Sam2Model, NAME, attn_implementation=attention)
        self.register_buffer("positions", self.body.get_image_wide_positional_embeddings().detach().to(self.dtype))
        # The prompt encoder stays in float32, since half precision cannot tell neighbouring pixels apart.
        self.body.vision_encoder.to(self.dtype)
        self.body.mask_decoder.to(self.dtype, memory_format=torch.channels_last)
        self.body.mask_decoder.transformer.register_forward_pre_hook(_channels_last, with_kwargs=True)
        # One pass computes all four answers. Left alone, transformers would choose one and drop the rest.
        self.body.mask_decoder._dynamic_multimask_via_stability = lambda masks, scores: (masks, scores)

    @torch.no_grad()
    def forward(self, photo: np.ndarray) -> list[Tensor]:
        """Float RGB [H,W,3] to its three grids of features, on the CPU."""
        pixels = standardise(to_tensor(resize(photo, (SIDE, SIDE)), self.device)).to(self.dtype)
        return [grid.to("cpu", self.dtype) for grid in self.body.get_image_embeddings(pixels)]

    @torch.no_grad()
    def decode(self, features: Sequence[Tensor], view: Box, prompt: Prompt) -> tuple[np.ndarray, np.ndarray]:
        """Four answers for the features of `view`: their logits [4,CELLS,CELLS], and SAM's estimate of each one's IoU.

        The first suits a prompt that leaves no doubt. The others read it as a whole and as parts.
        """

        def placed(points: Sequence[Point]) -> Tensor:
            within = (np.array(points) - view[:2]) * SIDE / (view.width, view.height) - 0.5
            return torch.tensor(within, dtype=torch.float32, device=self.device)[None, None]

        points, labels = [*prompt.on, *prompt.off], [1] * len(prompt.on) + [0] * len(prompt.off)
        sparse, dense = self.body.prompt_encoder(
            input_points=placed(points) if points else None,
            input_labels=torch.tensor([[labels]], device=self.device) if points else None,
            input_boxes=placed([prompt.box[:2], prompt.box[2:]]).flatten(2) if prompt.box else None,
            input_masks=None,
        )
        *fine, coarse = (grid.to(self.device) for grid in features)
        logits, scores, *_ = self.body.mask_decoder(
            image_embeddings=coarse,
            image_positional_embeddings=self.positions,
            sparse_prompt_embeddings=sparse,
            dense_prompt_embeddings=dense.to(self.dtype),
            multimask_output=False,
            high_resolution_features=fine,
        )
        return logits[0, 0].float().cpu().numpy(), scores[0, 0].float().cpu().numpy()


def _channels_last(_: nn.Module, arguments: tuple[()], options: dict[str, Any]) -> tuple[tuple[()], dict[str, Any]]:
    """The decoder reads its grids as rows of tokens, which is a fifth quicker when each token's values lie together."""
    grids = ("image_embeddings", "image_positional_embeddings")
    return arguments, options | {name: options[name].contiguous(memory_format=torch.channels_last) for name in grids}


def _attend_in_strips(_: nn.Module, query: Tensor, key: Tensor, value: Tensor, **options: Any) -> tuple[Tensor, None]:
    """In bfloat16 on a CPU, plain products over a strip of queries take half the time of PyTorch's fused attention."""
    keys, values = key.contiguous().mT, value.contiguous()
    strips = (query * options["scaling"]).contiguous().split(256, 2)
    return torch.cat([((strip @ keys).softmax(-1) @ values).transpose(1, 2) for strip in strips], 1), None


def load_sam(models: Models) -> Sam:
    return models.get(NAME, lambda: Sam(models))
