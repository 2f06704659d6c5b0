"""A toy flow-matching transformer that paints flat colours by name: Flux Fill's architecture, on both back ends.

`PYTHONPATH=tools python tests/toy_flow.py OUT` trains it; toy_flow.safetensors is the result. Like the toy UNet, whose
pictures, latent and text encoder it shares, it learns ordinary inpainting with one prompt and never sees a regional
one. Its encoder knows only the colours' names, and it ignores the pooled text.
"""

from pathlib import Path

import torch
import toy
from diffusers import FlowMatchEulerDiscreteScheduler, FluxFillPipeline, FluxTransformer2DModel
from random_comfy import WIDTH, comfy_model
from safetensors.torch import load_file, save_file
from standins import COLOURS
from torch.nn import functional

from imcomplete_core.training.muon import Muon

WEIGHTS = Path(__file__).with_suffix(".safetensors")
SIDE = 2 * toy.SIDE  # A token then spans as much of a test picture as one of the UNet's latent cells.
SHAPE = {"in_channels": 384, "out_channels": 64, "num_layers": 1, "num_single_layers": 2, "guidance_embeds": True}
SHAPE |= {"attention_head_dim": 32, "num_attention_heads": 2, "axes_dims_rope": (4, 14, 14)}
SHAPE |= {"joint_attention_dim": WIDTH, "pooled_projection_dim": WIDTH}
_CELLS = 24
_COLOUR = 12  # The first values of a packed latent. The toy never reads the others.
_UNUSED = ("time_text_embed.text_embedder", "time_text_embed.guidance_embedder")
_pack, _ids = FluxFillPipeline._pack_latents, FluxFillPipeline._prepare_latent_image_ids


def widened(latents):
    """The UNet's latent with Flux's 16 channels."""
    return functional.pad(latents, (0, 0, 0, 0, 0, 16 - latents.shape[1]))


def network(weights):
    transformer = FluxTransformer2DModel(**SHAPE)
    for name, weight in transformer.named_parameters():
        if name.startswith(_UNUSED):
            weight.requires_grad_(False).zero_()
    if weights:
        transformer.load_state_dict(transformer.state_dict() | load_file(weights))
    return transformer


def deafened(embedding, tokenizer):
    """Make a token embedding forget every word but the colours."""
    kept = tokenizer.convert_tokens_to_ids([f"{name}</w>" for name in COLOURS])
    vectors = embedding.weight[kept].clone()
    embedding.weight.zero_()[kept] = vectors


def pipeline(weights=WEIGHTS):
    """The toy as a diffusers pipeline."""
    parts = toy.pipeline(None, lambda images: widened(toy.encode(images)))
    deafened(parts.text_encoder.get_input_embeddings(), parts.tokenizer)
    parts.vae.register_to_config(latent_channels=16, shift_factor=0.0)
    readers = [parts.text_encoder, parts.tokenizer] * 2
    return FluxFillPipeline(FlowMatchEulerDiscreteScheduler(shift=3.0), parts.vae, *readers, network(weights))


def checkpoint(weights=WEIGHTS):
    """The same toy as ComfyUI's (MODEL, CLIP, VAE)."""
    from comfy import supported_models, utils
    from micro import FLUX

    shape = FLUX | {
        "in_channels": 96,
        "hidden_size": 64,
        "axes_dim": [4, 14, 14],
        "mlp_ratio": 4,
        "depth_single_blocks": 2,
    }
    model, (_, clip, vae) = (
        comfy_model(supported_models.FluxInpaint(shape | {"guidance_embed": True})),
        toy.checkpoint(),
    )
    own, given = model.model.diffusion_model.state_dict(), network(weights).state_dict()
    for name, place in utils.flux_to_diffusers(shape).items():
        key, part, convert = (*((place,) if isinstance(place, str) else place), None, None)[:3]
        if name in given:
            (own[key].narrow(*part) if part else own[key]).copy_(convert(given[name]) if convert else given[name])
    reader = clip.cond_stage_model.clip_l.transformer
    deafened(reader.get_input_embeddings(), clip.tokenizer.clip_l.tokenizer)
    form = model.model.latent_format
    vae.first_stage_model.encode = lambda images: form.process_out(widened(toy.encode(images) * toy.SCALE))
    vae.first_stage_model.decode = lambda latents: toy.decode(form.process_in(latents) / toy.SCALE)
    return model, clip, vae


def train(out, steps, batch):
    torch.manual_seed(0)
    reader = pipeline(None)
    with torch.no_grad():
        texts = reader.encode_prompt(toy.PROMPTS, None, max_sequence_length=77)[0]
    palette, bits = torch.tensor(list(COLOURS.values())) * 2 - 1, 2 ** torch.arange(len(COLOURS))
    transformer = reader.transformer
    optimiser = Muon([each for each in transformer.parameters() if each.requires_grad], betas=(0.9, 0.99))
    for step in range(1, steps + 1):
        optimiser.param_groups[0]["lr"] = 3e-3 * min(step / 50, 1, 2 - 2 * step / steps)
        picture, known, named = toy.examples(batch, palette, _CELLS)
        # Its 144 places stand for a thousand, so they are spread as far, and get as few of the text's.
        text = texts[(named * bits).sum(1)][:, torch.randperm(77)[: torch.randint(8, 24, ())]]
        places = _ids(batch, _CELLS // 2, _CELLS // 2, "cpu", torch.float32) * (1 + 1.5 * torch.rand(()))
        clean, masked, mask = (
            _pack(each.contiguous(), batch, each.shape[1], _CELLS, _CELLS)
            for each in (widened(picture), widened(known[:, 1:]), known[:, :1].expand(-1, 64, -1, -1))
        )
        noise, times = torch.randn_like(clean), torch.rand(batch).sqrt()
        velocity = transformer(
            torch.cat([clean.lerp(noise, times[:, None, None]), masked, mask], 2),
            text,
            pooled_projections=torch.zeros(batch, WIDTH),
            timestep=times,
            img_ids=places,
            txt_ids=torch.zeros(text.shape[1], 3),
            guidance=torch.zeros(batch),
        ).sample
        loss = functional.mse_loss(velocity[..., :_COLOUR], (noise - clean)[..., :_COLOUR])
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(transformer.parameters(), 1)
        optimiser.step()
        transformer.x_embedder.weight.data[:, _COLOUR:64] = 0
        if step % 100 == 1:
            print(f"step {step}: loss {loss.item():.4f}", flush=True)
    weights = {name: value.half() for name, value in transformer.state_dict().items() if not name.startswith(_UNUSED)}
    save_file(weights, out, {"steps": str(steps), "batch": str(batch)})


if __name__ == "__main__":
    toy.main(train, __doc__, steps=2400, batch=10)
