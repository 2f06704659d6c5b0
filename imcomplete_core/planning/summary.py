"""Scenes, guesses and plans in sentences."""

from collections import Counter
from collections.abc import Callable, Sequence

from ..image.geometry import Box, Size
from ..image.inputs import EMPTY_MASK
from ..values import Candidate, Plan, Report, Scene, Segment
from ..vocabulary.classes import BY_ID, LAST_THING
from ..vocabulary.names import counted, known_class, words_of
from .naming import subject_class

BACKGROUND = "background"  # The prompt of a segment whose class is in doubt.
_SHOWN = 5
_MOST_OBJECTS = 8
_LONGEST_QUOTE = 60


def describe_scene(scene: Scene) -> str:
    return f"Saw {counted(BY_ID[instance.category].words for instance in scene.instances) or 'no objects'}."


def describe_guesses(candidates: Sequence[Candidate]) -> str:
    return ", ".join(f"{name} {probability:.0%}" for name, probability in candidates[:_SHOWN])


def describe_plan(plan: Plan) -> Report:
    """The plan's own report, and what it would paint."""
    return _described(plan, "Planned", "Planned to fill", lambda segment: not _is_plain(segment))


def describe_painting(plan: Plan, prompted: bool) -> Report:
    """The plan's own report, and what was painted from it. A painter that is not `prompted` reads only classes."""
    if prompted:
        return _described(plan, "Painted", "Filled", lambda segment: not _is_plain(segment))
    unread = [quoted(s.prompt) for hole in plan.holes for s in hole.segments if not _is_plain(s)]
    notes = [f"Did not paint {listed(unread, 'or')} as worded: only a checkpoint reads prompts."] if unread else []
    return _described(plan, "Drafted", "Filled", lambda segment: False) + Report(skipped=tuple(notes))


def where(box: Box, size: Size) -> str:
    """Such as "at the top left"."""
    row = ("top", "", "bottom")[3 * (box.top + box.bottom) // (2 * size[0] + 1)]
    column = ("left", "", "right")[3 * (box.left + box.right) // (2 * size[1] + 1)]
    return f"at the {row} {column}".replace("  ", " ").strip() if row or column else "in the middle"


def listed(phrases: Sequence[str], link: str = "and") -> str:
    """The first few different phrases, as "a, b and c"."""
    different = list(dict.fromkeys(phrases))
    *first, last = different[:_SHOWN] + [f"{len(different) - _SHOWN} more"] * (len(different) > _SHOWN)
    return f"{', '.join(first)} {link} {last}" if first else last


def quoted(text: str) -> str:
    words = " ".join(text.split())
    return f'"{words[:_LONGEST_QUOTE]}{"…" * (len(words) > _LONGEST_QUOTE)}"'


def _is_plain(segment: Segment) -> bool:
    """Whether a segment's prompt says no more than its class does."""
    category = BY_ID.get(segment.category)
    if segment.prompt == BACKGROUND or category is None:
        return segment.prompt == BACKGROUND
    if segment.prompt == category.words:
        return True
    named = subject_class(segment.prompt) if len(words_of(segment.prompt)) == 1 else known_class(segment.prompt)
    return named == category


def _backgrounds(names: Sequence[str]) -> str:
    named = [name for name in dict.fromkeys(names) if name != BACKGROUND]
    others = BACKGROUND in names or len(named) >= _SHOWN
    return listed(named[: _SHOWN - 1] + [f"other {BACKGROUND}"] * others) if named else BACKGROUND


def _described(plan: Plan, added: str, filled: str, quote: Callable[[Segment], bool]) -> Report:
    if not plan.holes:
        return plan.report if plan.report.lines else Report(skipped=(EMPTY_MASK,))

    def name(segment: Segment) -> str:
        if segment.prompt == BACKGROUND:
            return BACKGROUND
        if quote(segment) or segment.category not in BY_ID:
            return quoted(segment.prompt)
        words = BY_ID[segment.category].words
        if segment.new:
            return words if words in ("skis", "scissors") else f"{'an' if words[0] in 'aeiou' else 'a'} {words}"
        return f"the rest of the {words}" if segment.category <= LAST_THING else words

    done, found = [], []
    objects = [(hole, hole.new_object) for hole in plan.holes if hole.new_object]
    for hole, new in objects[:_MOST_OBJECTS]:
        place = f" {where(new.region.box, plan.size)}" * (len(plan.holes) > 1)
        behind = [name(segment) for segment in hole.segments if not segment.new]
        done.append(f"{added} {name(new)}{place}{f' in front of {_backgrounds(behind)}' if behind else ''}.")
        found += [f"Guesses{place}: {describe_guesses(hole.candidates)}."] * bool(hole.candidates)
    if len(objects) > _MOST_OBJECTS:
        done.append(f"{added} {counted(['smaller object'] * (len(objects) - _MOST_OBJECTS))} too.")
    areas = Counter[str]()
    for segment in (segment for hole in plan.holes if not hole.new_object for segment in hole.segments):
        areas[name(segment)] += segment.region.area
    if areas:
        holes = "the hole" if len(plan.holes) == 1 else counted(["hole"] * (len(plan.holes) - len(objects)))
        done.append(f"{filled} {holes} with {_backgrounds([each for each, _ in areas.most_common()])}.")
    return plan.report + Report(found=tuple(found), done=tuple(done))
