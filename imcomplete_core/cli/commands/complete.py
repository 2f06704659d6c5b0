"""Plan the hole and paint it."""

import argparse
from typing import TYPE_CHECKING

from ..arguments import add_files, add_painting, add_planning

if TYPE_CHECKING:
    from ..session import Session
    from ..tasks import Task


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_files(parser, mask="the hole")
    add_planning(parser)
    add_painting(parser)


def do(session: "Session", task: "Task") -> None:
    from ...image.inputs import parse_prompts
    from ...jobs.complete import plan_completion

    options, paths, photo = session.options, session.variations(task), session.photo(task)
    given = {key: getattr(options, key) for key in ("seed", "rank", "grow")}
    given |= {"name": options.object, "silhouette": session.mask(task, "silhouette")}
    given["prompts"] = parse_prompts("\n".join(options.prompt))
    plan = plan_completion(photo.picture, session.mask(task, "mask"), models=session.models, **given)
    session.paint(paths, photo, plan)
