"""Write a mask of the objects that you name or point at, and one of their shadows."""

import argparse
from typing import TYPE_CHECKING

from ...errors import ImCompleteError
from ..arguments import add_files
from ..choosing import add_choosing, check_choosing, choice_from

if TYPE_CHECKING:
    from ..session import Session
    from ..tasks import Task


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_files(parser, required=False, marks="clicks, strokes, loops or boxes")
    add_choosing(parser, ("object", "blemish"))
    parser.add_argument("--matte", action="store_true", help="also write <stem>.matte.png, soft for a cut-out")
    parser.add_argument("--preview", action="store_true", help="also write <stem>.preview.png, with the numbers")


def check(options: argparse.Namespace) -> None:
    check_choosing(options, "marks")
    if options.format not in (None, "png"):
        raise ImCompleteError("Masks are written as PNG, so leave out --format.")


def do(session: "Session", task: "Task") -> None:
    from ...jobs.select import described, select
    from ...selection.edges import soft_mask
    from ...selection.preview import draw_selection

    parts = ["", ".shadow", *(f".{name}" for name in ("matte", "preview") if getattr(session.options, name))]
    paths, picture = {part: session.out.path(task.stem, part, ".png") for part in parts}, session.photo(task).picture
    chosen = select(picture, session.mask(task, "marks"), **choice_from(session, task))
    session.write(paths[""], chosen.mask)
    session.write(paths[".shadow"], chosen.shadow_mask)
    if ".matte" in paths:
        session.write(paths[".matte"], soft_mask(picture, chosen.regions))
    if ".preview" in paths:
        session.write(paths[".preview"], draw_selection(picture, chosen))
    session.tell(paths[""], described(chosen))
