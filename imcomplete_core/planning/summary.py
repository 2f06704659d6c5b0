"""Scenes, guesses and plans in a line of text each."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from ..image.inputs import EMPTY_MASK
from ..values import Candidate, Plan, Report, Scene
from ..vocabulary.classes import BY_ID

_SHOWN = 5
_MOST_HOLES = 8


def describe_scene(scene: Scene) -> str:
    counts = Counter(BY_ID[instance.category].name for instance in scene.instances)
    seen = ", ".join(name if count == 1 else f"{name} ({count})" for name, count in counts.most_common())
    return f"Visible objects: {seen or 'none'}"


def describe_guesses(candidates: Sequence[Candidate]) -> str:
    return ", ".join(f"{name} {probability:.0%}" for name, probability in candidates[:_SHOWN])


def described(plan: Plan) -> Plan:
    """The plan with a report that says, for each of its largest holes, what will be painted and what was guessed."""
    if not plan.holes:
        return plan if plan.report.notes else replace(plan, report=Report(skipped=(EMPTY_MASK,)))
    done, found = [], []
    for hole in plan.holes[:_MOST_HOLES]:
        behind = ", ".join(dict.fromkeys(segment.prompt for segment in hole.segments if not segment.new))
        if hole.new_object:
            done.append(f"{hole.new_object.prompt}, in front of {behind}" if behind else hole.new_object.prompt)
            found.append(f"Guesses: {describe_guesses(hole.candidates)}")
        else:
            done.append(f"No new object: {behind}")
    if len(plan.holes) > _MOST_HOLES:
        done.append(f"and {len(plan.holes) - _MOST_HOLES} smaller holes")
    return replace(plan, report=replace(plan.report, found=tuple(found), done=tuple(done)))
