"""Nodes that paint a plan, and check the result."""

from typing import Any

from comfy_api.latest import io
from torch import Tensor

from ..imcomplete_core.jobs.paint import fitting
from ..imcomplete_core.loading.models import Models
from ..imcomplete_core.painting.check import check_report, check_result
from ..imcomplete_core.values import Plan
from . import filler, painter, sockets
from .convert import each, finished, paired, pictures, report, shown
from .diffusion import options as diffusion
from .models import Node, chosen


class _Paint(Node):
    @classmethod
    def execute(
        cls, image: Tensor, plan: tuple[Plan, ...], start: Tensor | None = None, **values: Any
    ) -> io.NodeOutput:
        rows = paired(pictures=pictures(image), plans=plan, starts=[None] if start is None else pictures(start))
        return finished(painter.painted(rows, len(rows), values))


class PaintDiffusion(_Paint):
    @classmethod
    def define_schema(cls) -> io.Schema:
        start = "A picture whose holes diffusion starts from. Unwired, it starts from the built-in painter's draft."
        return sockets.schema(
            "PaintDiffusion",
            "Paint with Diffusion",
            "paint",
            "Paints each segment of a plan with its own prompt, using your checkpoint. Only a crop is sampled.",
            inputs=[
                sockets.image_input(),
                sockets.plan_input(),
                *painter.variation_inputs(),
                *diffusion.checkpoint_inputs(optional=False),
                *painter.check_inputs(),
                io.Image.Input("start", optional=True, tooltip=start),
                sockets.models_input(),
                *painter.later_inputs(),
            ],
            outputs=sockets.result_outputs(),
        )


class PaintBuiltin(_Paint):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return sockets.schema(
            "PaintBuiltin",
            "Paint Built-in",
            "paint",
            "Paints a plan with no checkpoint: background from the photo's own texture, and a draft of the object.",
            inputs=[
                sockets.image_input(),
                sockets.plan_input(),
                *painter.variation_inputs(),
                *painter.check_inputs(),
                sockets.models_input(),
                *filler.later_inputs(),
            ],
            outputs=sockets.result_outputs(),
        )


class CheckResult(Node):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return sockets.schema(
            "CheckResult",
            "Check Result",
            "paint",
            "Has the detector look at the result: did the new object appear, and is what was removed gone?",
            inputs=[sockets.image_input("The painted picture."), sockets.plan_input(), sockets.models_input()],
            outputs=[
                io.Boolean.Output("passed", tooltip="Whether every hole of every picture passed."),
                io.String.Output("report", tooltip="What passed, what failed, and what could not be checked."),
            ],
            is_output_node=True,
        )

    @classmethod
    def execute(cls, image: Tensor, plan: tuple[Plan, ...], models: Models | None = None) -> io.NodeOutput:
        rows = paired(pictures=pictures(image), plans=plan)
        verdicts = [check_result(fitting(picture, own), own, chosen(models)) for picture, own in each(rows)]
        passed = [all(verdict.passed for verdict in own) for own in verdicts]
        said = [check_report(own, judged).lines for (_, own), judged in zip(rows, verdicts, strict=True)]
        text = report([own or ["Nothing was painted, so there is nothing to check."] for own in said])
        return io.NodeOutput(all(passed), text, ui=shown(text) | {"passed": passed})


NODES = [PaintDiffusion, PaintBuiltin, CheckResult]
