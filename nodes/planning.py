"""One node for each stage of planning. Objects pass between them as text and silhouettes as masks."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from comfy_api.latest import io
from torch import Tensor

from ..imcomplete_core.image.geometry import Box
from ..imcomplete_core.image.inputs import as_mask, mask_notes, parse_prompts
from ..imcomplete_core.image.regions import union
from ..imcomplete_core.jobs.plan import read
from ..imcomplete_core.loading.models import Models
from ..imcomplete_core.planning.assemble import assemble_plan, split_silhouette, with_prompts
from ..imcomplete_core.planning.background import complete_background
from ..imcomplete_core.planning.missing import GuessedText, guess_objects
from ..imcomplete_core.planning.silhouette import draw_silhouettes
from ..imcomplete_core.planning.summary import describe_guesses, describe_plan, describe_scene
from ..imcomplete_core.values import Guess, Plan, Scene
from . import options, sockets
from .convert import batch, each, masks, paired, pictures, report, shown
from .models import Node, chosen


def planned(plans: Sequence[Plan], *more: Any) -> io.NodeOutput:
    """The output of a node that makes plans, followed by `more`."""
    return io.NodeOutput(tuple(plans), *more, ui=shown(report([describe_plan(plan).lines for plan in plans])))


def _guesses(text: str, scene: Scene, line: str, models: Models) -> tuple[Guess, ...]:
    """The guesses that Predict Object wrote `text` from, or else those that its `line` for this scene names."""
    kept = text.guesses if isinstance(text, GuessedText) else {}
    return kept[scene] if scene in kept else guess_objects(scene, models, line)


class ReadScene(Node):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return sockets.schema(
            "ReadScene",
            "Read Scene",
            "plan",
            "Erases the hole, then finds the objects and the background that are still visible.",
            inputs=[
                sockets.image_input(),
                sockets.mask_input("mask", "The hole, or several. What it covers is never looked at.", optional=True),
                options.grow_input(),
                sockets.models_input(),
            ],
            outputs=[sockets.SCENE.Output("scene", tooltip="The visible objects, a label map, and the holes.")],
        )

    @classmethod
    def execute(cls, image: Tensor, mask: Any = None, grow: int = 0, models: Models | None = None) -> io.NodeOutput:
        rows = paired(pictures=pictures(image), masks=masks(mask))
        scenes = tuple(read(picture, hole, grow=grow, models=chosen(models)) for picture, hole in each(rows))
        notes = [
            [describe_scene(scene), *["The mask is empty."] * (mask is not None and not scene.holes), *mask_notes(hole)]
            for scene, (_, hole) in zip(scenes, rows, strict=True)
        ]
        return io.NodeOutput(scenes, ui=shown(report(notes)))


class PredictObject(Node):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return sockets.schema(
            "PredictObject",
            "Predict Object",
            "plan",
            "Ranks 80 classes by how likely each is to be missing from the hole, and names one.",
            inputs=[
                sockets.scene_input(),
                options.object_input(),
                io.Int.Input("rank", default=0, min=0, max=79, tooltip="Which guess to take. 0 is the best."),
                sockets.models_input(),
            ],
            outputs=[
                io.String.Output("object", tooltip="The chosen object of each hole, as text that you can replace."),
                io.String.Output("guesses", tooltip="The five best guesses of each hole, with their probabilities."),
            ],
        )

    @classmethod
    def execute(cls, scene: tuple[Scene, ...], object: str, rank: int, models: Models | None = None) -> io.NodeOutput:
        rows = paired(scenes=scene, objects=object)
        guesses = [guess_objects(own, chosen(models), name, rank) for own, name in each(rows)]
        text = report([[f"Guesses: {describe_guesses(guess.candidates)}." for guess in own] for own in guesses])
        return io.NodeOutput(GuessedText.of([own for own, _ in rows], guesses), text, ui=shown(text))


class DrawSilhouette(Node):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return sockets.schema(
            "DrawSilhouette",
            "Draw Silhouette",
            "plan",
            "Draws the object's outline inside the hole. Words that name no object class get the whole hole.",
            inputs=[
                sockets.scene_input(),
                options.object_input(),
                sockets.seed_input("Another seed gives another pose."),
                sockets.models_input(),
            ],
            outputs=[io.Mask.Output("silhouette", tooltip="White where the new objects go. Edit it like any mask.")],
        )

    @classmethod
    def execute(cls, scene: tuple[Scene, ...], object: str, seed: int, models: Models | None = None) -> io.NodeOutput:
        models, drawn = chosen(models), []
        for own, name in each(paired(scenes=scene, objects=object)):
            regions = draw_silhouettes(own, _guesses(object, own, name, models), models, seed)
            drawn.append(union([region for region in regions if region], Box.of(own.size)))
        return io.NodeOutput(batch(drawn))


class CompleteBackground(Node):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return sockets.schema(
            "CompleteBackground",
            "Complete Background",
            "plan",
            "Continues the scene's regions through the hole, and any visible object that the hole cuts.",
            inputs=[sockets.scene_input(), sockets.models_input()],
            outputs=[sockets.LAYOUT.Output("background", tooltip="The completed label map, without new objects.")],
        )

    @classmethod
    def execute(cls, scene: tuple[Scene, ...], models: Models | None = None) -> io.NodeOutput:
        return io.NodeOutput(tuple(complete_background(own, chosen(models)) for own in each(scene)))


class AssemblePlan(Node):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return sockets.schema(
            "AssemblePlan",
            "Assemble Plan",
            "plan",
            "Lays the silhouette over the background, and gives each segment of the hole a prompt.",
            inputs=[
                sockets.scene_input(),
                sockets.LAYOUT.Input("background", tooltip="From Complete Background, for the same scene."),
                sockets.mask_input("silhouette", "The object's outline; the part inside a hole is used."),
                options.object_input(),
                options.prompts_input(optional=True),
                io.Boolean.Input(
                    "behind",
                    default=True,
                    tooltip="Let the object pass behind visible ones that stand nearer. Off keeps it whole.",
                    **options.RARE,
                ),
                sockets.models_input(),
            ],
            outputs=[sockets.plan_output()],
        )

    @classmethod
    def execute(
        cls,
        scene: tuple[Scene, ...],
        background: tuple[np.ndarray, ...],
        silhouette: Any,
        object: str,
        prompts: str = "",
        behind: bool = True,
        models: Models | None = None,
    ) -> io.NodeOutput:
        rows = paired(scenes=scene, backgrounds=background, silhouettes=masks(silhouette), objects=object)
        plans = []
        for own, layout, outline, name in each(rows):
            regions = split_silhouette(own, as_mask(outline, own.size, "silhouette"))
            guesses = _guesses(object, own, name, chosen(models))
            plans.append(assemble_plan(own, layout, guesses, regions, parse_prompts(prompts), behind))
        return planned(plans)


class EditPrompts(Node):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return sockets.schema(
            "EditPrompts",
            "Edit Prompts",
            "plan",
            "Rewords the prompts of any segments of a plan.",
            inputs=[sockets.plan_input(), options.prompts_input()],
            outputs=[sockets.plan_output()],
        )

    @classmethod
    def execute(cls, plan: tuple[Plan, ...], prompts: str) -> io.NodeOutput:
        return planned([with_prompts(own, parse_prompts(prompts)) for own in plan])


NODES = [ReadScene, PredictObject, DrawSilhouette, CompleteBackground, AssemblePlan, EditPrompts]
