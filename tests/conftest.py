from types import SimpleNamespace

import pytest
from host import import_host, serving
from templates import CHECKPOINT


@pytest.fixture(scope="session", autouse=True)
def _own_state(tmp_path_factory):
    """Keeps the command line's list of its results out of the user's home."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        yield


@pytest.fixture(scope="session")
def models():
    """The shipped models on the CPU, loaded once for all tests."""
    from imcomplete_core.loading.models import Models

    return Models(device="cpu")


@pytest.fixture(scope="session")
def pack(tmp_path_factory):
    """Makes ComfyUI importable here. `pack("nodes.planning")` imports one of the pack's modules as ComfyUI would."""
    return import_host(tmp_path_factory.mktemp("comfy"))


@pytest.fixture(scope="session")
def node(pack):
    """Runs a node in this process with its default widgets: `node("Remove", image=...)` gives its outputs by name."""
    import torch

    kept = {each.GET_SCHEMA().node_id: each() for each in pack("nodes.extension").NODES}

    def run(name, /, **inputs):
        own = kept[f"ImComplete{name}"]
        schema = own.GET_SCHEMA()
        defaults = {each.id: each.default for each in schema.inputs if getattr(each, "default", None) is not None}
        with torch.inference_mode():
            result = own.execute(**defaults | inputs)
        outputs = dict(zip((output.id for output in schema.outputs), result.args, strict=True))
        return SimpleNamespace(**outputs, ui=result.ui)

    return run


@pytest.fixture(scope="session")
def server(pack, tmp_path_factory):
    """A real ComfyUI on loopback, with the pack, and a tiny random checkpoint under the name that the templates use."""
    from standins import write_checkpoint, write_lora

    base = tmp_path_factory.mktemp("server")
    checkpoint = write_checkpoint(base / "models/checkpoints" / CHECKPOINT)
    write_lora(base / "models/loras/style.safetensors")
    with serving(base, options=["--preview-method", "latent2rgb"]) as running:
        yield running
    checkpoint.unlink()
