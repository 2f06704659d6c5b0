"""The Reshape Object node."""

from typing import Any

from comfy_api.latest import io
from torch import Tensor

from ...imcomplete_core.jobs.reshape import paint_reshape, plan_reshape
from .. import objects, painter, sockets
from ..convert import finished, masks, paired, pictures
from ..diffusion import options as diffusion
from ..models import Node, chosen
from ..options import given
from ..reshape import CHANGES, change_inputs, change_masks, depth_input, edit_output, frames, previews, warp_inputs
from ..selection import name_input, scribble_input


class Reshape(Node):
    @classmethod
    def define_schema(cls) -> io.Schema:
        old = "The object as it is. Unwired, it is picked by name or scribble."
        return sockets.schema(
            "Reshape",
            "Reshape Object",
            "",
            "Resizes, slims or bends an object with its own pixels, and paints a new lobe or what a cut uncovers.",
            inputs=[
                sockets.image_input(),
                sockets.mask_input("old_outline", old, optional=True),
                name_input(),
                scribble_input(),
                *change_inputs(),
                depth_input(),
                sockets.models_input(),
                *warp_inputs(),
                sockets.seed_input("The seed of what is uncovered, and of the diffusion finish.", optional=True),
                *diffusion.checkpoint_inputs(optional=True, later=True),
                *painter.later_inputs(),
            ],
            outputs=[
                *sockets.result_outputs(),
                io.Image.Output("preview", tooltip="The grown area in blue and the shrunk area in orange."),
                edit_output(),
            ],
        )

    @classmethod
    def execute(cls, image: Tensor, name: str, offset: int, **values: Any) -> io.NodeOutput:
        batches = {"outlines": masks(values.get("old_outline")), "scribbles": masks(values.get("scribble"))}
        rows = paired(pictures=pictures(image), depths=frames(values.get("depth")), **batches, **change_masks(values))
        models, results, edits = chosen(values.get("models")), [], []
        shared: dict[str, Any] = given(values, *CHANGES) | {"name": name, "offset": offset, "models": models}
        for index, (picture, depth, old, marks, new, grow, shrink) in enumerate(rows):
            edits.append(plan_reshape(picture, old, new, scribble=marks, grow=grow, shrink=shrink, **shared))
            tools = objects.tools(values, index, len(rows)) | given(values, "seed")
            results.append(paint_reshape(picture, edits[-1], depth=depth, models=models, **tools))
        drawn = previews([(row[0], edit) for row, edit in zip(rows, edits, strict=True)])
        return finished(results, drawn, tuple(edits))


NODES = [Reshape]
