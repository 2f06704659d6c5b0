"""The Remove node, and its planning stage alone."""

from typing import Any

from comfy_api.latest import io

from ...imcomplete_core.jobs.remove import READINGS, plan_removal
from ...imcomplete_core.values import Plan
from .. import painter, sockets
from ..convert import batch, each, finished, masks
from ..models import Node
from ..options import RARE
from ..planning import planned
from ..selection import choice_inputs, choices, names_input
from ..sockets import mask_input


def _removal_inputs() -> list[io.Input]:
    return [
        mask_input("mask", "What to remove. With names, only those objects under it are removed.", optional=True),
        mask_input("shadow", "More to remove as it is, such as a shadow that was not found.", optional=True),
        names_input(),
        io.Int.Input(
            "grow",
            default=-1,
            min=-1,
            max=1024,
            tooltip="Pixels added around the mask. At -1, objects that are named or pointed at take their halo, "
            "people take their bags and gear, and your own mask gets nothing.",
            **RARE,
        ),
    ]


def _choice_inputs() -> list[io.Input]:
    return choice_inputs(
        READINGS,
        "What the mask stands for. mask: exactly what to remove. object: a click, a stroke, a loop or a box that "
        "points at it. blemish: a loose stroke over a scratch, a wire, dust or lettering.",
    )


def _rows(values: dict[str, Any]) -> list[tuple[Any, ...]]:
    return choices(values, values.get("mask"), shadows=masks(values.get("shadow")))


def _plan(row: tuple[Any, ...], values: dict[str, Any]) -> Plan:
    (picture, mask, choice, shadow), grow = row, values.get("grow", -1)
    return plan_removal(picture, mask, shadow=shadow, grow=None if grow < 0 else grow, **choice)


class Remove(Node):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return sockets.schema(
            "Remove",
            "Remove",
            "",
            "Replaces objects, chosen by mask, by name or by pointing, with the background behind them.",
            inputs=[
                sockets.image_input(),
                *_removal_inputs(),
                *painter.job_inputs(),
                sockets.models_input(),
                *painter.later_inputs(),
                *_choice_inputs(),
            ],
            outputs=[*sockets.result_outputs(), sockets.plan_output()],
            search_aliases=["erase", "clean up", "remove object", "inpaint"],
        )

    @classmethod
    def execute(cls, **values: Any) -> io.NodeOutput:
        rows = _rows(values)
        results = painter.painted(((row[0], _plan(row, values), None) for row in rows), len(rows), values)
        return finished(results, tuple(result.plan for result in results))


class PlanRemoval(Node):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return sockets.schema(
            "PlanRemoval",
            "Plan Removal",
            "plan",
            "Plans only background where the chosen objects stand, and puts their class in the negative prompt.",
            inputs=[sockets.image_input(), *_removal_inputs(), sockets.models_input(), *_choice_inputs()],
            outputs=[sockets.plan_output(), io.Mask.Output("mask", tooltip="Everything that will be repainted.")],
        )

    @classmethod
    def execute(cls, **values: Any) -> io.NodeOutput:
        plans = [_plan(row, values) for row in each(_rows(values))]
        return planned(plans, batch([plan.hidden() for plan in plans]))


NODES = [Remove, PlanRemoval]
