"""Which data a cache was filled from, and what a weights file says that it learned from."""

import hashlib
import os
from pathlib import Path

from ..errors import ImCompleteError
from ..image.saving import replacing
from ..loading.weights import read_metadata
from .recipe import Recipe, Source

_STAMP = "data.txt"
_UNKNOWN = "a cache that does not name its data"


def claim_cache(source: Source) -> str:
    """The name of the source's data. A cache belongs to the data that first fills it, and refuses any other."""
    stamp = source.cache / _STAMP
    stored = stamp.read_text(encoding="utf-8") if stamp.is_file() else ""
    if source.data is None:
        return stored or _UNKNOWN
    name = _describe(source.data, source.cache)
    filled = any(source.cache.rglob("*.np[yz]"))
    # The digest alone decides, so that a folder may be renamed.
    if filled and stored.rpartition(" ")[2] != name.rpartition(" ")[2]:
        was = f"was filled from {stored}" if stored else "does not say which data filled it"
        raise ImCompleteError(
            f"{source.cache} {was}, and --data is {name}. Name another --cache, or leave --data out to use this one."
        )
    with replacing(stamp) as file:
        file.write(name.encode())
    return name


def data_note(recipe: Recipe, source: Source, data: str, init: Path | None) -> str:
    """The `data` of a weights file: the folder, and every trained network that had a part in the result."""
    parts = [f"{recipe.data_note} from {data}"]
    if recipe.helpers:
        parts.append(f"prepared with {', '.join(map(source.weights_name, recipe.helpers))}")
    if init:
        parts.append(f"started from weights trained on ({read_metadata(init).get('data', 'unnamed data')})")
    return "; ".join(parts)


def _describe(data: Path, cache: Path) -> str:
    """The folder's name, with a digest of its files' names and sizes."""
    root, kept, listed = data.resolve(), cache.resolve(), []
    for folder, _, names in os.walk(root, followlinks=True):
        paths = (Path(folder, name) for name in names if not name.startswith("."))
        files = (path for path in paths if path.is_file() and not path.is_relative_to(kept))
        listed += [f"{path.relative_to(root).as_posix()} {path.stat().st_size}" for path in files]
    digest = hashlib.sha256(os.fsencode("\n".join(sorted(listed)))).hexdigest()[:12]
    return f"the folder '{root.name}' ({len(listed)} files, digest {digest})"
