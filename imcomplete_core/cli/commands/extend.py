"""Enlarge the canvas and continue the picture over it."""

import argparse
from typing import TYPE_CHECKING

from ..arguments import add_files, add_painting
from ..numbers import whole

if TYPE_CHECKING:
    from ..session import Session
    from ..tasks import Task


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_files(parser)
    size = parser.add_mutually_exclusive_group(required=True).add_argument
    size("--aspect", default="", metavar="W:H", help="extend two opposite sides to this ratio, such as 16:9")
    size("--pad", type=_margins, default=(), metavar="LEFT,TOP,RIGHT,BOTTOM", help="pixels to add on each side")
    parser.add_argument("--object", default="", metavar="NAME", help="a new object for the margin (default: none)")
    parser.add_argument("--prompt", action="append", default=[], metavar="'SEGMENT: WORDS'", help="reword a segment")
    add_painting(parser)


def _margins(text: str) -> tuple[int, ...]:
    if len(sides := text.split(",")) != 4:
        raise argparse.ArgumentTypeError("give four numbers, such as 128,0,128,0")
    return tuple(map(whole(0), sides))


def check(options: argparse.Namespace) -> None:
    from ...image.margins import margins_for

    margins_for((1, 1), options.aspect)


def do(session: "Session", task: "Task") -> None:
    from ...image.inputs import parse_prompts
    from ...image.margins import margins_for
    from ...jobs.extend import plan_extension
    from ...jobs.paint import paint

    options, paths, photo = session.options, session.variations(task), session.photo(task)
    margins = margins_for(photo.picture.shape, options.aspect, options.pad)
    session.out.check_size(task.stem, margins.around(photo.picture.shape))
    prompts = parse_prompts("\n".join(options.prompt))
    given = {"aspect": options.aspect, "pad": options.pad, "name": options.object, "seed": options.seed}
    canvas, plan = plan_extension(photo.picture, prompts=prompts, models=session.models, **given)
    results = paint(canvas, plan, list(paths), painter=session.painter, models=session.models)
    for path, result in zip(paths.values(), results, strict=True):
        session.save(path, result, photo.padded(*margins))
