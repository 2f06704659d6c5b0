"""ComfyUI's own models with random weights, for the tests and the benchmark. ComfyUI must be importable."""

import torch

from imcomplete_core.evaluation.standins import randomised

WIDTH = 32


def unet_config(channels=9, width=32, context=WIDTH, scales=(1, 1, 1), depths=(1, 1, 1), blocks=1):
    """ComfyUI's description of a UNet. The default is a micro one."""
    return {
        "image_size": 32,
        "in_channels": channels,
        "out_channels": 4,
        "model_channels": width,
        "context_dim": context,
        "channel_mult": list(scales),
        "num_res_blocks": [blocks] * len(scales),
        "transformer_depth": [depth for depth in depths for _ in range(blocks)],
        "transformer_depth_output": [depth for depth in depths for _ in range(blocks + 1)],
        "transformer_depth_middle": 1,
        "use_spatial_transformer": True,
        "use_linear_in_transformer": False,
        "legacy": False,
        "adm_in_channels": None,
    }


def comfy_model(config, dtype=torch.float32):
    """The MODEL for one of `comfy.supported_models`."""
    import comfy.model_management as memory
    import comfy.model_patcher

    config.set_inference_dtype(dtype, None)
    model = config.get_model({}, device=memory.get_torch_device())
    randomised(model.diffusion_model)
    return comfy.model_patcher.ModelPatcher(model, memory.get_torch_device(), memory.unet_offload_device())


def comfy_clip(tokenizer, encoder, **options):
    import comfy.sd
    from comfy.supported_models_base import ClipTarget

    clip = comfy.sd.CLIP(ClipTarget(tokenizer, encoder), model_options=options)
    randomised(clip.cond_stage_model)
    return clip


def comfy_sd15(dtype):
    """(MODEL, CLIP, VAE) in the full shape of SD 1.5 inpainting: 2.1 GB in half precision."""
    import comfy.sd
    from comfy import sd1_clip, supported_models

    shape = unet_config(width=320, context=768, scales=(1, 2, 4, 4), depths=(1, 1, 1, 0), blocks=2)
    layers = {"double_z": True, "z_channels": 4, "resolution": 256, "in_channels": 3, "out_ch": 3, "ch": 128}
    layers |= {"ch_mult": [1, 2, 4, 4], "num_res_blocks": 2, "attn_resolutions": []}
    weights = randomised(comfy.sd.AutoencoderKL(ddconfig=layers, embed_dim=4)).state_dict()
    vae = comfy.sd.VAE(weights, dtype=None if dtype == torch.float16 else dtype)
    clip = comfy_clip(sd1_clip.SD1Tokenizer, sd1_clip.SD1ClipModel)
    return comfy_model(supported_models.SD15(shape), dtype), clip, vae
