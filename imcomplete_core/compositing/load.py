"""What a job carries to another place in its picture."""

from dataclasses import dataclass

from ..errors import ImCompleteError
from ..image.regions import Region
from ..selection.things import NOWHERE
from .warp import Warp

SCALES = (0.1, 10)
REACH = 0.008  # Of the longer side: how far past a given mask an object and its contact shadow may reach.


@dataclass(frozen=True, eq=False)
class Load:
    """The object in `outline`, and the `warp` that carries it.

    Its `shadow` goes with it. It stays inside `room`, if it has one, and with `behind` passes behind what is nearer.
    Its matte departs from the outline within `softness` pixels.
    """

    outline: Region
    warp: Warp
    shadow: Region = NOWHERE
    room: Region | None = None
    behind: bool = False
    softness: float | None = None


def check_scale(**factors: float) -> None:
    for name, factor in factors.items():
        if not SCALES[0] <= factor <= SCALES[1]:
            raise ImCompleteError(f"The {name} is {factor:g}, but must be from {SCALES[0]} to {SCALES[1]}.")
