"""Remove: replacing objects, chosen by mask, by name or by pointing, with the background behind them."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..errors import ImCompleteError
from ..image.inputs import EMPTY_MASK, as_mask, as_picture, find_holes, mask_notes
from ..image.regions import Region
from ..loading.models import Models
from ..perception.scene import read_scene
from ..planning.planner import empty_plan
from ..planning.removal import plan_background
from ..selection.growth import grown_mask, removal_area
from ..selection.marks import is_thin_loop
from ..selection.things import UNNAMED, Selection
from ..values import Plan, Report, Result
from ..vocabulary.classes import BY_ID
from ..vocabulary.names import counted
from ..vocabulary.requests import read_names
from . import select as selecting
from .paint import Painter, paint

MASK = "mask"
READINGS = (MASK, selecting.OBJECT, selecting.BLEMISH)
_LOOPS_LOOKED_AT = 8
_LOOP_KEPT = "The mask is a loop, and its inside was kept. To remove what it goes around, set select to 'object'."


def remove(
    image: Any,
    mask: Any = None,
    *,
    names: str = "",
    seed: int = 0,
    painter: Painter | None = None,
    models: Models | None = None,
    **choice: Any,
) -> Result:
    """Replace the mask, or the objects called `names` ("person, car"), with background. See `plan_removal`."""
    models = models or Models()
    planned = plan_removal(image, mask, names=names, models=models, **choice)
    return paint(image, planned, [seed], painter=removal_painter(painter, names), models=models)[0]


def removal_painter(painter: Painter | None, names: str) -> Painter:
    """The painter with its default settled: a built-in removal by mask is quick, so it is checked only on request."""
    painter = painter or Painter()
    return replace(painter, check=bool(painter.inpainter or names.strip())) if painter.check is None else painter


def plan_removal(
    image: Any,
    mask: Any = None,
    *,
    names: str = "",
    select: str = MASK,
    keep: Any = None,
    which: str | int = "",
    shadows: bool = True,
    shadow: Any = None,
    grow: int | None = None,
    models: Models | None = None,
) -> Plan:
    """The background-only plan of `remove`.

    The mask is removed as it is, unless there are `names` or `select` is "object" or "blemish": then the choice is
    made as `select` makes it. It grows by `grow` pixels; by default objects take their halo and their belongings, and
    a mask does not grow. `shadow` is a mask of more to remove.
    """
    picture, models = as_picture(image), models or Models()
    shade = as_mask(shadow, picture.shape, "shadow mask")
    if select not in READINGS:
        raise ImCompleteError(f"Cannot select '{select}'. Choose one of: {', '.join(READINGS)}.")
    if select == MASK and not names.strip() and (mask is not None or keep is None):
        return _plan_by_mask(picture, mask, shade, keep, which, grow, models)
    kind = selecting.OBJECT if select == MASK else select
    chosen = selecting.select(
        picture, mask, names=names, keep=keep, which=which, select=kind, shadows=shadows, models=models
    )
    if not chosen.objects:
        left = ("The painted shadow is left too.",) if shade.any() else ()
        return empty_plan(picture.shape, chosen.report + Report(skipped=left))
    planned = _plan_of(picture, chosen, shade, (grow or 0) if kind == selecting.BLEMISH else grow, models)
    requests = read_names(names or "person")
    if mask is None and not which and not any(each.which or each.narrower for each in requests):
        absent = tuple(dict.fromkeys(each.category.words for each in requests if each.category))
        planned = replace(planned, absent=absent, spared=tuple(region.box for region in chosen.kept))
    return planned


def _plan_of(picture: np.ndarray, chosen: Selection, shade: np.ndarray, grow: int | None, models: Models) -> Plan:
    area = removal_area(picture, chosen, grow)
    taken = chosen.objects + (chosen.belongings if grow is None else ())
    avoided = dict.fromkeys(
        BY_ID[each.category].words for each in chosen.objects if each.category and each.name != UNNAMED
    )
    planned = plan_background(picture, find_holes(area.mask | shade), models, list(avoided))
    protected = tuple(replace(each, mask=each.mask & ~shade[each.box.slices]) for each in area.protected)
    report = Report(done=(f"Removed {counted(each.name for each in taken)}.",)) + chosen.report + planned.report
    return replace(planned, report=report, protected=protected, relit=() if shade.any() else area.relit)


def _plan_by_mask(
    picture: np.ndarray, mask: Any, shade: np.ndarray, keep: Any, which: str | int, grow: int | None, models: Models
) -> Plan:
    given, kept = as_mask(mask, picture.shape), selecting.read_keep(keep, picture.shape)
    if which or isinstance(kept, str):
        raise ImCompleteError(
            "A mask is removed as it is. To choose among objects, name them or set select to 'object'."
        )
    done = "Removed what the mask covers." if given.any() else "Removed only the painted shadow."
    if grow and given.any():
        given = grown_mask(given, read_scene(picture, (), models), grow)
    given = given | shade
    if not given.any():
        return empty_plan(picture.shape, Report(skipped=(EMPTY_MASK,)))
    if kept is not None and not (given := given & ~kept).any():
        return empty_plan(picture.shape, Report(skipped=("All of the mask is to be kept, so nothing is removed.",)))
    holes = find_holes(given)
    planned = plan_background(picture, holes, models)
    loops = (_LOOP_KEPT,) if any(is_thin_loop(hole, planned.size) for hole in holes[:_LOOPS_LOOKED_AT]) else ()
    report = Report(done=(done,), doubted=mask_notes(mask) + loops) + planned.report
    return replace(planned, report=report, protected=() if kept is None else (Region.of(kept),))
