"""ControlNets and model patches. They were made for the whole picture, and we sample a crop of it."""

import copy
from dataclasses import dataclass
from typing import Any

import torch
from comfy.cldm.control_types import UNION_CONTROLNET_TYPES
from comfy_extras.nodes_model_patch import DiffSynthCnetPatch, ZImageControlPatch
from torch import Tensor

from ...imcomplete_core.errors import ImCompleteError
from ...imcomplete_core.image.geometry import Box
from ...imcomplete_core.painting.diffusion.inpainter import PassInput
from ...imcomplete_core.painting.diffusion.palettes import PALETTES

INPAINTING = "picture and mask"
CONTROL_IMAGES = (INPAINTING, *PALETTES)
_FOOOCUS = (
    "The Fooocus inpaint patch is tied to the whole picture's latent, and ImComplete samples a crop. Take Apply "
    "Fooocus Inpaint out of the model's path, and use an inpainting checkpoint or an inpainting ControlNet."
)


@dataclass(frozen=True)
class Control:
    """A ControlNet, its weight, and which of CONTROL_IMAGES it is given; by default, the one that it seems to want."""

    net: Any
    strength: float = 1.0
    image: str = ""

    @property
    def kind(self) -> str:
        return self.image or (INPAINTING if self.net.concat_mask or self._repaints else "ADE20K")

    @property
    def sentence(self) -> str:
        if self.kind == INPAINTING:
            return "The ControlNet was given the picture and the mask."
        hint = "" if self.image else " If it is an inpainting ControlNet, set control_image."
        return f"The ControlNet was given the plan in {self.kind}'s colours.{hint}"

    def values(self, request: PassInput, pixels: Tensor, vae: Any) -> dict[str, Any]:
        """The conditioning values that give the ControlNet the crops `pixels` [B,H,W,3], or their colour map."""
        known, extra = 1 - torch.from_numpy(request.soft_mask)[None, None], []
        if self.kind != INPAINTING:
            hint = torch.from_numpy(PALETTES[self.kind][request.labels])[None] / 255
        else:
            # Those that take no mask find the hole by its value: black for a union model, and else -1.
            erased = 0 if self.net.concat_mask or "control_type" in self.net.extra_args else -1
            hint = torch.where(known[0, ..., None].round() > 0, pixels, erased)
            extra = [known] if self.net.concat_mask else []
        control = self.net.copy().set_cond_hint(hint.movedim(-1, 1), self.strength, vae=vae, extra_concat=extra)
        return {"control": control, "control_apply_to_uncond": False}

    @property
    def _repaints(self) -> bool:
        return UNION_CONTROLNET_TYPES["repaint"] in self.net.extra_args.get("control_type", ())


def check_patches(model: Any) -> None:
    """Refuse a patch that cannot be moved onto a crop."""
    for patch in _patches(model).get("input_block_patch", ()):
        if hasattr(patch, "inpaint_head_feature") or "Fooocus" in getattr(patch, "__qualname__", ""):
            raise ImCompleteError(_FOOOCUS)


def has_inpainting_patch(model: Any) -> bool:
    return any(_is_control(patch) and _inpaints(patch) for patch in _patches(model).get("double_block", ()))


def cross_attention_patches(model: Any) -> dict[object, Any]:
    """What replaces the cross-attention of a UNet's layers, as IP-Adapter does."""
    return model.model_options["transformer_options"].get("patches_replace", {}).get("attn2", {})


def on_crop(model: Any, request: PassInput, pixels: Tensor) -> Any:
    """A clone of the model whose patches see the crop: their own pictures and masks cut to it, or else ours."""
    model = model.clone()
    lists = [each for each in _patches(model).values() if isinstance(each, list)]
    moved = {id(patch): patch for patches in lists for patch in patches if _is_control(patch)}
    moved = {key: _control_on_crop(patch, request, pixels) for key, patch in moved.items()}
    for patches in lists:
        patches[:] = [moved.get(id(patch), patch) for patch in patches]
    layers = cross_attention_patches(model)
    for layer, patch in layers.items():
        if isinstance(adapters := getattr(patch, "kwargs", None), list):
            layers[layer] = copy.copy(patch)
            layers[layer].kwargs = [
                each | {"mask": _cut(each["mask"], request)} if "mask" in each else each for each in adapters
            ]
            layers[layer].multigpu_kwargs = {}
    return model


def _patches(model: Any) -> dict[str, Any]:
    return model.model_options["transformer_options"].get("patches", {})


def _is_control(patch: Any) -> bool:
    return isinstance(patch, ZImageControlPatch | DiffSynthCnetPatch)


def _inpaints(patch: Any) -> bool:
    return bool(patch.model_patch.model.additional_in_dim)


def _control_on_crop(patch: Any, request: PassInput, pixels: Tensor) -> Any:
    """The same patch for the crop. One that can inpaint gets our picture and mask, whatever it was given."""
    known = 1 - torch.from_numpy(request.soft_mask)[None, None, None] if _inpaints(patch) else None
    guide = None
    if patch.image is not None:
        guide = _cut(patch.image.movedim(-1, 1), request)
        guide = torch.nn.functional.interpolate(guide, request.mask.shape, mode="bilinear", antialias=True).movedim(
            1, -1
        )
    if isinstance(patch, ZImageControlPatch):
        return type(patch)(
            patch.model_patch, patch.vae, guide, patch.strength, pixels if _inpaints(patch) else None, known
        )
    return type(patch)(patch.model_patch, patch.vae, pixels if _inpaints(patch) else guide, patch.strength, known)


def _cut(frame: Tensor | None, request: PassInput) -> Any:
    """The crop's part of anything [...,H,W] that spans the whole picture."""
    if frame is None:
        return None
    (left, top, right, bottom), (height, width) = request.view, frame.shape[-2:]
    rows, columns = Box.covering(left * width, top * height, right * width, bottom * height).slices
    return frame[..., rows, columns]
