"""Remove an object, and paint or place another where it stood."""

import argparse
from typing import TYPE_CHECKING

from ..arguments import add_files, add_painting
from ..objects import add_new_object, add_subject, check_new_object, check_subject, new_object_from, subject_from

if TYPE_CHECKING:
    from ..session import Session
    from ..tasks import Task


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_files(parser, required=False, mask="the old object")
    add_subject(parser)
    add_new_object(parser)
    add_painting(parser)


def check(options: argparse.Namespace) -> None:
    check_subject(options, options.mask)
    check_new_object(options)


def do(session: "Session", task: "Task") -> None:
    from ...jobs.replace import replace_with

    paths, photo = session.variations(task), session.photo(task)
    given, new = subject_from(session, task, "mask"), new_object_from(session, task)
    results = replace_with(
        photo.picture, new=new, seeds=list(paths), painter=session.painter, models=session.models, **given
    )
    for path, result in zip(paths.values(), results, strict=True):
        session.save(path, result, photo)
