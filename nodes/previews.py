"""Nodes that show plans, and choose between them."""

from itertools import product

import numpy as np
from comfy_api.latest import io
from comfy_execution.graph_utils import ExecutionBlocker
from torch import Tensor

from ..imcomplete_core.errors import ImCompleteError
from ..imcomplete_core.jobs.paint import fitting, variation_seeds
from ..imcomplete_core.loading.models import Models
from ..imcomplete_core.planning.missing import guess_objects
from ..imcomplete_core.planning.planner import make_plan
from ..imcomplete_core.planning.preview import draw_attention, draw_plan, draw_scene
from ..imcomplete_core.planning.summary import describe_plan
from ..imcomplete_core.values import Plan, Scene
from . import options, sockets
from .convert import PREVIEW_SIDE, batch, each, paired, pictures, report, shown
from .models import Node, chosen
from .planning import planned


def _preview_output(name: str, what: str) -> io.Output:
    return io.Image.Output(name, tooltip=f"{what}, at most {PREVIEW_SIDE} pixels long.")


class PreviewPlan(Node):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return sockets.schema(
            "PreviewPlan",
            "Preview Plan",
            "plan",
            "Draws the plan over the photo, with each segment's name.",
            inputs=[sockets.image_input(), sockets.plan_input()],
            outputs=[_preview_output("preview", "The drawing")],
            is_output_node=True,
        )

    @classmethod
    def execute(cls, image: Tensor, plan: tuple[Plan, ...]) -> io.NodeOutput:
        rows = paired(pictures=pictures(image), plans=plan)
        preview = batch([draw_plan(fitting(picture, own), own, PREVIEW_SIDE) for picture, own in each(rows)])
        return io.NodeOutput(preview, ui=shown(report([describe_plan(own).lines for _, own in rows]), preview))


class ExplainGuess(Node):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return sockets.schema(
            "ExplainGuess",
            "Explain Guess",
            "plan",
            "Shows which visible things the guess attended to.",
            inputs=[sockets.image_input(), sockets.scene_input(), sockets.models_input()],
            outputs=[
                _preview_output("why", "Each visible object with its share of the attention"),
                _preview_output("seen", "The objects and regions that were read"),
            ],
            is_output_node=True,
            search_aliases=["why", "attention", "preview scene"],
        )

    @classmethod
    def execute(cls, image: Tensor, scene: tuple[Scene, ...], models: Models | None = None) -> io.NodeOutput:
        why, seen = [], []
        for picture, own in each(paired(pictures=pictures(image), scenes=scene)):
            why.append(draw_attention(fitting(picture, own), own, guess_objects(own, chosen(models)), PREVIEW_SIDE))
            seen.append(draw_scene(picture, own, PREVIEW_SIDE))
        return io.NodeOutput(batch(why), batch(seen), ui=shown(image=batch(why)))


class PlanAlternatives(Node):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return sockets.schema(
            "PlanAlternatives",
            "Plan Alternatives",
            "plan",
            "Makes one plan for each of the best guesses, or several poses of an object that you name.",
            inputs=[
                sockets.image_input(),
                sockets.scene_input(),
                options.object_input(),
                io.Int.Input("count", default=3, min=1, max=16, tooltip="Plans for each picture."),
                sockets.seed_input("The first silhouette's seed. Each further plan takes the next."),
                sockets.models_input(),
            ],
            outputs=[
                sockets.PLAN.Output("plans", tooltip="A batch of plans, best first. Pick one, or paint them all."),
                _preview_output("previews", "Each plan over the photo"),
            ],
        )

    @classmethod
    def execute(
        cls, image: Tensor, scene: tuple[Scene, ...], object: str, count: int, seed: int, models: Models | None = None
    ) -> io.NodeOutput:
        rows = paired(pictures=pictures(image), scenes=scene, objects=object)
        plans, drawn = [], list[np.ndarray]()
        for (picture, own, name), (rank, pose) in each(list(product(rows, enumerate(variation_seeds(seed, count))))):
            plans.append(make_plan(own, chosen(models), name, pose, rank))
            drawn.append(draw_plan(fitting(picture, own), plans[-1], PREVIEW_SIDE, f"index {len(drawn)}"))
        previews = batch(drawn)
        said = [describe_plan(plan) for plan in plans]
        listing = [f"Index {index}: {' '.join(own.done + own.notes)}" for index, own in enumerate(said)]
        listing += dict.fromkeys(guesses for own in said for guesses in own.found)
        return io.NodeOutput(tuple(plans), previews, ui=shown("\n".join(listing), previews))


class PickPlan(Node):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return sockets.schema(
            "PickPlan",
            "Pick Plan",
            "plan",
            "Takes one plan from a batch.",
            inputs=[
                sockets.PLAN.Input("plans", tooltip="A batch of plans, as from Plan Alternatives."),
                io.Int.Input(
                    "index",
                    default=0,
                    min=-1,
                    max=4095,
                    tooltip="Which one, counted from 0. At -1 the graph stops here.",
                ),
            ],
            outputs=[sockets.plan_output()],
        )

    @classmethod
    def execute(cls, plans: tuple[Plan, ...], index: int) -> io.NodeOutput:
        if index < 0:
            waiting = f"Nothing is painted yet. Set index to the plan that you like, 0 to {len(plans) - 1}, and run."
            return io.NodeOutput(ExecutionBlocker(None), ui=shown(waiting))
        if index >= len(plans):
            raise ImCompleteError(f"There is no plan {index}. Choose an index from 0 to {len(plans) - 1}.")
        return planned([plans[index]])


NODES = [PlanAlternatives, PickPlan, PreviewPlan, ExplainGuess]
