"""The Extend node."""

from typing import Any

from comfy_api.latest import io
from torch import Tensor

from ...imcomplete_core.image.inputs import parse_prompts
from ...imcomplete_core.image.margins import Margins
from ...imcomplete_core.jobs.extend import plan_extension
from .. import options, painter, sockets
from ..convert import finished, paired, pictures
from ..models import Node, chosen


class Extend(Node):
    @classmethod
    def define_schema(cls) -> io.Schema:
        aspect = 'Width:height, such as "16:9". Two opposite sides grow to reach it. Empty it to use only the margins.'
        margins = [
            io.Int.Input(side, default=0, min=0, max=16384, tooltip=f"Pixels to add at the {side}.")
            for side in Margins._fields
        ]
        return sockets.schema(
            "Extend",
            "Extend",
            "",
            "Enlarges the canvas, and continues the background and any object that the frame cuts.",
            inputs=[
                sockets.image_input(),
                io.String.Input("aspect", default="16:9", tooltip=aspect),
                *margins,
                io.String.Input("object", default="", tooltip="A new object for the largest margin. Empty adds none."),
                *painter.job_inputs(),
                options.prompts_input(**options.RARE),
                sockets.models_input(),
                *painter.later_inputs(),
            ],
            outputs=[*sockets.result_outputs(), sockets.plan_output()],
            search_aliases=["outpaint", "uncrop", "expand", "pad", "aspect ratio"],
        )

    @classmethod
    def execute(cls, image: Tensor, aspect: str, object: str, prompts: str = "", **values: Any) -> io.NodeOutput:
        rows = paired(pictures=pictures(image), objects=object)
        shared: dict[str, Any] = {"aspect": aspect, "pad": [values[side] for side in Margins._fields]}
        shared |= {"prompts": parse_prompts(prompts), "models": chosen(values.get("models"))}
        plans = ((*plan_extension(photo, name=name, **shared), None) for photo, name in rows)
        results = painter.painted(plans, len(rows), values)
        return finished(results, tuple(result.plan for result in results))


NODES = [Extend]
