"""The one selector that every job uses."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from ..errors import ImCompleteError
from ..image.geometry import Box
from ..image.inputs import check_text
from ..image.regions import Region
from ..loading.models import Models
from ..perception.sam import TOO_OLD, has_sam
from ..values import Report
from ..vocabulary.classes import UNKNOWN
from ..vocabulary.names import counted
from ..vocabulary.requests import Request, Which, read_names, read_which
from .choosing import by_size, main_subjects, marked, picked
from .finding import by_words, contents, distinct, find
from .marks import Mark, read_marks
from .neighbours import among_neighbours
from .pointing import pointed_at
from .survey import FAINT, Survey
from .things import UNNAMED, Selection, Thing

MAIN: Literal["main"] = "main"
Keep = np.ndarray | Literal["main"] | None


def select_objects(
    picture: np.ndarray,
    models: Models,
    names: str = "",
    marks: np.ndarray | None = None,
    *,
    keep: Keep = None,
    which: str | int = "",
    shadows: bool = False,
) -> Selection:
    """The objects called `names`, or those that the boolean mask `marks` points at. With both, the marks choose.

    `keep` is a boolean mask that points at what must not be chosen, or MAIN for the main subjects. `which` chooses
    among the rest by number or place. `shadows` also looks for their shadows and reflections.
    """
    requests, choice = read_names(check_text(names, "list of names")), read_which(which)
    pointers, spared = read_marks(marks), [] if isinstance(keep, str) else read_marks(keep)
    if not requests and not pointers:
        raise ImCompleteError("Name the object, or point at it with a click, a stroke or a loop.")
    survey = Survey(picture, models)
    if requests:
        selection, kept = _named(survey, requests, pointers, spared, isinstance(keep, str), choice)
    else:
        selection, kept = _pointed(survey, pointers, spared, isinstance(keep, str), choice)
    if not has_sam():
        selection = replace(
            selection, report=selection.report + Report(doubted=(f"The outlines are rough. {TOO_OLD}",))
        )
    painted = [Thing(UNKNOWN, UNNAMED, 1, mark.painted) for mark in spared if not mark.is_loop]
    return among_neighbours(survey, selection, kept + painted) if selection.objects else selection


def outline_in(picture: np.ndarray, place: Box | Region, models: Models) -> Region:
    """SAM's outline of the object that fills a box, or that a rough region roughly is. It may be empty."""
    survey = Survey(picture, models)
    if isinstance(place, Box):
        return survey.region(survey.in_box(place))
    return survey.region(survey.like(place))


def _pointed(
    survey: Survey, pointers: Sequence[Mark], spared: Sequence[Mark], keep_main: bool, choice: Which
) -> tuple[Selection, list[Thing]]:
    things = [pointed_at(survey, mark, spared) for mark in pointers]
    offered = distinct([each for each in things if each])
    kept = main_subjects(offered, survey.size) if keep_main else []
    chosen = [each for each in picked(offered, choice, survey.size) if each not in kept]
    kept += [thing for mark in spared if (thing := pointed_at(survey, mark, pointers))]
    missed = things.count(None)
    skipped = (f"Found no object under {counted(['mark'] * missed)}.",) if missed else ()
    if offered and not chosen:
        skipped += (f"The marks point at {counted(each.name for each in offered)}, and none of them was chosen.",)
    return Selection(survey.size, tuple(chosen), Report(skipped=skipped), offered=tuple(offered)), kept


def _named(
    survey: Survey,
    requests: Sequence[Request],
    pointers: Sequence[Mark],
    spared: Sequence[Mark],
    keep_main: bool,
    choice: Which,
) -> tuple[Selection, list[Thing]]:
    report, wanted, offered, place = Report(), list[Thing](), list[Thing](), " under the marks" * bool(pointers)
    for request in requests:
        things = find(survey, request)
        if pointers:  # Where the artist points, a faint detection will do.
            things = marked(things, pointers) or marked(find(survey, request, FAINT), pointers, best=True)
        own, name = picked(things, request.which, survey.size), request.words or UNNAMED
        if not own:
            number = "".join(f" number {each}" for each in request.which if isinstance(each, int))
            name = request.category.words if request.category and not request.narrower else name
            report += Report(skipped=(f"Found no {name}{number}{place}.",))
        elif request.narrower and not (by_words(survey, request) or pointers or request.which or choice):
            all_of_them = counted(each.name for each in own)
            if len(own) > 1:
                advice = f"Point at the right ones, choose by number or place, or ask for '{own[0].name}'."
                report += Report(skipped=(f"Found {all_of_them}, but cannot tell which '{name}' means. {advice}",))
                own = []
            else:
                report += Report(doubted=(f"Took the only {own[0].name} for '{name}'.",))
        wanted, offered = wanted + own, offered + things
    offered = by_size(list(dict.fromkeys(offered)))
    kept = main_subjects(offered, survey.size) if keep_main else marked(offered, spared)
    chosen = [each for each in picked(offered, choice, survey.size) if each in wanted and each not in kept]
    if kept:
        report += Report(found=(f"Kept {counted(each.name for each in kept)}.",))
    if wanted and not chosen:
        report += Report(skipped=(f"Found {counted(each.name for each in offered)}, and none of them was chosen.",))
    if not offered:
        report += Report(found=(contents(survey.detections()),))
    if chosen:
        beside = [mark for mark in spared if not marked(offered, [mark])]
        kept += [thing for mark in beside if (thing := pointed_at(survey, mark))]
    return Selection(survey.size, tuple(chosen), report, offered=tuple(offered)), kept
