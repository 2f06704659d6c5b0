"""The Move Object node."""

from typing import Any

from comfy_api.latest import io
from torch import Tensor

from ...imcomplete_core.jobs.move import move
from .. import objects, painter, sockets
from ..convert import finished, paired, pictures
from ..diffusion import options as diffusion
from ..models import Node, chosen
from ..options import given

_FARTHEST = 32768


class Move(Node):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return sockets.schema(
            "Move",
            "Move Object",
            "",
            "Moves or copies an object with its own pixels and its shadow, and fills the place that it left.",
            inputs=[
                sockets.image_input(),
                *objects.subject_inputs(),
                io.Int.Input("right", default=0, min=-_FARTHEST, max=_FARTHEST, tooltip="Pixels. Negative is left."),
                io.Int.Input("down", default=0, min=-_FARTHEST, max=_FARTHEST, tooltip="Pixels. Negative is up."),
                objects.scale_input("scale", "Times its size. It keeps its footing."),
                objects.mirror_input(),
                io.Float.Input("rotate", default=0.0, min=-360, max=360, step=1, tooltip="Degrees, clockwise."),
                io.Boolean.Input("copy", default=False, tooltip="Keep the original where it is."),
                objects.behind_input(),
                sockets.models_input(),
                sockets.seed_input("The seed of the background that fills the old place.", optional=True),
                *diffusion.checkpoint_inputs(optional=True, later=True),
                *painter.later_inputs(),
            ],
            outputs=sockets.result_outputs(),
            search_aliases=["copy object", "duplicate", "resize object", "relocate"],
        )

    @classmethod
    def execute(cls, image: Tensor, right: int, down: int, **values: Any) -> io.NodeOutput:
        rows = paired(pictures=pictures(image), **objects.subject_batches(values))
        shared = given(values, "names", "scale", "mirror", "rotate", "copy", "behind", "seed")
        shared |= {"by": (right, down), "models": chosen(values.get("models"))}
        results = [
            move(picture, mask, marks=marks, shadow=shadow, **shared, **objects.tools(values, index, len(rows)))
            for index, (picture, mask, marks, shadow) in enumerate(rows)
        ]
        return finished(results)


NODES = [Move]
