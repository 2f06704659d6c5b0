"""From the files and folders on a command line to one task a picture."""

import re
import unicodedata
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from PIL import Image

from ..errors import ImCompleteError
from ..image.formats import PICTURES, READ

Folder = dict[str, list[Path]]


@dataclass(frozen=True)
class Task:
    """The files that each argument offers for one stem."""

    stem: str
    sources: Mapping[str, Sequence[Path]]

    def files(self, argument: str) -> Sequence[Path]:
        if not self.sources[argument]:
            raise ImCompleteError(f"The {argument} folder has no picture called {self.stem}. Files are paired by stem.")
        return self.sources[argument]

    def file(self, argument: str) -> Path:
        paths = self.files(argument)
        if len(paths) > 1:
            raise ImCompleteError(f"{' and '.join(map(str, paths))} have the same stem. Rename one.")
        return paths[0]


def find_tasks(
    arguments: Mapping[str, Path], merged: Collection[str] = (), ignored: Callable[[Path], bool] = lambda _: False
) -> list[Task]:
    """One task for each stem of the first folder among `arguments`. A single file goes with every stem.

    A `merged` folder gives each picture all of its masks. `ignored` files of the picture folder are no inputs.
    """
    for path in arguments.values():
        if not path.exists():
            raise ImCompleteError(f"There is no file or folder {path}.")
    folders = {
        argument: pictures_in(path, ignored) if argument == "image" else pictures_in(path)
        for argument, path in arguments.items()
        if path.is_dir()
    }
    leading, own = next((argument for argument in folders if argument not in merged), None), _stem(arguments["image"])
    stems = [own] if leading is None or (leading != "image" and own in folders[leading]) else list(folders[leading])
    if not stems:
        raise ImCompleteError(f"{arguments[str(leading)]} has no pictures. These endings are read: {' '.join(READ)}.")
    for argument in folders.keys() & set(merged):
        everything = [path for paths in folders[argument].values() for path in paths]
        folders[argument] = _by_picture(folders[argument], stems) or ({} if leading else {own: everything})
    return [
        Task(stem, {key: folders[key].get(stem, []) if key in folders else [path] for key, path in arguments.items()})
        for stem in stems
    ]


def pictures_in(folder: Path, ignored: Callable[[Path], bool] = lambda _: False) -> Folder:
    """The folder's own files that can be read as pictures, by stem."""
    found: Folder = {}
    for path in _visible(folder):
        if path.suffix.lower() in READ and not path.is_dir() and not ignored(path):
            found.setdefault(_stem(path), []).append(path)
    return found


def unread_in(folder: Path) -> list[Path]:
    """The folder's pictures that `pictures_in` leaves out."""
    others = (path for path in _visible(folder) if path.suffix.lower() not in READ and path.is_file())
    return [path for path in others if path.suffix.lower() in PICTURES or _is_picture(path)]


def subfolders_of(folder: Path) -> list[Path]:
    """The folders inside it that hold pictures."""
    return [
        path for path in _visible(folder) if path.is_dir() and any(p.suffix.lower() in READ for p in path.glob("*"))
    ]


def _by_picture(masks: Folder, stems: Collection[str]) -> Folder:
    """`photo`, `photo.2` and `photo_left` belong to `photo`, unless they are pictures' stems themselves."""
    found: Folder = {}
    pictures = set(stems)
    for stem, paths in masks.items():
        beginnings = [stem, *(stem[: gap.start()] for gap in reversed(list(re.finditer(r"[-._ ]", stem))))]
        if owner := next((each for each in beginnings if each in pictures), None):
            found.setdefault(owner, []).extend(paths)
    return found


def _visible(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if not path.name.startswith("."))


def _stem(path: Path) -> str:
    return unicodedata.normalize("NFC", path.stem)


def _is_picture(path: Path) -> bool:
    try:
        with Image.open(path, formats=["JPEG", "PNG", "WEBP", "TIFF"]):
            return True
    except OSError:
        return False
