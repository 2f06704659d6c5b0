"""Nodes that do a whole job: plan, paint and check."""

from dataclasses import replace
from typing import Any

from comfy_api.latest import io
from torch import Tensor

from ..imcomplete_core import pipeline
from ..imcomplete_core.image.inputs import paired, parse_prompts
from ..imcomplete_core.planning.summary import describe_plan
from . import options, sockets
from .convert import finished, lines, masks, pictures
from .models import Node, chosen
from .painting import painted
from .planning import removal_plans


def _painting_inputs() -> list[io.Input]:
    return [*options.variation_inputs(), *options.checkpoint_inputs(optional=True), *options.check_inputs()]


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
                sockets.mask_input("mask", "The hole, or several."),
                options.object_input(),
                *_painting_inputs(),
                io.Int.Input("pose", default=0, min=0, max=2**31, tooltip="The silhouette's seed.", **options.RARE),
                options.grow_input(),
                options.prompts_input(**options.RARE),
                sockets.models_input(),
            ],
            outputs=[*sockets.result_outputs(), sockets.plan_output()],
            search_aliases=["inpaint", "outpaint", "fill", "add object"],
        )

    @classmethod
    def execute(
        cls, image: Tensor, mask: Any, object: str, pose: int = 0, grow: int = 0, prompts: str = "", **values: Any
    ) -> io.NodeOutput:
        painter = options.painter_from(values)
        rows = paired(pictures=pictures(image), masks=masks(mask), objects=lines(object))
        shared = {"seed": pose, "grow": grow, "prompts": parse_prompts(prompts), "models": chosen(values.get("models"))}
        plans = ((photo, pipeline.plan_to_paint(photo, hole, name=name, **shared), None) for photo, hole, name in rows)
        results = painted(plans, len(rows), painter, values)
        told = [replace(one, notes=(*describe_plan(one.plan), *one.notes)) for one in results if one.plan]
        return finished(told, tuple(result.plan for result in results))


class Remove(Node):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return sockets.schema(
            "Remove",
            "Remove",
            "",
            "Replaces objects, chosen by mask or by name, with the background behind them. Nothing new is planned.",
            inputs=[sockets.image_input(), *options.removal_inputs(), *_painting_inputs(), sockets.models_input()],
            outputs=[*sockets.result_outputs(), sockets.plan_output()],
            search_aliases=["erase", "clean up", "remove object", "inpaint"],
        )

    @classmethod
    def execute(cls, **values: Any) -> io.NodeOutput:
        painter = options.painter_from(values)
        rows = [(picture, plan, None) for picture, plan in removal_plans(values, painter)]
        results = [
            pipeline.with_removal_note(one, values["names"]) for one in painted(rows, len(rows), painter, values)
        ]
        return finished(results, tuple(result.plan for result in results))


NODES = [Complete, Remove]
