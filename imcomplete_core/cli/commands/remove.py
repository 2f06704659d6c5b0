"""Replace objects with background."""

import argparse
from typing import TYPE_CHECKING

from ..arguments import add_file_option, add_files, add_painting
from ..choosing import add_choosing, check_choosing, choice_from
from ..numbers import whole

if TYPE_CHECKING:
    from ..session import Session
    from ..tasks import Task


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_files(parser, required=False, mask="what to remove")
    add_choosing(parser, ("mask", "object", "blemish"))
    add_file_option(parser, "shadow", "a second mask, file or folder, that is removed too")
    parser.add_argument("--grow", type=whole(0), metavar="PIXELS", help="default: none for a mask, a halo for objects")
    add_painting(parser)


def check(options: argparse.Namespace) -> None:
    check_choosing(options, "mask")


def do(session: "Session", task: "Task") -> None:
    from ...jobs.remove import plan_removal, removal_painter

    options, paths, photo = session.options, session.variations(task), session.photo(task)
    mask, shadow = session.mask(task, "mask"), session.mask(task, "shadow")
    plan = plan_removal(photo.picture, mask, shadow=shadow, grow=options.grow, **choice_from(session, task))
    session.paint(paths, photo, plan, removal_painter(session.painter, options.names))
