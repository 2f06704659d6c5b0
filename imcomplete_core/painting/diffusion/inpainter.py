"""The seam between the painting loop and a diffusion back end."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from ...values import Progress

STEPS = 20
CFG = 6.0


class Wording(NamedTuple):
    positive: str
    negative: str


class Prompts(NamedTuple):
    """The text of one pass. With `regions`, `whole` is left to what has no place: pooled text and ControlNet."""

    whole: Wording
    regions: tuple[Wording, ...] = ()


@dataclass(frozen=True, eq=False)
class PassInput:
    """One diffusion pass over a crop whose sides are multiples of 32.

    `pictures` is float32 RGB [B,H,W,3], one for each seed or one for all. The boolean `mask` [H,W] is repainted,
    from what the pictures hold there, keeping less of it as `strength` nears 1. `owner` [H,W] gives every pixel's
    index into `prompts.regions`, and `labels` [H,W] its class.
    """

    pictures: np.ndarray
    mask: np.ndarray
    prompts: Prompts
    owner: np.ndarray
    labels: np.ndarray
    seeds: tuple[int, ...]
    strength: float


class Inpainter(Protocol):
    """A checkpoint with its sampler.

    `side` is the model's working size in pixels, and `steps` the number of steps at full strength. `regional`
    says whether one pass can hold several prompts.
    """

    side: int
    steps: int
    regional: bool

    def encode(self, prompts: Sequence[Prompts]) -> None:
        """Encode the text of the passes to come, each distinct text once, and forget any other."""

    def paint(self, request: PassInput, progress: Progress) -> np.ndarray:
        """Float32 RGB [len(job.seeds),H,W,3]. Each picture is what its seed would give alone."""


def steps_at(steps: int, strength: float) -> int:
    """How many of a schedule's `steps` are left for a pass that starts at `strength`."""
    return max(int(steps * strength + 1e-6), 1)
