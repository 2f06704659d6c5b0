"""The Add Object node."""

from typing import Any

from comfy_api.latest import io
from torch import Tensor

from ...imcomplete_core.jobs.add import paint_addition, plan_addition
from ...imcomplete_core.jobs.paint import variation_seeds
from .. import objects, painter, sockets
from ..convert import finished, masks, paired, pictures
from ..models import Node, chosen


class Add(Node):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return sockets.schema(
            "Add",
            "Add Object",
            "",
            "Paints a new object into a spot, cuts it out and stands it on its shadow. The real background stays.",
            inputs=[
                sockets.image_input(),
                objects.spot_input(),
                objects.object_input(),
                *painter.job_inputs(),
                sockets.models_input(),
                *painter.later_inputs(),
            ],
            outputs=sockets.result_outputs(),
            search_aliases=["insert object", "inpaint"],
        )

    @classmethod
    def execute(cls, image: Tensor, mask: Any, object: str, **values: Any) -> io.NodeOutput:
        rows = paired(pictures=pictures(image), masks=masks(mask), objects=object)
        seeds, models, results = variation_seeds(values["seed"], values["variations"]), chosen(values.get("models")), []
        for index, (picture, spot, name) in enumerate(rows):
            plan = plan_addition(picture, spot, name=name, seed=seeds[0], models=models)
            results += paint_addition(picture, plan, seeds, models=models, **objects.tools(values, index, len(rows)))
        return finished(results)


NODES = [Add]
