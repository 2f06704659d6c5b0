"""The inputs that say which object a job takes out of its place, and which one it puts in."""

from typing import Any

import numpy as np
from comfy_api.latest import io

from ..imcomplete_core.compositing.load import SCALES
from ..imcomplete_core.image.geometry import resize
from ..imcomplete_core.image.pictures import alpha_of, rgb
from ..imcomplete_core.jobs.place import Prop, is_backdrop, read_prop
from .convert import masks, paired, pictures
from .models import chosen
from .options import RARE
from .painter import painter_from, progress_of
from .sockets import mask_input


def subject_inputs() -> list[io.Input]:
    return [
        mask_input("marks", "A click or a stroke on the object, or a loop around it.", optional=True),
        io.String.Input("names", default="", tooltip='Or the object\'s name, such as "dog" or "the left person".'),
        mask_input("mask", "Or the object itself, painted over. Only the picture under it is taken.", optional=True),
        mask_input(
            "shadow", "The object's shadow, if it is not found or the object is given as a mask.", optional=True
        ),
    ]


def subject_batches(values: dict[str, Any]) -> dict[str, list[Any]]:
    """The batches of masks, marks and shadows."""
    return {
        "masks": masks(values.get("mask")),
        "marks": masks(values.get("marks")),
        "shadows": masks(values.get("shadow")),
    }


def spot_input() -> io.Input:
    return mask_input("mask", "The spot, painted as large as the object should be, down to where it stands.")


def object_input() -> io.Input:
    tooltip = 'What to paint: any text, such as "brass lantern". ";" separates spots, and each line is one picture.'
    return io.String.Input(
        "object", default="", multiline=True, placeholder="object: empty for a guess", tooltip=tooltip
    )


def scale_input(name: str, tooltip: str, optional: bool = False) -> io.Input:
    return io.Float.Input(
        name, default=1.0, min=SCALES[0], max=SCALES[1], step=0.01, optional=optional, tooltip=tooltip
    )


def mirror_input() -> io.Input:
    return io.Boolean.Input("mirror", default=False, tooltip="Swap the object's left and right.")


def behind_input() -> io.Input:
    return io.Boolean.Input("behind", default=True, tooltip="Let it pass behind objects that stand nearer.", **RARE)


def source_inputs(optional: bool) -> list[io.Input]:
    return [
        io.Image.Input("source", optional=optional, tooltip="A cut-out, or another photo that shows the object."),
        io.Mask.Input("transparency", optional=True, tooltip="For a cut-out: the mask of its Load Image node."),
        mask_input("source_mask", "For a photo: the object's mask, a stroke on it or a loop around it.", optional=True),
        io.String.Input("pick", default="", optional=True, tooltip="Or its name in that photo. The largest is taken."),
    ]


def props(values: dict[str, Any]) -> list[Prop]:
    """The objects of `source_inputs`."""
    given = {"transparencies": masks(values.get("transparency")), "source masks": masks(values.get("source_mask"))}
    models, found = chosen(values.get("models")), []
    for source, clear, mask in paired(sources=pictures(values["source"]), **given):
        if clear is None and mask is not None and is_backdrop(mask > 0.5):  # Load Image's mask of a cut-out.
            clear, mask = mask, None
        if clear is not None and clear.any():
            source = np.dstack([rgb(source), alpha_of(source) * (1 - resize(clear, source.shape[:2]))])
        found.append(read_prop(source, mask, values.get("pick", ""), models))
    return found


def tools(values: dict[str, Any], index: int, count: int) -> dict[str, Any]:
    """The painter and the progress of picture `index` of `count`, as a job takes them."""
    painter = painter_from(values, index, count)
    return {"painter": painter, "progress": progress_of(painter, index, count)}
