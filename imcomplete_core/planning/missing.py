"""Naming the object that each hole hides."""

import math
from collections.abc import Sequence

import numpy as np
import torch

from ..errors import ImCompleteError
from ..image.geometry import Box
from ..image.regions import Region
from ..loading.models import Models
from ..networks.missing import MOST_OBJECTS, Layout, MissingTransformer
from ..values import Candidate, Guess, Scene
from ..vocabulary.classes import BY_ID, BY_NAME, THING_IDS, UNKNOWN
from .naming import means_nothing, subject_class

NO_OBJECT = "none"
_CLICK, _DAB = 0.04, 0.1  # Of the frame's longer side.
_DAB_SHARE = 1 / 8  # A dab with less than this share of the largest hole's area is a slip of the hand.


class GuessedText(str):
    """The objects of a batch as text, one line a scene, which still holds the guesses that it was written from.

    Text that the artist puts in its place is a plain string, and is read anew.
    """

    guesses: dict[Scene, tuple[Guess, ...]]

    @classmethod
    def of(cls, scenes: Sequence[Scene], guesses: Sequence[tuple[Guess, ...]]) -> "GuessedText":
        names = ("; ".join(each.words for each in own) for own in guesses)
        text = cls("\n".join(line or NO_OBJECT for line in names))
        text.guesses = dict(zip(scenes, guesses, strict=True)) if len(set(scenes)) == len(scenes) else {}
        return text


@torch.no_grad()
def guess_objects(scene: Scene, models: Models, choice: str = "", rank: int = 0) -> tuple[Guess, ...]:
    """One guess for each hole, each aware of what the other holes get.

    `choice` is empty for the candidate at `rank`, "none" for no object, or any words. Semicolons separate the
    holes, largest first; a single choice holds for every hole that has room for an object. Words that name no class
    get the category UNKNOWN, and those that name a background get its class.
    """
    if not 0 <= rank < len(THING_IDS):
        raise ImCompleteError(f"The rank is {rank}, but must be from 0 to {len(THING_IDS) - 1}.")
    choices = _per_hole(choice, scene)
    named = [known.id if (known := subject_class(words)) else UNKNOWN for words in choices]
    network = models.network(MissingTransformer)
    guesses: list[Guess] = []
    chosen = list(named)
    # A second round lets the largest hole see what the smaller ones were given.
    for _ in range(2 if choices.count("") > 1 else 1):
        guesses = []
        for index, words in enumerate(choices):
            others = [(c, scene.holes[i].box) for i, c in enumerate(chosen) if c in THING_IDS and i != index]
            candidates, attention = _rank(network, scene, index, others)
            if not words:
                best = BY_NAME[candidates[rank].name]
                chosen[index], words = best.id, best.words
            guesses.append(Guess(candidates, chosen[index], words, attention))
    return tuple(guesses)


def _per_hole(choice: str, scene: Scene) -> list[str]:
    given = [NO_OBJECT if means_nothing(part) else part.strip() for part in choice.split(";")]
    roomy = [
        bool(seen.any()) and not _stray(hole, scene) for hole, seen in zip(scene.holes, scene.surroundings, strict=True)
    ]
    if len(given) == 1:
        return [given[0] if room or (given[0] and index == 0) else NO_OBJECT for index, room in enumerate(roomy)]
    if scene.holes and any(given[len(roomy) :]):
        raise ImCompleteError(
            f"{len(given)} objects are named, but the mask has {len(roomy)} separate holes. "
            "Semicolons separate holes; use commas within one description."
        )
    given += [""] * len(roomy)
    return [words or ("" if room else NO_OBJECT) for words, room in zip(given, roomy, strict=False)]


def _stray(hole: Region, scene: Scene) -> bool:
    """Whether a hole is a click of the brush, or a dab beside a far larger hole."""
    side = max(hole.box.size) / max(scene.size)
    return side < _CLICK or (side < _DAB and hole.area < _DAB_SHARE * scene.holes[0].area)


def _rank(
    network: MissingTransformer, scene: Scene, index: int, others: Sequence[tuple[int, Box]]
) -> tuple[tuple[Candidate, ...], tuple[float, ...]]:
    """All classes for one hole, best first, and the attention on each of the scene's instances."""
    objects = [(instance.category, instance.box) for instance in scene.instances] + list(others)
    order = sorted(range(len(objects)), key=lambda i: -objects[i][1].area)[:MOST_OBJECTS]
    layout = Layout(
        torch.tensor([[objects[i][0] for i in order]], dtype=torch.long),
        torch.tensor([objects[i][1].fractions(scene.size) for i in order]).view(1, -1, 4)
        if order
        else torch.zeros(1, 0, 4),
        torch.tensor([scene.holes[index].box.fractions(scene.size)]),
        torch.tensor([math.log(scene.size[1] / scene.size[0])]),
    )
    layout = Layout(*(part.to(network.device) for part in layout))
    attention = np.zeros(len(objects))
    if scene.surroundings[index].any():
        logits = network(layout, torch.tensor(scene.surroundings[index], device=network.device)[None])
        attention[order] = network.attention(layout)[0].tolist()
    else:
        logits = network.read(layout)
    chances = logits[0].softmax(0).tolist()
    ranked = sorted(zip(THING_IDS, chances, strict=True), key=lambda pair: -pair[1])
    candidates = tuple(Candidate(BY_ID[label].name, chance) for label, chance in ranked)
    return candidates, tuple(attention[: len(scene.instances)].tolist())
