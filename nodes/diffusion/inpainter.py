"""The `Inpainter` for ComfyUI: the artist's own MODEL, CLIP and VAE, sampled as its family's blueprint would."""

import inspect
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import comfy.model_sampling
import comfy.sample
import comfy.samplers
import comfy.utils
import latent_preview
import numpy as np
import torch
from comfy.ldm.modules.diffusionmodules.openaimodel import UNetModel
from comfy_extras.nodes_flux import Flux2Scheduler
from node_helpers import conditioning_set_values
from torch import Tensor

from ...imcomplete_core.errors import ImCompleteError
from ...imcomplete_core.image.pictures import ERASED
from ...imcomplete_core.painting.diffusion.families import (
    FAMILIES,
    FLUX2_SCHEDULER,
    Family,
    Sampling,
    from_noise,
    settle,
)
from ...imcomplete_core.painting.diffusion.inpainter import PassInput, Prompts, steps_at
from ...imcomplete_core.painting.diffusion.joint import JointAttention
from ...imcomplete_core.values import Progress, Report
from .addons import INPAINTING, Control, check_patches, has_inpainting_patch, on_crop
from .regions import NEGATIVE, confine_cross, confine_joint
from .stock import as_in_blueprint, run
from .text import Conditioning, encoded, encoded_together, encoded_with_picture

_UNCONFINED = (
    "This model runs its own attention, so the prompts were not kept to their regions. Use grouping sequential."
)


class ComfyInpainter:
    """Paints with any model that KSampler takes. A wired `sampler` and `sigmas` replace those of `sampling`.

    `preview` is the latest sampling preview, for the node's progress bar.
    """

    def __init__(
        self,
        model: Any,
        clip: Any,
        vae: Any,
        sampling: Sampling | None = None,
        control: Control | None = None,
        sampler: Any = None,
        sigmas: Tensor | None = None,
    ) -> None:
        if model is None or clip is None or vae is None:
            raise ImCompleteError("Diffusion needs a MODEL, a CLIP and a VAE. Connect all three from a loader.")
        if sigmas is not None and len(sigmas) < 2:
            raise ImCompleteError("The wired sigmas hold no step. Give their scheduler a denoise above 0.")
        check_patches(model)
        family, self.report = _settled(model, sampling or Sampling())
        if control:
            self.report += Report(done=(control.sentence,))
        if (control and control.kind == INPAINTING) or has_inpainting_patch(model):
            family = from_noise(family)
        if sigmas is not None:
            family = replace(from_noise(family), scheduler="with the wired sigmas", steps=len(sigmas) - 1)
        self.family = replace(family, sampler="the wired sampler") if sampler else family
        self.preview = None
        self._model, self._clip, self._vae = as_in_blueprint(model, family), clip, vae
        self._control, self._sigmas = control, sigmas
        self._sampler = sampler or comfy.samplers.sampler_object(family.sampler)
        self._sees = family.edits and family.architecture == "QwenImage"
        self._whole: dict[str, Conditioning] = {}
        self._tokens: dict[str, Tensor] = {}

    def encode(self, prompts: Sequence[Prompts]) -> None:
        cross = self.family.attention == "cross"
        whole = dict.fromkeys(text for each in prompts for text in each.whole if not self._sees)
        self._whole = {text: self._whole.get(text) or encoded(self._clip, text) for text in whole}
        known = self._tokens | {text: conditioning[0][0] for text, conditioning in self._whole.items()}
        regional = dict.fromkeys(text for each in prompts for words in each.regions for text in words[: 1 + cross])
        new = [text for text in regional if text not in known]
        known |= encoded_together(self._clip, new) if cross else {text: encoded(self._clip, text)[0][0] for text in new}
        self._tokens = {text: known[text] for text in regional}

    def paint(self, request: PassInput, progress: Progress) -> np.ndarray:
        pictures = self._vae.decode(self.sample(request, progress))
        return pictures.reshape(-1, *pictures.shape[-3:])[..., :3].float().cpu().numpy()

    def sample(self, request: PassInput, progress: Progress) -> Tensor:
        """The painted latents. With one prompt, they are those of the stock nodes."""
        previewer = latent_preview.get_previewer(self._model.load_device, self._model.model.latent_format)
        shared, count = len(request.pictures) == 1, len(request.seeds)
        together = count if shared and _batches(self._sampler) else 1
        batches, painted, sigmas = range(0, count, together), list[Tensor](), self._schedule(request)

        def on_step(step: int, denoised: Tensor, _: Tensor, total: int) -> None:
            self.preview = previewer.decode_latent_to_preview_image("JPEG", denoised) if previewer else None
            progress(len(painted) * total + step + 1, len(batches) * total)

        for first in batches:
            if not (first and shared):
                pixels = torch.from_numpy(request.pictures[first : first + 1])
                model, joint = self._patched(request, pixels, sigmas)
                latent = comfy.sample.fix_empty_latent_channels(model, self._vae.encode(pixels))
                positive, negative = self._conditioning(request, pixels, latent)
            generators = [torch.Generator().manual_seed(seed) for seed in request.seeds[first : first + together]]
            noise = torch.cat([torch.randn(latent.shape, generator=each) for each in generators]).to(latent.dtype)
            with torch.random.fork_rng(devices=[]):
                painted.append(
                    comfy.sample.sample_custom(
                        model,
                        noise,
                        self.family.cfg,
                        self._sampler,
                        sigmas,
                        positive,
                        negative,
                        comfy.utils.repeat_to_batch_size(latent, together),
                        noise_mask=None if self.family.edits else torch.from_numpy(request.soft_mask)[None, None],
                        callback=on_step,
                        disable_pbar=not comfy.utils.PROGRESS_BAR_ENABLED,
                        seed=request.seeds[first],
                    )
                )
        if joint and not joint.used:
            self.report += Report(doubted=(_UNCONFINED,))
        return torch.cat(painted)

    def _schedule(self, request: PassInput) -> Tensor:
        """The tail of the model's whole schedule."""
        family, (height, width), sigmas = self.family, request.mask.shape, self._sigmas
        if sigmas is None and family.scheduler == FLUX2_SCHEDULER:
            sigmas = run(Flux2Scheduler, steps=family.steps, width=width, height=height)
        elif sigmas is None:
            sigmas = comfy.samplers.KSampler(self._model, family.steps, "cpu", family.sampler, family.scheduler).sigmas
        return sigmas[-steps_at(len(sigmas) - 1, request.strength) - 1 :].to("cpu", copy=True)

    def _patched(self, request: PassInput, pixels: Tensor, sigmas: Tensor) -> tuple[Any, JointAttention | None]:
        """A clone of the model whose patches see the crop, and in which each prompt is confined to its region."""
        model, regions = on_crop(self._model, request, pixels), request.prompts.regions
        positive = [self._tokens[words.positive] for words in regions]
        if regions and self.family.attention == "cross":
            confine_cross(model, request.owner, positive, [self._tokens[words.negative] for words in regions])
        elif regions:
            lengths = [tokens.shape[1] for tokens in positive]
            return model, confine_joint(model, request, lengths, self.family.cell, sigmas)
        return model, None

    def _conditioning(self, request: PassInput, pixels: Tensor, latent: Tensor) -> tuple[Conditioning, Conditioning]:
        """The positive and the negative for one crop [1,H,W,3]."""
        family, prompts, mask = self.family, request.prompts, torch.from_numpy(request.soft_mask)[None, None]
        positive, negative = (
            encoded_with_picture(self._clip, text, pixels) if self._sees else self._whole[text]
            for text in prompts.whole
        )
        if prompts.regions and family.attention == "joint":
            joined = torch.cat([self._tokens[words.positive] for words in prompts.regions], 1)
            positive = [[joined, {name: value for name, value in positive[0][1].items() if name != "attention_mask"}]]
        values: dict[str, Any] = {"guidance": family.guidance} if family.guidance else {}
        if family.edits:
            values["reference_latents"] = [latent]
            values |= {"reference_latents_method": family.reference_method} if family.reference_method else {}
        elif self._reads_mask:
            masked = self._vae.encode((pixels - ERASED) * (1 - mask[0, ..., None].round()) + ERASED)
            values |= {"concat_latent_image": masked, "concat_mask": mask}
        if self._control:
            values |= self._control.values(request, pixels, self._vae)
        return conditioning_set_values(positive, values), conditioning_set_values(negative, values | {NEGATIVE: True})

    @property
    def _reads_mask(self) -> bool:
        """Whether the model may read the masked picture. Where it does not, the VAE is spared it."""
        if self.family.attention == "cross":
            return self._model.model.diffusion_model.in_channels > 4
        return self.family.architecture in ("", "FluxInpaint")


def _settled(model: Any, sampling: Sampling) -> tuple[Family, Report]:
    """A MODEL's family. ComfyUI's loaders leave the file's name on it, which tells Kontext from Flux dev."""
    config, known = model.model.model_config, {family.architecture for family in FAMILIES.values()}
    architecture = next((kind.__name__ for kind in type(config).__mro__ if kind.__name__ in known), "")
    loaded = getattr(model, "cached_patcher_init", None)
    label = f"{model.model.model_type.name} {Path(str(loaded[1][0])).stem if loaded else ''}"
    flow = isinstance(model.get_model_object("model_sampling"), comfy.model_sampling.CONST)
    family, report = settle(architecture, label, bool(config.unet_config.get("guidance_embed")), flow, sampling)
    if isinstance(model.model.diffusion_model, UNetModel):
        family = replace(family, attention="cross", words="tags")
    return family, report


def _batches(sampler: Any) -> bool:
    """Whether a sampler treats each picture of a batch alone. Some share their own noise, or their step size."""
    if not isinstance(sampler, comfy.samplers.KSAMPLER) or sampler.inpaint_options:
        return False
    function = sampler.sampler_function
    return "noise_sampler" not in inspect.signature(function).parameters and "adaptive" not in repr(function)
