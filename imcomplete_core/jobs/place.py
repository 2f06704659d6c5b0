"""Place: standing the artist's cut-out, or an object from another photo, in a marked spot."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..compositing.cutout import Cutout, lift
from ..compositing.given import read_given
from ..compositing.matching import light_of, relit, resampled_like
from ..compositing.staging import cut_by_frame, in_front, set_down
from ..compositing.warp import Warp
from ..contour.lines import filled
from ..errors import ImCompleteError
from ..image.canvas import Canvas, band_width
from ..image.geometry import Box, Size, at_most, resize
from ..image.inputs import EMPTY_MASK, as_mask, as_picture, find_holes
from ..image.masks import components, grow
from ..image.pictures import has_alpha, white
from ..image.regions import Region, joined
from ..loading.models import Models
from ..painting.grounding import stands
from ..perception.scene import read_scene
from ..planning.silhouette import fit_inside
from ..selection.marks import read_marks
from ..selection.neighbours import grown
from ..selection.selector import outline_in, select_objects
from ..selection.things import NOWHERE, UNNAMED, shared
from ..values import HolePlan, Plan, Progress, Report, Result, Segment
from ..vocabulary.classes import UNKNOWN
from .finish import finish
from .paint import Painter

STRENGTH = 0.3  # Of the diffusion finish: enough to relight the object, and too little to make it another.
_SMALL_SPOT = 0.04  # A spot with less than this share of the largest one's area is a slip of the brush.
_TINY = _RIM = 0.02  # Of the longer side.
_SOFT = 1.6  # An enlargement that shows.


@dataclass(frozen=True, eq=False)
class Prop:
    """An object to place, and the `light` of its own photo, if it came in one."""

    cutout: Cutout
    name: str = UNNAMED
    light: np.ndarray | None = None
    report: Report = Report()  # noqa: RUF009


def place(
    image: Any,
    mask: Any,
    source: Any,
    *,
    source_mask: Any = None,
    pick: str = "",
    models: Models | None = None,
    **options: Any,
) -> Result:
    """Stand the object of `source` in the mask. See `read_prop` for the source, and `place_prop` for the options."""
    models = models or Models()
    return place_prop(image, mask, read_prop(source, source_mask, pick, models), models=models, **options)


def read_prop(source: Any, mask: Any, pick: str, models: Models) -> Prop:
    """The object of a picture: the one called `pick`, the one that `mask` marks, or else all that is not transparent.

    With none of those it is the object that fills the picture, as in a product shot.
    """
    picture = as_picture(source)
    frame, marks = Box.of(picture.shape), as_mask(mask, picture.shape, "source mask")
    clear = picture[..., -1] < white(picture) / 2 if has_alpha(picture) else np.zeros(frame.size, bool)
    name, report = UNNAMED, Report()
    if pick.strip() or any(each.is_loop or not each.encloses for each in read_marks(marks)[:1]):
        chosen = select_objects(picture, models, pick, marks, which="" if marks.any() else 1)
        if not chosen.objects:
            raise ImCompleteError(f"There is nothing to place from the source. {' '.join(chosen.report.lines)}")
        outline, name = joined([each.region for each in chosen.objects + chosen.belongings]), pick.strip() or name
    elif marks.any():
        outline, _, _, report = read_given(picture, Region.of(marks), models)
    elif clear.any():
        outline = Region.of(~clear)
    else:
        outline = _main_object(picture, models)
        report = Report(doubted=("The source has no transparency or mask, so its main object was cut out.",))
    if not outline.box.area:
        raise ImCompleteError("The source shows no object. Give a cut-out with transparency, or mark the object in it.")
    if cut_by_frame(outline, frame.size) and not clear.any():
        report += Report(doubted=("The source's frame cuts the object off, and that edge may show.",))
    return Prop(lift(picture, outline), name, None if clear.any() else light_of(picture, outline.box), report)


def place_prop(
    image: Any,
    mask: Any,
    prop: Prop,
    *,
    mirror: bool = False,
    match: bool = True,
    behind: bool = True,
    seed: int = 0,
    painter: Painter | None = None,
    models: Models,
    progress: Progress | None = None,
) -> Result:
    """Stand a prop in each separate spot of the mask, as large as it fits.

    With `match` it takes the picture's light, sharpness and grain, and with `behind` it passes behind what stands
    nearer. A painter's checkpoint adds a finish.
    """
    picture = as_picture(image)
    canvas, marked = Canvas(picture), filled(as_mask(mask, picture.shape))
    if not marked.any():
        return Result(picture, canvas.changed, Report(skipped=(EMPTY_MASK,)))
    holes, scene, report, placed = find_holes(marked), read_scene(picture, (), models), prop.report, list[Region]()
    spots = [each for each in holes if each.area >= _SMALL_SPOT * holes[0].area]
    for spot in sorted(spots, key=lambda each: each.box.bottom):
        warp = _fitted(prop.cutout.outline, spot, canvas.size, mirror)
        cutout = prop.cutout.warped(warp, canvas.size)
        if match:
            cutout = resampled_like(relit(cutout, light_of(picture, spot.box), prop.light), picture, seed)
        outline, room = cutout.outline, grown(spot, band_width(canvas.size), [], canvas.size)
        front, hidden = in_front(picture, outline, scene, models) if behind else (NOWHERE, Report())
        set_down(canvas, cutout, scene.labels, room=room, front=front)
        size, tiny = f"{outline.box.width}x{outline.box.height}", _TINY * max(canvas.size)
        notes = {
            f"The source was enlarged {warp.zoom:.1f} times. A larger one would be sharper.": warp.zoom > _SOFT,
            "There is no ground at its foot, so it has no shadow.": not stands(outline.box, scene.labels, canvas.size),
            "It is tiny. Paint the spot as large as the object should be.": max(outline.box.size) < tiny,
            "A much smaller mark beside the spot was left as it is.": len(spots) < len(holes),
        }
        report += Report(done=(f"Placed the object at {size} pixels.",), doubted=tuple(filter(notes.get, notes)))
        report, placed = report + hidden, [*placed, outline]
    result = Result(canvas.picture, canvas.changed, report)
    if not (painter and painter.inpainter):
        return result
    parts = (HolePlan(each, (), (Segment(UNKNOWN, prop.name, each),)) for each in placed if each.box.area)
    return finish(result, Plan(canvas.size, scene.labels, tuple(parts)), STRENGTH, painter, seed, models, progress)


def _main_object(picture: np.ndarray, models: Models) -> Region:
    """What fills a picture. If SAM answers with the backdrop, which runs along the frame, it is what that surrounds."""
    frame = Box.of(picture.shape)
    found = outline_in(picture, Box(1, 1, frame.right - 1, frame.bottom - 1), models).on(frame)
    if not is_backdrop(found):
        return Region.of(found)
    rim = Region(frame, _rim(frame.size))
    inner = (each for each in components(~found) if shared(each, rim) < 0.2 * each.area)
    return next((find_holes(each.on(frame))[0] for each in inner), NOWHERE)  # Without its pinholes.


def is_backdrop(mask: np.ndarray) -> bool:
    """Whether a boolean mask runs along most of the frame, as what is around an object does."""
    return bool(mask[_rim((mask.shape[0], mask.shape[1]))].mean() > 0.5)


def _rim(size: Size) -> np.ndarray:
    return grow(~np.pad(np.ones(size, bool), 1), _RIM * max(size) + 2)[1:-1, 1:-1]


def _fitted(outline: Region, spot: Region, frame: Size, mirror: bool) -> Warp:
    """The warp that stands an outline at the bottom of a spot, as large as it fits and in its own proportions."""
    shape = resize(outline.mask.astype(np.float32), at_most(outline.box.size, 128))[:, :: -1 if mirror else 1]
    extent = np.array(outline.box.size[::-1]) * min(np.divide(spot.box.size, outline.box.size))
    box = fit_inside(np.ascontiguousarray(shape), extent, spot, frame, np.array([0.5, 1]))
    scale = min(np.divide(box.size, outline.box.size))
    old, new = (np.array([(each.left + each.right) / 2, each.bottom]) - 0.5 for each in (outline.box, box))
    return Warp.about(tuple(old), (scale * (-1) ** mirror, scale), shift=tuple(new - old))
