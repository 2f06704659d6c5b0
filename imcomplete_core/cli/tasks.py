"""From the files and folders on a command line to one task a picture."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..errors import ImCompleteError
from ..image.files import SUFFIXES, pictures_in


@dataclass(frozen=True)
class Task:
    """The files that each argument offers for one stem. Anything but exactly one is that task's error."""

    stem: str
    sources: Mapping[str, Sequence[Path]]

    def file(self, argument: str) -> Path:
        paths = self.sources[argument]
        if not paths:
            raise ImCompleteError(f"The {argument} folder has no picture called {self.stem}. Files are paired by stem.")
        if len(paths) > 1:
            raise ImCompleteError(f"{' and '.join(map(str, paths))} have the same stem. Rename one.")
        return paths[0]


def find_tasks(arguments: Mapping[str, Path]) -> list[Task]:
    """One task for each stem of the first folder among `arguments`. A single file goes with every stem."""
    for path in arguments.values():
        if not path.exists():
            raise ImCompleteError(f"There is no file or folder {path}.")
    folders = {argument: pictures_in(path) for argument, path in arguments.items() if path.is_dir()}
    stems = list(next(iter(folders.values()), [arguments["image"].stem]))
    if "image" not in folders and arguments["image"].stem in stems:
        stems = [arguments["image"].stem]
    if not stems:
        folder = arguments[next(iter(folders))]
        raise ImCompleteError(f"{folder} has no pictures. These endings are read: {' '.join(sorted(SUFFIXES))}.")
    return [
        Task(stem, {key: folders[key].get(stem, []) if key in folders else [path] for key, path in arguments.items()})
        for stem in stems
    ]


class Destination:
    """Where results go: a folder, or one named file. It refuses the name of any input."""

    def __init__(self, out: Path, tasks: Sequence[Task], may_be_file: bool = True) -> None:
        self._named = out if may_be_file and out.suffix.lower() in SUFFIXES and not out.is_dir() else None
        self._folder = out.parent if self._named else out
        if self._named and len(tasks) > 1:
            raise ImCompleteError(f"There are {len(tasks)} pictures, so -o must be a folder, not {out}.")
        if self._folder.is_file():
            raise ImCompleteError(f"{self._folder} is a file. Give -o a folder.")
        self._inputs = {_identity(path) for task in tasks for paths in task.sources.values() for path in paths}

    def path(self, stem: str, part: str = "", suffix: str = ".png") -> Path:
        if self._named:
            stem, suffix = self._named.stem, self._named.suffix
        path = self._folder / f"{stem}{part}{suffix}"
        if path.exists() and _identity(path) in self._inputs:
            raise ImCompleteError(f"{path} is an input and would be overwritten. Give -o another place.")
        return path


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino
