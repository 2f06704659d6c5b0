"""Workflows and programs that were made for an earlier release keep working."""

import asyncio
import json
from pathlib import Path

import pytest

import imcomplete_core
from imcomplete_core.painting.prompts import Style

NODES = json.loads((Path(__file__).parent / "stored/version-0.2.0-nodes.json").read_text())


@pytest.mark.parametrize("name", NODES)
def test_a_released_node_keeps_its_inputs_and_outputs_in_order(pack, name):
    schema = {each.GET_SCHEMA().node_id: each.GET_SCHEMA() for each in pack("nodes.extension").NODES}[name]
    released, optional = NODES[name], [each.id for each in schema.inputs if each.optional]
    assert [each.id for each in schema.inputs if not each.optional] == released["required"]
    assert optional[: len(released["optional"])] == released["optional"]
    assert [each.get_io_type() for each in schema.outputs][: len(released["outputs"])] == released["outputs"]


def test_the_released_python_names_are_where_they_were():
    released = "plan paint complete remove reshape Painter Style load_inpainter Models ModelChoice ImCompleteError"
    assert all(callable(getattr(imcomplete_core, name)) for name in released.split())
    assert imcomplete_core.Style is Style


def test_the_pack_loads_without_a_server(pack):
    import folder_paths

    asyncio.run(pack("nodes.extension").ImComplete().on_load())
    copied = {path.name for path in Path(folder_paths.get_input_directory()).iterdir()}
    assert {"imcomplete-lake.webp", "imcomplete-moose-outline.webp"} <= copied
