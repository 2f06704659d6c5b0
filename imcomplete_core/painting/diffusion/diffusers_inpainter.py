"""The `Inpainter` for use outside ComfyUI: diffusers' own inpainting pipelines."""

import inspect
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor, nn

from ...errors import ImCompleteError
from ...loading.models import Models
from ...values import Progress
from .inpainter import CFG, STEPS, PassInput, Prompts, steps_at
from .regional import RegionalAttention, Routing

_SD, _SDXL = "StableDiffusionInpaintPipeline", "StableDiffusionXLInpaintPipeline"
_SLOW_SCHEDULERS = ("PNDMScheduler", "DDIMScheduler", "DDPMScheduler")  # Older checkpoints' own; they need 50 steps.


def load_inpainter(checkpoint: str, models: Models, steps: int = STEPS, cfg: float = CFG) -> "DiffusersInpainter":
    """The checkpoint named by a hub id, a diffusers folder, or one SD 1.x, 2.x or SDXL safetensors file."""
    try:
        import diffusers
    except ImportError:
        raise ImCompleteError("Painting with a checkpoint needs diffusers: run `pip install diffusers`.") from None
    if steps < 1:
        raise ImCompleteError("Set the steps to 1 or more.")
    dtype = models.fast_dtype
    if Path(checkpoint).is_file() or checkpoint.endswith((".safetensors", ".ckpt")):
        pipeline = _from_file(diffusers, checkpoint, dtype)
    else:
        pipeline = models.pretrained(diffusers.AutoPipelineForInpainting, checkpoint, dtype=dtype)
    if type(pipeline.scheduler).__name__ in _SLOW_SCHEDULERS:
        pipeline.scheduler = diffusers.DPMSolverMultistepScheduler.from_config(
            pipeline.scheduler.config, use_karras_sigmas=True
        )
    return DiffusersInpainter(pipeline.to(models.device), steps, cfg)


def _from_file(diffusers: Any, path: str, dtype: torch.dtype) -> Any:
    try:
        with safe_open(path, "pt") as file:
            large = any(name.startswith("conditioner.embedders.") for name in file.keys())  # noqa: SIM118
        with torch.random.fork_rng(devices=[]):
            return getattr(diffusers, _SDXL if large else _SD).from_single_file(path, dtype=dtype)
    except (
        SafetensorError,
        OSError,
        ValueError,
        KeyError,
        diffusers.loaders.single_file_utils.SingleFileComponentError,
    ) as error:
        raise ImCompleteError(
            f"Cannot load the checkpoint {path}. Give a whole Stable Diffusion or SDXL .safetensors file; the first "
            f"time, its configuration is fetched from huggingface.co. The cause: {str(error).splitlines()[0]}"
        ) from error


class DiffusersInpainter:
    """Paints with any diffusers inpainting pipeline. Those of SD 1.x, 2.x and SDXL take regional prompts."""

    def __init__(self, pipeline: Any, steps: int = STEPS, cfg: float = CFG) -> None:
        self.pipeline, self.steps, self.cfg = pipeline, steps, cfg
        self._large = type(pipeline).__name__ == _SDXL
        self.regional = self._large or type(pipeline).__name__ == _SD
        self.side = 1024
        if self.regional:
            self.side = pipeline.unet.config.sample_size * pipeline.vae_scale_factor
        self._encoded: dict[str, tuple[Tensor, Tensor]] = {}
        pipeline.set_progress_bar_config(disable=True)

    @torch.inference_mode()
    def encode(self, prompts: Sequence[Prompts]) -> None:
        texts = dict.fromkeys(text for each in prompts for words in (each.whole, *each.regions) for text in words)
        new = [text for text in texts if text not in self._encoded]
        if new and self.regional:
            encoded = self.pipeline.encode_prompt(
                new, device=self.pipeline.device, num_images_per_prompt=1, do_classifier_free_guidance=False
            )
            pooled = encoded[2] if self._large else encoded[0][:, 0]
            self._encoded.update(zip(new, zip(encoded[0].split(1), pooled.split(1), strict=True), strict=True))
        self._encoded = {text: value for text, value in self._encoded.items() if text in texts}

    @torch.inference_mode()
    def paint(self, request: PassInput, progress: Progress) -> np.ndarray:
        count, (height, width) = len(request.seeds), request.mask.shape
        # The SDXL inpainting model degrades when it starts from pure noise.
        strength = (
            min(request.strength, 0.99)
            if self._large and self.pipeline.unet.config.in_channels > 4
            else request.strength
        )
        steps = steps_at(self.steps, strength)
        if int(self.steps * strength) != steps:
            strength = min((steps + 0.01) / self.steps, 1)

        def on_step(_: Any, step: int, __: Any, tensors: dict[str, Tensor]) -> dict[str, Tensor]:
            progress(step + 1, steps)
            return tensors

        with self._confined(request) if request.prompts.regions else nullcontext():
            output = self.pipeline(
                **self._conditions(request),
                image=torch.from_numpy(request.pictures).permute(0, 3, 1, 2).expand(count, -1, -1, -1),
                mask_image=torch.from_numpy(request.mask).float().expand(count, 1, -1, -1),
                height=height,
                width=width,
                strength=strength,
                num_inference_steps=self.steps,
                guidance_scale=self.cfg,
                generator=[torch.Generator().manual_seed(seed) for seed in request.seeds],
                output_type="np",
                callback_on_step_end=on_step,
            )
        if any(getattr(output, "nsfw_content_detected", None) or ()):
            raise ImCompleteError("The checkpoint's safety checker blocked the result. Try another seed or prompt.")
        return np.asarray(output.images, np.float32)

    def _conditions(self, request: PassInput) -> dict[str, Any]:
        """The pipeline's arguments that depend on its family."""
        count = len(request.seeds)
        arguments: dict[str, Any] = {}
        for prefix, text in zip(("", "negative_"), request.prompts.whole, strict=True):
            if self.regional:
                tokens, pooled = self._encoded[text]
                arguments[f"{prefix}prompt_embeds"] = tokens.expand(count, -1, -1)
                if self._large:
                    arguments[f"{prefix}pooled_prompt_embeds"] = pooled.expand(count, -1)
            elif f"{prefix}prompt" in inspect.signature(self.pipeline.__call__).parameters:
                arguments[f"{prefix}prompt"] = [text] * count
        if self.regional and self.pipeline.unet.config.in_channels == 4:
            # An ordinary model never reads the masked picture, so the VAE is spared it.
            scale = self.pipeline.vae_scale_factor
            arguments["masked_image_latents"] = torch.zeros(count, 4, *(side // scale for side in request.mask.shape))
        return arguments

    @contextmanager
    def _confined(self, request: PassInput) -> Iterator[None]:
        """Confine each prompt to its region. The UNet is left as it was, however the pass ends."""
        positive, negative = (
            [self._encoded[text][0] for text in texts] for texts in zip(*request.prompts.regions, strict=True)
        )
        attention = RegionalAttention(request.owner, positive, negative)
        pending: list[Routing] = []

        def before(_: nn.Module, args: tuple[Tensor], options: dict[str, Any]) -> tuple[tuple[Tensor], dict[str, Any]]:
            slots, texts, routing = attention.spread(args[0], (1, 0) if len(args[0]) > len(request.seeds) else (0,))
            pending.append(routing)
            return (slots,), {**options, "encoder_hidden_states": texts}

        with ExitStack() as hooks:
            # cuDNN builds a new attention plan for each shape, and the slots' shapes differ from picture to picture.
            hooks.callback(torch.backends.cuda.enable_cudnn_sdp, torch.backends.cuda.cudnn_sdp_enabled())
            torch.backends.cuda.enable_cudnn_sdp(False)
            for name, layer in self.pipeline.unet.named_modules():
                if name.endswith(".attn2"):
                    hooks.enter_context(layer.register_forward_pre_hook(before, with_kwargs=True))
                    hooks.enter_context(layer.register_forward_hook(lambda _, __, out: pending.pop().gather(out)))
            yield
