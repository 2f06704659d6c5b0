"""Reshape: giving an object another outline, by warping its own pixels or by painting what is new."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..compositing.load import check_scale
from ..contour.edit import Edit, edit_outlines, new_outline
from ..contour.finish import STRENGTH, plan_finish
from ..contour.lines import filled
from ..contour.render import render_sites
from ..contour.sites import Site, as_depth, prepare_sites
from ..contour.warping import fitted_warps, stretching_warps, warped_outlines, with_warps
from ..errors import ImCompleteError
from ..image.geometry import Box
from ..image.inputs import as_mask, as_picture
from ..image.masks import components
from ..image.regions import Region, joined
from ..loading.models import Models
from ..painting.loop import share_of
from ..selection.growth import Area
from ..selection.selector import select_objects
from ..selection.things import shared
from ..values import Progress, Report, Result
from ..vocabulary.names import counted
from .carry import carry
from .finish import finish
from .paint import Painter
from .subject import words_for

METHODS = ("auto", "warp", "contour")
_PICKED_TOLERANCE = 0.004  # Of the longer side: how far the outline of a picked object is taken to be off.
_NO_CHANGE = "No change is asked for, so the picture is unchanged. Set a scale or an offset, or paint the change."
_APART = "The new outline does not overlap the old one, and is not its shape. To move the object, use Move."


class Prepared(NamedTuple):
    """An edit whose warps are made in `warped`, and the crops in which the contour network paints the rest."""

    warped: Result
    edit: Edit
    sites: tuple[Site, ...]


def reshape(
    image: Any,
    old: Any = None,
    new: Any = None,
    *,
    depth: Any = None,
    seed: int = 0,
    painter: Painter | None = None,
    models: Models | None = None,
    **change: Any,
) -> Result:
    """Move an object's outline from the mask `old` to the mask `new`, or as the options of `plan_reshape` say.

    The painter fills what a warp uncovers, and its checkpoint adds a finish to what the contour network paints.
    """
    picture, models = as_picture(image), models or Models()
    edit = plan_reshape(picture, old, new, models=models, **change)
    return paint_reshape(picture, edit, depth=depth, seed=seed, painter=painter, models=models)


def plan_reshape(
    image: Any,
    old: Any = None,
    new: Any = None,
    *,
    name: str = "",
    scribble: Any = None,
    scale: float = 1,
    width: float = 1,
    height: float = 1,
    offset: int = 0,
    grow: Any = None,
    shrink: Any = None,
    tolerance: float = 0,
    method: str = METHODS[0],
    models: Models | None = None,
) -> Edit:
    """Each object's old and new outline, and how its pixels get from one to the other.

    The object is the mask `old`, which may be `tolerance` pixels off, or else is picked by `name` or `scribble`. Its
    new outline is `new`, or else the old one. That is made `scale` times as large, `width` times as wide and `height`
    times as tall, and moved outward by `offset`. Then the mask `grow` is added and `shrink` is cut.
    """
    if method not in METHODS:
        raise ImCompleteError(f"There is no method '{method}'. Choose {', '.join(METHODS)}.")
    check_scale(scale=scale, width=width, height=height)
    picture, models = as_picture(image), models or Models()
    given = {"old outline": old, "new outline": new, "scribble": scribble, "grow mask": grow, "shrink mask": shrink}
    before, outline, marks, added, cut = (as_mask(mask, picture.shape, label) for label, mask in given.items())
    stretch = (scale * width, scale * height)
    drawn, changes = outline.any(), bool(offset or added.any() or cut.any() or stretch != (1, 1))
    if new is None and not changes:
        return Edit.nothing(picture.shape, Report(skipped=(_NO_CHANGE,)))
    before, objects, report = filled(before), list[Region](), Report()
    if not before.any() and (name.strip() or marks.any()):
        picked = select_objects(picture, models, name, marks)
        if not picked.objects:
            return Edit.nothing(picture.shape, picked.report)
        objects, before = [each.region for each in picked.objects], picked.mask.copy()
        objects = _together(objects) if stretch != (1, 1) else objects
        for thing in picked.belongings:
            before[thing.region.box.slices] |= thing.region.mask
        tolerance = tolerance or _PICKED_TOLERANCE * max(before.shape)
        report = Report(found=(f"Picked {words_for(picked, name)}.",)) + picked.report
    outline, warps = filled(outline) if drawn or not changes else before, {}
    if stretch != (1, 1) and before.any():
        unstretched = edit_outlines(outline, outline, () if drawn else objects)
        warps = stretching_warps(picture, unstretched, scale, width, height, models)
        outline = warped_outlines(unstretched, warps)
    outline = new_outline(outline, filled(added, outline), filled(cut), offset)
    edit = edit_outlines(before, outline, objects, tolerance)
    edit = replace(edit, report=report + edit.report)
    if edit.report.skipped != report.skipped:
        return edit
    if method != "contour":
        stretched = bool(warps) and not (drawn or offset)
        warps = warps if stretched else fitted_warps(picture, edit, models, method == "warp")
        edit = with_warps(picture, edit, warps, models, outlined=bool(objects), behind=stretched)
    if not edit.loads and not (before & outline).any():
        raise ImCompleteError(_APART)
    return replace(edit, report=_account(edit) + edit.report)


def paint_reshape(
    picture: np.ndarray,
    edit: Edit,
    *,
    depth: Any = None,
    seed: int = 0,
    painter: Painter | None = None,
    models: Models,
    progress: Progress | None = None,
) -> Result:
    """The picture with the edit made."""
    first, second, third = (share_of(progress, index, 3) for index in range(3))
    prepared = prepare_reshape(picture, edit, depth=depth, seed=seed, painter=painter, models=models, progress=first)
    result = render_reshape(prepared, models, second)
    if not (painter and painter.inpainter and prepared.sites):
        return result
    plan = plan_finish(prepared.warped.picture, edit.rest or edit, models)
    return finish(result, plan, STRENGTH, painter, seed, models, third)


def prepare_reshape(
    picture: np.ndarray, edit: Edit, *, depth: Any = None, structure: Any = None, models: Models, **painting: Any
) -> Prepared:
    """Make an edit's warps, with `painting` as in `carry`, and complete the cues of what remains.

    `depth` and `structure` are pictures of the frame at any size, which replace our own.
    """
    warped = Result(picture, np.zeros(edit.of(picture).size, bool))
    if edit.loads:
        warped = carry(picture, edit.loads, Area(edit.vacated.on(Box.of(edit.size)), ()), models=models, **painting)
    return Prepared(warped, edit, prepare_sites(warped.picture, edit.rest or edit, models, as_depth(depth), structure))


def render_reshape(prepared: Prepared, models: Models, progress: Progress | None = None) -> Result:
    """The warped picture, with the contour network's part painted."""
    warped, edit, sites = prepared
    result = render_sites(warped.picture, edit.rest or edit, sites, models, progress) if sites else warped
    return Result(result.picture, result.changed | warped.changed, edit.report + warped.report)


def _together(regions: list[Region]) -> list[Region]:
    """Objects whose boxes overlap as one, so that a rider stays on the horse when both are scaled."""
    groups: list[Region] = []
    for region in regions:
        near = [each for each in groups if each.box.intersect(region.box).area]
        groups = [*(each for each in groups if each not in near), joined([*near, region])]
    return groups


def _account(edit: Edit) -> Report:
    """Which method does what, and what it is unlikely to do well."""
    done, rest = [], edit.rest or edit
    if edit.loads:
        done.append(f"Warped the pixels of {counted(['object'] * len(edit.loads))} to the new outline.")
    areas = {"grown": (rest.after > 0) & (rest.after != rest.before), "shrunk": (rest.after == 0) & (rest.before > 0)}
    if painted := [f"{count:,} pixels {how}" for how, area in areas.items() if (count := np.count_nonzero(area))]:
        done.append(f"Painted with the contour network: {' and '.join(painted)}.")
    old = Region.of(rest.before > 0)
    islands = [each for each in components(rest.after > 0) if not shared(each, old)]
    stray = f"{counted(['grown area'] * len(islands))} away from any object got the nearest one's material."
    return Report(done=tuple(done), doubted=(stray,) if islands else ())
