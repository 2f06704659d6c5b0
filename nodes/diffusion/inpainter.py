"""The `Inpainter` for ComfyUI: the artist's own MODEL, CLIP and VAE, sampled as the stock nodes would."""

import inspect
from collections.abc import Sequence
from typing import Any

import comfy.latent_formats
import comfy.model_management
import comfy.sample
import comfy.samplers
import comfy.utils
import latent_preview
import numpy as np
import torch
from comfy.ldm.modules.diffusionmodules.openaimodel import UNetModel
from node_helpers import conditioning_set_values
from torch import Tensor

from ...imcomplete_core.errors import ImCompleteError
from ...imcomplete_core.image.geometry import at_most
from ...imcomplete_core.image.pictures import ERASED
from ...imcomplete_core.painting.diffusion.inpainter import CFG, STEPS, PassInput, Prompts, steps_at
from ...imcomplete_core.painting.diffusion.passes import frame_pass
from ...imcomplete_core.painting.diffusion.regional import RegionalAttention
from ...imcomplete_core.painting.prompts import Style
from ...imcomplete_core.values import Plan, Progress
from ...imcomplete_core.vocabulary.classes import PALETTE

Conditioning = list[list[Any]]

_CHUNK = 77  # CLIP reads a long text in pieces of this many tokens.
_ROUTING = "imcomplete_routing"


class ComfyInpainter:
    """Paints with any model that KSampler takes. The UNet families, SD 1.x to SDXL, take regional prompts."""

    def __init__(
        self,
        model: Any,
        clip: Any,
        vae: Any,
        steps: int = STEPS,
        cfg: float = CFG,
        sampler: str = "dpmpp_2m",
        scheduler: str = "karras",
        control_net: Any = None,
        control_strength: float = 1.0,
    ) -> None:
        if model is None or clip is None or vae is None:
            raise ImCompleteError("Diffusion needs a MODEL, a CLIP and a VAE. Connect all three from a loader.")
        self._model, self._clip, self._vae = model, clip, vae
        self.steps, self._cfg, self._sampler, self._scheduler = steps, cfg, sampler, scheduler
        self._control_net, self._control_strength = control_net, control_strength
        self.side = 512 if isinstance(model.model.latent_format, comfy.latent_formats.SD15) else 1024
        self.regional = isinstance(model.model.diffusion_model, UNetModel)
        self._whole: dict[str, Conditioning] = {}
        self._tokens: dict[str, Tensor] = {}
        self._bar, self._preview = comfy.utils.ProgressBar(1), None

    def progress(self, done: int, total: int) -> None:
        """Show the progress with the latest sampling preview, and stop if the user has cancelled."""
        comfy.model_management.throw_exception_if_processing_interrupted()
        self._bar.update_absolute(done, total, self._preview)

    def encode(self, prompts: Sequence[Prompts]) -> None:
        whole = dict.fromkeys(text for each in prompts for text in each.whole)
        self._whole = {text: self._whole.get(text) or _encoded(self._clip, text) for text in whole}
        known = self._tokens | {text: conditioning[0][0] for text, conditioning in self._whole.items()}
        regional = dict.fromkeys(text for each in prompts for words in each.regions for text in words)
        known |= _encoded_together(self._clip, [text for text in regional if text not in known])
        self._tokens = {text: known[text] for text in regional}

    def paint(self, request: PassInput, progress: Progress) -> np.ndarray:
        pictures = self._vae.decode(self.sample(request, progress))
        return pictures.reshape(-1, *pictures.shape[-3:])[..., :3].float().cpu().numpy()

    def sample(self, request: PassInput, progress: Progress) -> Tensor:
        """The painted latents. With one prompt, they are those of InpaintModelConditioning and KSampler."""
        model = self._confined(request) if request.prompts.regions else self._model
        pixels, mask = torch.from_numpy(request.pictures), torch.from_numpy(request.mask).float()[None, None]
        latents = comfy.sample.fix_empty_latent_channels(model, self._latents(pixels, len(request.seeds)))
        masked = (
            self._latents((pixels - ERASED) * (1 - mask[0, ..., None]) + ERASED, len(request.seeds))
            if self._inpaints
            else latents
        )
        previewer = latent_preview.get_previewer(model.load_device, model.model.latent_format)
        steps = steps_at(self.steps, request.strength)
        together = len(request.seeds) if _batches(self._sampler) else 1
        batches, painted = range(0, len(request.seeds), together), list[Tensor]()

        def on_step(step: int, denoised: Tensor, _: Tensor, total: int) -> None:
            self._preview = previewer.decode_latent_to_preview_image("JPEG", denoised) if previewer else None
            progress(len(painted) * total + step + 1, len(batches) * total)

        for first in batches:
            batch = slice(first, first + together)
            generators = [torch.Generator().manual_seed(seed) for seed in request.seeds[batch]]
            noise = torch.stack([torch.randn(latents.shape[1:], generator=each) for each in generators])
            values = {"concat_latent_image": masked[batch], "concat_mask": mask, **self._control(request)}
            positive, negative = (conditioning_set_values(self._whole[text], values) for text in request.prompts.whole)
            sampling = (steps, self._cfg, self._sampler, self._scheduler)
            with torch.random.fork_rng(devices=[]):
                painted.append(
                    comfy.sample.sample(
                        model,
                        noise.to(latents.dtype),
                        *sampling,
                        positive,
                        negative,
                        latents[batch],
                        denoise=request.strength,
                        noise_mask=mask,
                        callback=on_step,
                        disable_pbar=not comfy.utils.PROGRESS_BAR_ENABLED,
                        seed=request.seeds[first],
                    )
                )
        return torch.cat(painted)

    @property
    def _inpaints(self) -> bool:
        """Whether the model may read the masked picture. An ordinary UNet does not, so the VAE is spared it."""
        return not self.regional or self._model.model.diffusion_model.in_channels > 4

    def _latents(self, pixels: Tensor, count: int) -> Tensor:
        """Pictures are encoded one at a time, because a video VAE would take a batch for frames."""
        return comfy.utils.repeat_to_batch_size(torch.cat([self._vae.encode(each) for each in pixels.split(1)]), count)

    def _control(self, request: PassInput) -> dict[str, Any]:
        """The conditioning values that give the ControlNet the crop's colour map."""
        if self._control_net is None or not self._control_strength:
            return {}
        colours = torch.from_numpy(np.array(PALETTE, np.float32)[request.labels] / 255).permute(2, 0, 1)[None]
        control = self._control_net.copy().set_cond_hint(colours, self._control_strength, vae=self._vae)
        return {"control": control, "control_apply_to_uncond": False}

    def _confined(self, request: PassInput) -> Any:
        """A clone of the model in which each prompt is confined to its region."""
        positive, negative = (
            [self._tokens[text] for text in texts] for texts in zip(*request.prompts.regions, strict=True)
        )
        attention = RegionalAttention(request.owner, positive, negative)

        def before(hidden: Tensor, _: Tensor, __: Tensor, options: dict[str, Any]) -> tuple[Tensor, Tensor, Tensor]:
            slots, texts, options[_ROUTING] = attention.spread(hidden, options["cond_or_uncond"])
            return slots, texts, texts

        model = self._model.clone()
        model.set_model_attn2_patch(before)
        model.set_model_attn2_output_patch(lambda attended, options: options[_ROUTING].gather(attended))
        return model


def regional_conditioning(clip: Any, plan: Plan, style: Style) -> tuple[Conditioning, Conditioning]:
    """Positive and negative conditioning for a sampler of the artist's own. Its masks cover the whole frame."""
    whole = frame_pass(plan, style, at_most(plan.size, 1024))
    owner = torch.from_numpy(whole.owner(plan.labels(size=whole.size)))
    encoded = {
        text: _encoded(clip, text) for text in {*whole.prompts.whole, *(p.wording.positive for p in whole.parts)}
    }
    positive: Conditioning = []
    for index, part in enumerate(whole.parts):
        values = {"mask": (owner == index).float()[None], "set_area_to_bounds": False, "mask_strength": 1.0}
        positive += conditioning_set_values(encoded[part.wording.positive], values)
    return positive or encoded[whole.prompts.whole.positive], encoded[whole.prompts.whole.negative]


def _encoded(clip: Any, text: str) -> Conditioning:
    return clip.encode_from_tokens_scheduled(clip.tokenize(text))


def _encoded_together(clip: Any, texts: list[str]) -> dict[str, Tensor]:
    """Each text's tokens [1,T,D], from one run of CLIP: it encodes the pieces of a long text independently."""
    if not texts:
        return {}
    tokens = [clip.tokenize(text) for text in texts]
    counts = [min(map(len, each.values())) for each in tokens]
    joined = {name: [p for each, n in zip(tokens, counts, strict=True) for p in each[name][:n]] for name in tokens[0]}
    encoded = clip.encode_from_tokens(joined).split([count * _CHUNK for count in counts], 1)
    return dict(zip(texts, encoded, strict=True))


def _batches(sampler: str) -> bool:
    """Whether a sampler treats each picture of a batch alone. Some share their own noise, or their step size."""
    found = comfy.samplers.sampler_object(sampler)
    noisy = found.inpaint_options or "noise_sampler" in inspect.signature(found.sampler_function).parameters
    return not noisy and sampler != "dpm_adaptive"
