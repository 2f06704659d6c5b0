"""Nodes that hand a plan to other packs and to the artist's own sampler."""

from typing import Any

from comfy_api.latest import io

from ..imcomplete_core.errors import ImCompleteError
from ..imcomplete_core.image.geometry import Box
from ..imcomplete_core.painting.prompts import Style
from ..imcomplete_core.planning.preview import colour_map
from ..imcomplete_core.values import Plan
from . import sockets
from .convert import batch, shown
from .diffusion.options import wording_inputs
from .diffusion.regions import regional_conditioning
from .models import Node
from .segs import to_segs


def _only(plans: tuple[Plan, ...]) -> Plan:
    """The one plan of a batch, which variations repeat."""
    if any(plan is not plans[0] for plan in plans):
        raise ImCompleteError(f"This node takes one plan, but got {len(plans)}. Put Pick Plan before it.")
    return plans[0]


class PlanMaps(Node):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return sockets.schema(
            "PlanMaps",
            "Plan to Maps",
            "export",
            "Gives each plan's silhouette and hole as masks, and the whole frame as a colour map.",
            inputs=[sockets.plan_input()],
            outputs=[
                io.Mask.Output("silhouette", tooltip="White where the new objects go: the alpha of a cut-out."),
                io.Mask.Output("hole", tooltip="Everything that the plan repaints."),
                io.Image.Output("colour_map", tooltip="Every class in COCO's palette, for a segmentation ControlNet."),
            ],
        )

    @classmethod
    def execute(cls, plan: tuple[Plan, ...]) -> io.NodeOutput:
        colours = batch([colour_map(own.labels()) for own in plan])
        return io.NodeOutput(batch([own.silhouettes() for own in plan]), batch([own.hidden() for own in plan]), colours)


class PlanSegments(Node):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return sockets.schema(
            "PlanSegments",
            "Plan to Segments",
            "export",
            "Gives every segment of one plan as a mask and as Impact Pack's SEGS, in painting order.",
            inputs=[sockets.plan_input()],
            outputs=[
                io.Mask.Output("masks", tooltip="One mask for each segment; one empty mask if there is no hole."),
                io.SEGS.Output("segs", tooltip="The same segments, each labelled with its prompt."),
                io.String.Output("prompts", tooltip="One line for each segment."),
            ],
        )

    @classmethod
    def execute(cls, plan: tuple[Plan, ...]) -> io.NodeOutput:
        one = _only(plan)
        segments = [segment for hole in one.holes for segment in hole.segments]
        separate = [segment.region.on(Box.of(one.size)) for segment in segments] or [one.hidden()]
        text = "\n".join(segment.prompt for segment in segments)
        return io.NodeOutput(batch(separate), to_segs(one.size, segments), text, ui=shown(text))


class PlanConditioning(Node):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return sockets.schema(
            "PlanConditioning",
            "Plan to Conditioning",
            "export",
            "Gives each segment's prompt, masked to its region, for your own sampler on the whole picture.",
            inputs=[
                sockets.plan_input(),
                io.Clip.Input("clip", tooltip="The checkpoint's text encoder."),
                *wording_inputs(),
            ],
            outputs=[
                io.Conditioning.Output("positive", tooltip="One masked prompt for each segment."),
                io.Conditioning.Output("negative", tooltip="Your negative, and the classes that the plan removes."),
            ],
        )

    @classmethod
    def execute(cls, plan: tuple[Plan, ...], clip: Any, style: str, negative: str) -> io.NodeOutput:
        return io.NodeOutput(*regional_conditioning(clip, _only(plan), Style(style, negative)))


NODES = [PlanMaps, PlanSegments, PlanConditioning]
