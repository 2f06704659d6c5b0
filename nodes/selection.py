"""Nodes that choose objects."""

from typing import Any

from comfy_api.latest import io

from ..imcomplete_core.image.inputs import as_mask, paired
from ..imcomplete_core.selection.objects import select_objects
from ..imcomplete_core.values import Scene
from . import sockets
from .convert import batch, masks, report, shown
from .models import Node


def name_input() -> io.Input:
    tooltip = "The object to pick, such as 'sofa', or several: 'dog, cat'. It must be one of COCO's 80."
    return io.String.Input("name", default="", tooltip=tooltip)


def scribble_input() -> io.Input:
    return sockets.mask_input("scribble", "A rough stroke on each object to pick, or a loop around it.", optional=True)


class PickObject(Node):
    @classmethod
    def define_schema(cls) -> io.Schema:
        which = "0 takes every match, 1 the largest alone, 2 the second largest, and so on."
        return sockets.schema(
            "PickObject",
            "Pick Object",
            "reshape",
            "Takes an object's outline from the scene, by its name or by a rough scribble.",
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
        found = [select_objects(own, name, as_mask(marks, own.size, "scribble"), which) for own, marks in rows]
        counts = [len(own.objects) for own in found]
        notes = [
            own.report.lines or [f"Picked {n} object{'s' * (n > 1)}."] for own, n in zip(found, counts, strict=True)
        ]
        return io.NodeOutput(batch([own.mask for own in found]), ui=shown(report(notes)))


NODES = [PickObject]
