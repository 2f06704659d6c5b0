"""Finding, loading and keeping the models that the stages use."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar, cast
from weakref import WeakSet

import torch
from torch import nn

from ..errors import ImCompleteError
from ..networks.base import Network
from .weights import SHIPPED, load_weights, read_metadata

M = TypeVar("M", bound=nn.Module)
N = TypeVar("N", bound=Network)

_SIZES = {
    "facebook/detr-resnet-50": "167 MB",
    "facebook/dinov2-small": "88 MB",
    "microsoft/resnet-50": "102 MB",
    "sentence-transformers/all-MiniLM-L6-v2": "91 MB",
}


@dataclass(frozen=True)
class ModelChoice:
    """Models to use in place of the defaults.

    `segmenter` and `depth` are transformers models, by hub name or folder. `weights` are files from
    `imcomplete train`; each replaces the shipped network of its kind.
    """

    segmenter: str = ""
    depth: str = ""
    weights: tuple[Path, ...] = ()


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
            return torch.float16
        has_bf16 = self.device.type == "cpu" and getattr(torch.cpu, "_is_avx512_bf16_supported", bool)()
        return torch.bfloat16 if has_bf16 else torch.float32

    def place(self, module: nn.Module) -> None:
        """Put `module` on the device, just before it runs."""
        if module not in self._placed:  # Even a move to where it already is visits every tensor.
            self._placed.add(module.to(self.device))

    def get(self, key: object, load: Callable[[], M]) -> M:
        """The module kept under `key`, on the device."""
        if key not in self._loaded:
            with torch.inference_mode(False):
                self._loaded[key] = load().eval().requires_grad_(False)
        self.place(self._loaded[key])
        return cast(M, self._loaded[key])

    def network(self, network_type: type[N], name: str = "") -> N:
        """One of our networks: the user's own weights of that kind, or the shipped file `name`."""
        path = self._own.get(network_type.kind, SHIPPED / f"{name or network_type.kind}.safetensors")
        return self.get(path, lambda: load_weights(network_type, path))

    def pretrained(self, loader: Any, name: str, **options: Any) -> Any:
        """`loader.from_pretrained`, from our folders or the hub's cache first and the hub itself last."""
        places = [folder / part for folder in self.folders for part in (name, Path(name).name)]
        source = next((str(place) for place in places if place.is_dir()), name)
        try:
            with torch.random.fork_rng(devices=[]), _quietly():
                try:
                    return loader.from_pretrained(source, local_files_only=True, **options)
                except OSError:
                    return loader.from_pretrained(source, **options)
        except (OSError, ValueError) as error:
            size = f" ({_SIZES[name]})" if name in _SIZES else ""
            folder = self.folders[0] / Path(name).name if self.folders else "a folder given with --models"
            raise ImCompleteError(
                f"Cannot load the model {name}{size}. Check the name and the network, or download "
                f"https://huggingface.co/{name} into {folder}. The cause: {str(error).splitlines()[0]}"
            ) from error

    def release(self) -> None:
        """Forget every model; each loads again when it is next needed."""
        self._loaded.clear()


@contextmanager
def _quietly() -> Iterator[None]:
    """Without transformers' report on each load, which reads like a fault and is not one."""
    from transformers.utils import logging

    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
