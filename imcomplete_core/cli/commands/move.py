"""Move, copy, scale, mirror or turn an object."""

import argparse
import re
from typing import TYPE_CHECKING

from ..arguments import add_files
from ..diffusion import add_diffusion
from ..filler import add_filler
from ..objects import add_behind, add_subject, check_subject, subject_from

if TYPE_CHECKING:
    from ..session import Session
    from ..tasks import Task


def _shift(text: str) -> tuple[int, int]:
    try:
        across, down = (round(float(part)) for part in text.split(","))
    except (ValueError, OverflowError):
        raise argparse.ArgumentTypeError(f"give two numbers, such as 120,-40, not '{text}'") from None
    return across, down


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_files(parser, required=False, object_mask="the object")
    add_subject(parser)
    # Without this, argparse takes the value in "--by -40,0" for an option.
    parser._negative_number_matcher = re.compile(r"-\.?\d")
    add = parser.add_argument
    add("--by", type=_shift, default=(0, 0), metavar="DX,DY", help="pixels to the right and down")
    add("--scale", type=float, default=1.0, metavar="S", help="times its size, about its foot")
    add("--mirror", action="store_true", help="swap its left and right")
    add("--rotate", type=float, default=0.0, metavar="DEGREES", help="turn it clockwise")
    add("--copy", action="store_true", help="keep the original")
    add_behind(parser)
    add_filler(parser)
    add_diffusion(parser)


def check(options: argparse.Namespace) -> None:
    check_subject(options, options.object_mask)


def do(session: "Session", task: "Task") -> None:
    from ...jobs.move import move

    path, photo = session.out.path(task.stem), session.photo(task)
    given = {
        key: getattr(session.options, key) for key in ("by", "scale", "mirror", "rotate", "copy", "behind", "seed")
    }
    given |= subject_from(session, task, "object_mask")
    session.save(path, move(photo.picture, painter=session.painter, models=session.models, **given), photo)
