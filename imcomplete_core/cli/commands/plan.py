"""Name the missing object and lay out the hole."""

import argparse
from typing import TYPE_CHECKING

from ..arguments import add_files, add_planning

if TYPE_CHECKING:
    from ..session import Session
    from ..tasks import Task


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_files(parser, folder_only=True, mask="the hole")
    add_planning(parser)
    parser.add_argument("--why", action="store_true", help="also write <stem>.why.png: what the guess attended to")


def do(session: "Session", task: "Task") -> None:
    from ...image.inputs import mask_notes, parse_prompts
    from ...jobs.plan import read
    from ...planning.missing import guess_objects
    from ...planning.planner import plan_guesses
    from ...planning.preview import draw_attention, draw_plan
    from ...planning.storage import summarise, write_json
    from ...planning.summary import describe_plan

    given, models, out, picture = session.options, session.models, session.out, session.photo(task).picture
    labels, silhouette, preview = (out.path(task.stem, part) for part in (".labels", ".silhouette", ".preview"))
    prompts, summary = parse_prompts("\n".join(given.prompt)), out.path(task.stem, suffix=".json")
    why = out.path(task.stem, ".why") if given.why else None
    mask = session.mask(task, "mask")
    scene = read(picture, mask, grow=given.grow, models=models)
    guesses = guess_objects(scene, models, given.object, given.rank)
    plan = plan_guesses(scene, guesses, models, given.seed, session.mask(task, "silhouette"), prompts)
    session.write(labels, plan.labels())
    session.write(silhouette, plan.silhouettes())
    session.write(preview, draw_plan(picture, plan))
    if why:
        session.write(why, draw_attention(picture, scene, guesses, None))
    write_json(summary, summarise(plan))
    session.tell(summary, (*describe_plan(plan).lines, *mask_notes(mask)))
