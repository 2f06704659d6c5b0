"""Putting masks together."""

from typing import Any

import numpy as np
from comfy_api.latest import io

from ..imcomplete_core.image.inputs import as_mask
from . import convert, sockets
from .models import Node

_MOST_MASKS = 50


class CombineMasks(Node):
    @classmethod
    def define_schema(cls) -> io.Schema:
        each = io.Autogrow.TemplatePrefix(io.Mask.Input("mask"), prefix="mask", min=1, max=_MOST_MASKS)
        return sockets.schema(
            "CombineMasks",
            "Combine Masks",
            "select",
            "Makes several masks one, to edit them all in one picture, or a batch in which any may be unpainted.",
            inputs=[io.Autogrow.Input("masks", template=each, tooltip="Masks, or batches of them, of one shape.")],
            outputs=[
                io.Mask.Output("merged", tooltip="One mask that covers them all: one picture with every edit."),
                io.Mask.Output("batch", tooltip="The masks in order, at the size of the largest: one picture each."),
            ],
            search_aliases=["merge masks", "batch masks", "union", "flatten masks"],
        )

    @classmethod
    def execute(cls, masks: dict[str, Any]) -> io.NodeOutput:
        given = [mask for wired in masks.values() for mask in convert.masks(wired)]
        painted = [mask.shape for mask in given if mask is not None and mask.any()]
        size = max(painted, key=np.prod, default=convert.UNPAINTED)
        solid = [as_mask(mask, size) for mask in given]
        return io.NodeOutput(convert.batch([np.any(solid, 0)]), convert.batch(solid))


NODES = [CombineMasks]
