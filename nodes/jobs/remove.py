"""The Remove node, and its planning stage alone."""

from typing import Any

import numpy as np
from comfy_api.latest import io

from ...imcomplete_core.image.inputs import paired
from ...imcomplete_core.jobs.remove import plan_removal
from ...imcomplete_core.values import Plan
from .. import painter, sockets
from ..convert import batch, each, finished, masks, pictures
from ..models import Node, chosen
from ..options import RARE
from ..planning import planned
from ..sockets import mask_input


def _removal_inputs() -> list[io.Input]:
    return [
        mask_input("mask", "What to remove. With names, only those objects under it are removed.", optional=True),
        mask_input("shadow", "More to remove with the object, such as its shadow or reflection.", optional=True),
        io.String.Input("names", default="", tooltip='Objects to find and remove, such as "person, car".'),
        io.Int.Input(
            "grow",
            default=-1,
            min=-1,
            max=1024,
            tooltip="Pixels added around the mask. At -1, objects found by name get enough to take their halo, "
            "people take their bags and gear, and your own mask gets nothing.",
            **RARE,
        ),
    ]


def _plans(values: dict[str, Any]) -> list[tuple[np.ndarray, Plan]]:
    """Each picture and its background-only plan, from the values of `_removal_inputs`."""
    rows = paired(
        pictures=pictures(values["image"]), masks=masks(values.get("mask")), shadows=masks(values.get("shadow"))
    )
    grow = values.get("grow", -1)
    shared = {"names": values["names"], "grow": None if grow < 0 else grow, "models": chosen(values.get("models"))}
    return [(picture, plan_removal(picture, mask, shadow=shadow, **shared)) for picture, mask, shadow in each(rows)]


class Remove(Node):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return sockets.schema(
            "Remove",
            "Remove",
            "",
            "Replaces objects, chosen by mask or by name, with the background behind them. Nothing new is planned.",
            inputs=[
                sockets.image_input(),
                *_removal_inputs(),
                *painter.job_inputs(),
                sockets.models_input(),
                *painter.later_inputs(),
            ],
            outputs=[*sockets.result_outputs(), sockets.plan_output()],
            search_aliases=["erase", "clean up", "remove object", "inpaint"],
        )

    @classmethod
    def execute(cls, **values: Any) -> io.NodeOutput:
        rows = [(picture, plan, None) for picture, plan in _plans(values)]
        results = painter.painted(rows, len(rows), values)
        return finished(results, tuple(result.plan for result in results))


class PlanRemoval(Node):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return sockets.schema(
            "PlanRemoval",
            "Plan Removal",
            "plan",
            "Plans only background where the chosen objects stand, and puts their class in the negative prompt.",
            inputs=[sockets.image_input(), *_removal_inputs(), sockets.models_input()],
            outputs=[sockets.plan_output(), io.Mask.Output("mask", tooltip="Everything that will be repainted.")],
        )

    @classmethod
    def execute(cls, **values: Any) -> io.NodeOutput:
        plans = [plan for _, plan in _plans(values)]
        return planned(plans, batch([plan.hidden() for plan in plans]))


NODES = [Remove, PlanRemoval]
