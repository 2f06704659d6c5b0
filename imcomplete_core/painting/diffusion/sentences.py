"""The prompts of a pass, in the form that the model's text encoder reads: tags, sentences or an instruction."""

from collections.abc import Sequence

import numpy as np

from ...image.geometry import Box
from ...image.regions import Region
from ...vocabulary.classes import BY_ID, STUFF_IDS
from ..prompts import Part, Style, listed
from .families import Family
from .inpainter import Prompts, Wording

_PLACES = (
    ("at the top left", "at the top", "at the top right"),
    ("on the left", "in the centre", "on the right"),
    ("at the bottom left", "at the bottom", "at the bottom right"),
)
_EMPTY_TAGS = "empty scenery, plain background"
_EMPTY = "This part of the scene is empty and undisturbed."
_KEEP = "Match the light, perspective and focus of the surroundings, and keep everything else exactly as it is."


def pass_prompts(parts: Sequence[Part], view: Box, style: Style, family: Family) -> Prompts:
    """The prompts of a pass over these parts of the crop `view`. The whole crop is described by all of them.

    At CFG 1 the negative is never read, and naming what must go would bring it back. So background is called empty.
    """
    negative = min((part.negative for part in parts), key=len, default=style.negative)
    if family.edits:
        return Prompts(Wording(_instruction(parts, view, style), negative))
    bare = [_is_bare(part) for part in parts]
    if family.words == "tags":
        own = [
            [part.prompt, _EMPTY_TAGS * (empty and family.cfg == 1)] for part, empty in zip(parts, bare, strict=True)
        ]
        texts = [listed([*words, style.text]) for words in own]
        whole = listed([*(part.prompt for part in parts), style.text])
    else:
        said = [_sentence(part, view) for part in parts]
        texts = [_prose([each, _EMPTY * empty, style.text]) for each, empty in zip(said, bare, strict=True)]
        whole = _prose([*said, style.text])
    wordings = tuple(Wording(text, part.negative) for text, part in zip(texts, parts, strict=True))
    return Prompts(wordings[0]) if len(parts) == 1 else Prompts(Wording(whole, negative), wordings)


def _sentence(part: Part, view: Box) -> str:
    if not part.prompt:
        return ""
    ending = "whole and in the scene's own light" if part.new else "continuing the surroundings"
    return f"{_placed(part, view)}, {ending}"


def _instruction(parts: Sequence[Part], view: Box, style: Style) -> str:
    """What to do with a reference picture that holds the draft. What was removed is not in it, so it is not named."""
    background = ", ".join(_placed(part, view) for part in parts if part.prompt and not part.new)
    added = [f"Put {_placed(part, view)}, whole and in full detail" for part in parts if part.new]
    patch = _place([region for part in parts for region in part.regions], view)
    return _prose(
        [
            f"Repaint the blurred patch {patch} so that it is sharp and seamless",
            *added,
            f"Continue the {background}" if background else "",
            "Leave that area empty" * all(map(_is_bare, parts)),
            _KEEP,
            style.text,
        ]
    )


def _is_bare(part: Part) -> bool:
    """Whether a part is plain background, for which the artist has asked nothing else."""
    category = part.segments[0].category
    return not part.new and category in STUFF_IDS and part.prompt in (BY_ID[category].words, "background")


def _placed(part: Part, view: Box) -> str:
    known = BY_ID.get(part.segments[0].category)
    single = part.new and known and part.prompt == known.words and part.prompt not in ("skis", "scissors")
    article = ("an " if part.prompt[0] in "aeiou" else "a ") if single else ""
    return f"{article}{part.prompt} {_place(part.regions, view)} of the picture"


def _place(regions: Sequence[Region], view: Box) -> str:
    """Which ninth of the crop the regions lie in, on average."""
    middles = [((each.box.top + each.box.bottom) / 2, (each.box.left + each.box.right) / 2) for each in regions]
    middle = np.average(middles, 0, [each.area + 1 for each in regions]) - (view.top, view.left)
    row, column = np.digitize(middle / view.size, (0.42, 0.58))  # A hole lies in the middle of its crop.
    return _PLACES[row][column]


def _prose(phrases: Sequence[str]) -> str:
    kept = (phrase.strip() for phrase in phrases if phrase.strip())
    return " ".join(phrase[0].upper() + phrase[1:] + "." * (phrase[-1] not in ".!?") for phrase in kept)
