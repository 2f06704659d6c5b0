"""The inputs and outputs that several nodes share. Each of our own types is a tuple, one item a picture."""

from typing import Any

from comfy_api.latest import io

MODELS = io.Custom("IMCOMPLETE_MODELS")
SCENE = io.Custom("IMCOMPLETE_SCENE")
LAYOUT = io.Custom("IMCOMPLETE_LAYOUT")
PLAN = io.Custom("IMCOMPLETE_PLAN")


def schema(name: str, title: str, group: str, description: str, **fields: Any) -> io.Schema:
    """A node's schema under the pack's id prefix. A whole job has no `group`. What it shows survives a reload."""
    return io.Schema(
        node_id=f"ImComplete{name}",
        display_name=f"{title} (ImComplete)",
        category=f"ImComplete/stages/{group}" if group else "ImComplete",
        description=description,
        has_intermediate_output=not fields.get("is_output_node"),
        **fields,
    )


def image_input(tooltip: str = "The picture, or a batch of them, at any size.") -> io.Input:
    return io.Image.Input("image", tooltip=tooltip)


def mask_input(name: str, tooltip: str, optional: bool = False) -> io.Input:
    """A socket that takes a MASK or Impact Pack's SEGS."""
    return io.MultiType.Input(name, [io.Mask, io.SEGS], optional=optional, tooltip=f"{tooltip} A MASK, or SEGS.")


def scene_input() -> io.Input:
    return SCENE.Input("scene", tooltip="From Read Scene.")


def plan_input() -> io.Input:
    return PLAN.Input("plan", tooltip="What to paint where, from any node that makes a plan.")


def models_input() -> io.Input:
    return MODELS.Input("models", optional=True, tooltip="From Load Models. Leave it unwired for the default models.")


def seed_input(tooltip: str, optional: bool = False) -> io.Input:
    fixed = io.ControlAfterGenerate.fixed
    return io.Int.Input(
        "seed", default=0, min=0, max=2**64 - 1, control_after_generate=fixed, tooltip=tooltip, optional=optional
    )


def plan_output() -> io.Output:
    return PLAN.Output("plan", tooltip="The segments of each hole, with their prompts.")


def result_outputs() -> list[io.Output]:
    return [
        io.Image.Output("image", tooltip="The finished picture, at the input's size."),
        io.Mask.Output("changed", tooltip="Every pixel that was touched. All others are the input's, bit for bit."),
        io.String.Output("report", tooltip="What was done to each picture, what was not, and what the check found."),
    ]
