"""The options that say which object a command takes out of its place, and which one it puts in."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import ImCompleteError
from .arguments import add_file_option

if TYPE_CHECKING:
    from ..jobs.place import Prop
    from .session import Session
    from .tasks import Task


def add_subject(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--names", default="", help='find the object by name, such as "dog" or "the left person"')
    add("--select", choices=("object",), help="read the mask as pointing: a click, a stroke or a loop")
    add_file_option(parser, "shadow", "its shadow, if that is not found: a mask file or folder")


def check_subject(options: argparse.Namespace, mask: Path | None) -> None:
    if not (mask or options.names.strip()):
        raise ImCompleteError('Give the object\'s mask, or its name: --names "dog".')


def subject_from(session: "Session", task: "Task", argument: str) -> dict[str, Any]:
    """The arguments of `find_subject`, with the mask that is given as `argument`."""
    given = {"mask": None, "marks" if session.options.select else "mask": session.mask(task, argument)}
    return given | {"names": session.options.names, "shadow": session.mask(task, "shadow")}


def add_behind(parser: argparse.ArgumentParser) -> None:
    text = "let it pass behind objects that stand nearer (default: yes)"
    parser.add_argument("--behind", action=argparse.BooleanOptionalAction, default=True, help=text)


def add_new_object(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--object", default="", metavar="NAME", help="paint this; any text (default: the best guess)")
    add_file_option(parser, "from", "place this instead: a cut-out with transparency, or another photo")
    add_file_option(parser, "from-mask", "the object in that photo: its mask, or a stroke on it or a loop around it")
    parser.add_argument("--pick", default="", metavar="NAME", help="or find it in that photo by name")


def check_new_object(options: argparse.Namespace) -> None:
    if getattr(options, "from") and options.object.strip():
        raise ImCompleteError("Give --object or --from, not both. To choose in the other photo by name, use --pick.")
    if not getattr(options, "from") and (options.from_mask or options.pick.strip()):
        raise ImCompleteError("--from-mask and --pick choose an object in the photo that --from names.")


def new_object_from(session: "Session", task: "Task") -> "str | Prop":
    """The object to place, or else the name of the one to paint."""
    from ..jobs.place import read_prop

    if not getattr(session.options, "from"):
        return str(session.options.object)
    source = session.photo(task, "from").picture
    return read_prop(source, session.mask(task, "from_mask", of="from"), session.options.pick, session.models)
