"""ImComplete without ComfyUI: each job is a plain function of arrays."""

from importlib import import_module
from typing import Any

# Imported on first use, so that `imcomplete --help` does not wait for PyTorch.
_HOMES = {
    "plan": "jobs.plan",
    "paint": "jobs.paint",
    "complete": "jobs.complete",
    "remove": "jobs.remove",
    "reshape": "jobs.reshape",
    "select": "jobs.select",
    "extend": "jobs.extend",
    "move": "jobs.move",
    "add": "jobs.add",
    "place": "jobs.place",
    "replace": "jobs.replace",
    "read_mask": "image.inputs",
    "read_photo": "image.files",
    "write_photo": "image.files",
    "save_plan": "planning.storage",
    "load_plan": "planning.storage",
    "Painter": "jobs.paint",
    "NetworkFiller": "painting.fill.own",
    "DraftFiller": "painting.fill.own",
    "Style": "painting.prompts",
    "load_inpainter": "painting.diffusion.diffusers_inpainter",
    "Models": "loading.models",
    "ModelChoice": "loading.models",
    "ImCompleteError": "errors",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)
