"""Carrying objects across their picture, for Move and Reshape: lift them, fill what they leave, set them down."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..compositing.cutout import lift
from ..compositing.load import Load
from ..compositing.staging import cut_by_frame, in_front, least_cut, lift_shadow, nearer, set_down
from ..compositing.warp import Warp
from ..image.canvas import Canvas
from ..image.geometry import Box, Size
from ..image.inputs import find_holes
from ..image.regions import Region
from ..loading.models import Models
from ..painting.grounding import shadow_strength, stands
from ..perception.scene import read_scene
from ..planning.removal import plan_background, read_behind
from ..selection.growth import Area
from ..selection.neighbours import grown, halo
from ..selection.things import NOWHERE, UNNAMED
from ..values import Progress, Report, Result, Scene
from ..vocabulary.classes import BY_ID
from ..vocabulary.names import counted
from .paint import Painter, paint

_LEAST_SHADOW = 0.3  # An object gets the contact shadow that it had, but at least this share of a whole one.
_COVERED = 0.6  # If the objects cover this share of a fill again, doubts about it do not matter.


def carry(
    picture: np.ndarray,
    loads: Sequence[Load],
    vacated: Area,
    names: Sequence[str] = (),
    *,
    copy: bool = False,
    seed: int = 0,
    painter: Painter | None = None,
    models: Models,
    progress: Progress | None = None,
) -> Result:
    """The picture with each load set down where its warp says, and with background, not `names`, in `vacated`."""
    frame: Size = (picture.shape[0], picture.shape[1])
    cleared, report = Result(picture, np.zeros(frame, bool)), Report()
    if not copy or any(load.shadow.box.area for load in loads):  # A shadow is measured against the bare ground.
        options: dict[str, Any] = {"seed": seed, "painter": painter, "models": models, "progress": progress}
        cleared, scene = vacate(picture, vacated, names, **options)
    if copy:  # The original may stand in front of its copy.
        scene = read_scene(picture, (), models)
    canvas = Canvas(picture if copy else cleared.picture)
    for load in sorted(loads, key=lambda load: load.warp.reach(load.outline.box).bottom):
        cutout = lift(picture, load.outline, load.softness).warped(load.warp, frame)
        outline, shadow = cutout.outline, None
        if load.shadow.box.area:
            lifted = lift_shadow(picture, cleared.picture, load.shadow, load.outline)
            shadow = lifted.warped(_along_the_ground(load), frame)
        grounding = max(shadow_strength(picture, load.outline), _LEAST_SHADOW)
        grounding *= stands(load.outline.box, scene.labels, frame)
        front, hidden = in_front(picture, outline, scene, models) if load.behind else (NOWHERE, Report())
        set_down(canvas, cutout, scene.labels, room=load.room, shadow=shadow, grounding=grounding, front=front)
        report += hidden + _missing_parts(load, outline, scene)
    if copy:
        return Result(canvas.picture, canvas.changed, report)
    shows = canvas.changed[vacated.mask].mean() < _COVERED
    return Result(canvas.picture, canvas.changed | cleared.changed, cleared.report + report if shows else report)


def vacate(
    picture: np.ndarray,
    area: Area,
    names: Sequence[str],
    *,
    seed: int,
    painter: Painter | None,
    models: Models,
    progress: Progress | None,
) -> tuple[Result, Scene]:
    """The picture with background in an area, and its scene. Only a checkpoint's work is checked."""
    holes = find_holes(area.mask)
    (scene, hidden), painter = read_behind(picture, holes, models), painter or Painter()
    planned = plan_background(picture, holes, models, [each for each in names if each != UNNAMED] or hidden, scene)
    planned = replace(planned, protected=area.protected, relit=area.relit)
    painter = painter if painter.inpainter else replace(painter, check=False, retries=0)
    (result,) = paint(picture, planned, [seed], painter=painter, models=models, progress=progress)
    return replace(result, report=Report(doubted=result.report.doubted)), replace(scene, labels=planned.layout)


def _along_the_ground(load: Load) -> Warp:
    """A shadow follows its object's foot and size. It neither turns nor mirrors, since the light stays."""
    old, new = load.outline.box, load.warp.reach(load.outline.box)
    shift = ((new.left + new.right - old.left - old.right) / 2, new.bottom - old.bottom)
    return Warp.about(((old.left + old.right) / 2, old.bottom), (load.warp.zoom,) * 2, shift=shift)


def _missing_parts(load: Load, new: Region, scene: Scene) -> Report:
    """What the photo never showed of an object and now would, and what the frame cuts off its `new` outline."""
    outline, frame, notes = load.outline, scene.size, []
    least = least_cut(outline)
    cuts = cut_by_frame(outline, frame)
    inner = Box(3, 3, frame[1] - 3, frame[0] - 3)
    moved = (load.warp.carried(grown(cut, 1, [], frame), frame) for cut in cuts.values())
    if any(each.on(inner.intersect(each.box)).sum() > least for each in moved):
        notes.append("The frame cut it off, and that edge now shows. Complete can paint the missing part.")
    if cut_by_frame(new, frame).keys() - cuts.keys():
        notes.append("A part of it now lies outside the frame.")
    around = grown(outline, halo(outline, frame) / 2 + max(frame) / 100, [], frame)
    if front := nearer(scene, around, least * max(frame) / 70):
        names = counted(BY_ID[each.category].words for each in front)
        notes.append(f"It may have been partly hidden by {names}. That part is missing: Complete can paint it.")
    return Report(doubted=tuple(notes))
