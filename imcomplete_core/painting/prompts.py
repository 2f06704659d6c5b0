"""The artist's settings for diffusion, and the words that each segment is painted with."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ..errors import ImCompleteError
from ..values import HolePlan, Plan, Segment
from ..vocabulary.classes import BY_NAME, THING_IDS
from .diffusion.inpainter import Prompts, Wording

GROUPINGS = ("grouped", "single", "sequential")
LARGEST_SIZE = 4096
_LIKELY = 0.2


@dataclass(frozen=True)
class Style:
    """How a plan is painted.

    `text` and `negative` are added to every prompt. The strengths, of the background and of a new object, say how
    far a pass may leave its starting picture; without one they are 1. A crop is `context` times as large as what
    it paints, and is resized to about `size` squared pixels; 0 is the model's own size. With `detail`, background
    that had to be enlarged gets the photo's fine texture.
    """

    text: str = ""
    negative: str = ""
    grouping: str = "grouped"
    strength: float = 0.8
    object_strength: float = 0.9
    context: float = 1.6
    size: int = 0
    detail: bool = True

    def __post_init__(self) -> None:
        if self.grouping not in GROUPINGS:
            raise ImCompleteError(f"There is no grouping '{self.grouping}'. Choose {', '.join(GROUPINGS)}.")
        if not (0 < self.strength <= 1 and 0 < self.object_strength <= 1):
            raise ImCompleteError("Set each strength above 0 and at most 1.")
        if not 1 <= self.context <= 16:
            raise ImCompleteError("Set the context between 1 and 16.")
        if self.size and not 64 <= self.size <= LARGEST_SIZE:
            raise ImCompleteError(f"Set the size between 64 and {LARGEST_SIZE}, or to 0 for the model's own.")


def wording(segment: Segment, hole: HolePlan, plan: Plan, style: Style) -> Wording:
    """A segment's prompt and negative.

    The object that the scene suggests is also the one that the model would invent, so background is told to
    avoid it, and the new object too. Nothing is told to avoid what its own prompt names.
    """
    unwanted = list(plan.avoid)
    if segment.category not in THING_IDS:
        unwanted += [name for name, probability in hole.candidates[:1] if probability >= _LIKELY]
        unwanted += [hole.new_object.prompt] if hole.new_object else []
    own = _words(segment.prompt)
    phrases = (BY_NAME[name].words if name in BY_NAME else name for name in unwanted)
    avoided = [phrase for phrase in phrases if not own & _words(phrase)]
    return Wording(_listed([segment.prompt, style.text]), _listed([style.negative, *avoided]))


def pass_prompts(segments: Sequence[Segment], wordings: Sequence[Wording], style: Style) -> Prompts:
    """The prompts of a pass over these segments. The whole crop is described by all of their words."""
    if len(wordings) == 1:
        return Prompts(wordings[0])
    whole = _listed([*(segment.prompt for segment in segments), style.text])
    negative = min((each.negative for each in wordings), key=len, default=style.negative)
    return Prompts(Wording(whole, negative), tuple(wordings))


def _listed(phrases: Iterable[str]) -> str:
    return ", ".join(dict.fromkeys(phrase.strip() for phrase in phrases if phrase.strip()))


def _words(phrase: str) -> set[str]:
    """The words that can name a thing: no articles or other short ones, and no plural endings."""
    return {word.removesuffix("s") for word in phrase.lower().replace(",", " ").split() if len(word) > 2} - {"the"}
