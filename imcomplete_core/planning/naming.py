"""From an artist's words to the class of what they ask for."""

import re

from ..vocabulary.classes import BY_ID, BY_NAME, STUFF_IDS, Category
from ..vocabulary.names import KNOWN, look_up, words_of

_BACKGROUNDS = {BY_ID[label].words.removesuffix("s"): BY_ID[label] for label in STUFF_IDS} | {
    word: BY_NAME[name]
    for name, words in {
        "grass-merged": "grass, lawn, meadow",
        "tree-merged": "bush, hedge, forest, foliage",
        "rock-merged": "stone, boulder",
        "sky-other-merged": "cloud",
        "mountain-merged": "hill",
        "dirt-merged": "dirt, soil, mud",
        "water-other": "lake, pond",
        "sea": "ocean",
        "road": "street",
        "pavement-merged": "sidewalk",
        "rug-merged": "carpet",
        "shelf": "shelf",
        "counter": "counter",
        "railroad": "railroad, railway",
    }.items()
    for word in words.split(", ")
}
_CLASSES = _BACKGROUNDS | KNOWN


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_NOTHING = re.compile(
    r"(just |only )?(the )?(none|nothing|nobody|empty|blank|background|no \w+( \w+)?)( only| at all)?"
)
_ARTICLES = _set("a an the his her its their my some")
# Before "of", these say how the subject is shown or how many there are.
_FRAMING = _set(
    "picture photo photograph image shot portrait view render closeup up "
    "pair couple group herd flock bunch pile stack row slice piece patch lot kind type"
)
_LINKS = _set(
    "with without on in at of by near under from that who which behind beside next over into for to inside against "
    "above below between among through across like made is are has asleep"
)
_JOINS = _set("and or")
_ADJECTIVES = _set(
    "black white red green blue yellow orange brown grey gray pink purple golden silver dark bright pale "
    "big small large little tall short long old young new cute"
)


def means_nothing(text: str) -> bool:
    """Whether `text` asks for no object: "none", "nothing", "no object", "background"."""
    return bool(_NOTHING.fullmatch(" ".join(words_of(text))))


def subject_class(text: str) -> Category | None:
    """The object or background class of the subject of `text`, or None if we have no class for it.

    "A man reading a book" is a person. A "dog house" is a house, and a "car key" is nothing that we know.
    """
    return _named(_subject(words_of(text.replace(",", " and "))))


def _subject(words: list[str]) -> list[str]:
    """The words up to the noun that the rest is about."""
    subject: list[str] = []
    for word, following in zip(words, [*words[1:], ""], strict=False):
        if word == "of" and subject and subject[-1].removesuffix("s") in _FRAMING:
            subject = []
        elif word in _JOINS and subject and (subject[-1] in _ADJECTIVES or _describes(subject)):
            continue
        elif subject and (word in _LINKS or word in _JOINS or _is_verb(word, subject, following)):
            break
        elif word not in _ARTICLES:
            subject.append(word)
    return subject


def _describes(subject: list[str]) -> bool:
    return subject[-1].endswith(("y", "ed", "ful", "ous")) and not _named(subject)


def _is_verb(word: str, subject: list[str], following: str) -> bool:
    """Whether `word` says what the subject does, as in "wizard reads a book", but not in "big sleeping cat"."""
    if word in _FRAMING or _named([*subject, word]):
        return False
    after_noun = subject[-1] not in _ADJECTIVES and _named(subject) is not None
    return following in _ARTICLES or (after_noun and word.endswith(("ing", "ed")))


def _named(words: list[str]) -> Category | None:
    """The class that the last two words name, or else the last one."""
    return look_up(" ".join(words[-2:]), _CLASSES) or look_up(" ".join(words[-1:]), _CLASSES)
