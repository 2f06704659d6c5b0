"""Encoding text with the artist's CLIP, whatever encoders it holds."""

from typing import Any

from comfy_extras.nodes_qwen import TextEncodeQwenImageEditPlus
from torch import Tensor

from ...imcomplete_core.painting.diffusion.families import FAMILIES, SD15, Family
from .stock import run

Conditioning = list[list[Any]]

_CHUNK = 77  # CLIP reads a long text in pieces of this many tokens.


def encoded(clip: Any, text: str) -> Conditioning:
    return clip.encode_from_tokens_scheduled(clip.tokenize(text))


def encoded_with_picture(clip: Any, text: str, picture: Tensor) -> Conditioning:
    """For Qwen-Image-Edit, whose encoder looks at the reference too."""
    return run(TextEncodeQwenImageEditPlus, clip=clip, prompt=text, image1=picture)


def encoded_together(clip: Any, texts: list[str]) -> dict[str, Tensor]:
    """Each text's tokens [1,T,D], from one run of a UNet's CLIP: it encodes the pieces of a long text independently."""
    if not texts:
        return {}
    tokens = [clip.tokenize(text) for text in texts]
    counts = [min(map(len, each.values())) for each in tokens]
    joined = {name: [p for each, n in zip(tokens, counts, strict=True) for p in each[name][:n]] for name in tokens[0]}
    together = clip.encode_from_tokens(joined).split([count * _CHUNK for count in counts], 1)
    return dict(zip(texts, together, strict=True))


def family_for(clip: Any) -> Family:
    """A family whose prompts suit this encoder: tags for CLIP alone, and else sentences."""
    return SD15 if clip.tokenize("").keys() <= {"l", "g", "h"} else FAMILIES["Flux dev"]
