"""The artist's settings for diffusion, and the words that each segment is painted with."""

from collections.abc import Iterable
from dataclasses import dataclass

from ..errors import ImCompleteError
from ..image.inputs import check_text
from ..image.regions import Region
from ..values import HolePlan, Plan, Segment
from ..vocabulary.classes import BY_NAME, THING_IDS

GROUPINGS = ("auto", "grouped", "single", "sequential")
LARGEST_SIZE = 4096
_LIKELY = 0.2


@dataclass(frozen=True)
class Style:
    """How a plan is painted.

    `text` and `negative` are added to every prompt. The strengths, of the background and of a new object, say how
    far a pass may leave its starting picture; they default to the model's own, and without that picture they are 1.
    A crop is `context` times as large as what it paints, and is resized to about `size` squared pixels; 0 is the
    model's own size. With `detail`, background that had to be enlarged gets the photo's fine texture. The painting
    fades into its surroundings inside the hole, over `feather` of the hole's thickness.
    """

    text: str = ""
    negative: str = ""
    grouping: str = "auto"
    strength: float | None = None
    object_strength: float | None = None
    context: float = 1.6
    size: int = 0
    detail: bool = True
    feather: float = 0.12

    def __post_init__(self) -> None:
        check_text(self.text, "style")
        check_text(self.negative, "negative")
        if self.grouping not in GROUPINGS:
            raise ImCompleteError(f"There is no grouping '{self.grouping}'. Choose {', '.join(GROUPINGS)}.")
        if not all(each is None or 0 < each <= 1 for each in (self.strength, self.object_strength)):
            raise ImCompleteError("Set each strength above 0 and at most 1.")
        if not 0 <= self.feather <= 0.5:
            raise ImCompleteError("Set the feather between 0 and 0.5.")
        if not 1 <= self.context <= 16:
            raise ImCompleteError("Set the context between 1 and 16.")
        if self.size and not 64 <= self.size <= LARGEST_SIZE:
            raise ImCompleteError(f"Set the size between 64 and {LARGEST_SIZE}, or to 0 for the model's own.")


@dataclass(frozen=True, eq=False)
class Part:
    """The segments that are painted with one prompt and negative."""

    prompt: str
    negative: str
    segments: tuple[Segment, ...]

    @property
    def regions(self) -> list[Region]:
        return [segment.region for segment in self.segments]

    @property
    def new(self) -> bool:
        return self.segments[0].new


def wording(segment: Segment, hole: HolePlan, plan: Plan, style: Style) -> tuple[str, str]:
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
    return check_text(segment.prompt).strip(), listed([style.negative, *avoided])


def listed(phrases: Iterable[str]) -> str:
    """The phrases as tags, each once."""
    return ", ".join(dict.fromkeys(phrase.strip() for phrase in phrases if phrase.strip()))


def _words(phrase: str) -> set[str]:
    """The words that can name a thing: no articles or other short ones, and no plural endings."""
    return {word.removesuffix("s") for word in phrase.lower().replace(",", " ").split() if len(word) > 2} - {"the"}
