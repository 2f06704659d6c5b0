"""The weights file: safetensors whose metadata says which network it is and how it was made."""

import dataclasses
import json
from pathlib import Path
from typing import TypeVar

from safetensors import SafetensorError, safe_open
from safetensors.torch import save

from ..errors import ImCompleteError
from ..image.saving import replacing
from ..networks.base import Network

FORMAT_VERSION = 1
SHIPPED = Path(__file__).parents[1] / "trained"

N = TypeVar("N", bound=Network)


def save_weights(network: Network, path: Path, data: str, steps: int) -> None:
    """Write `network` with its whole config, in half precision but for tensors that would overflow."""
    tensors = {
        name: (tensor.half() if tensor.is_floating_point() and tensor.half().isfinite().all() else tensor)
        .detach()
        .contiguous()
        .cpu()
        for name, tensor in network.state_dict().items()
    }
    metadata = {
        "kind": network.kind,
        "format_version": str(FORMAT_VERSION),
        "config": json.dumps(dataclasses.asdict(network.config)),
        "data": data,
        "steps": str(steps),
    }
    with replacing(path) as file:
        file.write(save(tensors, metadata))


def read_metadata(path: Path) -> dict[str, str]:
    """The metadata of one of our weights files."""
    try:
        with safe_open(path, "pt") as file:
            metadata: dict[str, str] = file.metadata() or {}
    except FileNotFoundError:
        raise ImCompleteError(
            f"The weights file {path} is missing. Install the pack again, or make it with `imcomplete train`."
        ) from None
    except (SafetensorError, OSError) as error:
        raise ImCompleteError(f"{path} is cut off or is not a safetensors file ({error}). Copy it again.") from None
    if not {"kind", "format_version", "config"} <= metadata.keys():
        raise ImCompleteError(f"{path} is not an ImComplete weights file. Choose one made by `imcomplete train`.")
    if metadata["format_version"] != str(FORMAT_VERSION):
        raise ImCompleteError(f"{path} has weights format {metadata['format_version']}. Update ImComplete to read it.")
    return metadata


def load_weights(network_type: type[N], path: Path) -> N:
    """Build the network that `path` describes and load it strictly, on the CPU, ready to run."""
    metadata = read_metadata(path)
    if metadata["kind"] != network_type.kind:
        raise ImCompleteError(f"{path} holds {metadata['kind']} weights, but {network_type.kind} weights are needed.")
    try:
        network = network_type.unfilled(json.loads(metadata["config"]))
        with safe_open(path, "pt") as file:
            network.load_state_dict({name: file.get_tensor(name) for name in file.keys()})  # noqa: SIM118
    except (RuntimeError, TypeError, ValueError) as error:
        raise ImCompleteError(f"{path} does not match its own config: {error}") from None
    return network.eval().requires_grad_(False)
