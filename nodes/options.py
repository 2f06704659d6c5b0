"""The widgets that say how to plan and how to paint, and the `Painter` that they describe."""

from typing import Any

import comfy.samplers
from comfy_api.latest import io

from ..imcomplete_core.painting.diffusion.inpainter import CFG, STEPS
from ..imcomplete_core.painting.fill.paint import GENERATORS
from ..imcomplete_core.painting.prompts import GROUPINGS, LARGEST_SIZE, Style
from ..imcomplete_core.pipeline import Painter
from .comfy_inpainter import ComfyInpainter
from .sockets import mask_input, seed_input

RARE: dict[str, Any] = {"optional": True, "advanced": True}
_STYLE = Style()


def object_input() -> io.Input:
    return io.String.Input(
        "object",
        default="",
        tooltip='What to put in the hole: any text, such as "brass lantern", or "none" for background only. '
        'Empty takes the best guess. ";" separates holes, largest first, and each line is one picture of a batch.',
    )


def prompts_input(**options: Any) -> io.Input:
    return io.String.Input(
        "prompts",
        default="",
        multiline=True,
        placeholder="sky: stormy sky at dusk",
        tooltip='New prompts for segments, one a line, as "sky: stormy sky at dusk". The preview shows the names, '
        'and "object" stands for the new object.',
        **options,
    )


def grow_input() -> io.Input:
    return io.Int.Input("grow", default=0, min=0, max=1024, tooltip="Grow the mask by this many pixels first.", **RARE)


def removal_inputs() -> list[io.Input]:
    return [
        mask_input("mask", "What to remove. With names, only those objects under it are removed.", optional=True),
        mask_input("shadow", "More to remove with the object, such as its shadow or reflection.", optional=True),
        io.String.Input("names", default="", tooltip='Objects to find and remove, such as "person, car".'),
        io.Int.Input(
            "grow",
            default=-1,
            min=-1,
            max=1024,
            tooltip="Pixels added around the mask. At -1, objects found by name get enough to take their halo, "
            "people take their bags and gear, and your own mask gets nothing.",
            **RARE,
        ),
    ]


def wording_inputs() -> list[io.Input]:
    return [
        io.String.Input("style", default="", tooltip='Words added to every prompt, such as "oil painting".'),
        io.String.Input("negative", default="text, watermark", tooltip="What must not appear in any segment."),
    ]


def variation_inputs() -> list[io.Input]:
    return [
        seed_input("The painting's seed. A new one keeps the plan."),
        io.Int.Input(
            "variations", default=1, min=1, max=64, tooltip="Pictures to paint, with seed, seed + 1 and so on."
        ),
    ]


def check_inputs() -> list[io.Input]:
    return [
        io.Combo.Input(
            "generator",
            options=list(GENERATORS),
            default=GENERATORS[0],
            tooltip="The built-in painter's network. With a checkpoint it paints the draft that diffusion starts from.",
            **RARE,
        ),
        io.Boolean.Input(
            "check", default=True, tooltip="Report an object that did not appear, or that is still there.", **RARE
        ),
        io.Int.Input(
            "retries",
            default=0,
            min=0,
            max=16,
            tooltip="More seeds to try on a hole that fails the check. The best attempt is kept.",
            **RARE,
        ),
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


def painter_from(values: dict[str, Any]) -> Painter:
    """The painter that the values of `check_inputs` and `checkpoint_inputs` describe."""

    def given(*names: str, **renamed: str) -> dict[str, Any]:
        fields = dict(zip(names, names, strict=True)) | renamed
        return {field: values[name] for field, name in fields.items() if values.get(name) is not None}

    checks: dict[str, Any] = {"check": True} | given("generator", "check", "retries")
    if not given("model", "clip", "vae", "control_net"):
        return Painter(**checks)
    sampling = given("steps", "cfg", "sampler", "scheduler", "control_net", "control_strength")
    inpainter = ComfyInpainter(values.get("model"), values.get("clip"), values.get("vae"), **sampling)
    renamed = {"text": "style", "strength": "denoise", "object_strength": "object_denoise"}
    style = Style(**given("negative", "grouping", "context", "size", "detail", **renamed))
    return Painter(inpainter, style, **checks)
