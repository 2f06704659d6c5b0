"""Give an object another size or outline."""

import argparse
from typing import TYPE_CHECKING

from ...errors import ImCompleteError
from ..arguments import add_file_option, add_files
from ..diffusion import add_diffusion
from ..filler import add_filler
from ..numbers import whole

if TYPE_CHECKING:
    from ..session import Session
    from ..tasks import Task


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_files(parser, required=False, old_mask="the object as it is", new_mask="its new outline")
    add = parser.add_argument
    add("--name", default="", help="pick the object by name, in place of OLD_MASK")
    add_file_option(parser, "scribble", "pick it by a stroke on it or a loop around it: a mask file or folder")
    for name, what in {"scale": "size", "width": "width", "height": "height"}.items():
        add(f"--{name}", type=float, default=1.0, metavar="TIMES", help=f"multiply its {what}; it keeps its footing")
    add(
        "--offset", type=whole(-4096, 4096), default=0, metavar="PIXELS", help="move the outline out, or in if negative"
    )
    add_file_option(parser, "grow", "white where the object should extend: a mask file or folder")
    add_file_option(parser, "shrink", "white where it should be cut away: a mask file or folder")
    off = (
        "how far the old outline may be off; raise it if a line or a sliver is left (default: 0, or a little if picked)"
    )
    add("--tolerance", type=whole(0, 1024), default=0, metavar="PIXELS", help=off)
    methods = "warp its own pixels, or paint the difference with the contour network (default: whichever suits)"
    add("--method", choices=("auto", "warp", "contour"), default="auto", help=methods)
    add_filler(parser)
    add_diffusion(parser)


def check(options: argparse.Namespace) -> None:
    if not (options.old_mask or options.name.strip() or options.scribble):
        raise ImCompleteError("Give an OLD_MASK, or pick the object with --name or --scribble.")
    stretched = (options.scale, options.width, options.height) != (1, 1, 1)
    if not (options.new_mask or stretched or options.offset or options.grow or options.shrink):
        raise ImCompleteError("Give a NEW_MASK, or one of --scale, --width, --height, --offset, --grow and --shrink.")


def do(session: "Session", task: "Task") -> None:
    from ...jobs.reshape import reshape

    path, photo = session.out.path(task.stem), session.photo(task)
    old, new = session.mask(task, "old_mask"), session.mask(task, "new_mask")
    keys = ("name", "scale", "width", "height", "offset", "seed", "tolerance", "method")
    given = {key: getattr(session.options, key) for key in keys}
    given |= {key: session.mask(task, key) for key in ("scribble", "grow", "shrink")}
    session.save(path, reshape(photo.picture, old, new, painter=session.painter, models=session.models, **given), photo)
