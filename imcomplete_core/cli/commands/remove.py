"""Replace objects with background."""

import argparse
from typing import TYPE_CHECKING

from ...errors import ImCompleteError
from ..arguments import add_file_option, add_files, add_painting
from ..numbers import whole

if TYPE_CHECKING:
    from ..session import Session
    from ..tasks import Task


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_files(parser, required=False, mask="what to remove")
    parser.add_argument("--names", default="", help='objects to find and remove, such as "person, car"')
    add_file_option(parser, "shadow", "a second mask, file or folder, that is removed too")
    parser.add_argument("--grow", type=whole(0), metavar="PIXELS", help="default: none, or a little with --names")
    add_painting(parser)


def check(options: argparse.Namespace) -> None:
    if not (options.mask or options.names.strip()):
        raise ImCompleteError('Give a MASK, or say what to remove: --names "person, car".')


def do(session: "Session", task: "Task") -> None:
    from ...jobs.remove import plan_removal, removal_painter

    names, grow, paths, photo = (
        session.options.names,
        session.options.grow,
        session.variations(task),
        session.photo(task),
    )
    mask, shadow = session.mask(task, "mask"), session.mask(task, "shadow")
    plan = plan_removal(photo.picture, mask, names=names, shadow=shadow, grow=grow, models=session.models)
    session.paint(paths, photo, plan, removal_painter(session.painter, names))
