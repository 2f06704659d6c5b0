"""From a name to the class that it stands for."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import TypeVar

from .classes import BY_ID, BY_NAME, THING_IDS, Category
from .lexicon import IRREGULAR_PLURALS, NOT_PLURALS, SYNONYMS

T = TypeVar("T")

KNOWN = {word: BY_ID[label] for label in THING_IDS for word in (BY_ID[label].name, BY_ID[label].words)}
KNOWN |= {word: BY_NAME[name] for word, name in SYNONYMS.items()}


def words_of(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.casefold())


def look_up(phrase: str, table: Mapping[str, T]) -> T | None:
    """The entry for a phrase, or for its singular."""
    if phrase in NOT_PLURALS:
        return table.get(phrase)
    forms = (phrase, phrase.removesuffix("s"), phrase.removesuffix("es"), re.sub("ies$", "y", phrase))
    return next((table[form] for form in forms if form in table), None)


def known_class(text: str) -> Category | None:
    """The object class that `text` is a name for, such as "people" or "the sofa"."""
    return look_up(" ".join(word for word in words_of(text) if word not in ("a", "an", "the")), KNOWN)


def counted(names: Iterable[str]) -> str:
    """Such as "12 people, 2 buses and 1 dog"."""

    def plural(name: str) -> str:
        return IRREGULAR_PLURALS.get(name, name + ("es" if name.endswith(("s", "ch", "sh", "x")) else "s"))

    *first, last = [f"{n} {name if n == 1 else plural(name)}" for name, n in Counter(names).most_common()] or [""]
    return f"{', '.join(first)} and {last}" if first else last
