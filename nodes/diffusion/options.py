"""The sockets and widgets for diffusion, and the inpainter and style that they describe."""

from typing import Any

import comfy.samplers
from comfy_api.latest import io

from ...imcomplete_core.painting.diffusion.inpainter import CFG, STEPS, Inpainter
from ...imcomplete_core.painting.prompts import GROUPINGS, LARGEST_SIZE, Style
from ..options import RARE, given
from .inpainter import ComfyInpainter

_STYLE = Style()


def wording_inputs() -> list[io.Input]:
    return [
        io.String.Input("style", default="", tooltip='Words added to every prompt, such as "oil painting".'),
        io.String.Input("negative", default="text, watermark", tooltip="What must not appear in any segment."),
    ]


def checkpoint_inputs(optional: bool) -> list[io.Input]:
    """Sockets and widgets for diffusion. When `optional`, the node paints without them."""
    unwired = " Leave model, clip and vae unwired for the built-in painter." if optional else ""
    sampling: dict[str, Any] = RARE if optional else {"optional": True}
    samplers = comfy.samplers.KSampler

    def fraction(name: str, default: float, tooltip: str) -> io.Input:
        return io.Float.Input(name, default=default, min=0.05, max=1.0, step=0.05, tooltip=tooltip, **RARE)

    return [
        io.Model.Input("model", optional=optional, tooltip=f"A checkpoint's model, with any LoRAs.{unwired}"),
        io.Clip.Input("clip", optional=optional, tooltip="The checkpoint's text encoder."),
        io.Vae.Input("vae", optional=optional, tooltip="The checkpoint's VAE."),
        io.ControlNet.Input(
            "control_net", optional=True, tooltip="A segmentation ControlNet. It gets the plan's colour map."
        ),
        *wording_inputs(),
        io.Int.Input("steps", default=STEPS, min=1, max=1000, tooltip="Sampling steps for a pass.", **sampling),
        io.Float.Input("cfg", default=CFG, min=0.0, max=100.0, step=0.1, tooltip="Prompt guidance.", **sampling),
        io.Combo.Input("sampler", options=samplers.SAMPLERS, default="dpmpp_2m", tooltip="As in KSampler.", **RARE),
        io.Combo.Input("scheduler", options=samplers.SCHEDULERS, default="karras", tooltip="As in KSampler.", **RARE),
        io.Combo.Input(
            "grouping",
            options=list(GROUPINGS),
            default=_STYLE.grouping,
            tooltip="grouped: one pass for the background and one for the object. single: one pass for all. "
            "sequential: one pass for each segment.",
            **RARE,
        ),
        fraction("denoise", _STYLE.strength, "How far the background moves from the starting draft."),
        fraction("object_denoise", _STYLE.object_strength, "How far the new object moves from the starting draft."),
        io.Float.Input(
            "context",
            default=_STYLE.context,
            min=1.0,
            max=8.0,
            step=0.1,
            tooltip="The crop's side over the hole's.",
            **RARE,
        ),
        io.Int.Input(
            "size",
            default=0,
            min=0,
            max=LARGEST_SIZE,
            step=64,
            tooltip="The crop's working size; 0 is the model's own.",
            **RARE,
        ),
        io.Boolean.Input(
            "detail", default=_STYLE.detail, tooltip="Give enlarged background the photo's own fine texture.", **RARE
        ),
        io.Float.Input(
            "control_strength", default=1.0, min=0.0, max=10.0, step=0.05, tooltip="The ControlNet's weight.", **RARE
        ),
    ]


def later_inputs() -> list[io.Input]:
    """The inputs that came after the first release. They go last in a node, where saved workflows are not upset."""
    return []


def diffusion_from(values: dict[str, Any]) -> tuple[Inpainter | None, Style]:
    """What the values of these inputs describe. With nothing wired there is no inpainter."""
    if not given(values, "model", "clip", "vae", "control_net"):
        return None, Style()
    sampling = given(values, "steps", "cfg", "sampler", "scheduler", "control_net", "control_strength")
    inpainter = ComfyInpainter(values.get("model"), values.get("clip"), values.get("vae"), **sampling)
    renamed = {"text": "style", "strength": "denoise", "object_strength": "object_denoise"}
    return inpainter, Style(**given(values, "negative", "grouping", "context", "size", "detail", **renamed))
