"""The inputs that choose what drafts a hole without diffusion."""

from typing import Any

from comfy_api.latest import io

from ..imcomplete_core.loading.models import Models
from ..imcomplete_core.painting.fill.builtin import GENERATORS, BuiltinFiller
from ..imcomplete_core.painting.fill.filler import Filler
from .options import RARE


def generator_input() -> io.Input:
    return io.Combo.Input(
        "generator",
        options=list(GENERATORS),
        default=GENERATORS[0],
        tooltip="The built-in painter's network. With a checkpoint it paints the draft that diffusion starts from.",
        **RARE,
    )


def later_inputs() -> list[io.Input]:
    """The inputs that came after the first release. They go last in a node, where saved workflows are not upset."""
    return []


def filler_from(values: dict[str, Any], models: Models) -> Filler:
    return BuiltinFiller(models, values.get("generator") or GENERATORS[0])
