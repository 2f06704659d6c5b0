import pytest
from host import import_host, serving


@pytest.fixture(scope="session")
def models():
    """The shipped models on the CPU, loaded once for all tests."""
    from imcomplete_core.models import Models

    return Models(device="cpu")


@pytest.fixture(scope="session")
def pack(tmp_path_factory):
    """Makes ComfyUI importable here. `pack("nodes.planning")` imports one of the pack's modules as ComfyUI would."""
    return import_host(tmp_path_factory.mktemp("comfy"))


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """A real ComfyUI on loopback, with the pack installed."""
    with serving(tmp_path_factory.mktemp("server")) as running:
        yield running
