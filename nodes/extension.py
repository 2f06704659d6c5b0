"""What ComfyUI registers: the nodes, the list of saved plans, and the sample photos that the templates open on."""

import logging
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules

import folder_paths
from comfy_api.latest import ComfyExtension, io

from ..imcomplete_core import samples
from ..imcomplete_core.image.saving import replacing
from . import files, interop, jobs, masks, painting, plan_files, planning, previews, reshape, selection

_JOBS = [import_module(f".{each.name}", jobs.__name__) for each in iter_modules(jobs.__path__)]
_STAGES = [selection, masks, planning, previews, painting, reshape, interop, plan_files, files]
NODES = [node for module in _JOBS + _STAGES for node in module.NODES]


class ImComplete(ComfyExtension):
    async def on_load(self) -> None:
        from server import PromptServer

        if server := getattr(PromptServer, "instance", None):  # There is none where ComfyUI is used as a library.
            server.routes.get("/imcomplete/plans")(plan_files.list_plans)
        try:
            for sample in samples.FOLDER.glob("*.webp"):
                if not (copy := Path(folder_paths.get_input_directory()) / sample.name).exists():
                    with replacing(copy) as file:
                        file.write(sample.read_bytes())
        except OSError as error:
            logging.warning("ImComplete could not copy its sample photos to the input folder: %s", error)

    async def get_node_list(self) -> list[type[io.ComfyNode]]:
        return NODES
