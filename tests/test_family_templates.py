"""The templates for the transformer families, on a real ComfyUI whose loaders hand out micro models."""

import numpy as np
import pytest
from host import ROOT, serving
from templates import key_of, read_graph

from imcomplete_core.samples import read_sample

TEMPLATES = {
    "complete-with-flux-fill": "Flux Fill",
    "complete-with-flux-2-klein": "Flux 2 Klein base",
    "complete-with-z-image-turbo": "Z-Image Turbo",
}
FOLDERS = {"UNETLoader": "diffusion_models", "CLIPLoader": "text_encoders", "VAELoader": "vae"}
MICRO_LOADERS = f"""
import sys

import nodes

sys.path += [{str(ROOT)!r}, {str(ROOT / "tests")!r}, {str(ROOT / "tools")!r}]
import micro

nodes.UNETLoader.load_unet = lambda _, unet_name, **__: (micro.model(unet_name.removesuffix(".safetensors")),)
nodes.CLIPLoader.load_clip = nodes.DualCLIPLoader.load_clip = lambda _, type, **__: (micro.clip(type),)
nodes.VAELoader.load_vae = lambda _, vae_name: (micro.vae(vae_name.split("-")[0]),)
NODE_CLASS_MAPPINGS = {{}}
"""


def prepare(base):
    """Give a server's folders an empty file for each model that the templates name, and the micro loaders."""
    for node in (node for name in TEMPLATES for node in read_graph(name).values()):
        for file in (value for value in node["inputs"].values() if str(value).endswith(".safetensors")):
            path = base / "models" / FOLDERS[node["class_type"].removeprefix("Dual")] / file
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch()
    (base / "custom_nodes").mkdir()
    (base / "custom_nodes" / "micro_loaders.py").write_text(MICRO_LOADERS, encoding="utf-8")
    return base


@pytest.fixture(scope="module")
def micro_server(tmp_path_factory):
    with serving(prepare(tmp_path_factory.mktemp("families"))) as running:
        yield running


@pytest.mark.parametrize("name", TEMPLATES)
def test_each_template_completes_its_photo_with_its_familys_settings(micro_server, name):
    graph, (photo, hole) = read_graph(name), read_sample("lake")
    job = key_of(graph, "ImCompleteComplete")
    graph[job]["inputs"] |= {"size": 64, "steps": 2, "check": False}
    outputs = micro_server.run(graph)
    changed = (np.abs(micro_server.pictures(outputs[key_of(graph, "SaveImage")])[0].astype(int) - photo) > 24).any(2)
    assert changed[hole].mean() > 0.5 and changed[~hole].mean() < 0.02
    assert f"Painted with {TEMPLATES[name]} in" in outputs[job]["text"][0]
