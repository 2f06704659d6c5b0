"""Running one command over its pictures. One that fails is named, and the rest are done."""

import argparse
import sys
import traceback
from collections.abc import Callable
from pathlib import Path

from PIL import Image, PngImagePlugin

from ..errors import ImCompleteError
from ..image.inputs import check_text
from .ledger import Ledger, digest, state_of
from .processes import Processes
from .session import Session
from .tasks import Task, find_tasks, subfolders_of, unread_in

Do = Callable[[Session, Task], None]
_BESIDE_THE_RESULT = {"out", "overwrite", "resume", "device"}


def run(options: argparse.Namespace, do: Do) -> int:
    """Do every picture that can be done. The status is 1 if any could not."""
    Image.MAX_IMAGE_PIXELS = None  # `check_size` sets the limit.
    PngImagePlugin.MAX_TEXT_CHUNK = PngImagePlugin.MAX_TEXT_MEMORY  # An editor's history in XMP runs to megabytes.
    for name, value in vars(options).items():
        for text in value if isinstance(value, list) else [value]:
            check_text(str(text), f"text of --{name.replace('_', '-')}")
    given = {name: path for name in (*options.files, *options.extra_files) if (path := getattr(options, name))}
    processes = Processes()
    unread = unread_in(options.image) if given and options.image.is_dir() else []
    if not processes.index:
        for path in unread:
            _warn(f"Skipped {path}: that kind of file is not read. Export it as TIFF, PNG or JPEG.")
    tasks = _tasks(options, given) if given else [Task(options.command, {})]
    session = Session(options, tasks, processes.device)
    numbered = list(enumerate(tasks, 1))
    own = [task.stem for number, task in processes.share(numbered) if not _done(session, task, do, number, len(tasks))]
    failed = sorted(processes.gathered(own))
    if given and not processes.index:
        _remark(options, given, tasks)
        if failed and len(tasks) > 1:
            _warn(f"{len(failed)} of {len(tasks)} pictures failed: {', '.join(failed)}")
    return int(bool(failed or unread) and not processes.index)


def _tasks(options: argparse.Namespace, given: dict[str, Path]) -> list[Task]:
    """Earlier results that lie among their inputs are no inputs."""
    merged = options.files[1:] if options.merge else ()
    if options.out.is_dir() and options.image.is_dir() and options.out.samefile(options.image):
        return find_tasks(given, merged, Ledger(options.out).wrote)
    return find_tasks(given, merged)


def _done(session: Session, task: Task, do: Do, number: int, count: int) -> bool:
    heading, job = f"Picture {number} of {count}: " if count > 1 else "", ""
    try:
        wanted = _job(session.options, task)
        if getattr(session.options, "resume", False) and session.out.ledger.finished(wanted):
            print(f"{heading}{task.stem} is done already.", flush=True)
            return True
        session.begin(task, heading)
        do(session, task)
        job = wanted
    except (ImCompleteError, OSError) as error:
        _warn(f"{heading}{task.stem}: {error}")
    except Exception:
        _warn(f"{heading}{task.stem}: an unexpected error.\n{traceback.format_exc()}")
    finally:
        session.out.record(job)
    return bool(job)


def _job(options: argparse.Namespace, task: Task) -> str:
    """A name for all that decides a task's results."""
    settings = {
        name: value for name, value in vars(options).items() if name not in {*task.sources, *_BESIDE_THE_RESULT}
    }
    inputs = {name: [(path.name, state_of(path.resolve())) for path in paths] for name, paths in task.sources.items()}
    return digest([settings, inputs, task.stem, options.out.name])


def _remark(options: argparse.Namespace, given: dict[str, Path], tasks: list[Task]) -> None:
    """What the user may have expected otherwise."""
    if options.image.is_dir():
        used = {path.resolve() for path in (options.out, *given.values())}
        if others := [str(folder) for folder in subfolders_of(options.image) if folder.resolve() not in used]:
            _warn(f"Folders inside a folder are not entered: {', '.join(others)}")
    elif len(tasks) > 1:
        print(f"Each of the {len(tasks)} masks gave a picture of its own. --merge gives one picture with all of them.")


def _warn(text: str) -> None:
    print(f"imcomplete: {text}", file=sys.stderr, flush=True)
