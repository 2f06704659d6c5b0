"""Imports run one way, and nothing heavy is imported before it is needed."""

import ast
from graphlib import TopologicalSorter

import pytest
from host import ROOT

LAYERS = [
    "errors vocabulary image samples",
    "values",
    "networks",
    "loading",
    "perception",
    "selection",
    "planning",
    "painting",
    "compositing",
    "contour",
    "jobs",
    "training",
    "evaluation",
    "cli __main__ __init__",
]
LEVEL = {name: level for level, names in enumerate(LAYERS) for name in names.split()}
HOST = {"comfy", "comfy_api", "comfy_extras", "folder_paths", "latent_preview", "node_helpers", "nodes", "server"}
HEAVY = {"spandrel", "accelerate", "diffusers", "scipy", "timm", "torchvision", "transformers"}
SOURCES = sorted(
    path.relative_to(ROOT) for part in ("imcomplete_core", "nodes") for path in (ROOT / part).rglob("*.py")
)


def imports(path):
    """Each import of a file: whether it is relative, its parts from the pack's root, and whether it runs on load."""
    tree = ast.parse((ROOT / path).read_text(encoding="utf-8"))
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from ((False, alias.name.split("."), node in tree.body) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = [*(path.parts[: -node.level] if node.level else ()), *filter(None, (node.module or "").split("."))]
            yield from ((bool(node.level), [*base, alias.name], node in tree.body) for alias in node.names)


def level(parts):
    return LEVEL["jobs" if parts[0] == "nodes" else parts[1].removesuffix(".py")]


@pytest.mark.parametrize("path", SOURCES, ids=str)
def test_imports_run_one_way(path):
    in_nodes = path.parts[0] == "nodes"
    for relative, parts, on_load in imports(path):
        name = ".".join(parts)
        if relative:
            assert in_nodes or parts[0] != "nodes", f"the core imports {name}"
            assert level(parts) <= level(path.parts), f"{name} is in a higher layer"
        else:
            assert parts[0] != "imcomplete_core", "a cloned pack can only import itself relatively"
            assert in_nodes or parts[0] not in HOST, f"only nodes/ may import {name}"
            assert not (on_load and parts[0] in HEAVY and level(path.parts) <= LEVEL["jobs"]), f"{name} is slow"


def test_no_modules_import_each_other():
    modules = {path.with_suffix("").parts: path for path in SOURCES}
    needs = {
        own: {tuple(name) for relative, parts, _ in imports(path) if relative for name in (parts, parts[:-1])}
        for own, path in modules.items()
    }
    assert set(TopologicalSorter(needs).static_order()) >= modules.keys()
