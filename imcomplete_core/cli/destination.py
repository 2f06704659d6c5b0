"""Where results go, and which files they may replace."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from ..errors import ImCompleteError
from ..image.formats import FORMATS, PICTURES, WRITTEN, format_of
from .ledger import Ledger, State, state_of

_FILES = PICTURES | {".pdf", ".mp4", ".mov", ".webm"}  # Whoever ends OUT with one of these wants no folder.


class Destination:
    """A folder, or one named file. It never replaces one of the `inputs`, and others' files only if it may `overwrite`.

    `format` is a key of FORMATS, or "input" for that of each stem's file in `pictures`.
    """

    def __init__(
        self,
        out: Path,
        inputs: Iterable[Path] = (),
        overwrite: bool = False,
        format: str | None = None,
        pictures: Mapping[str, Path] | None = None,
        may_be_file: bool = False,
    ) -> None:
        self._named = out if out.suffix.lower() in _FILES and not out.is_dir() else None
        self._folder = out.parent if self._named else out
        self._format, self._pictures, self._overwrite = format, pictures or {}, overwrite
        if self._named and not may_be_file:
            raise ImCompleteError(f"This writes several files, so -o must be a folder, not {out}.")
        if self._named and format_of(out) != FORMATS.get(format or "", format_of(out)):
            raise ImCompleteError(f"{out.name} is not a {format} file. Change its ending, or leave out --format.")
        self._existing = next(folder for folder in (self._folder, *self._folder.absolute().parents) if folder.exists())
        if not self._existing.is_dir():
            raise ImCompleteError(f"{self._existing} is a file. Give -o a folder.")
        self._inputs = {_identity(path) for path in inputs if path.exists()}
        self._results: set[tuple[int, int]] = set()
        self._claimed: dict[Path, State] = {}
        self.ledger = Ledger(self._folder)

    def path(self, stem: str, part: str = "", suffix: str | None = None) -> Path:
        """The file for a result. Ask before the work, since it may be refused."""
        if self._named:
            stem, suffix = self._named.stem, self._named.suffix
        path = self._folder / f"{stem}{part}{suffix or self._suffix(stem)}"
        try:
            state_of(self._existing / path.name)
        except OSError as error:
            raise ImCompleteError(f"Cannot name a result {path.name}: {error.strerror}. Rename the input.") from None
        if path.exists() and path not in self._claimed:
            if _identity(path) in self._inputs:
                raise ImCompleteError(f"{path} is an input and would be overwritten. Give -o another place.")
            if _identity(path) in self._results:
                raise ImCompleteError(f"{path} is the result of another picture. Rename one of them.")
            if not (self._overwrite or self.ledger.wrote(path)):
                raise ImCompleteError(
                    f"{path} exists, and is not a result as ImComplete left it. Give -o another place, or --overwrite."
                )
        self._claimed.setdefault(path, state_of(path))
        return path

    def check_size(self, stem: str, size: tuple[int, ...]) -> None:
        """Refuse a result that its format cannot hold."""
        WRITTEN[(self._named.suffix if self._named else self._suffix(stem)).lower()].check_size(size)

    def record(self, job: str = "") -> None:
        """Note the files from `path` that have been written since, as our own and as all that `job` writes."""
        if written := [path for path, before in self._claimed.items() if state_of(path) not in (before, None)]:
            self.ledger.add(written, job)
            self._results |= set(map(_identity, written))
        self._claimed.clear()

    def _suffix(self, stem: str) -> str:
        if self._format != "input":
            return FORMATS[self._format or "png"].suffixes[0]
        own = self._pictures[stem].suffix if stem in self._pictures else ""
        return own if own.lower() in WRITTEN else ".png"


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino
