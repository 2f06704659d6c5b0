"""Which files of a folder are our own results, and which jobs they finish."""

import hashlib
import json
import os
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from platformdirs import user_state_path

State = list[int] | None


class Ledger:
    """A line for each write, kept among the user's own state, so that a folder of results holds nothing else.

    A file is ours for as long as it has the size and the time that we left it with.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._file = user_state_path("imcomplete", False) / f"{digest(os.path.normcase(folder.resolve()))}.jsonl"
        self._states: dict[str, State] = {}
        self._jobs: dict[str, dict[str, State]] = {}
        with suppress(OSError):
            for line in self._file.read_bytes().splitlines():
                with suppress(ValueError):  # A line that a crash cut off.
                    self._take(*json.loads(line))

    def wrote(self, path: Path) -> bool:
        return path.name in self._states and self._states[path.name] == state_of(path)

    def finished(self, job: str) -> bool:
        """Whether every file of this job is still as it was written."""
        files = self._jobs.get(job, {})
        return bool(files) and all(state_of(self._folder / name) == state for name, state in files.items())

    def add(self, paths: Collection[Path], job: str = "") -> None:
        """Where the state folder cannot be written, a rerun needs --overwrite."""
        states = {path.name: state_of(path) for path in paths}
        self._take(states, job)
        with suppress(OSError):
            self._file.parent.mkdir(parents=True, exist_ok=True)
            with self._file.open("ab", buffering=0) as file:  # One write a line, since processes share the file.
                file.write(b"\n" + json.dumps([states, job]).encode())

    def _take(self, states: dict[str, State], job: str) -> None:
        self._states |= states
        self._jobs[job] = states


def state_of(path: Path) -> State:
    """A file's size and time, or None if there is none."""
    try:
        status = path.lstat()
    except FileNotFoundError:
        return None
    return [status.st_size, status.st_mtime_ns]


def digest(content: object) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True, default=str).encode()).hexdigest()[:32]
