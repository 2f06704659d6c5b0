"""The options by which `select` and `remove` choose objects."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import ImCompleteError
from .arguments import add_file_option

if TYPE_CHECKING:
    from .session import Session
    from .tasks import Task


def add_choosing(parser: argparse.ArgumentParser, readings: tuple[str, ...]) -> None:
    add = parser.add_argument
    add("--names", default="", help='objects to find, such as "person, car" or "the left dog"')
    add("--select", choices=readings, default=readings[0], help=f"what the mask stands for (default: {readings[0]})")
    add_file_option(parser, "keep", '"main" for the main subjects, or a mask that points at what must stay')
    add("--which", default="", help='only these: numbers from the preview of `select`, or a place such as "left"')
    add("--shadows", action=argparse.BooleanOptionalAction, default=True, help="look for shadows and reflections")


def check_choosing(options: argparse.Namespace, mask: str) -> None:
    if not (getattr(options, mask) or options.names.strip() or options.keep):
        raise ImCompleteError(f'Give a {mask.upper()} file, or name the objects: --names "person, car".')
    options.keep_main = options.keep == Path("main")
    if options.keep_main:
        options.keep = None


def choice_from(session: "Session", task: "Task") -> dict[str, Any]:
    """The keywords that `select` and `plan_removal` share."""
    options = session.options
    if "keep" in task.sources:
        task.file("keep")  # Without its mask, a picture would lose the very people who should stay.
    keep = "main" if options.keep_main else session.mask(task, "keep")
    shared = {name: getattr(options, name) for name in ("names", "select", "which", "shadows")}
    return shared | {"keep": keep, "models": session.models}
