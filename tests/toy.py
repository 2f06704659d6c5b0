"""A toy text-conditioned inpainting model that paints flat colours by name, on both back ends.

`PYTHONPATH=tools python tests/toy.py OUT` trains it; toy.safetensors is the result. It learns ordinary inpainting, with
one prompt for the whole picture, and never sees a regional prompt. Its latent is the mean colour of each 8 px cell, and
its text encoder is a small CLIP that is set to average seeded random word vectors.
"""

import argparse
import json
from pathlib import Path

import torch
from diffusers import DDPMScheduler, DPMSolverMultistepScheduler, UNet2DConditionModel
from diffusers.models.autoencoders.vae import DiagonalGaussianDistribution
from diffusers.models.modeling_outputs import AutoencoderKLOutput
from host import comfyui_folder
from random_comfy import comfy_model, unet_config
from safetensors.torch import load_file, save_file
from standins import COLOURS, MICRO_TEXT, MICRO_UNET, MICRO_VAE, comfy_checkpoint
from torch.nn import functional
from transformers import CLIPTokenizer

from imcomplete_core.evaluation.standins import NOISE_SCHEDULE, random_parts, sd_pipeline
from imcomplete_core.training.muon import Muon

WEIGHTS = Path(__file__).with_suffix(".safetensors")
SIDE = 256
SCALE = 0.18215  # Both back ends multiply a latent by this.
UNET = {
    **MICRO_UNET,
    "in_channels": 9,
    "sample_size": SIDE // 8,
    "norm_num_groups": 4,
}  # About SD's channels to a group.
SCHEDULE = {**NOISE_SCHEDULE, "prediction_type": "v_prediction"}
PROMPTS = [", ".join(name for bit, name in enumerate(COLOURS) if code >> bit & 1) for code in range(2 ** len(COLOURS))]


def encode(images):
    """RGB [B,3,H,W] in -1..1 as a latent [B,4,H/8,W/8]."""
    return functional.pad(functional.avg_pool2d(images, 8), (0, 0, 0, 0, 0, 1)) / SCALE


def decode(latents):
    return functional.interpolate(latents[:, :3] * SCALE, scale_factor=8)


def pipeline(weights=WEIGHTS, encode=encode):
    """The toy as a diffusers pipeline."""
    vocabulary = comfyui_folder() / "comfy" / "sd1_tokenizer"
    tokens = json.loads((vocabulary / "vocab.json").read_bytes())
    ends = {"bos_token_id": tokens["<|startoftext|>"], "eos_token_id": tokens["<|endoftext|>"]}
    parts = random_parts(UNET, {**MICRO_TEXT, "vocab_size": len(tokens), **ends}, MICRO_VAE)
    parts["tokenizer"] = CLIPTokenizer.from_pretrained(vocabulary, model_max_length=77)
    parts["scheduler"] = DPMSolverMultistepScheduler(**SCHEDULE, steps_offset=1, use_karras_sigmas=True)
    for name, weight in parts["text_encoder"].named_parameters():
        if name.endswith(("position_embedding.weight", "q_proj.weight", "fc2.weight")):
            weight.zero_()
        elif name.endswith(("v_proj.weight", "out_proj.weight")):
            torch.nn.init.eye_(weight)
        elif name.endswith("token_embedding.weight"):
            weight[list(ends.values())] = 0
    if weights:
        parts["unet"].load_state_dict(load_file(weights))

    def certain(images):
        latents = encode(images)
        moments = torch.cat([latents, torch.full_like(latents, -30)], 1)
        return AutoencoderKLOutput(DiagonalGaussianDistribution(moments))

    parts["vae"].encode, parts["vae"].decode = certain, lambda latents, **_: (decode(latents),)
    return sd_pipeline(parts)


def checkpoint(weights=WEIGHTS):
    """The same toy as ComfyUI's (MODEL, CLIP, VAE)."""
    from comfy import model_base, supported_models, utils

    config = supported_models.SD15(unet_config())
    config.unet_config["num_heads"] = UNET["attention_head_dim"]
    config.model_type = lambda *_: model_base.ModelType.V_PREDICTION
    model, (_, clip, vae), toy = comfy_model(config), comfy_checkpoint(), pipeline(weights)
    for layer in model.model.modules():
        if isinstance(layer, torch.nn.GroupNorm):
            layer.num_groups = UNET["norm_num_groups"]
    names = utils.unet_to_diffusers(config.unet_config)
    model.model.diffusion_model.load_state_dict({names[key]: value for key, value in toy.unet.state_dict().items()})
    text = {key.removeprefix("text_model."): value for key, value in toy.text_encoder.state_dict().items()}
    clip.cond_stage_model.clip_l.transformer.text_model.load_state_dict(text)
    vae.first_stage_model.encode, vae.first_stage_model.decode = encode, decode
    return model, clip, vae


def examples(count, palette, cells=16):
    """Pictures of coloured patches, masks over some patches, and which colours each mask hides [count,colours]."""
    device = palette.device
    fields = [
        functional.interpolate(torch.randn(count, 6, side, side, device=device), 2 * cells, mode="bicubic") / side
        for side in (2, 4, 8)
    ]
    patch = sum(fields).argmax(1).flatten(1)
    colour = torch.randint(len(palette), (count, 6), device=device)
    hidden = torch.rand(count, 6, device=device) < torch.rand(count, 1, device=device)
    one_colour = torch.rand(count, 1, device=device) < 0.5
    colour = torch.where(hidden & one_colour, torch.randint(len(palette), (count, 1), device=device), colour)
    picture = palette[colour.gather(1, patch)].transpose(1, 2).unflatten(2, (2 * cells, -1))
    mask = hidden.gather(1, patch).float().view(count, 1, 2 * cells, -1)
    picture, masked = (
        functional.pad(functional.avg_pool2d(x, 2), (0, 0, 0, 0, 0, 1)) for x in (picture, picture * (1 - mask))
    )
    named = (functional.one_hot(colour, len(palette)) * hidden[..., None]).amax(1)
    return picture, torch.cat([mask[..., ::2, ::2], masked], 1), named


def train(out, steps, batch):
    device = "cuda" if torch.cuda.is_available() else "cpu"
    torch.manual_seed(0)
    with torch.no_grad():
        texts = pipeline(None).encode_prompt(PROMPTS, "cpu", 1, False)[0].to(device)
    palette = torch.tensor(list(COLOURS.values()), device=device) * 2 - 1
    bits = 2 ** torch.arange(len(COLOURS), device=device)
    unet, schedule = UNet2DConditionModel(**UNET).to(device), DDPMScheduler(**SCHEDULE)
    optimiser = Muon(unet.parameters(), betas=(0.9, 0.99))
    for step in range(1, steps + 1):
        optimiser.param_groups[0]["lr"] = 3e-3 * min(step / 50, 1, 2 - 2 * step / steps)
        picture, known, named = examples(batch, palette)
        text = texts[(named * bits).sum(1) * (torch.rand(batch, device=device) > 0.15)]
        noise, times = torch.randn_like(picture), (torch.rand(batch, device=device).sqrt() * 999.9).long()
        with torch.autocast(device, torch.bfloat16):
            velocity = unet(torch.cat([schedule.add_noise(picture, noise, times), known], 1), times, text).sample
        loss = functional.mse_loss(velocity.float(), schedule.get_velocity(picture, noise, times))
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(unet.parameters(), 1)
        optimiser.step()
        if step % 100 == 1:
            print(f"step {step}: loss {loss.item():.4f}", flush=True)
    weights = {name: value.half().cpu().contiguous() for name, value in unet.state_dict().items()}
    save_file(weights, out, {"steps": str(steps), "batch": str(batch)})


def main(train, description, steps, batch):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("out", type=Path)
    parser.add_argument("--steps", type=int, default=steps)
    parser.add_argument("--batch", type=int, default=batch)
    train(**vars(parser.parse_args()))


if __name__ == "__main__":
    main(train, __doc__, steps=2000, batch=16)
