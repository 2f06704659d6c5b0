"""The Reshape Object node."""

from typing import Any

from comfy_api.latest import io
from torch import Tensor

from ...imcomplete_core.image.inputs import paired
from ...imcomplete_core.jobs.reshape import paint_reshape, plan_reshape
from .. import painter, sockets
from ..convert import finished, masks, pictures
from ..diffusion import options as diffusion
from ..models import Node, chosen
from ..reshape import change_inputs, change_masks, depth_input, edit_output, frames, previews
from ..selection import name_input, scribble_input


class Reshape(Node):
    @classmethod
    def define_schema(cls) -> io.Schema:
        old = "The object as it is. Unwired, it is picked by name or scribble."
        return sockets.schema(
            "Reshape",
            "Reshape Object",
            "",
            "Grows an object with its own material, and shows what was behind it where it shrinks.",
            inputs=[
                sockets.image_input(),
                sockets.mask_input("old_outline", old, optional=True),
                name_input(),
                scribble_input(),
                *change_inputs(),
                depth_input(),
                sockets.models_input(),
                sockets.seed_input("The seed of the diffusion finish.", optional=True),
                *diffusion.checkpoint_inputs(optional=True),
                *diffusion.later_inputs(),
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
        finish, models = painter.painter_from(values), chosen(values.get("models"))
        shared: dict[str, Any] = {"name": name, "offset": offset, "tolerance": values.get("tolerance", 0)}
        tools: dict[str, Any] = {"seed": values.get("seed", 0), "painter": finish, "models": models}
        results, edits = [], []
        for index, (picture, depth, old, marks, new, grow, shrink) in enumerate(rows):
            edit = plan_reshape(picture, old, new, scribble=marks, grow=grow, shrink=shrink, models=models, **shared)
            bar = painter.progress_of(finish, index, len(rows))
            results.append(paint_reshape(picture, edit, depth=depth, progress=bar, **tools))
            edits.append(edit)
        drawn = previews([(row[0], edit) for row, edit in zip(rows, edits, strict=True)])
        return finished(results, drawn, tuple(edits))


NODES = [Reshape]
