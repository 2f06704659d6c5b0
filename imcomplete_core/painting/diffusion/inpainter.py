"""The seam between the painting loop and a diffusion back end."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from ...values import Progress, Report
from .families import Family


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

    `pictures` is float32 RGB [B,H,W,3], one for each seed or one for all. They are repainted as far as the float32
    `soft_mask` [H,W] says, from what they hold there, keeping less of it as `strength` nears 1. `owner` [H,W] gives
    every pixel's index into `prompts.regions`, and `labels` [H,W] its class. `view` is the crop's left, top, right
    and bottom, as fractions of the whole picture.
    """

    pictures: np.ndarray
    soft_mask: np.ndarray
    prompts: Prompts
    owner: np.ndarray
    labels: np.ndarray
    seeds: tuple[int, ...]
    strength: float
    view: tuple[float, float, float, float] = (0, 0, 1, 1)

    @property
    def mask(self) -> np.ndarray:
        """What is repainted, for a model that takes a boolean mask."""
        return self.soft_mask > 0.5


class Inpainter(Protocol):
    """A checkpoint with its sampler.

    `family` holds the settings that it samples with, the artist's included. `report` says what it had to assume,
    correct or leave out.
    """

    family: Family
    report: Report

    def encode(self, prompts: Sequence[Prompts]) -> None:
        """Encode the text of the passes to come, each distinct text once, and forget any other."""

    def paint(self, request: PassInput, progress: Progress) -> np.ndarray:
        """Float32 RGB [len(request.seeds),H,W,3]. Each picture is what its seed would give alone."""


def steps_at(steps: int, strength: float) -> int:
    """How many of a schedule's `steps` are left for a pass that starts at `strength`."""
    return max(int(steps * strength + 1e-6), 1)
