"""The weights file: safetensors whose metadata says which network it is and how it was made."""

import dataclasses
import json
import math
from pathlib import Path
from typing import TypeVar

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import nn

from ..errors import ModelError
from ..image.saving import replacing
from ..networks.base import Network

FORMAT_VERSION = 1
SHIPPED = Path(__file__).parents[1] / "trained"

_MOST_ZEROS = 0.2
_STRIDE = 17  # One value in this many is enough to count them.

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
        raise ModelError(
            f"The weights file {path} is missing. Install the pack again, or make it with `imcomplete train`."
        ) from None
    except (SafetensorError, OSError) as error:
        raise ModelError(f"{path} is cut off or is not a safetensors file ({error}). Copy it again.") from None
    if not {"kind", "format_version", "config"} <= metadata.keys():
        raise ModelError(f"{path} is not an ImComplete weights file. Choose one made by `imcomplete train`.")
    if metadata["format_version"] != str(FORMAT_VERSION):
        raise ModelError(f"{path} has weights format {metadata['format_version']}. Update ImComplete to read it.")
    return metadata


def load_weights(network_type: type[N], path: Path) -> N:
    """Build the network that `path` describes and load it strictly, on the CPU, ready to run."""
    metadata = read_metadata(path)
    if metadata["kind"] != network_type.kind:
        raise ModelError(f"{path} holds {metadata['kind']} weights, but {network_type.kind} weights are needed.")
    try:
        network = network_type.unfilled(json.loads(metadata["config"]))
        with safe_open(path, "pt") as file:
            network.load_state_dict({name: file.get_tensor(name) for name in file.keys()})  # noqa: SIM118
    except (RuntimeError, TypeError, ValueError) as error:
        raise ModelError(f"{path} does not match its own config: {error}") from None
    check_values(network, path)
    return network.eval().requires_grad_(False)


def check_values(network: nn.Module, file: Path | str) -> None:
    """Refuse weights that hold NaN, or that are largely zeros, as a download that never finished leaves them."""
    tensors = [tensor for tensor in network.state_dict().values() if tensor.is_floating_point()]
    if not all(math.isfinite(tensor.sum(dtype=torch.float32)) for tensor in tensors):
        raise ModelError(f"{file} holds NaN or infinite weights. Copy it again, or train it again.")
    matrices = [tensor.flatten()[::_STRIDE] for tensor in tensors if tensor.ndim > 1]
    if sum(int((matrix == 0).sum()) for matrix in matrices) > _MOST_ZEROS * sum(map(len, matrices)):
        raise ModelError(f"{file} is damaged: much of it is zeros. Copy it again.")
