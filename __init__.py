"""ImComplete's entry point for ComfyUI."""

from typing import Any

WEB_DIRECTORY = "web"


def comfy_entrypoint() -> Any:
    from .nodes.extension import ImComplete

    return ImComplete()
