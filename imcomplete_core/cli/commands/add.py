"""Paint or place a new object, and keep the background around it."""

import argparse
from typing import TYPE_CHECKING

from ..arguments import add_files, add_painting
from ..objects import add_behind, add_new_object, check_new_object, new_object_from

if TYPE_CHECKING:
    from ..session import Session
    from ..tasks import Task

check = check_new_object


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_files(parser, mask="the spot, as large as the object should be")
    add_new_object(parser)
    parser.add_argument("--mirror", action="store_true", help="with --from: swap its left and right")
    matching = "with --from: give it the photo's light, sharpness and grain (default: yes)"
    parser.add_argument("--match", action=argparse.BooleanOptionalAction, default=True, help=matching)
    add_behind(parser)
    add_painting(parser)


def do(session: "Session", task: "Task") -> None:
    from ...jobs.add import paint_addition, plan_addition
    from ...jobs.place import place_prop

    options, paths, photo = session.options, session.variations(task), session.photo(task)
    spot, new = session.mask(task, "mask"), new_object_from(session, task)
    if isinstance(new, str):
        plan = plan_addition(photo.picture, spot, name=new, seed=options.seed, models=session.models)
        results = paint_addition(photo.picture, plan, list(paths), painter=session.painter, models=session.models)
    else:
        given = {key: getattr(options, key) for key in ("mirror", "match", "behind")}
        given |= {"painter": session.painter, "models": session.models}
        results = [place_prop(photo.picture, spot, new, seed=seed, **given) for seed in paths]
    for path, result in zip(paths.values(), results, strict=True):
        session.save(path, result, photo)
