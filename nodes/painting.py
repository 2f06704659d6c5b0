"""Nodes that paint a plan, and check the result."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from comfy_api.latest import io
from torch import Tensor

from ..imcomplete_core import pipeline
from ..imcomplete_core.image.inputs import paired
from ..imcomplete_core.loading.models import Models
from ..imcomplete_core.painting.check import check_result
from ..imcomplete_core.values import Plan, Result
from . import options, sockets
from .comfy_inpainter import ComfyInpainter
from .convert import finished, pictures, progress, report, shown
from .models import Node, chosen


def painted(
    rows: Iterable[tuple[np.ndarray, Plan, np.ndarray | None]],
    count: int,
    painter: pipeline.Painter,
    values: dict[str, Any],
) -> list[Result]:
    """The variations of each of `count` rows of picture, plan and start."""
    seeds, models = pipeline.variation_seeds(values["seed"], values["variations"]), chosen(values.get("models"))
    results = []
    for index, (picture, plan, start) in enumerate(rows):
        bar = painter.inpainter.progress if isinstance(painter.inpainter, ComfyInpainter) else progress(index, count)
        results += pipeline.paint(picture, plan, seeds, painter=painter, start=start, models=models, progress=bar)
    return results


class _Paint(Node):
    @classmethod
    def execute(
        cls, image: Tensor, plan: tuple[Plan, ...], start: Tensor | None = None, **values: Any
    ) -> io.NodeOutput:
        rows = paired(pictures=pictures(image), plans=plan, starts=[None] if start is None else pictures(start))
        return finished(painted(rows, len(rows), options.painter_from(values), values))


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
                *options.variation_inputs(),
                *options.checkpoint_inputs(optional=False),
                *options.check_inputs(),
                io.Image.Input("start", optional=True, tooltip=start),
                sockets.models_input(),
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
                *options.variation_inputs(),
                *options.check_inputs(),
                sockets.models_input(),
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
            "Has the detector look at each hole: did the new object appear, and is the removed one gone?",
            inputs=[sockets.image_input("The painted picture."), sockets.plan_input(), sockets.models_input()],
            outputs=[
                io.Boolean.Output("passed", tooltip="Whether every hole of every picture passed."),
                io.String.Output("report", tooltip="One sentence for each object that was looked for."),
            ],
            is_output_node=True,
        )

    @classmethod
    def execute(cls, image: Tensor, plan: tuple[Plan, ...], models: Models | None = None) -> io.NodeOutput:
        rows = paired(pictures=pictures(image), plans=plan)
        verdicts = [check_result(pipeline.fitting(picture, own), own, chosen(models)) for picture, own in rows]
        passed = [all(verdict.passed for verdict in own) for own in verdicts]
        text = report([[verdict.sentence for verdict in own] or ["There is nothing to check."] for own in verdicts])
        return io.NodeOutput(all(passed), text, ui=shown(text) | {"passed": passed})


NODES = [PaintDiffusion, PaintBuiltin, CheckResult]
