"""The Complete node."""

from typing import Any

from comfy_api.latest import io
from torch import Tensor

from ...imcomplete_core.image.inputs import parse_prompts
from ...imcomplete_core.jobs.complete import plan_completion
from .. import options, painter, sockets
from ..convert import finished, masks, paired, pictures
from ..models import Node, chosen


class Complete(Node):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return sockets.schema(
            "Complete",
            "Complete",
            "",
            "Names the object that is missing from the hole, draws its silhouette and the background, and paints them.",
            inputs=[
                sockets.image_input(),
                sockets.mask_input("mask", "The hole, or several. A batch of masks gives a batch of pictures."),
                options.object_input(),
                *painter.job_inputs(),
                io.Int.Input("pose", default=0, min=0, max=2**31, tooltip="The silhouette's seed.", **options.RARE),
                options.grow_input(),
                options.prompts_input(**options.RARE),
                sockets.models_input(),
                *painter.later_inputs(),
            ],
            outputs=[*sockets.result_outputs(), sockets.plan_output()],
            search_aliases=["inpaint", "outpaint", "fill", "add object"],
        )

    @classmethod
    def execute(
        cls, image: Tensor, mask: Any, object: str, pose: int = 0, grow: int = 0, prompts: str = "", **values: Any
    ) -> io.NodeOutput:
        rows = paired(pictures=pictures(image), masks=masks(mask), objects=object)
        shared = {"seed": pose, "grow": grow, "prompts": parse_prompts(prompts), "models": chosen(values.get("models"))}
        plans = ((photo, plan_completion(photo, hole, name=name, **shared), None) for photo, hole, name in rows)
        results = painter.painted(plans, len(rows), values)
        return finished(results, tuple(result.plan for result in results))


NODES = [Complete]
