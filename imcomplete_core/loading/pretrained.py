"""Other people's models, from a folder, the hub's cache or the hub."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from torch import nn

from ..errors import ModelError
from .weights import check_values

_PATIENCE = 20  # Seconds for the hub's first answer.
_DEFAULT_MODELS = {
    "facebook/detr-resnet-50": "167 MB",
    "facebook/dinov2-small": "88 MB",
    "facebook/sam2.1-hiera-tiny": "156 MB",
    "microsoft/resnet-50": "102 MB",
}


def load_pretrained(loader: Any, name: str, folders: Sequence[Path], **options: Any) -> Any:
    """`loader.from_pretrained`, from `folders` or the hub's cache first and the hub itself last."""
    places = [folder / part for folder in folders for part in (name, Path(name).name)]
    source = next((str(place) for place in places if place.is_dir()), name)
    try:
        with torch.random.fork_rng(devices=[]), _quietly():
            try:
                loaded = _load(loader, source, True, options)
            except OSError:
                if Path(source).is_dir():
                    raise
                _await_hub(source)
                loaded = _load(loader, source, False, options)
    except SafetensorError as error:
        raise ModelError(f"The weights of {_place(source)} are cut off ({error}). Download them again.") from None
    except (OSError, ValueError) as error:
        size = f" ({_DEFAULT_MODELS[name]})" if name in _DEFAULT_MODELS else ""
        folder = folders[0] / Path(name).name if folders else "a folder given with --models"
        raise ModelError(
            f"Cannot load the model {name}{size}. Check the name and the network, or download "
            f"https://huggingface.co/{name} into {folder}. The cause: {str(error).splitlines()[0]}"
        ) from error
    if name in _DEFAULT_MODELS and isinstance(loaded, nn.Module):
        check_values(loaded, _place(source))
    return loaded


def _load(loader: Any, source: str, local: bool, options: dict[str, Any]) -> Any:
    is_model = hasattr(loader, "config_class") or getattr(loader, "__name__", "").startswith("AutoModel")
    if is_model and loader.__module__.startswith("transformers."):
        from transformers import AutoConfig

        # transformers 4 would download a backbone's own weights, only to overwrite them.
        if getattr(AutoConfig.from_pretrained(source, local_files_only=local), "use_pretrained_backbone", False):
            options = options | {"use_pretrained_backbone": False}
    return loader.from_pretrained(source, local_files_only=local, **options)


def _await_hub(name: str) -> None:
    """Give up on a hub that does not answer. Its client would wait and retry for minutes."""
    from huggingface_hub import get_hf_file_metadata, hf_hub_url
    from huggingface_hub.utils import HfHubHTTPError

    try:
        get_hf_file_metadata(hf_hub_url(name, "config.json"), timeout=_PATIENCE)
    except HfHubHTTPError:
        return  # Any answer will do: the loader knows which files it needs.
    except Exception as error:  # Each version of the client raises another HTTP library's errors.
        raise OSError(f"the hub did not answer ({error})") from error


def _place(source: str) -> str:
    """Where a model's file lies, for a message."""
    from huggingface_hub import try_to_load_from_cache

    if Path(source).is_dir():
        return str(next(Path(source).glob("*.safetensors"), source))
    cached = try_to_load_from_cache(source, "model.safetensors")
    return cached if isinstance(cached, str) else source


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
