"""The sockets and widgets for diffusion, and the inpainter and style that they describe."""

from collections.abc import Iterable
from typing import Any

import comfy.samplers
from comfy_api.latest import io

from ...imcomplete_core.painting.diffusion.families import FAMILIES, Sampling
from ...imcomplete_core.painting.diffusion.inpainter import Inpainter
from ...imcomplete_core.painting.prompts import GROUPINGS, LARGEST_SIZE, Style
from ..options import RARE, given
from .addons import CONTROL_IMAGES, Control
from .inpainter import ComfyInpainter

_STYLE = Style()
_AUTO = "auto"
_OWN = "0 is the model's own."


def wording_inputs(optional: bool = False) -> list[io.Input]:
    style, negative = 'Words added to every prompt, such as "oil painting".', "What must not appear in any segment."
    return [
        io.String.Input("style", default="", tooltip=style, optional=optional),
        io.String.Input("negative", default="text, watermark", tooltip=negative, optional=optional),
    ]


def checkpoint_inputs(optional: bool, later: bool = False) -> list[io.Input]:
    """Sockets and widgets for diffusion. When `optional`, the node paints without them.

    With `later`, the words are optional too, as they must be in a node that was released without them.
    """
    unwired = " Leave model, clip and vae unwired for the built-in painter." if optional else ""
    sampling: dict[str, Any] = RARE if optional else {"optional": True}
    samplers = comfy.samplers.KSampler

    def fraction(name: str, tooltip: str) -> io.Input:
        return io.Float.Input(name, default=0.0, min=0.0, max=1.0, step=0.05, tooltip=f"{tooltip} {_OWN}", **RARE)

    return [
        io.Model.Input("model", optional=optional, tooltip=f"A checkpoint's model, with any LoRAs.{unwired}"),
        io.Clip.Input("clip", optional=optional, tooltip="The checkpoint's text encoder."),
        io.Vae.Input("vae", optional=optional, tooltip="The checkpoint's VAE."),
        io.ControlNet.Input(
            "control_net", optional=True, tooltip="An inpainting or a segmentation ControlNet. It gets each crop."
        ),
        *wording_inputs(later),
        io.Int.Input("steps", default=0, min=0, max=1000, tooltip=f"Sampling steps for a pass. {_OWN}", **sampling),
        io.Float.Input("cfg", default=0.0, min=0.0, max=100.0, step=0.1, tooltip=f"As in KSampler. {_OWN}", **sampling),
        _choice("sampler", samplers.SAMPLERS, "As in KSampler. auto is the model's own."),
        _choice("scheduler", samplers.SCHEDULERS, "As in KSampler. auto is the model's own."),
        io.Combo.Input(
            "grouping",
            options=list(GROUPINGS),
            default=_STYLE.grouping,
            tooltip="auto: one pass, and another for a small object. grouped: one pass for the background and one "
            "for the object. single: one pass for all. sequential: one pass for each segment.",
            **RARE,
        ),
        fraction("denoise", "How far the background moves from the starting draft."),
        fraction("object_denoise", "How far the new object moves from the starting draft."),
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
    guidance = f"As in FluxGuidance, for the models that have it. {_OWN}"
    feather = "How far inside the hole the painting fades into its surroundings, as a share of the hole's thickness."
    return [
        _choice("family", FAMILIES, "The kind of model. auto goes by its architecture and its file's name."),
        io.Float.Input("guidance", default=0.0, min=0.0, max=100.0, step=0.1, tooltip=guidance, **RARE),
        io.Float.Input("feather", default=_STYLE.feather, min=0.0, max=0.5, step=0.01, tooltip=feather, **RARE),
        _choice(
            "control_image",
            CONTROL_IMAGES,
            "What the ControlNet gets. auto gives the picture and mask to one that has a mask input or is set to "
            "repaint, and the plan in ADE20K's colours to any other.",
        ),
        io.Sampler.Input("custom_sampler", optional=True, tooltip="A SAMPLER to use in place of the sampler widget."),
        io.Sigmas.Input("sigmas", optional=True, tooltip="A schedule to use in place of the steps and the scheduler."),
    ]


def diffusion_from(values: dict[str, Any]) -> tuple[Inpainter | None, Style]:
    """What the values of these inputs describe. With nothing wired there is no inpainter."""
    if not given(values, "model", "clip", "vae", "control_net", "custom_sampler", "sigmas"):
        return None, Style()
    left = ("family", "sampler", "scheduler", "control_image", "denoise", "object_denoise")
    values = {name: value for name, value in values.items() if name not in left or value not in (0, _AUTO)}
    control = None
    if values.get("control_net") is not None and values.get("control_strength") != 0:
        control = Control(values["control_net"], **given(values, strength="control_strength", image="control_image"))
    inpainter = ComfyInpainter(
        values.get("model"),
        values.get("clip"),
        values.get("vae"),
        sampling=Sampling(**given(values, "family", "steps", "cfg", "guidance", "sampler", "scheduler")),
        control=control,
        **given(values, "sigmas", sampler="custom_sampler"),
    )
    renamed = {"text": "style", "strength": "denoise", "object_strength": "object_denoise"}
    return inpainter, Style(**given(values, "negative", "grouping", "context", "size", "detail", "feather", **renamed))


def _choice(name: str, options: Iterable[str], tooltip: str) -> io.Input:
    return io.Combo.Input(name, options=[_AUTO, *options], default=_AUTO, tooltip=tooltip, **RARE)
