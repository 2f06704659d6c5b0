"""The values that flow between stages, one picture each. Boxes and regions are in the picture's pixels."""

from collections.abc import Callable
from dataclasses import astuple, dataclass, field, replace
from typing import NamedTuple

import cv2
import numpy as np

from .image.canvas import Layer
from .image.geometry import Box, Size, resize
from .image.regions import Region, union

Progress = Callable[[int, int], None]
"""Told the work done and the total. It cancels the job by raising."""


@dataclass(frozen=True)
class Report:
    """Sentences about one picture: what was found in it, done to it, left undone, and done with doubt."""

    found: tuple[str, ...] = ()
    done: tuple[str, ...] = ()
    skipped: tuple[str, ...] = ()
    doubted: tuple[str, ...] = ()

    def __add__(self, other: "Report") -> "Report":
        """Both reports in turn, with no sentence twice."""
        kinds = zip(astuple(self), astuple(other), strict=True)
        return Report(*(tuple(dict.fromkeys(first + second)) for first, second in kinds))

    @property
    def notes(self) -> tuple[str, ...]:
        """What needs the user's attention."""
        return self.skipped + self.doubted

    @property
    def lines(self) -> tuple[str, ...]:
        """Everything, in the order in which it is shown."""
        return self.done + self.found + self.notes


@dataclass(frozen=True, eq=False)
class Instance:
    """A visible object. `shape` is a float32 grid of any size that spans `box`; over 0.5 is the object."""

    category: int
    score: float
    box: Box
    shape: np.ndarray

    def region(self, chance: float = 0.5) -> Region:
        """The pixels that are the object's with over this chance, with smooth edges at the picture's resolution."""
        return Region(self.box, resize(self.shape, self.box.size, cv2.INTER_CUBIC) > chance)


@dataclass(frozen=True, eq=False)
class Scene:
    """What can be seen once the holes are erased.

    `labels` is a uint8 map of the whole frame, at most MAP_SIDE long, unknown inside the holes. `holes` come
    largest first, and `surroundings` holds each one's features, float32 [6,384]. `fingerprint` tells the picture
    from others. `unsure` holds the classes of the map that are only guesses, which no prompt should use.
    """

    size: Size
    labels: np.ndarray
    instances: tuple[Instance, ...]
    holes: tuple[Region, ...]
    surroundings: tuple[np.ndarray, ...]
    fingerprint: bytes = b""
    unsure: frozenset[int] = frozenset()


class Candidate(NamedTuple):
    name: str
    probability: float


@dataclass(frozen=True, eq=False)
class Guess:
    """The missing object of one hole.

    `candidates` ranks all 80 classes. `category` is the class chosen, 0 for no object, and `words` name it in
    a prompt. `attention` is the share of the guess's attention on each of the scene's instances.
    """

    candidates: tuple[Candidate, ...]
    category: int
    words: str
    attention: tuple[float, ...] = ()


@dataclass(frozen=True, eq=False)
class Segment:
    """A part of a hole with one prompt. `new` marks the object that is being added."""

    category: int
    prompt: str
    region: Region
    new: bool = False


@dataclass(frozen=True, eq=False)
class HolePlan:
    """One hole. Its segments cover it without overlap: background, continued objects, then the new object."""

    region: Region
    candidates: tuple[Candidate, ...]
    segments: tuple[Segment, ...]

    @property
    def new_object(self) -> Segment | None:
        return next((segment for segment in self.segments if segment.new), None)


@dataclass(frozen=True, eq=False)
class Plan:
    """What to paint.

    `layout` is a uint8 map like the scene's, completed inside the holes but without the new objects. `holes`
    come largest first. `avoid` names what must not appear, for the negative prompt. `report` is the planning's
    own, which a painting's report begins with. It is not saved. `fingerprint` is the scene's; a plan without one
    fits any picture of its size. `absent` names the classes that should be gone from the whole picture, but for the
    objects in the `spared` boxes. A plan that `erases` continues the transparency around its holes, where any other
    turns a transparent gap into picture. `protected` pixels, those of neighbouring objects, are left as they were, even
    by a blend band. `relit` layers stand in for painting on parts of the holes, and keep a shadow's ground.
    """

    size: Size
    layout: np.ndarray
    holes: tuple[HolePlan, ...]
    avoid: tuple[str, ...] = ()
    report: Report = field(default_factory=Report)
    fingerprint: bytes = b""
    absent: tuple[str, ...] = ()
    spared: tuple[Box, ...] = ()
    erases: bool = False
    protected: tuple[Region, ...] = ()
    relit: tuple[Layer, ...] = ()

    def labels(self, view: Box | None = None, size: Size | None = None) -> np.ndarray:
        """The finished uint8 map of `view` (default: the frame), sampled at `size` (default: its own)."""
        view = view or Box.of(self.size)
        height, width = size or view.size
        rows = (view.top + (np.arange(height) + 0.5) * view.height / height).astype(int)
        columns = (view.left + (np.arange(width) + 0.5) * view.width / width).astype(int)
        labels = self.layout[rows * self.layout.shape[0] // self.size[0]]
        labels = labels.take(columns * self.layout.shape[1] // self.size[1], axis=1)
        for segment in (segment for hole in self.holes for segment in hole.segments):
            box = segment.region.box
            down = slice(*np.searchsorted(rows, (box.top, box.bottom)))
            across = slice(*np.searchsorted(columns, (box.left, box.right)))
            inside = segment.region.mask[rows[down] - box.top].take(columns[across] - box.left, axis=1)
            labels[down, across][inside] = segment.category
        return labels

    def hidden(self, view: Box | None = None) -> np.ndarray:
        """Every hole, as a boolean mask of `view` (default: the frame)."""
        return union([hole.region for hole in self.holes], view or Box.of(self.size))

    def without_objects(self) -> "Plan":
        """The plan without the segments of its new objects, so that its labels show what is behind them."""
        holes = (replace(hole, segments=tuple(s for s in hole.segments if not s.new)) for hole in self.holes)
        return replace(self, holes=tuple(holes))

    def silhouettes(self) -> np.ndarray:
        """Every new object, as a boolean mask of the frame."""
        return union([hole.new_object.region for hole in self.holes if hole.new_object], Box.of(self.size))


@dataclass(frozen=True, eq=False)
class Result:
    """A finished picture, with the input's shape and type. Outside `changed` it is the input, bit for bit."""

    picture: np.ndarray
    changed: np.ndarray
    report: Report = field(default_factory=Report)
    plan: Plan | None = None

    @property
    def notes(self) -> tuple[str, ...]:
        """The sentences that need the user's attention, such as an empty mask or an object that did not appear."""
        return self.report.notes
