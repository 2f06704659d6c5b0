"""From a name to the class that it stands for."""

import re

from .classes import BY_ID, BY_NAME, THING_IDS, Category
from .lexicon import SYNONYMS

KNOWN = {word: BY_ID[label] for label in THING_IDS for word in (BY_ID[label].name, BY_ID[label].words)}
KNOWN |= {word: BY_NAME[name] for word, name in SYNONYMS.items()}


def words_of(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.casefold())


def look_up(phrase: str, table: dict[str, Category]) -> Category | None:
    forms = (phrase, phrase.removesuffix("s"), phrase.removesuffix("es"), re.sub("ies$", "y", phrase))
    return next((table[form] for form in forms if form in table), None)


def known_class(text: str) -> Category | None:
    """The object class that `text` is a name for, such as "people" or "the sofa"."""
    return look_up(" ".join(word for word in words_of(text) if word not in ("a", "an", "the")), KNOWN)
