"""Nodes that choose objects, and the inputs that they share with the jobs."""

from typing import Any

import numpy as np
from comfy_api.latest import io
from torch import Tensor

from ..imcomplete_core.errors import ImCompleteError
from ..imcomplete_core.image.inputs import as_mask
from ..imcomplete_core.jobs.select import BLEMISH, OBJECT, described, select
from ..imcomplete_core.selection.edges import soft_mask
from ..imcomplete_core.selection.preview import draw_selection
from ..imcomplete_core.selection.selector import MAIN, select_in_scene
from ..imcomplete_core.values import Scene
from . import sockets
from .convert import PREVIEW_SIDE, batch, each, masks, paired, pictures, report, shown
from .models import Node, chosen
from .options import RARE, given


def name_input() -> io.Input:
    tooltip = "The object to pick, such as 'sofa' or 'the left dog', or several: 'dog, cat'."
    return io.String.Input("name", default="", tooltip=tooltip)


def names_input() -> io.Input:
    return io.String.Input("names", default="", tooltip='Objects to find, such as "person, car" or "the left dog".')


def scribble_input() -> io.Input:
    return sockets.mask_input("scribble", "A rough stroke on each object to pick, or a loop around it.", optional=True)


def choice_inputs(readings: tuple[str, ...], tooltip: str) -> list[io.Input]:
    """What a mask stands for, and how to choose among what is found."""
    which = 'Only these: numbers from the preview of Select, such as "1, 3", or "largest", "left" and so on.'
    main = "Leave the main subjects. With no names and no mask, every other person is chosen."
    return [
        io.Combo.Input("select", list(readings), default=readings[0], optional=True, tooltip=tooltip),
        io.String.Input("which", default="", optional=True, tooltip=which),
        io.Boolean.Input("keep_main", default=False, optional=True, tooltip=main),
        sockets.mask_input("keep", "Not this: a stroke on each thing that must stay, or a loop around it.", True),
        io.Boolean.Input("shadows", default=True, tooltip="Find the chosen objects' shadows and reflections.", **RARE),
    ]


def choices(values: dict[str, Any], mask: Any, **more: list[Any]) -> list[tuple[Any, ...]]:
    """For each picture: itself, its mask, the keywords of `select` from `choice_inputs`, and its item of `more`.

    Load Image always gives a mask. So beside names, one that is painted nowhere in the batch counts as none, while
    an unpainted one among painted ones leaves its picture alone.
    """
    painted, kept = masks(mask), masks(values.get("keep"))
    if values.get("keep_main"):
        if _any_painted(kept):
            raise ImCompleteError("Either paint what to keep or turn on keep_main, not both.")
        kept = [MAIN]
    if (values["names"].strip() or values.get("keep_main") or _any_painted(kept)) and not _any_painted(painted):
        painted = [None]
    elif painted[0] is None:
        painted = [np.zeros((1, 1))]
    shared = given(values, "names", "select", "which", "shadows") | {"models": chosen(values.get("models"))}
    rows = paired(pictures=pictures(values["image"]), masks=painted, keeps=kept, **more)
    return [(picture, own, shared | {"keep": keep}, *rest) for picture, own, keep, *rest in rows]


def _any_painted(batch: list[Any]) -> bool:
    return any(own is not None and as_mask(own, own.shape).any() for own in batch if not isinstance(own, str))


class Select(Node):
    @classmethod
    def define_schema(cls) -> io.Schema:
        marks = "A click or a stroke on each object, or a loop or a box around it. With names, it chooses among them."
        reading = "What the marks point at: an object, or the scratch, wire, dust or lettering under a loose stroke."
        return sockets.schema(
            "Select",
            "Select",
            "",
            "Outlines the objects that you point at or name, and finds their shadows.",
            inputs=[
                sockets.image_input(),
                sockets.mask_input("marks", marks, optional=True),
                names_input(),
                *choice_inputs((OBJECT, BLEMISH), reading),
                sockets.models_input(),
            ],
            outputs=[
                io.Mask.Output("mask", tooltip="Exactly the chosen objects."),
                io.Mask.Output("shadow", tooltip="Their shadows and reflections."),
                io.Mask.Output("matte", tooltip="The objects with soft edges and hair, for a cut-out."),
                io.Image.Output("preview", tooltip="What was chosen, with the numbers that `which` takes."),
                io.String.Output("report", tooltip="What was chosen, and what was not found."),
            ],
            search_aliases=["segment", "sam", "mask object", "cut out"],
        )

    @classmethod
    def execute(cls, marks: Tensor | None = None, **values: Any) -> io.NodeOutput:
        found = [(picture, select(picture, own, **choice)) for picture, own, choice in each(choices(values, marks))]
        text = report([described(own) for _, own in found])
        preview = batch([draw_selection(picture, own, PREVIEW_SIDE) for picture, own in found])
        objects, shadows = batch([own.mask for _, own in found]), batch([own.shadow_mask for _, own in found])
        mattes = batch([soft_mask(picture, own.regions) for picture, own in found])
        return io.NodeOutput(objects, shadows, mattes, preview, text, ui=shown(text, preview))


class PickObject(Node):
    @classmethod
    def define_schema(cls) -> io.Schema:
        which = "0 takes every match, 1 the largest alone, 2 the second largest, and so on."
        return sockets.schema(
            "PickObject",
            "Pick Object",
            "reshape",
            "Takes an object's rough outline from the scene, by its name or by a scribble. Select gives a crisp one.",
            inputs=[
                sockets.scene_input(),
                name_input(),
                io.Int.Input("which", default=0, min=0, max=99, tooltip=which),
                scribble_input(),
            ],
            outputs=[io.Mask.Output("mask", tooltip="The picked objects of each picture.")],
        )

    @classmethod
    def execute(cls, scene: tuple[Scene, ...], name: str, which: int, scribble: Any = None) -> io.NodeOutput:
        rows = paired(scenes=scene, scribbles=masks(scribble))
        found = [select_in_scene(own, name, as_mask(marks, own.size, "scribble"), which) for own, marks in rows]
        return io.NodeOutput(batch([own.mask for own in found]), ui=shown(report(list(map(described, found)))))


NODES = [Select, PickObject]
