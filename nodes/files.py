"""The node that chooses model files, always inside ComfyUI's own folders."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import folder_paths
from comfy_api.latest import io

from ..imcomplete_core.errors import ImCompleteError
from ..imcomplete_core.loading.models import ModelChoice, Models
from . import sockets
from .models import FOLDER, ComfyModels, Node

_SHIPPED = "shipped"
_MODEL_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?")


class LoadModels(Node):
    @classmethod
    def define_schema(cls) -> io.Schema:
        files = [name for name in folder_paths.get_filename_list(FOLDER) if _is_weights(name)]
        named = f"by hub name or as a folder in models/{FOLDER}. Empty is the default."
        return sockets.schema(
            "LoadModels",
            "Load Models",
            "models",
            "Chooses other models than the default ones. Chain several to replace several networks.",
            inputs=[
                io.Combo.Input(
                    "weights",
                    options=[_SHIPPED, *files],
                    tooltip=f"A file from `imcomplete train`, in models/{FOLDER}. It replaces the network of its kind.",
                ),
                io.String.Input("segmenter", default="", tooltip=f"A transformers panoptic model, {named}"),
                io.String.Input("depth", default="", tooltip=f"A transformers depth model, {named}"),
                sockets.MODELS.Input("models", optional=True, tooltip="An earlier Load Models to add to."),
                io.String.Input("detector", default="", optional=True, tooltip=f"An object detector, {named}"),
                io.String.Input(
                    "word_detector",
                    default="",
                    optional=True,
                    tooltip=f"A zero-shot detector such as google/owlv2-base-patch16-ensemble, for names outside "
                    f"COCO's 80, {named}",
                ),
            ],
            outputs=[sockets.MODELS.Output("models", tooltip="Wire it to every node that should use these models.")],
        )

    @classmethod
    def execute(cls, weights: str, models: Models | None = None, **named: str) -> io.NodeOutput:
        given: dict[str, Any] = {field: name.strip() for field, name in named.items() if name.strip()}
        for name in given.values():
            if not _MODEL_NAME.fullmatch(name):
                raise ImCompleteError(f"{name!r} is not a hub name or the name of a folder in models/{FOLDER}.")
        choice = replace(models.choice if models else ModelChoice(), **given)
        if weights != _SHIPPED:
            path = Path(folder_paths.get_full_path_or_raise(FOLDER, weights))
            choice = replace(choice, weights=(*choice.weights, path))
        return io.NodeOutput(ComfyModels(choice))


def _is_weights(name: str) -> bool:
    """Whether a file in the models folder may be ours: transformers calls its own `model.safetensors`."""
    return name.endswith(".safetensors") and not Path(name).name.startswith(("model.", "model-"))


NODES = [LoadModels]
