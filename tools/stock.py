"""Inpainting wired from ComfyUI's stock nodes: the reference for our back end, and its peer in the benchmark."""

from imcomplete_core.painting.diffusion.families import SD15


def text(clip, words):
    import nodes

    return nodes.CLIPTextEncode().encode(clip, words)[0]


def latent(model, vae, pixels, mask, positive, negative, steps, seed=0, denoise=1.0, sampler="dpmpp_2m"):
    """InpaintModelConditioning, then KSampler."""
    import nodes

    conditioned = nodes.InpaintModelConditioning().encode(positive, negative, pixels, vae, mask)
    return nodes.KSampler().sample(model, seed, steps, SD15.cfg, sampler, "karras", *conditioned, denoise)[0]


def paper_scheme(model, clip, vae, pixels, layers, steps):
    """One whole inpainting for each (mask, prompt), composited onto the last."""
    import nodes

    negative = text(clip, "")
    for mask, prompt in layers:
        sampled = latent(model, vae, pixels, mask, text(clip, prompt), negative, steps)
        pixels = pixels.lerp(nodes.VAEDecode().decode(vae, sampled)[0], mask[..., None])
    return pixels
