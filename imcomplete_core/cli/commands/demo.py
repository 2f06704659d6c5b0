"""Complete, remove, reshape and move on the sample photos."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..arguments import OVERWRITE_HELP
from ..diffusion import add_diffusion

if TYPE_CHECKING:
    from ..session import Session
    from ..tasks import Task


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--out", type=Path, default=Path("out"), help="a folder (default: out)")
    parser.add_argument("--overwrite", action="store_true", help=OVERWRITE_HELP)
    parser.set_defaults(files=[], extra_files=[], folder_only=True, resume=False, strict=False)
    add_diffusion(parser)


def do(session: "Session", task: "Task") -> None:
    from ...jobs.complete import complete
    from ...jobs.move import move
    from ...jobs.remove import remove
    from ...jobs.reshape import reshape
    from ...planning.preview import draw_plan
    from ...samples import read_sample

    tools: dict[str, Any] = {"seed": session.options.seed, "painter": session.painter, "models": session.models}
    lake, hole = read_sample("lake")
    completed = complete(lake, hole, **tools)
    assert completed.plan
    session.write(session.out.path("plan"), draw_plan(lake, completed.plan))
    session.save(session.out.path("complete"), completed)
    moose, outline = read_sample("moose")
    session.save(session.out.path("remove"), remove(moose, outline, **tools))
    moose, stroke = read_sample("moose-stroke")
    session.save(session.out.path("reshape"), reshape(moose, scribble=stroke, scale=1.15, **tools))
    session.save(session.out.path("move"), move(moose, marks=stroke, by=(120, 0), **tools))
