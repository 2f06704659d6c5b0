"""The one selector that every job uses."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Literal

import numpy as np

from ..errors import ImCompleteError
from ..image.geometry import Box, Size
from ..image.inputs import check_text
from ..image.regions import Region
from ..loading.models import Models
from ..perception.inspection import SURE
from ..perception.sam import TOO_OLD, has_sam
from ..values import Report, Scene
from ..vocabulary.classes import BY_ID, UNKNOWN
from ..vocabulary.names import counted
from ..vocabulary.requests import Request, Which, read_names, read_which
from .blemishes import find_blemishes
from .choosing import by_size, main_subjects, marked, picked
from .finding import contents, distinct, find, unknown_name
from .marks import Mark, read_marks
from .neighbours import among_neighbours
from .pointing import pointed_at
from .shadows import with_shadows
from .survey import FAINT, Survey
from .things import UNNAMED, Selection, Thing

MAIN: Literal["main"] = "main"
Keep = np.ndarray | Literal["main"] | None
Look = Callable[[Request, float], list[Thing]]
"""Gives the objects that a name may mean, down to a detector's score."""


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
    (requests, pointers), choice = _asked(names, marks), read_which(which)
    survey, spared = Survey(picture, models), [] if isinstance(keep, str) else read_marks(keep)
    if requests:
        selection = _named(partial(find, survey), survey.size, requests, pointers, choice)
        if not selection.offered:
            selection = _noting(selection, Report(found=(contents(survey.detections()),)))
    else:
        selection = _pointed(survey, pointers, spared, choice)
    if keep is not None and selection.objects:
        selection = _keeping(survey, selection, MAIN if isinstance(keep, str) else spared, [] if requests else pointers)
    if not has_sam():
        selection = _noting(selection, Report(doubted=(f"The outlines are rough. {TOO_OLD}",)))
    if not selection.objects:
        return selection
    selection = among_neighbours(survey, selection, shadows)
    return with_shadows(survey, selection) if shadows else selection


def select_blemishes(picture: np.ndarray, strokes: np.ndarray) -> Selection:
    """The scratch, wire, dust or lettering under each stroke of a boolean mask."""
    regions = find_blemishes(picture, strokes)
    found = tuple(by_size([Thing(UNKNOWN, "blemish", 1, region) for region in regions]))
    missed = counted(["stroke"] * (len(regions) - len(found)))
    report = Report(skipped=(f"Found no blemish under {missed}.",) if missed else ())
    return Selection((picture.shape[0], picture.shape[1]), found, report)


def select_in_scene(scene: Scene, names: str = "", marks: np.ndarray | None = None, which: str | int = "") -> Selection:
    """As `select_objects`, but without the picture: among a scene's objects, with their rough outlines."""
    requests, pointers = _asked(names, marks)
    things = by_size([Thing(i.category, BY_ID[i.category].words, i.score, i.region()) for i in scene.instances])

    def look(request: Request, _: float) -> list[Thing]:
        if request.words and not request.category:
            raise unknown_name(request.words, scene.instances)
        return [each for each in things if request.category in (None, BY_ID[each.category])]

    if not requests:
        things = marked(things, pointers, best=True)
    return _named(look, scene.size, requests or [Request("", None)], pointers, read_which(which))


def outline_in(picture: np.ndarray, place: Box | Region, models: Models) -> Region:
    """SAM's outline of the object that fills a box, or that a rough region roughly is. It may be empty."""
    survey = Survey(picture, models)
    if isinstance(place, Box):
        return survey.region(survey.in_box(place))
    return survey.region(survey.like(place))


def _asked(names: str, marks: np.ndarray | None) -> tuple[list[Request], list[Mark]]:
    requests, pointers = read_names(check_text(names, "list of names")), read_marks(marks)
    if not requests and not pointers:
        raise ImCompleteError("Name the object, or point at it with a click, a stroke or a loop.")
    return requests, pointers


def _pointed(survey: Survey, pointers: Sequence[Mark], spared: Sequence[Mark], choice: Which) -> Selection:
    things = [pointed_at(survey, mark, spared) for mark in pointers]
    offered, missed = distinct([each for each in things if each]), counted(["mark"] * things.count(None))
    report = Report(skipped=(f"Found no object under {missed}.",) if missed else ())
    return _chosen(survey.size, offered, offered, choice, report)


def _named(look: Look, frame: Size, requests: Sequence[Request], pointers: Sequence[Mark], choice: Which) -> Selection:
    report, wanted, offered, place = Report(), list[Thing](), list[Thing](), " under the marks" * bool(pointers)
    for request in requests:
        things = look(request, SURE)
        if pointers:  # Where the artist points, a faint detection will do.
            things = marked(things, pointers) or marked(look(request, FAINT), pointers, best=True)
        own = picked(things, request.which, frame)
        name = request.category.words if request.category and not request.narrower else request.words or UNNAMED
        if not own:
            number = "".join(f" number {each}" for each in request.which if isinstance(each, int))
            report += Report(skipped=(f"Found no {name}{number}{place}.",))
        elif request.narrower and own[0].name != name and not (pointers or request.which or choice):
            if len(own) == 1:
                report += Report(doubted=(f"Took the only {own[0].name} for '{name}'.",))
            else:
                doubt = f"Found {counted(each.name for each in own)}, but cannot tell which '{name}' means."
                report += Report(skipped=(f"{doubt} Point, choose by number or place, or ask for '{own[0].name}'.",))
                own = []
        wanted, offered = wanted + own, offered + things
    offered = by_size(list({each.region.box: each for each in offered}.values()))
    boxes = {each.region.box for each in wanted}
    return _chosen(frame, offered, [each for each in offered if each.region.box in boxes], choice, report)


def _chosen(frame: Size, offered: Sequence[Thing], wanted: Sequence[Thing], choice: Which, report: Report) -> Selection:
    chosen = tuple(each for each in picked(offered, choice, frame) if each in wanted)
    if wanted and not chosen:
        numbers = " or ".join(map(str, choice))
        report += Report(skipped=(f"Found {counted(each.name for each in offered)}, but no number {numbers}.",))
    return Selection(frame, chosen, report, offered=tuple(offered))


def _keeping(survey: Survey, selection: Selection, keep: Sequence[Mark] | str, pointers: Sequence[Mark]) -> Selection:
    """Without the main subjects, or without what some marks point at, which may be a part of a chosen object."""
    if isinstance(keep, str):
        kept, painted = main_subjects(selection.offered, survey.size), []
    else:
        named = () if pointers else selection.offered
        others = (pointed_at(survey, mark, pointers) for mark in keep if not marked(named, [mark]))
        kept, painted = [*marked(named, keep), *filter(None, others)], [m.painted for m in keep if not m.is_loop]
    chosen = tuple(each for each in selection.objects if each not in kept)
    said = (f"Kept {counted(each.name for each in kept)}.",) if kept else ()
    report = Report(found=said) if chosen else Report(skipped=(*said, "There is nothing else to choose."))
    return _noting(replace(selection, objects=chosen, kept=(*(each.region for each in kept), *painted)), report)


def _noting(selection: Selection, report: Report) -> Selection:
    return replace(selection, report=selection.report + report)
