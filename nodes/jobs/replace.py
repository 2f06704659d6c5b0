"""The Replace Object node."""

from typing import Any

from comfy_api.latest import io
from torch import Tensor

from ...imcomplete_core.errors import ImCompleteError
from ...imcomplete_core.jobs.paint import variation_seeds
from ...imcomplete_core.jobs.replace import NAME_OR_PICTURE, replace_with
from .. import objects, painter, sockets
from ..convert import finished, paired, pictures
from ..models import Node, chosen


class Replace(Node):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return sockets.schema(
            "Replace",
            "Replace Object",
            "",
            "Removes an object, and paints another where it stood, or places a cut-out there.",
            inputs=[
                sockets.image_input(),
                *objects.subject_inputs(),
                objects.object_input(),
                *objects.source_inputs(optional=True),
                *painter.job_inputs(),
                sockets.models_input(),
                *painter.later_inputs(),
            ],
            outputs=sockets.result_outputs(),
            search_aliases=["swap object", "exchange"],
        )

    @classmethod
    def execute(cls, image: Tensor, names: str, object: str, **values: Any) -> io.NodeOutput:
        if values.get("source") is not None and object.strip():
            raise ImCompleteError(NAME_OR_PICTURE)
        new = object if values.get("source") is None else objects.props(values)
        rows = paired(pictures=pictures(image), objects=new, **objects.subject_batches(values))
        seeds, models, results = variation_seeds(values["seed"], values["variations"]), chosen(values.get("models")), []
        for index, (picture, own, mask, marks, shadow) in enumerate(rows):
            tools = objects.tools(values, index, len(rows))
            results += replace_with(
                picture, mask, own, seeds, names=names, marks=marks, shadow=shadow, models=models, **tools
            )
        return finished(results)


NODES = [Replace]
