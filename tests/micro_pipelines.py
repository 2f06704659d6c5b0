"""diffusers' transformer pipelines at micro size, with random weights. Their tokenizer reads one letter at a time."""

import copy

import diffusers
import transformers
from random_comfy import WIDTH
from standins import MICRO_VAE, diffusers_pipeline

from imcomplete_core.evaluation.standins import random_module, randomised

_LAYERS = {"num_layers": 1, "attention_head_dim": 16, "num_attention_heads": 2}
_BLOCKS = {"down_block_types": ["DownEncoderBlock2D"] * 4, "up_block_types": ["UpDecoderBlock2D"] * 4, **MICRO_VAE}
_LANGUAGE = {"vocab_size": 64, "hidden_size": WIDTH, "intermediate_size": 32, "num_attention_heads": 2}
_LANGUAGE |= {"num_key_value_heads": 2, "head_dim": 16}


def _flow(**shift):
    return diffusers.FlowMatchEulerDiscreteScheduler(**shift or {"use_dynamic_shifting": True})


def _vae():
    return random_module(lambda: diffusers.AutoencoderKL(**_BLOCKS, latent_channels=16, shift_factor=0))


def _long_tokenizer(chat=False):
    tokenizer = copy.deepcopy(diffusers_pipeline().tokenizer)
    tokenizer.model_max_length = 512
    tokenizer.chat_template = "{{ messages[-1].content }}" if chat else None
    return tokenizer


def _t5(width=WIDTH):
    config = transformers.T5Config(vocab_size=64, d_model=width, d_ff=32, d_kv=16, num_heads=2, num_layers=1)
    return randomised(transformers.T5EncoderModel(config))


def _qwen3(layers):
    return randomised(transformers.Qwen3ForCausalLM(transformers.Qwen3Config(**_LANGUAGE, num_hidden_layers=layers)))


def flux(fill=False, guided=True):
    shape = {"in_channels": 384 if fill else 64, "out_channels": 64, "num_single_layers": 0, "guidance_embeds": guided}
    shape |= {"joint_attention_dim": WIDTH, "pooled_projection_dim": WIDTH, "axes_dims_rope": (4, 6, 6)}
    clip, network = diffusers_pipeline(), random_module(lambda: diffusers.FluxTransformer2DModel(**_LAYERS, **shape))
    kind = diffusers.FluxFillPipeline if fill else diffusers.FluxPipeline
    return kind(_flow(), _vae(), clip.text_encoder, clip.tokenizer, _t5(), _long_tokenizer(), network)


def klein(distilled=True):
    shape = {"num_single_layers": 1, "joint_attention_dim": 3 * WIDTH, "axes_dims_rope": (4,) * 4}
    network = random_module(lambda: diffusers.Flux2Transformer2DModel(**_LAYERS, **shape, guidance_embeds=False))
    vae = randomised(diffusers.AutoencoderKLFlux2(**_BLOCKS))
    return diffusers.Flux2KleinPipeline(_flow(), vae, _qwen3(28), _long_tokenizer(chat=True), network, distilled)


def sd3():
    shape = {"in_channels": 16, "out_channels": 16, "joint_attention_dim": 2 * WIDTH, "caption_projection_dim": WIDTH}
    network = random_module(
        lambda: diffusers.SD3Transformer2DModel(**_LAYERS, **shape, pooled_projection_dim=2 * WIDTH)
    )
    clip = diffusers_pipeline(large=True)
    readers = [clip.text_encoder_2, clip.tokenizer] * 2 + [_t5(2 * WIDTH), _long_tokenizer()]
    return diffusers.StableDiffusion3Pipeline(network, _flow(shift=3.0), _vae(), *readers)


def qwen_image():
    shape = {"joint_attention_dim": WIDTH, "axes_dims_rope": (4, 6, 6)}
    network = randomised(diffusers.QwenImageTransformer2DModel(**_LAYERS, **shape))
    vae = randomised(diffusers.AutoencoderKLQwenImage(base_dim=8, num_res_blocks=1))
    return diffusers.QwenImagePipeline(_flow(), vae, _qwen3(1), _long_tokenizer(chat=True), network)


def z_image():
    shape = {"dim": 32, "n_layers": 1, "n_refiner_layers": 1, "n_heads": 2, "n_kv_heads": 2, "cap_feat_dim": WIDTH}
    network = randomised(diffusers.ZImageTransformer2DModel(**shape, axes_dims=[4, 6, 6]))
    return diffusers.ZImagePipeline(_flow(shift=3.0), _vae(), _qwen3(2), _long_tokenizer(chat=True), network)
