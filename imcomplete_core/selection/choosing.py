"""Choosing among outlined objects: by marks, by number or place, and by who the picture is of."""

from collections.abc import Callable, Sequence

from ..image.geometry import Size
from ..image.regions import joined
from .marks import Mark
from .things import Thing, share_in, shared

COVERED = 0.3  # An object with this share of its pixels under the marks is meant by them.
_TOUCHED = 0.15  # The least share of a stroke that must lie on an object to pick it.
_MAIN = 0.3  # A main subject has at least this share of the first one's prominence.


def by_size(things: Sequence[Thing]) -> list[Thing]:
    """Largest first, as they are numbered."""
    return sorted((each for each in things if each.region.area), key=lambda each: -each.region.area)


def marked(things: Sequence[Thing], marks: Sequence[Mark], best: bool = False) -> list[Thing]:
    """The object that fits each mark best, and unless only the `best` are wanted, all that the marks cover."""
    pointed = [_fitting(things, mark) for mark in marks]
    if best or not marks:
        return [each for each in things if each in pointed]
    spanned = joined([mark.spans for mark in marks])
    return [each for each in things if each in pointed or share_in(each.region, spanned) >= COVERED]


def picked(things: Sequence[Thing], which: Sequence[int | str], frame: Size) -> list[Thing]:
    """Those of `things`, which come largest first, that have one of these numbers or places."""
    across = sorted(_centre(each, frame)[0] for each in things)
    middle = across[len(across) // 2] if len(across) % 2 else 0
    keys: dict[str, Callable[[Thing], float]] = {
        "largest": lambda each: -each.region.area,
        "smallest": lambda each: each.region.area,
        "left": lambda each: _centre(each, frame)[0],
        "right": lambda each: -_centre(each, frame)[0],
        "top": lambda each: _centre(each, frame)[1],
        "bottom": lambda each: -_centre(each, frame)[1],
        "middle": lambda each: abs(_centre(each, frame)[0] - middle),
    }
    placed = [min(things, key=keys[place], default=None) for place in which if isinstance(place, str)]
    return [each for number, each in enumerate(things, 1) if not which or number in which or each in placed]


def main_subjects(things: Sequence[Thing], frame: Size) -> list[Thing]:
    """The large ones, the more so near the middle, and whoever stands against one of them and is not far smaller."""
    prominence = {each: each.region.area * (1 - 3 * _centre(each, frame)[0] ** 2) for each in things}
    main = [each for each in things if prominence[each] >= _MAIN * max(prominence.values())]

    def belongs(thing: Thing, subject: Thing) -> bool:
        own, theirs = thing.region.box, subject.region.box
        beside = own.intersect(theirs.padded(theirs.width // 4, frame)).area > 0
        as_near = own.bottom > theirs.bottom - 0.1 * theirs.height or own.intersect(theirs) == own
        return beside and as_near and thing.region.area > 0.1 * subject.region.area

    return [each for each in things if each in main or any(belongs(each, subject) for subject in main)]


def _centre(thing: Thing, frame: Size) -> tuple[float, float]:
    """Across and down, from -0.5 to 0.5."""
    left, top, right, bottom = thing.region.box.fractions(frame)
    return (left + right - 1) / 2, (top + bottom - 1) / 2


def _fitting(things: Sequence[Thing], mark: Mark) -> Thing | None:
    area, fits = mark.spans.area, {}
    for each in things:
        both = shared(each.region, mark.spans)
        if both >= (COVERED * each.region.area if mark.encloses and both < area / 2 else _TOUCHED * area) and both:
            fits[each] = both / area * (both / each.region.area) ** 0.25
    return max(fits, key=fits.__getitem__, default=None)
