"""Running one command over its pictures. One that fails is named, and the rest are done."""

import argparse
import logging
import sys
import traceback
from collections.abc import Callable
from pathlib import Path

from PIL import Image, PngImagePlugin

from ..errors import ImCompleteError, ModelError
from ..image.inputs import check_text
from .ledger import Ledger, digest, state_of
from .processes import Processes
from .session import Session
from .tasks import Task, find_tasks, subfolders_of, unread_in

Do = Callable[[Session, Task], None]
_BESIDE_THE_RESULT = {"out", "overwrite", "resume", "device"}
_DONE, _DOUBTED, _FAILED = "are done", "need a look", "failed"


def run(options: argparse.Namespace, do: Do) -> int:
    """Do every picture that can be done. The status is 1 if any could not, or with --strict 3 if any is doubted."""
    Image.MAX_IMAGE_PIXELS = None  # `check_size` sets the limit.
    PngImagePlugin.MAX_TEXT_CHUNK = PngImagePlugin.MAX_TEXT_MEMORY  # An editor's history in XMP runs to megabytes.
    for decoder in ("tifffile", "imagecodecs"):
        logging.getLogger(decoder).setLevel(logging.CRITICAL)  # We name a damaged file ourselves.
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
    mine = processes.share(list(enumerate(tasks, 1)))
    ends = processes.gathered([(number, _do(session, task, do, number, len(tasks))) for number, task in mine])
    if processes.index:
        return 0
    stems = {
        kind: [tasks[number - 1].stem for number, end in sorted(ends) if end == kind] for kind in (_DOUBTED, _FAILED)
    }
    if given:
        _remark(options, given, tasks)
    for kind, named in stems.items():
        if named and len(tasks) > 1:
            _warn(f"{len(named)} of {len(tasks)} pictures {kind}: {', '.join(named)}")
    return 1 if stems[_FAILED] or unread else 3 if stems[_DOUBTED] and options.strict else 0


def _tasks(options: argparse.Namespace, given: dict[str, Path]) -> list[Task]:
    """Earlier results that lie among their inputs are no inputs."""
    merged = options.files[1:] if options.merge else ()
    if options.out.is_dir() and options.image.is_dir() and options.out.samefile(options.image):
        return find_tasks(given, merged, Ledger(options.out).wrote)
    return find_tasks(given, merged)


def _do(session: Session, task: Task, do: Do, number: int, count: int) -> str:
    """How the task ended. Under --strict a doubted one stays unfinished, so that resuming names it again."""
    heading, end, job = f"Picture {number} of {count}: " if count > 1 else "", _FAILED, ""
    try:
        job = _job(session.options, task)
        if session.options.resume and session.out.ledger.finished(job):
            print(f"{heading}{task.stem} is done already.", flush=True)
            return _DONE
        session.begin(task, heading)
        do(session, task)
        end = _DOUBTED if session.doubted else _DONE
    except ModelError:
        raise
    except (ImCompleteError, OSError) as error:
        _warn(f"{heading}{task.stem}: {error}")
    except Exception:
        _warn(f"{heading}{task.stem}: an unexpected error.\n{traceback.format_exc()}")
    finally:
        session.out.record("" if end == _FAILED or (end == _DOUBTED and session.options.strict) else job)
    return end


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
