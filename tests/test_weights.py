import pytest
import torch
from safetensors.torch import load_file, save_file

from imcomplete_core.errors import ImCompleteError
from imcomplete_core.loading.models import ModelChoice, Models
from imcomplete_core.loading.weights import SHIPPED, load_weights, read_metadata, save_weights
from imcomplete_core.networks.background import BackgroundConfig, BackgroundNetwork
from imcomplete_core.networks.depth import DepthHead


@pytest.fixture
def saved(tmp_path):
    network = BackgroundNetwork(BackgroundConfig(32, (4, 8, 8, 8), 1, 2, 8))
    save_weights(network, tmp_path / "own.safetensors", "toys", 7)
    return network, tmp_path / "own.safetensors"


def test_a_file_gives_back_its_network_without_using_random_numbers(saved):
    network, path = saved
    state = torch.get_rng_state()
    loaded = Models(ModelChoice(weights=(path,)), "cpu").network(BackgroundNetwork)
    assert torch.equal(state, torch.get_rng_state())
    assert loaded.config == network.config
    assert all(torch.equal(a.half().float(), b) for a, b in zip(network.parameters(), loaded.parameters(), strict=True))
    assert (read_metadata(path)["data"], read_metadata(path)["steps"]) == ("toys", "7")


def test_faulty_files_are_refused_by_cause(saved, tmp_path):
    path, other = saved[1], tmp_path / "other.safetensors"
    tensors, metadata = load_file(path), read_metadata(path)

    def refusal():
        with pytest.raises(ImCompleteError) as caught:
            load_weights(BackgroundNetwork, other)
        return str(caught.value)

    assert "is missing" in refusal()
    other.write_bytes(path.read_bytes()[:-40])
    assert "cut off" in refusal()
    save_file(tensors, other)
    assert "not an ImComplete weights file" in refusal()
    save_file(tensors, other, metadata | {"format_version": "99"})
    assert "Update ImComplete" in refusal()
    save_file(dict(list(tensors.items())[1:]), other, metadata)
    assert "does not match its own config" in refusal()
    largest = max(tensors, key=lambda name: tensors[name].numel())
    save_file(tensors | {largest: tensors[largest] * torch.nan}, other, metadata)
    assert "other.safetensors holds NaN" in refusal()
    whole = path.read_bytes()
    half = (len(whole) - 8 - int.from_bytes(whole[:8], "little")) // 2
    other.write_bytes(whole[:-half] + bytes(half))
    assert "other.safetensors is damaged" in refusal()
    with pytest.raises(ImCompleteError, match="holds background weights, but depth"):
        load_weights(DepthHead, path)


def test_every_network_ships_trained_within_the_budget():
    files = {path.stem: path for path in SHIPPED.glob("*.safetensors")}
    planning = {"scene", "depth", "missing", "silhouette", "background", "amodal"}
    assert files.keys() == planning | {"oasis", "spade", "leads", "structure", "contour"}
    assert all(int(read_metadata(path)["steps"]) >= 500 for path in files.values())
    assert sum(path.stat().st_size for path in files.values()) <= 30e6
