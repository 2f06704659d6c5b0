"""Reshaping an object: one node for each stage."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from comfy_api.latest import io
from torch import Tensor

from ..imcomplete_core.contour.edit import Edit
from ..imcomplete_core.contour.filters import relative_total_variation
from ..imcomplete_core.contour.finish import STRENGTH, plan_finish
from ..imcomplete_core.contour.preview import draw_cues, draw_edit
from ..imcomplete_core.image.geometry import MAP_SIDE, at_most, resize
from ..imcomplete_core.image.pictures import rgb, to_array, to_tensor
from ..imcomplete_core.jobs.reshape import METHODS, Prepared, plan_reshape, prepare_reshape, render_reshape
from ..imcomplete_core.loading.models import Models
from ..imcomplete_core.perception.depth import estimate_depth
from . import sockets
from .convert import PREVIEW_SIDE, batch, each, finished, masks, paired, pictures, progress, report, shown
from .models import Node, chosen
from .objects import scale_input
from .options import RARE, given
from .planning import planned

EDIT = io.Custom("IMCOMPLETE_EDIT")
CUES = io.Custom("IMCOMPLETE_CUES")
CHANGES = ("tolerance", "scale", "width", "height", "method")


def _edit_input() -> io.Input:
    return EDIT.Input("edit", tooltip="From Edit Outline.")


def edit_output() -> io.Output:
    return EDIT.Output("edit", tooltip="Each object's old and new outline.")


def depth_input() -> io.Input:
    return io.Image.Input("depth", optional=True, tooltip="Any depth picture of the frame. Unwired, it is estimated.")


def change_inputs() -> list[io.Input]:
    offset = "Moves the whole outline outward by this many pixels, or inward when negative."
    tolerance = "How many pixels the old outline may be off. Raise it if a line or a sliver of the object is left."
    return [
        io.Int.Input("offset", default=0, min=-4096, max=4096, tooltip=offset),
        sockets.mask_input("new_outline", "The object as it should be, in place of the old outline.", optional=True),
        sockets.mask_input("grow", "Painted where the object should extend.", optional=True),
        sockets.mask_input("shrink", "Painted where it should be cut away. It wins over grow.", optional=True),
        io.Int.Input("tolerance", default=0, min=0, max=1024, optional=True, advanced=True, tooltip=tolerance),
    ]


def warp_inputs() -> list[io.Input]:
    method = "warp carries the object's own pixels, and contour paints only the difference. auto takes what suits."
    return [
        scale_input("scale", "Times its size. It keeps its footing.", optional=True),
        scale_input("width", "Times its width. A face keeps its shape.", optional=True),
        scale_input("height", "Times its height. A face keeps its shape.", optional=True),
        io.Combo.Input("method", options=list(METHODS), default=METHODS[0], tooltip=method, **RARE),
    ]


def frames(image: Tensor | None) -> Sequence[np.ndarray | None]:
    return [None] if image is None else pictures(image)


def change_masks(values: dict[str, Any]) -> dict[str, list[Any]]:
    """The batches of new outlines, grow masks and shrink masks."""
    return {f"{key} masks": masks(values.get(key)) for key in ("new_outline", "grow", "shrink")}


def previews(rows: Sequence[tuple[Any, ...]]) -> Tensor:
    return batch([draw_edit(picture, edit.of(picture), PREVIEW_SIDE) for picture, edit in rows])


class EditOutline(Node):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return sockets.schema(
            "EditOutline",
            "Edit Outline",
            "reshape",
            "Says how an outline changes: by a scale, an offset, a new outline, or painted grow and shrink masks.",
            inputs=[
                sockets.image_input(),
                sockets.mask_input("old_outline", "The object as it is. Separate pieces are separate objects."),
                *change_inputs(),
                *warp_inputs(),
                sockets.models_input(),
            ],
            outputs=[
                edit_output(),
                io.Mask.Output("inclusion", tooltip="The objects with their grown areas: the new outline."),
                io.Mask.Output("adjusted", tooltip="The grown and the shrunk areas together."),
            ],
        )

    @classmethod
    def execute(cls, image: Tensor, old_outline: Any, offset: int, **values: Any) -> io.NodeOutput:
        rows = paired(pictures=pictures(image), outlines=masks(old_outline), **change_masks(values))
        shared: dict[str, Any] = given(values, *CHANGES) | {"offset": offset, "models": chosen(values.get("models"))}
        edits = tuple(
            plan_reshape(own, old, new, grow=grow, shrink=shrink, **shared)
            for own, old, new, grow, shrink in each(rows)
        )
        outputs = batch([edit.inclusion() > 0 for edit in edits]), batch([edit.adjusted() for edit in edits])
        return io.NodeOutput(edits, *outputs, ui=shown(report([edit.report.lines for edit in edits])))


class PreviewEdit(Node):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return sockets.schema(
            "PreviewEdit",
            "Preview Edit",
            "reshape",
            "Shows the grown area in blue, the shrunk area in orange, and the new outline in white.",
            inputs=[sockets.image_input(), _edit_input()],
            outputs=[io.Image.Output("preview", tooltip=f"The drawing, at most {PREVIEW_SIDE} pixels long.")],
            is_output_node=True,
        )

    @classmethod
    def execute(cls, image: Tensor, edit: tuple[Edit, ...]) -> io.NodeOutput:
        preview = previews(paired(pictures=pictures(image), edits=edit))
        return io.NodeOutput(preview, ui=shown(image=preview))


class StructureImage(Node):
    @classmethod
    def define_schema(cls) -> io.Schema:
        size = "The longer side to work at. A smaller one smooths coarser texture away."
        return sockets.schema(
            "StructureImage",
            "Structure Image",
            "reshape",
            "Smooths texture away and keeps edges, by relative total variation.",
            inputs=[sockets.image_input(), io.Int.Input("size", default=MAP_SIDE, min=64, max=2048, tooltip=size)],
            outputs=[io.Image.Output("structure", tooltip="The structure image, no longer than size.")],
        )

    @classmethod
    def execute(cls, image: Tensor, size: int) -> io.NodeOutput:
        photos = (rgb(picture, at_most(picture.shape, size)) for picture in each(pictures(image)))
        with torch.no_grad():
            return io.NodeOutput(batch([to_array(relative_total_variation(to_tensor(photo))) for photo in photos]))


class EstimateDepth(Node):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return sockets.schema(
            "EstimateDepth",
            "Estimate Depth",
            "reshape",
            "Relative depth, from the pack's own head or from the depth model chosen in Load Models.",
            inputs=[sockets.image_input(), sockets.models_input()],
            outputs=[io.Image.Output("depth", tooltip="White is far. It has the picture's size.")],
        )

    @classmethod
    def execute(cls, image: Tensor, models: Models | None = None) -> io.NodeOutput:
        depths = [
            resize(estimate_depth(rgb(picture, at_most(picture.shape, MAP_SIDE)), chosen(models)), picture.shape[:2])
            for picture in each(pictures(image))
        ]
        return io.NodeOutput(batch([rgb(depth[..., None]) for depth in depths]))


class CompleteCues(Node):
    @classmethod
    def define_schema(cls) -> io.Schema:
        structure = "A structure image of the frame. Unwired, each crop gets its own, which is sharper."
        return sockets.schema(
            "CompleteCues",
            "Complete Cues",
            "reshape",
            "Makes the edit's warps. Then continues structure and depth into what is left to grow or to uncover.",
            inputs=[
                sockets.image_input(),
                _edit_input(),
                io.Image.Input("structure", optional=True, tooltip=structure),
                depth_input(),
                sockets.models_input(),
            ],
            outputs=[
                CUES.Output("cues", tooltip="The picture, the edit and its completed cues, for Render Contour."),
                io.Image.Output("structure", tooltip="The completed structure image of each crop, to look at."),
                io.Image.Output("depth", tooltip="The completed depth of each crop, to look at."),
            ],
        )

    @classmethod
    def execute(cls, image: Tensor, edit: tuple[Edit, ...], models: Models | None = None, **cues: Any) -> io.NodeOutput:
        depths, structures = frames(cues.get("depth")), frames(cues.get("structure"))
        rows = paired(pictures=pictures(image), edits=edit, depths=depths, structures=structures)
        prepared = tuple(
            prepare_reshape(picture, own, depth=depth, structure=structure, models=chosen(models))
            for picture, own, depth, structure in each(rows)
        )
        drawings = [draw_cues(own.warped.picture, own.sites, PREVIEW_SIDE) for own in prepared]
        return io.NodeOutput(prepared, *map(batch, zip(*drawings, strict=True)))


class RenderContour(Node):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return sockets.schema(
            "RenderContour",
            "Render Contour",
            "reshape",
            "Paints the adjusted area from its cues, with the picture's own detail at full resolution.",
            inputs=[CUES.Input("cues", tooltip="From Complete Cues."), sockets.models_input()],
            outputs=sockets.result_outputs(),
        )

    @classmethod
    def execute(cls, cues: tuple[Prepared, ...], models: Models | None = None) -> io.NodeOutput:
        return finished([render_reshape(row, chosen(models), progress(i, len(cues))) for i, row in enumerate(cues)])


class PlanFinish(Node):
    @classmethod
    def define_schema(cls) -> io.Schema:
        words = "What the object is, such as 'green velvet sofa'. Left empty, its class is used."
        return sockets.schema(
            "PlanFinish",
            "Plan Reshape Finish",
            "reshape",
            "Gives the grown and shrunk areas their prompts. Send the plan to Paint with Diffusion, with the "
            f"reshaped picture as both image and start, at a denoise of about {STRENGTH}.",
            inputs=[
                sockets.image_input("The picture as it was before the edit."),
                _edit_input(),
                io.String.Input("object", default="", tooltip=words),
                sockets.models_input(),
            ],
            outputs=[sockets.plan_output()],
        )

    @classmethod
    def execute(cls, image: Tensor, edit: tuple[Edit, ...], object: str, models: Models | None = None) -> io.NodeOutput:
        rows = paired(pictures=pictures(image), edits=edit)
        return planned([plan_finish(picture, own.of(picture), chosen(models), object) for picture, own in each(rows)])


NODES = [
    EditOutline,
    PreviewEdit,
    StructureImage,
    EstimateDepth,
    CompleteCues,
    RenderContour,
    PlanFinish,
]
