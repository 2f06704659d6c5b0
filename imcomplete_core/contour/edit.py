"""An edit: each object's old and new outline, and the inclusion and adjusted masks that follow from them."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ..compositing.load import Load
from ..errors import ImCompleteError
from ..image import masks
from ..image.geometry import MAP_SIDE, Box, Size, at_most, resize_labels
from ..image.inputs import describe
from ..image.regions import Region
from ..selection.things import NOWHERE
from ..values import Report

MOST_OBJECTS = 64
_FRAGMENT = 0.02  # A piece of a mask under this share of its largest belongs to the nearest larger one.
_NO_OBJECT = "The old outline is empty, so the picture is unchanged. Give a mask in which the object is white."


@dataclass(frozen=True, eq=False)
class Edit:
    """Two uint8 maps of `box`, which holds every outline: each pixel's object before and after, or 0 for none.

    `tolerance` is how many pixels the old outline may be off. That much more is repainted along it. `loads` are the
    objects that a warp carries out of `vacated`, and `rest` is the edit that then remains for the contour network.
    """

    size: Size
    box: Box
    before: np.ndarray
    after: np.ndarray
    report: Report = field(default_factory=Report)
    tolerance: float = 0
    loads: tuple[Load, ...] = ()
    vacated: Region = NOWHERE
    rest: "Edit | None" = None

    @classmethod
    def nothing(cls, size: tuple[int, ...], report: Report) -> "Edit":
        """The edit that changes nothing, for the reason that `report` gives."""
        blank = np.zeros((1, 1), np.uint8)
        return cls((size[0], size[1]), Box(0, 0, 1, 1), blank, blank, report)

    def of(self, picture: np.ndarray) -> "Edit":
        """This edit, once it is sure that it was made for a picture of this size."""
        if picture.shape[:2] != self.size:
            raise ImCompleteError(
                f"The edit is for a {describe(self.size)} picture, but this one is {describe(picture.shape)}. "
                "Give both nodes the same picture."
            )
        return self

    def inclusion(self, view: Box | None = None) -> np.ndarray:
        """The inclusion mask of `view` (default: the frame).

        An object and its grown area share a label. The shrunk area shares 0 with the background.
        """
        return self._on(self.after, view)

    def adjusted(self, view: Box | None = None) -> np.ndarray:
        """The grown and the shrunk areas together."""
        return self._on(self.before != self.after, view)

    def old(self, view: Box | None = None) -> np.ndarray:
        return self._on(self.before > 0, view)

    def changes(self) -> dict[int, Region]:
        """The adjusted area of each inclusion label that has one, the shrunk area first."""
        differs = self.before != self.after
        labels = np.flatnonzero(np.bincount(self.after[differs])).tolist()
        return {label: Region.of(differs & (self.after == label), self.box) for label in labels}

    def _on(self, values: np.ndarray, view: Box | None) -> np.ndarray:
        view = view or Box.of(self.size)
        canvas, shared = np.zeros(view.size, values.dtype), self.box.intersect(view)
        if shared.area:
            canvas[shared.within(view).slices] = values[shared.within(self.box).slices]
        return canvas


def new_outline(outline: np.ndarray, grow: np.ndarray, shrink: np.ndarray, offset: float) -> np.ndarray:
    """`outline` moved outward by `offset` pixels, with `grow` added and then `shrink` taken away."""
    return (masks.grow(outline, offset) | grow) & ~shrink


def edit_outlines(old: np.ndarray, new: np.ndarray, objects: Sequence[Region] = (), tolerance: float = 0) -> Edit:
    """The edit from one boolean mask to another. A grown pixel joins the nearest object that is kept.

    Separate pieces of `old` are separate objects. Objects that touch can be told apart by their regions in `objects`.
    """
    size = (old.shape[0], old.shape[1])
    if not old.any():
        return Edit.nothing(size, Report(skipped=(_NO_OBJECT,)))
    notes: tuple[str, ...] = ()
    if not new.any():
        new, notes = old, ("The new outline is empty, so the picture is unchanged. To erase the object, use Remove.",)
    elif np.array_equal(old, new):
        notes = ("The two outlines are equal, so the picture is unchanged.",)
    box = Box.around(old).join(Box.around(new))
    was, will = old[box.slices], new[box.slices]
    if box.size == size and (was & ~will).any() and (was | will).all():
        raise ImCompleteError("The outlines leave no background to uncover. Is the mask inverted? White is the object.")
    before = _numbered(was, [Region(each.box.within(box), each.mask) for each in objects])
    after = _extended(before * will if (was & will).any() else before, will) * will
    return Edit(size, box, before, after, Report(skipped=notes), tolerance)


def _numbered(mask: np.ndarray, objects: Sequence[Region]) -> np.ndarray:
    """A number for each object of `mask`, from 1."""
    pieces = list(objects) or masks.components(mask)
    smallest = 0 if objects else _FRAGMENT * pieces[0].area
    pieces = [piece for piece in pieces if piece.area > smallest]
    if len(pieces) > MOST_OBJECTS:
        raise ImCompleteError(f"The old outline holds {len(pieces)} objects. Reshape at most {MOST_OBJECTS} at once.")
    numbers = np.zeros(mask.shape, np.uint8)
    for number, piece in enumerate(pieces, 1):
        numbers[piece.box.slices][piece.mask] = number
    return _extended(numbers, mask)


def _extended(numbers: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """`numbers`, with each unnumbered pixel of `mask` given the nearest number."""
    missing = mask & (numbers == 0)
    if numbers.max() == 1 or not missing.any():
        return numbers | missing
    small = resize_labels(numbers, at_most(mask.shape, 2 * MAP_SIDE))
    nearest = masks.nearest_fill(small, small > 0) if small.any() else np.full_like(small, numbers.max())
    return np.where(missing, resize_labels(nearest, (mask.shape[0], mask.shape[1])), numbers)
