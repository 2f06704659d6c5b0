"""What a plan keeps of the picture inside and beside its holes: relit ground, and the objects next to them."""

from dataclasses import replace

import numpy as np

from ..image.canvas import Canvas
from ..image.regions import Region
from ..selection.things import without
from ..values import HolePlan, Plan, Result


def relit_first(picture: np.ndarray, plan: Plan) -> tuple[np.ndarray, Plan]:
    """The picture with the plan's relit shadows on it, and the plan of what is then left to paint."""
    if not plan.relit:
        return picture, plan
    canvas, done = Canvas(picture), [layer.region for layer in plan.relit]
    for layer in plan.relit:
        canvas.put(layer)
    return canvas.picture, replace(plan, holes=tuple(_outside(hole, done) for hole in plan.holes), relit=())


def keep_protected(result: Result, picture: np.ndarray, plan: Plan) -> Result:
    """A result of painting `picture`, in place, with the protected pixels as they were and the relit ones `changed`."""
    for layer in plan.relit:
        result.changed[layer.region.box.slices] |= layer.region.mask
    for region in plan.protected:
        np.copyto(result.picture[region.box.slices], picture[region.box.slices], where=region.mask[..., None])
        result.changed[region.box.slices] &= ~region.mask
    return result


def _outside(hole: HolePlan, done: list[Region]) -> HolePlan:
    segments = (replace(segment, region=without(segment.region, done)) for segment in hole.segments)
    return replace(hole, region=without(hole.region, done), segments=tuple(s for s in segments if s.region.box.area))
