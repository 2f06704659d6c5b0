"""Diffusion models with random weights, for testing the wiring. They paint noise.

Those for ComfyUI need it to be importable: use the `pack` fixture.
"""

from dataclasses import replace

import numpy as np
import torch
from random_comfy import WIDTH, comfy_clip, comfy_model, unet_config
from safetensors.torch import save_file

from imcomplete_core.evaluation.standins import random_module, random_parts, randomised, sd_pipeline
from imcomplete_core.painting.diffusion.families import SD15
from imcomplete_core.values import Report

MICRO_TEXT = {"hidden_size": WIDTH, "intermediate_size": 64, "num_hidden_layers": 3, "num_attention_heads": 2}
MICRO_VAE = {"block_out_channels": (8, 8, 8, 8), "norm_num_groups": 4}
MICRO_UNET = {
    "sample_size": 8,
    "block_out_channels": (32, 32, 32),
    "down_block_types": ("CrossAttnDownBlock2D",) * 3,
    "up_block_types": ("CrossAttnUpBlock2D",) * 3,
    "layers_per_block": 1,
    "attention_head_dim": 2,
    "cross_attention_dim": WIDTH,
}
COLOURS = {
    "red": (0.9, 0.1, 0.1),
    "green": (0.1, 0.8, 0.1),
    "blue": (0.1, 0.1, 0.9),
    "yellow": (0.9, 0.9, 0.1),
    "purple": (0.7, 0.1, 0.8),
    "cyan": (0.1, 0.8, 0.9),
    "white": (0.95, 0.95, 0.95),
    "black": (0.05, 0.05, 0.05),
}


class FlatInpainter:
    """No model: fills each region with the colour that its prompt starts with, or else orange, and keeps its jobs."""

    def __init__(self, side=128, regional=True):
        self.family = replace(SD15, side=side, steps=10, attention="cross" if regional else None)
        self.report, self.jobs = Report(), []

    def encode(self, prompts):
        pass

    def paint(self, job, progress):
        self.jobs.append(job)
        names = [words.positive.split(",")[0] for words in job.prompts.regions or [job.prompts.whole]]
        colours = np.array([COLOURS.get(name, (1, 0.5, 0)) for name in names], np.float32)[job.owner]
        progress(1, 1)
        painted = np.where(job.mask[..., None], colours, job.pictures)
        return np.broadcast_to(painted, (len(job.seeds), *painted.shape[1:]))


def diffusers_pipeline(channels=9, large=False):
    """A micro SD 1.5 or SDXL inpainting pipeline, around an inpainting UNet (9 channels) or an ordinary one (4)."""
    unet = {**MICRO_UNET, "in_channels": channels}
    if not large:
        return sd_pipeline(random_parts(unet, MICRO_TEXT, MICRO_VAE))
    from diffusers import StableDiffusionXLInpaintPipeline
    from transformers import CLIPTextModelWithProjection

    unet |= {"cross_attention_dim": 2 * WIDTH, "use_linear_projection": True, "addition_embed_type": "text_time"}
    unet |= {"addition_time_embed_dim": 8, "projection_class_embeddings_input_dim": 6 * 8 + WIDTH}
    parts = random_parts(unet, {**MICRO_TEXT, "projection_dim": WIDTH}, MICRO_VAE)
    second = random_module(lambda: CLIPTextModelWithProjection(parts["text_encoder"].config))
    return StableDiffusionXLInpaintPipeline(
        **parts, text_encoder_2=second, tokenizer_2=parts["tokenizer"], add_watermarker=False
    )


def write_diffusers_folder(path):
    """A micro checkpoint for --checkpoint."""
    diffusers_pipeline().save_pretrained(path)
    return path


def comfy_vae(channels=4):
    import comfy.sd
    from comfy.taesd.taesd import TAESD

    vae = comfy.sd.VAE(
        randomised(TAESD(latent_channels=channels)).state_dict(), metadata={"tae_latent_channels": channels}
    )
    if channels == 128:
        vae.downscale_ratio = vae.upscale_ratio = 16
    return vae


def comfy_checkpoint(channels=9, large=False):
    """A micro (MODEL, CLIP, VAE) of SD 1.5 or SDXL, with an inpainting UNet (9 channels) or an ordinary one (4)."""
    from comfy import sd1_clip, sdxl_clip, supported_models

    text = {**MICRO_TEXT, "projection_dim": WIDTH}
    if large:
        extra = {"use_linear_in_transformer": True, "num_classes": "sequential", "adm_in_channels": 6 * 256 + WIDTH}
        config = supported_models.SDXL(unet_config(channels, context=2 * WIDTH) | extra)
        readers = sdxl_clip.SDXLTokenizer, sdxl_clip.SDXLClipModel
    else:
        config = supported_models.SD15(unet_config(channels))
        readers = sd1_clip.SD1Tokenizer, sd1_clip.SD1ClipModel
    config.unet_config |= {"num_heads": 2, "num_head_channels": -1}
    clip = comfy_clip(*readers, clip_l_model_config=text, clip_g_model_config=text, dtype=torch.float32)
    return comfy_model(config), clip, comfy_vae()


def comfy_control_net():
    """A CONTROL_NET that fits the SD 1.5 of `comfy_checkpoint`."""
    import comfy.cldm.cldm
    import comfy.controlnet

    config = unet_config(channels=4) | {"hint_channels": 3, "num_heads": 2}
    network = randomised(comfy.cldm.cldm.ControlNet(**config))
    return comfy.controlnet.ControlNet(network, load_device=torch.device("cpu"))


def write_checkpoint(path):
    """About the smallest SD 1.5 inpainting file that the stock loader knows: 320 channels, and the whole of CLIP."""
    from comfy import sd1_clip, supported_models

    model = comfy_model(supported_models.SD15(unet_config(width=320, context=768, scales=(1, 1), depths=(0, 1))))
    parts = {
        "model.diffusion_model.": model.model.diffusion_model,
        "cond_stage_model.": comfy_clip(sd1_clip.SD1Tokenizer, sd1_clip.SD1ClipModel).cond_stage_model.clip_l,
        "first_stage_model.": comfy_vae().first_stage_model,
    }
    path.parent.mkdir(parents=True, exist_ok=True)
    save_file({p + name: value.half() for p, part in parts.items() for name, value in part.state_dict().items()}, path)
    return path


def write_lora(path):
    """A LoRA that changes the checkpoint of `write_checkpoint`."""
    layer = "lora_unet_middle_block_1_transformer_blocks_0_attn2_to_v"
    down, up = torch.randn(768 + 320, 4, generator=torch.Generator().manual_seed(0)).split([768, 320])
    path.parent.mkdir(parents=True, exist_ok=True)
    save_file({f"{layer}.lora_down.weight": down.T.contiguous(), f"{layer}.lora_up.weight": up.clone()}, path)
    return path
