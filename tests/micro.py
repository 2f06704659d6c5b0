"""ComfyUI's transformer families at micro size, with random weights, behind their real tokenizers and encoder classes.

ComfyUI must be importable: use the `pack` fixture.
"""

from functools import cache, partial
from unittest.mock import patch

import torch
from random_comfy import WIDTH, comfy_clip, comfy_model
from standins import MICRO_TEXT, comfy_vae

from imcomplete_core.evaluation.standins import randomised

FLUX = {"image_model": "flux", "in_channels": 16, "out_channels": 16, "patch_size": 2, "txt_ids_dims": []}
FLUX |= {"vec_in_dim": WIDTH, "context_in_dim": WIDTH, "hidden_size": 32, "mlp_ratio": 1, "num_heads": 2}
FLUX |= {"depth": 1, "depth_single_blocks": 1, "axes_dim": [4, 6, 6], "theta": 10_000, "qkv_bias": True}
FLUX2 = FLUX | {"image_model": "flux2", "in_channels": 128, "out_channels": 128, "patch_size": 1, "vec_in_dim": None}
FLUX2 |= {"context_in_dim": 3 * WIDTH, "axes_dim": [4] * 4, "txt_ids_dims": [3], "qkv_bias": False, "ops_bias": False}
FLUX2 |= {"global_modulation": True, "mlp_silu_act": True, "default_ref_method": "index", "ref_index_scale": 10.0}
QWEN = {"num_layers": 1, "attention_head_dim": 16, "num_attention_heads": 2, "joint_attention_dim": WIDTH}
QWEN |= {"axes_dims_rope": (4, 6, 6), "image_model": "qwen_image"}
Z_IMAGE = {"image_model": "lumina2", "in_channels": 16, "dim": 256, "n_layers": 1, "n_refiner_layers": 1, "n_heads": 2}
Z_IMAGE |= {"n_kv_heads": 2, "cap_feat_dim": WIDTH, "axes_dims": [32, 48, 48], "axes_lens": [1536, 512, 512]}
Z_IMAGE |= {"qk_norm": True, "z_image_modulation": True, "time_scale": 1000.0, "pad_tokens_multiple": 32}
Z_IMAGE |= {"ffn_dim_multiplier": 1.0}
SD3 = {"in_channels": 16, "patch_size": 2, "depth": 1, "input_size": None, "pos_embed_max_size": 8, "num_patches": 64}
SD3 |= {"adm_in_channels": WIDTH + 1280, "pos_embed_scaling_factor": None}
SD3 |= {"context_embedder_config": {"target": "torch.nn.Linear", "params": {"in_features": 4096, "out_features": 64}}}

# By the name of the real file: its class in comfy.supported_models, its shape, and its text encoder.
MODELS = {
    "flux1-dev": ("Flux", FLUX | {"guidance_embed": True}, "flux"),
    "flux1-dev-kontext_fp8_scaled": ("Flux", FLUX | {"guidance_embed": True}, "flux"),
    "flux1-schnell": ("FluxSchnell", FLUX | {"guidance_embed": False}, "flux"),
    "flux1-fill-dev": ("FluxInpaint", FLUX | {"guidance_embed": True, "in_channels": 96}, "flux"),
    "flux2_dev_fp8mixed": ("Flux2", FLUX2 | {"guidance_embed": True}, "flux2"),
    "flux-2-klein-4b-fp8": ("Flux2", FLUX2 | {"guidance_embed": False}, "flux2"),
    "flux-2-klein-base-4b-fp8": ("Flux2", FLUX2 | {"guidance_embed": False}, "flux2"),
    "qwen_image_fp8_e4m3fn": ("QwenImage", QWEN, "qwen_image"),
    "qwen_image_edit_2509_fp8_e4m3fn": ("QwenImage", QWEN, "qwen_image"),
    "qwen_image_edit_2511_bf16": ("QwenImage", QWEN, "qwen_image"),
    "z_image_turbo_bf16": ("ZImage", Z_IMAGE, "lumina2"),
    "z_image_bf16": ("ZImage", Z_IMAGE, "lumina2"),
    "sd3.5_medium": ("SD3", SD3, "sd3"),
    "lumina_2": ("Lumina2", Z_IMAGE, "lumina2"),
}


def checkpoint(name):
    """(MODEL, CLIP, VAE) for one of MODELS."""
    return model(name), clip(MODELS[name][2]), vae(MODELS[name][2])


def model(name):
    from comfy import supported_models

    kind, shape, _ = MODELS[name]
    patcher = comfy_model(getattr(supported_models, kind)(shape))
    if kind == "SD3":
        patcher.model.diffusion_model.pos_embed.zero_()
    patcher.cached_patcher_init = (None, (f"models/{name}.safetensors", {}))  # As UNETLoader leaves it.
    return patcher


@cache
def clip(kind):
    """The CLIP for one of CLIPLoader's types."""
    from comfy.text_encoders import flux, qwen_image, qwen_vl, sd3_clip, z_image

    llama = {"hidden_size": WIDTH, "intermediate_size": 32, "num_attention_heads": 1, "num_key_value_heads": 1}
    tokenizer, encoder, layers = {
        "flux": (flux.FluxTokenizer, flux.flux_clip(), 0),
        "sd3": (sd3_clip.SD3Tokenizer, sd3_clip.sd3_clip(clip_g=False, t5=False), 0),
        "flux2": (flux.KleinTokenizer, flux.klein_te(), 28),
        "lumina2": (z_image.ZImageTokenizer, z_image.te(), 3),
        "qwen_image": (qwen_image.QwenImageTokenizer, qwen_image.te(), 1),
    }[kind]
    shapes = {
        "clip_l_model_config": MICRO_TEXT | {"projection_dim": WIDTH},
        "t5xxl_model_config": {"d_model": WIDTH, "d_ff": 32, "d_kv": 16, "num_heads": 2, "num_layers": 1},
        **{f"{name}_model_config": llama | {"num_hidden_layers": layers} for name in ("qwen3_4b", "qwen25_7b")},
    }
    eyes = partial(qwen_vl.Qwen2VLVisionTransformer, intermediate_size=32, num_heads=1, num_layers=1)
    with patch.object(qwen_vl, "Qwen2VLVisionTransformer", lambda **given: eyes(**given | {"hidden_size": 32})):
        return comfy_clip(tokenizer, encoder, dtype=torch.float32, **shapes)


@cache
def vae(kind):
    """The VAE that goes with a type of CLIP. Qwen-Image's is a video VAE."""
    import comfy.sd
    from comfy.ldm.wan.vae import WanVAE

    if kind != "qwen_image":
        return comfy_vae(128 if kind == "flux2" else 16)
    network = WanVAE(dim=8, z_dim=16, attn_scales=[], temperal_downsample=[False, True, True])
    return comfy.sd.VAE(randomised(network).state_dict())


def inpainting_control_net():
    """Qwen-Image's inpainting CONTROL_NET, which has a mask input."""
    from comfy import controlnet, latent_formats, ops
    from comfy.ldm.qwen_image.controlnet import QwenImageControlNetModel

    network = QwenImageControlNetModel(
        extra_condition_channels=4, operations=ops.manual_cast, dtype=torch.float32, **QWEN
    )
    options = {"compression_ratio": 1, "latent_format": latent_formats.Wan21(), "extra_conds": [], "concat_mask": True}
    return controlnet.ControlNet(randomised(network), load_device=torch.device("cpu"), **options)


def model_patch(inpaints):
    """Z-Image's control MODEL_PATCH, with or without the inputs for inpainting."""
    from comfy import model_patcher, ops
    from comfy.ldm.lumina.controlnet import ZImage_Control

    shape = {name: Z_IMAGE[name] for name in ("dim", "n_heads", "n_kv_heads", "ffn_dim_multiplier")}
    network = ZImage_Control(**shape, n_control_layers=2, additional_in_dim=17 * inpaints, operations=ops.manual_cast)
    return model_patcher.ModelPatcher(randomised(network), torch.device("cpu"), torch.device("cpu"))
