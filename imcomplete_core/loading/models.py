"""Finding, loading and keeping the models that the stages use."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar, cast
from weakref import WeakSet

import torch
from torch import nn
from torch.utils._pytree import tree_leaves

from ..errors import ImCompleteError
from ..networks.base import Network
from .pretrained import load_pretrained
from .weights import SHIPPED, load_weights, read_metadata

M = TypeVar("M", bound=nn.Module)
N = TypeVar("N", bound=Network)

_NO_FLOAT16 = ("GTX 16", "T500", "T550", "T600", "T1000", "T1200", "T2000", "MX450", "MX550")  # They give NaN in it.


@dataclass(frozen=True)
class ModelChoice:
    """Models to use in place of the defaults.

    `segmenter`, `depth`, `detector` and the zero-shot `word_detector` are transformers models, by hub name or folder.
    `weights` are files from `imcomplete train`; each replaces the shipped network of its kind.
    """

    segmenter: str = ""
    depth: str = ""
    weights: tuple[Path, ...] = ()
    detector: str = ""
    word_detector: str = ""


class Models:
    """Loads each model on first use and keeps it. A host overrides `place` to manage memory itself."""

    def __init__(
        self,
        choice: ModelChoice | None = None,
        device: torch.device | str | None = None,
        folders: Sequence[Path] = (),
    ) -> None:
        self.choice = choice or ModelChoice()
        self.device = torch.device(device or ("cuda" if torch.cuda.is_available() else "cpu"))
        self.folders = tuple(folders)
        self._own = {read_metadata(Path(path))["kind"]: Path(path) for path in self.choice.weights}
        self._loaded: dict[object, nn.Module] = {}
        self._placed: WeakSet[nn.Module] = WeakSet()

    @property
    def fast_dtype(self) -> torch.dtype:
        """Half precision where the device gains from it, unless IMCOMPLETE_FLOAT32 is set to 1."""
        if os.environ.get("IMCOMPLETE_FLOAT32") == "1":
            return torch.float32
        if self.device.type == "cuda":
            return torch.float16 if self.takes_float16() else torch.float32
        has_bf16 = self.device.type == "cpu" and getattr(torch.cpu, "_is_avx512_bf16_supported", bool)()
        return torch.bfloat16 if has_bf16 else torch.float32

    def takes_float16(self) -> bool:
        """Whether the CUDA card computes soundly in half precision."""
        card = torch.cuda.get_device_properties(self.device)
        return card.major >= 7 and not any(name in card.name for name in _NO_FLOAT16)

    def place(self, module: nn.Module) -> None:
        """Put `module` on the device, just before it runs."""
        if module not in self._placed:  # Even a move to where it already is visits every tensor.
            self._placed.add(module.to(self.device))

    def get(self, key: object, load: Callable[[], M]) -> M:
        """The module kept under `key`, on the device."""
        if key not in self._loaded:
            with torch.inference_mode(False):
                self._loaded[key] = load().eval().requires_grad_(False)
            if self.fast_dtype == torch.float16:
                self._loaded[key].register_forward_hook(_refuse_nan)
        self.place(self._loaded[key])
        return cast(M, self._loaded[key])

    def network(self, network_type: type[N], name: str = "") -> N:
        """One of our networks: the user's own weights of that kind, or the shipped file `name`."""
        path = self._own.get(network_type.kind, SHIPPED / f"{name or network_type.kind}.safetensors")
        return self.get(path, lambda: load_weights(network_type, path))

    def pretrained(self, loader: Any, name: str, **options: Any) -> Any:
        """`loader.from_pretrained`, from our folders or the hub's cache first and the hub itself last."""
        return load_pretrained(loader, name, self.folders, **options)

    def release(self) -> None:
        """Forget every model; each loads again when it is next needed."""
        self._loaded.clear()


def _refuse_nan(module: nn.Module, _: object, output: object) -> None:
    if any(isinstance(part, torch.Tensor) and part.isnan().any() for part in tree_leaves(output)):
        raise ImCompleteError(
            f"{type(module).__name__} gave NaN in half precision on this card. Set the environment variable "
            "IMCOMPLETE_FLOAT32=1 and start again."
        )
