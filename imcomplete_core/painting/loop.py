"""The loop that every painter runs in: one crop after another is painted and blended into the picture."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple

from ..image.canvas import Canvas, Layer
from ..values import Progress


class Step(NamedTuple):
    """One crop. `paint` reads it from each canvas as it stands, and gives each one's layers. `cost` is its time."""

    paint: Callable[[Sequence[Canvas], Progress], Iterable[Iterable[Layer]]]
    cost: int = 1

    @classmethod
    def each(cls, paint: Callable[..., Layer], *arguments: object, cost: int = 1) -> "Step":
        """The step that calls `paint(canvas, *arguments)` for one canvas at a time."""
        return cls(lambda canvases, _: ([paint(canvas, *arguments)] for canvas in canvases), cost)


def paint_steps(canvases: Sequence[Canvas], steps: Sequence[Step], progress: Progress | None = None) -> None:
    """Paint the steps in order on every canvas."""
    total, before, last = sum(step.cost for step in steps), 0, 0

    def tell(first: int, cost: int, done: int, of: int) -> None:
        nonlocal last
        if progress and (now := first + cost * min(done, of) // of) > last:
            last = now
            progress(now, total)

    for step in steps:
        told = partial(tell, before, step.cost)
        for canvas, layers in zip(canvases, step.paint(canvases, told), strict=True):
            for layer in layers:
                canvas.put(layer)
        told(1, 1)
        before += step.cost


def share_of(progress: Progress | None, index: int, count: int, parts: int = 1) -> Progress | None:
    """The progress of `parts` parts, from `index` on, of a job of `count` equal parts."""
    return (lambda done, total: progress(index * total + done * parts, count * total)) if progress else None
