"""Reading which objects were asked for, such as "the left dog, cars"."""

import re
import unicodedata
from difflib import get_close_matches
from typing import NamedTuple

from ..errors import ImCompleteError
from .classes import Category
from .lexicon import NARROWER
from .names import KNOWN, look_up, words_of

_PLACES = {
    "largest": "largest biggest",
    "smallest": "smallest",
    "left": "left leftmost",
    "right": "right rightmost",
    "middle": "middle centre center central",
    "top": "top topmost highest",
    "bottom": "bottom lowest",
}
PLACES = {word: place for place, words in _PLACES.items() for word in words.split()}
_FILLERS = frozenset({"a", "an", "the", "all", "every", "on", "in", "at", "number"})
_ANYTHING = ("", "one", "object", "objects", "thing", "things")
_MOST_NAMES = 100

Which = tuple[int | str, ...]
"""Numbers from the preview, where 1 is the largest, and places such as "left". Empty means all."""


class Request(NamedTuple):
    """One name. Its `category` is None for other words, and for no `words`, which stand for any object.

    A `narrower` word, such as "boy", means only some of its class.
    """

    words: str
    category: Category | None
    narrower: bool = False
    which: Which = ()


def read_names(text: str) -> list[Request]:
    """The names in a list such as "person 2, the largest car and dogs"."""
    names = [
        name for name in re.split(r"[,;、\n]|\band\b", unicodedata.normalize("NFKC", text).casefold()) if name.strip()
    ]
    if len(names) > _MOST_NAMES:
        raise ImCompleteError(f"There are {len(names)} names. Give {_MOST_NAMES} or fewer.")
    return list(dict.fromkeys(map(_request, names)))


def read_which(text: str | int) -> Which:
    """Such as "1, 3" or "the left one". 0 and no text mean all."""
    which, rest = _split(str(text))
    if set(rest) - {"and", *_ANYTHING} or str(text).lstrip().startswith("-"):
        raise ImCompleteError(
            f"Cannot choose '{text}'. Give numbers from the preview, or one of: {', '.join(_PLACES)}."
        )
    return tuple(each for each in which if each)


def suggestions(words: str) -> list[str]:
    """The known names that `words` may be a slip for, or that it contains."""
    contained = [word for word in words.split() if look_up(word, KNOWN)]
    return list(dict.fromkeys(contained + get_close_matches(words, KNOWN, 2, 0.7)))


def _request(name: str) -> Request:
    which, rest = _split(name)
    spoken = words_of(name)
    # "2 people" is a count and "top hat" a hat, so a number chooses only after a name, and a place only a known class.
    words = " ".join(rest)
    category = look_up(words, KNOWN)
    if which and words in _ANYTHING:
        return Request("", None, False, which)
    if not category or spoken[0].isdecimal() or 0 in which:
        return Request(re.sub(r"^(?:an?|the) ", "", " ".join(spoken)) or name.strip(), None)
    return Request(words, category, look_up(words, NARROWER) is not None, which)


def _split(text: str) -> tuple[Which, list[str]]:
    words = [word for word in words_of(text) if word not in _FILLERS]
    which = tuple(
        int(word) if word.isdecimal() else PLACES[word] for word in words if word.isdecimal() or word in PLACES
    )
    return which, [word for word in words if not word.isdecimal() and word not in PLACES]
