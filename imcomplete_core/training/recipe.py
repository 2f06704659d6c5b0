"""What a network must provide to be trained by `fit`."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from ..errors import ImCompleteError
from ..image.saving import replacing
from ..loading.weights import read_metadata
from ..networks.base import Network

Losses = dict[str, Tensor]


@dataclass(frozen=True)
class Schedule:
    """A recipe's default length and optimiser settings. `average` is the decay of the exported mean weights."""

    steps: int
    batch: int
    rate: float
    critic_rate: float = 0.0
    betas: tuple[float, float] = (0.9, 0.99)
    weight_decay: float = 0.0
    average: float = 0.998
    final_rate: float = 0.03  # As a share of `rate`.
    orthogonal: bool = False  # Whether the network's matrices take Muon's steps. The critic keeps AdamW's.


@dataclass(frozen=True)
class Source:
    """Where a recipe's data comes from.

    `cache` holds what was prepared from `data`; once it is full, `data` may be None. `limit` caps the photos.
    `weights` replace the shipped networks that label the data or complete its cues.
    """

    data: Path | None
    cache: Path
    device: torch.device
    limit: int = 20_000
    weights: tuple[Path, ...] = ()

    def weights_name(self, kind: str) -> str:
        """The network of that kind which helps to prepare the data, as a weights file's metadata names it."""
        own = [path for path in self.weights if read_metadata(path)["kind"] == kind]
        return f"{kind} weights {hashlib.sha256(own[-1].read_bytes()).hexdigest()[:12]}" if own else f"shipped {kind}"

    def folder(self) -> Path:
        """`data`, for a recipe that has to prepare something."""
        if self.data is None:
            raise ImCompleteError(f"{self.cache} lacks this network's data. Name a COCO-layout folder with --data.")
        return self.data


def cached(source: Source, name: str, prepare: Callable[[Path], dict[str, Any]]) -> dict[str, Tensor]:
    """The arrays that `prepare` makes from the data folder, kept in the cache, as tensors on the device."""
    path = source.cache / f"{name}.npz"
    if not path.is_file():
        arrays = prepare(source.folder())
        with replacing(path) as file:
            np.savez_compressed(file, **arrays)
    return {key: torch.from_numpy(array).to(source.device) for key, array in np.load(path).items()}


class Recipe:
    """Data, losses and validation for one network.

    On a GPU `losses` is recorded once as a CUDA graph and replayed. So it keeps every shape fixed, draws its
    random numbers with torch on the device, and never reads a tensor's value or builds one from Python data.
    """

    presets: ClassVar[dict[str, Any]]  # Network configs by name; "shipped" is the default.
    schedule: ClassVar[Schedule]
    data_note: ClassVar[str]  # What it takes from the data, for the weights file.
    helpers: ClassVar[tuple[str, ...]] = ()  # The kinds of trained network whose output it learns from.
    settings: ClassVar[dict[str, Any]] = {}  # The recipe's own options and their defaults, for --set.

    network: Network
    critic: nn.Module | None = None

    def __init__(self, source: Source, config: Any, settings: dict[str, Any]) -> None:
        """Prepare what the cache lacks, load it to the device, and build `network` and `critic`."""
        raise NotImplementedError

    def losses(self, batch: int) -> Losses:
        """Draw a batch and return its scalar losses, already weighted.

        Those whose name starts with "critic" train the critic alone, and the rest train the network alone, so
        one pass of the critic over generated pictures serves both.
        """
        raise NotImplementedError

    def validate(self, network: Network) -> dict[str, float]:
        """Figures on held-out training pictures. If one is named "error", the lowest is what gets exported."""
        raise NotImplementedError

    def samples(self, network: Network) -> Tensor | None:
        """Held-out results to look at, RGB [N,3,H,W] in 0..1, or None."""
        return None
