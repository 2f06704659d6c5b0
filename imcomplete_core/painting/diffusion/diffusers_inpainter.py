"""The `Inpainter` for use outside ComfyUI: diffusers' own pipelines."""

import inspect
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from ...errors import ImCompleteError
from ...loading.models import Models
from ...values import Progress, Report
from .diffusers_loading import architecture_of, load_pipeline, place
from .diffusers_text import (
    check_length,
    cross_attending,
    encoded_by_clip,
    encoded_whole,
    jointly_attending,
    token_limit,
)
from .families import Sampling, settle
from .inpainter import PassInput, Prompts, steps_at
from .joint import JointAttention
from .regional import stacked

_Z_IMAGE_MULTIPLE = 32
_NO_STRENGTH = "On diffusers an editing model always starts from noise, so the denoise was not used."


def load_inpainter(
    checkpoint: str, models: Models, steps: int = 0, cfg: float = 0, guidance: float = 0, family: str = ""
) -> "DiffusersInpainter":
    """The checkpoint named by a hub id, a diffusers folder or a safetensors file. Settings default to its family's."""
    sampling = Sampling(family, steps, cfg, guidance)
    inpainter = DiffusersInpainter(load_pipeline(checkpoint, models), sampling, Path(checkpoint).name)
    place(inpainter.pipeline, models.device)
    return inpainter


class DiffusersInpainter:
    """Paints with the parts of `pipeline`, whose checkpoint is called `name`, in its family's own pipeline."""

    def __init__(self, pipeline: Any, sampling: Sampling | None = None, name: str = "") -> None:
        import diffusers

        architecture, scheduler = architecture_of(pipeline), pipeline.scheduler
        network = getattr(pipeline, "transformer", None) or pipeline.unet
        if "is_distilled" in pipeline.config:
            label = "klein" if pipeline.config.is_distilled else "base"
        else:
            label = f"{type(pipeline).__name__} {scheduler.config.get('prediction_type')} {name}"
        guided, flow = bool(network.config.get("guidance_embeds")), "Flow" in type(scheduler).__name__
        family, self.report = settle(architecture, label, guided, flow, sampling or Sampling())
        if family.pipeline and family.pipeline != type(pipeline).__name__:
            kind = getattr(diffusers, family.pipeline)
            known = {**pipeline.config, **pipeline.components}
            pipeline = kind(**{name: known[name] for name in inspect.signature(kind).parameters if name in known})
        if family.attention == "cross":
            family = replace(family, side=network.config.sample_size * pipeline.vae_scale_factor)
        elif architecture == "ZImage" and family.cfg != 1:  # It pads the positive and the negative into one batch.
            family = replace(family, attention=None)
        self.family = replace(family, sampler=type(scheduler).__name__.removesuffix("Scheduler"), scheduler="")
        self.pipeline, self._network, self._parameters = pipeline, network, inspect.signature(pipeline).parameters
        if self.family.cfg != 1 and not self._parameters.keys() & {"negative_prompt", "negative_prompt_embeds"}:
            raise ImCompleteError(f"On diffusers, {family.name} takes no CFG. Set its guidance instead.")
        self._encoded: dict[str, tuple[Tensor, Tensor]] = {}
        pipeline.set_progress_bar_config(disable=True)

    @torch.inference_mode()
    def encode(self, prompts: Sequence[Prompts]) -> None:
        wordings = [words for each in prompts for words in (each.whole, *each.regions)]
        negatives = self.family.cfg != 1 or self.family.attention == "cross"
        texts = dict.fromkeys(text for words in wordings for text in words[: 1 + negatives])
        for text in texts if self.family.attention != "cross" else ():
            check_length(self.pipeline, text)
        if self.family.attention:
            read = encoded_by_clip if self.family.attention == "cross" else encoded_whole
            self._encoded = {text: self._encoded.get(text) or read(self.pipeline, text) for text in texts}

    @torch.inference_mode()
    def paint(self, request: PassInput, progress: Progress) -> np.ndarray:
        if not self.family.edits:
            return self._sampled(request, progress, self._inpainting(request))
        if request.strength < 1:
            self.report += Report(skipped=(_NO_STRENGTH,))
        painted, count = list[np.ndarray](), len(request.seeds)

        def told(done: int, total: int) -> None:
            progress(len(painted) * total + done, count * total)

        for seed, picture in zip(
            request.seeds, np.broadcast_to(request.pictures, (count, *request.mask.shape, 3)), strict=True
        ):
            reference = {"image": Image.fromarray(np.rint(picture * 255).astype(np.uint8))}
            exact = self._accepted(max_area=request.mask.size, _auto_resize=False)
            painted.append(self._sampled(replace(request, seeds=(seed,), strength=1), told, reference | exact))
        return np.concatenate(painted)

    def _sampled(self, request: PassInput, progress: Progress, pictures: dict[str, Any]) -> np.ndarray:
        steps = steps_at(self.family.steps, request.strength)
        confined, joint = self._confined(request, steps)

        def on_step(_: Any, step: int, __: Any, tensors: dict[str, Tensor]) -> dict[str, Tensor]:
            if joint:
                joint.step = step + 1
            progress(step + 1, steps)
            return tensors

        with confined:
            output = self.pipeline(
                **pictures,
                **(self._embeddings(request) if self.family.attention else self._texts(request)),
                **self._scales(),
                height=request.mask.shape[0],
                width=request.mask.shape[1],
                num_inference_steps=self.family.steps,
                generator=[torch.Generator().manual_seed(seed) for seed in request.seeds],
                output_type="np",
                callback_on_step_end=on_step,
            )
        if any(getattr(output, "nsfw_content_detected", None) or ()):
            raise ImCompleteError("The checkpoint's safety checker blocked the result. Try another seed or prompt.")
        return np.asarray(output.images, np.float32)

    def _inpainting(self, request: PassInput) -> dict[str, Any]:
        """The picture and mask, and the strength at which the pipeline takes `steps_at` steps."""
        count, total, channels = len(request.seeds), self.family.steps, self._network.config.in_channels
        steps = steps_at(total, request.strength)
        if self.family.architecture == "SDXL" and channels > 4:  # This model degrades when it starts from pure noise.
            steps = steps_at(total, min(request.strength, 0.99))
        arguments = {
            "image": torch.from_numpy(request.pictures).permute(0, 3, 1, 2).expand(count, -1, -1, -1),
            "mask_image": torch.from_numpy(request.mask).float().expand(count, 1, -1, -1),
            "strength": min((steps + (-0.01 if self.family.flow and steps < total else 0.01)) / total, 1),
        }
        if self.family.attention == "cross" and channels == 4:
            # An ordinary model never reads the masked picture, so the VAE is spared it.
            scale = self.pipeline.vae_scale_factor
            arguments["masked_image_latents"] = torch.zeros(count, 4, *(side // scale for side in request.mask.shape))
        return arguments

    def _texts(self, request: PassInput) -> dict[str, Any]:
        count, (positive, negative), length = len(request.seeds), request.prompts.whole, token_limit(self.pipeline)[1]
        arguments = {"prompt": [positive] * count, "max_sequence_length": length}
        if self.family.cfg != 1 and "negative_prompt" in self._parameters:
            arguments["negative_prompt"] = [negative or " "] * count
        elif self.family.cfg != 1:
            arguments["negative_prompt_embeds"] = encoded_whole(self.pipeline, negative)[0]
        return self._accepted(**arguments)

    def _embeddings(self, request: PassInput) -> dict[str, Any]:
        """The encoded positive, which for a transformer joins the regions', and the negative if it is read."""
        family, count, arguments = self.family, len(request.seeds), dict[str, Any]()
        encoded = [self._encoded[text] for text in request.prompts.whole[: 1 + (family.cfg != 1)]]
        tokens = [each for each, _ in encoded]
        if family.attention == "joint" and request.prompts.regions:
            tokens[0] = torch.cat(self._regions(request), 1)
        if family.attention == "cross" or family.architecture == "SD3":  # These run both in one batch.
            tokens = list(stacked(tokens).split(1))
        for prefix, own, (_, pooled) in zip(("", "negative_"), tokens, encoded, strict=False):
            batch = own.expand(count, -1, -1)
            arguments[f"{prefix}prompt_embeds"] = list(batch) if family.architecture == "ZImage" else batch
            arguments[f"{prefix}prompt_embeds_mask"] = batch.new_ones(batch.shape[:2], dtype=torch.long)
            arguments[f"{prefix}pooled_prompt_embeds"] = pooled.expand(count, -1)
        return self._accepted(**arguments)

    def _scales(self) -> dict[str, float | None]:
        """CFG and guidance. Each pipeline means another of them by `guidance_scale`, and Z-Image's counts from 0."""
        family = self.family
        if "true_cfg_scale" in self._parameters or family.guidance:
            return self._accepted(true_cfg_scale=family.cfg, guidance_scale=family.guidance)
        return {"guidance_scale": family.cfg - (family.architecture == "ZImage")}

    def _confined(self, request: PassInput, steps: int) -> tuple[AbstractContextManager[None], JointAttention | None]:
        """What confines each prompt to its region while it is entered, and a transformer's attention."""
        if not request.prompts.regions:
            return nullcontext(), None
        if self.family.attention == "cross":
            texts = {text: tokens for text, (tokens, _) in self._encoded.items()}
            return cross_attending(self._network, request, texts), None
        lengths, architecture = [tokens.shape[1] for tokens in self._regions(request)], self.family.architecture
        layout = _Z_IMAGE_MULTIPLE if architecture == "ZImage" else 1, architecture not in ("SD3", "ZImage")
        joint = JointAttention(request, lengths, self.family.cell, steps, *layout)
        return jointly_attending(self._network, joint), joint

    def _regions(self, request: PassInput) -> list[Tensor]:
        return [self._encoded[words.positive][0] for words in request.prompts.regions]

    def _accepted(self, **arguments: Any) -> dict[str, Any]:
        return {name: value for name, value in arguments.items() if name in self._parameters}
