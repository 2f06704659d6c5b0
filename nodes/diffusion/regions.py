"""Confining each prompt to its region, in a clone of the MODEL or in the artist's own sampler."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from comfy.patcher_extension import WrappersMP
from node_helpers import conditioning_set_values
from torch import Tensor

from ...imcomplete_core.image.geometry import at_most
from ...imcomplete_core.painting.diffusion.inpainter import PassInput
from ...imcomplete_core.painting.diffusion.joint import JointAttention
from ...imcomplete_core.painting.diffusion.passes import frame_pass
from ...imcomplete_core.painting.diffusion.regional import RegionalAttention
from ...imcomplete_core.painting.prompts import Style
from ...imcomplete_core.values import Plan
from .addons import cross_attention_patches
from .text import Conditioning, encoded, family_for

NEGATIVE = "imcomplete_negative"
_ROUTING = "imcomplete_routing"


def confine_cross(model: Any, owner: np.ndarray, positive: Sequence[Tensor], negative: Sequence[Tensor]) -> None:
    """Patch a UNet's cross-attention. `owner` [H,W] indexes the encoded texts."""
    attention = RegionalAttention(owner, positive, negative, in_order=bool(cross_attention_patches(model)))
    negatives = _negatives(model)

    def before(hidden: Tensor, _: Tensor, __: Tensor, options: dict[str, Any]) -> tuple[Tensor, Tensor, Tensor]:
        slots, texts, options[_ROUTING] = attention.spread(hidden, [negatives[each] for each in options["uuids"]])
        return slots, texts, texts

    model.set_model_attn2_patch(before)
    model.set_model_attn2_output_patch(lambda attended, options: options[_ROUTING].gather(attended))


def confine_joint(model: Any, request: PassInput, lengths: Sequence[int], cell: int, sigmas: Tensor) -> JointAttention:
    """Patch a transformer's attention, for a positive that joins texts of these `lengths`, sampled along `sigmas`."""
    multiple = getattr(model.model.diffusion_model, "pad_tokens_multiple", None) or 1
    attention, negatives = JointAttention(request, lengths, cell, len(sigmas) - 1, multiple), _negatives(model)

    def counting(call: Any, network: Any, conditionings: Any, latent: Tensor, sigma: Tensor, *args: Any) -> Any:
        attention.step = int((sigmas - sigma[0].item()).abs().argmin())
        return call(network, conditionings, latent, sigma, *args)

    model.add_wrapper(WrappersMP.CALC_COND_BATCH, counting)
    options = model.model_options["transformer_options"]
    earlier = options.get("optimized_attention_override")

    def confined(kernel: Any, query: Tensor, key: Tensor, value: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        def attend(*tensors: Tensor) -> Tensor:
            return (partial(earlier, kernel) if earlier else kernel)(*tensors, *args, **kwargs)

        if not kwargs.get("skip_reshape"):  # SD 3 leaves its values split into heads.
            query, key, value = query.flatten(2), key.flatten(2), value.flatten(2)
        kinds = [negatives[each] for each in kwargs["transformer_options"]["uuids"]]
        chunks = zip(kinds, *(tensor.chunk(len(kinds)) for tensor in (query, key, value)), strict=True)
        return torch.cat([attend(*own) if negative else attention(attend, *own) for negative, *own in chunks])

    options["optimized_attention_override"] = confined
    return attention


def regional_conditioning(clip: Any, plan: Plan, style: Style) -> tuple[Conditioning, Conditioning]:
    """Positive and negative conditioning for a sampler of the artist's own. Its masks cover the whole frame."""
    whole = frame_pass(plan, style, family_for(clip), at_most(plan.size, 1024))
    owner = torch.from_numpy(whole.owner(plan.labels(size=whole.size)))
    positive: Conditioning = []
    for index, words in enumerate(whole.prompts.regions or [whole.prompts.whole]):
        values = {"mask": (owner == index).float()[None], "set_area_to_bounds": False, "mask_strength": 1.0}
        positive += conditioning_set_values(encoded(clip, words.positive), values)
    return positive, encoded(clip, whole.prompts.whole.negative)


def _negatives(model: Any) -> dict[object, int]:
    """Gets 1 for the id of each conditioning that is marked NEGATIVE, and else 0, as the model is sampled.

    A conditioning's place in the call does not say: Self-Attention Guidance sends the negative first.
    """
    negatives: dict[object, int] = {}

    def noting(call: Any, network: Any, conditionings: Any, *args: Any) -> Any:
        negatives.update({each["uuid"]: int(NEGATIVE in each) for kind in conditionings for each in kind or ()})
        return call(network, conditionings, *args)

    model.add_wrapper(WrappersMP.CALC_COND_BATCH, noting)
    return negatives
