"""From a name to the objects that go by it."""

from collections.abc import Sequence
from dataclasses import replace

from ..errors import ImCompleteError
from ..image.regions import Region, joined
from ..perception.detector import Detection
from ..perception.inspection import SURE
from ..perception.other_detectors import detect_words
from ..values import Instance
from ..vocabulary.classes import BY_ID, UNKNOWN
from ..vocabulary.names import counted
from ..vocabulary.requests import Request, suggestions
from .choosing import by_size
from .survey import Survey
from .things import NOWHERE, Thing, iou, share_in, without

WORD_DETECTOR = "google/owlv2-base-patch16-ensemble"
_PART = 0.7  # An outline with this share in another of its class is the same object.
_SAME = 0.7


def find(survey: Survey, request: Request, least: float = SURE) -> list[Thing]:
    """The objects that a name may mean, largest first. Without a word detector, a narrower word finds its class."""
    if survey.models.choice.word_detector and request.words and (request.narrower or not request.category):
        photo = survey.photo(survey.whole)
        size = (photo.shape[0], photo.shape[1])
        category = request.category.id if request.category else UNKNOWN
        found = detect_words(photo, request.words, survey.models)
        regions = ((score, survey.region(survey.in_box(box.scaled(size, survey.size)))) for score, box in found)
        return distinct([Thing(category, request.words, score, region) for score, region in regions])
    if request.words and not request.category:
        raise unknown_name(request.words, survey.detections())
    named = [each for each in survey.all_detections() if request.category in (None, BY_ID[each.category])]
    return distinct(survey.things([each for each in named if each.score >= least]))


def distinct(things: Sequence[Thing]) -> list[Thing]:
    """Each object once, largest first. `things` come surest first, and a later one may add to an earlier."""
    kept: list[Thing] = []
    for thing in (each for each in things if each.region.box.area):
        twin = next((index for index, other in enumerate(kept) if is_twin(thing, other)), None)
        if twin is None:
            kept.append(thing)
        elif (first := kept[twin]).name == thing.name and not any(is_twin(thing, other) for other in kept[twin + 1 :]):
            kept[twin] = _extended(first, thing.region)
    return by_size(kept)


def _extended(thing: Thing, more: Region) -> Thing:
    added = without(more, [thing.region])
    doubtful = [each for each in (thing.doubtful, added) if each.box.area]
    return replace(thing, region=joined([thing.region, more]), doubtful=joined(doubtful) if doubtful else NOWHERE)


def is_twin(first: Thing, second: Thing) -> bool:
    """Whether two outlines are of one object."""
    if first.category != second.category or (not first.category and first.name != second.name):
        return iou(first.region, second.region) >= _SAME
    return max(share_in(first.region, second.region), share_in(second.region, first.region)) >= _PART


def unknown_name(words: str, seen: Sequence[Detection | Instance]) -> ImCompleteError:
    near = " or ".join(f"'{name}'" for name in suggestions(words))
    return ImCompleteError(
        f"Cannot find '{words[:80]}' by name: the detector knows COCO's 80 objects. "
        + (f"Did you mean {near}? " if near else "")
        + f"{contents(seen)} Point at anything else, or choose a word detector such as {WORD_DETECTOR}."
    )


def contents(seen: Sequence[Detection | Instance]) -> str:
    """A sentence on what the detector sees."""
    names = counted(BY_ID[each.category].words for each in seen if each.score >= SURE)
    return f"The picture holds {names or 'no object that it knows'}."
