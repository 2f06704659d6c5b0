"""The Place Object node."""

from typing import Any

from comfy_api.latest import io
from torch import Tensor

from ...imcomplete_core.jobs.place import place_prop
from .. import objects, sockets
from ..convert import finished, masks, paired, pictures
from ..diffusion import options as diffusion
from ..models import Node, chosen
from ..options import RARE, given


class Place(Node):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return sockets.schema(
            "Place",
            "Place Object",
            "",
            "Stands a cut-out, or an object from another photo, in a spot. A checkpoint adds a light finish.",
            inputs=[
                sockets.image_input(),
                objects.spot_input(),
                *objects.source_inputs(optional=False),
                objects.mirror_input(),
                io.Boolean.Input("match", default=True, tooltip="Give it the photo's light, blur and grain.", **RARE),
                objects.behind_input(),
                sockets.models_input(),
                sockets.seed_input("The seed of the grain, and of the diffusion finish.", optional=True),
                *diffusion.checkpoint_inputs(optional=True, later=True),
                *diffusion.later_inputs(),
            ],
            outputs=sockets.result_outputs(),
            search_aliases=["paste", "composite", "insert cut-out", "product placement"],
        )

    @classmethod
    def execute(cls, image: Tensor, mask: Any, **values: Any) -> io.NodeOutput:
        rows = paired(pictures=pictures(image), masks=masks(mask), sources=objects.props(values))
        shared: dict[str, Any] = given(values, "mirror", "match", "behind", "seed") | {
            "models": chosen(values.get("models"))
        }
        results = [
            place_prop(picture, spot, prop, **shared, **objects.tools(values, index, len(rows)))
            for index, (picture, spot, prop) in enumerate(rows)
        ]
        return finished(results)


NODES = [Place]
