"""Stable Diffusion's architecture with random weights. It takes the real time to run, and paints only noise."""

import string
import zlib
from collections.abc import Callable
from typing import Any, TypeVar

import torch
from torch import nn

M = TypeVar("M", bound=nn.Module)

SD15_UNET = {"sample_size": 64, "in_channels": 9, "cross_attention_dim": 768, "attention_head_dim": 8}
SD15_TEXT = {"hidden_size": 768, "intermediate_size": 3072, "num_hidden_layers": 12, "num_attention_heads": 12}
SD15_VAE = {"block_out_channels": (128, 256, 512, 512), "layers_per_block": 2}
NOISE_SCHEDULE = {"beta_start": 0.00085, "beta_end": 0.012, "beta_schedule": "scaled_linear"}


def randomised(module: M) -> M:
    """`module` with weights that follow from their names, cut from one block of noise and scaled by their fan-in."""
    noise = torch.randn(2**21 + 1, generator=torch.Generator().manual_seed(0))
    for name, parameter in module.named_parameters():
        if parameter.ndim < 2:
            parameter.data.fill_(0 if name.endswith(("bias", "shift")) else 1)
            continue
        first = zlib.crc32(name.removeprefix("text_model.").encode()) % 2**20
        block = (noise[first : first + 2**20 + 1] * parameter[0].numel() ** -0.5).to(parameter)
        for piece in parameter.data.view(-1).split(len(block)):
            piece.copy_(block[: len(piece)])
    return module.eval().requires_grad_(False)


def random_module(
    build: Callable[[], Any], device: torch.device | str = "cpu", dtype: torch.dtype = torch.float32
) -> Any:
    """What `build` makes, randomised, without the time that its own initialisation would take."""
    from accelerate import init_empty_weights

    with init_empty_weights():
        module = build()
    empty = {name: torch.empty(value.shape, dtype=dtype, device=device) for name, value in module.named_parameters()}
    module.load_state_dict(empty, strict=False, assign=True)
    return randomised(module.to(device))


def random_parts(
    unet: dict[str, Any] = SD15_UNET,
    text: dict[str, Any] = SD15_TEXT,
    vae: dict[str, Any] = SD15_VAE,
    device: torch.device | str = "cpu",
    dtype: torch.dtype = torch.float32,
) -> dict[str, Any]:
    """The parts of a diffusers pipeline of these shapes. The tokenizer reads one letter at a time."""
    import diffusers
    import transformers

    letters = [letter + ending for letter in string.ascii_lowercase + "," for ending in ("", "</w>")]
    vocabulary = {token: index for index, token in enumerate([*letters, "<|startoftext|>", "<|endoftext|>"])}
    ends = {"bos_token_id": len(letters), "eos_token_id": len(letters) + 1}
    text_config = transformers.CLIPTextConfig(**{"vocab_size": len(vocabulary), **ends, **text})
    blocks = {"down_block_types": ["DownEncoderBlock2D"] * 4, "up_block_types": ["UpDecoderBlock2D"] * 4}
    return {
        "unet": random_module(lambda: diffusers.UNet2DConditionModel(**unet), device, dtype),
        "vae": random_module(lambda: diffusers.AutoencoderKL(**blocks, **vae), device, dtype),
        "text_encoder": random_module(lambda: transformers.CLIPTextModel(text_config), device, dtype),
        "tokenizer": transformers.CLIPTokenizer(vocab=vocabulary, merges=[], model_max_length=77),
        "scheduler": diffusers.DPMSolverMultistepScheduler(**NOISE_SCHEDULE, steps_offset=1, use_karras_sigmas=True),
    }


def sd_pipeline(parts: dict[str, Any]) -> Any:
    """diffusers' inpainting pipeline for SD 1.5, made of `parts`."""
    from diffusers import StableDiffusionInpaintPipeline

    return StableDiffusionInpaintPipeline(
        **parts, safety_checker=None, feature_extractor=None, requires_safety_checker=False
    )
