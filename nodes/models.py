"""Our models under ComfyUI's memory manager, and found through its model folders."""

import weakref
from pathlib import Path

import comfy.model_management
import folder_paths
from comfy.model_patcher import ModelPatcher
from comfy_api.latest import io
from torch import nn

from ..imcomplete_core.loading.models import ModelChoice, Models

FOLDER = "imcomplete"
folder_paths.add_model_folder_path(FOLDER, str(Path(folder_paths.models_dir) / FOLDER))

_in_use: "weakref.WeakValueDictionary[ModelChoice, ComfyModels]" = weakref.WeakValueDictionary()


class ImCompleteModel(nn.ModuleDict):
    """Holds a model for ComfyUI, which assigns to `device`: that is read-only on transformers' models."""


class ComfyModels(Models):
    """ComfyUI chooses the device, and moves each model to it and off it."""

    def __init__(self, choice: ModelChoice) -> None:
        folders = [Path(folder) for folder in folder_paths.get_folder_paths(FOLDER)]
        super().__init__(choice, comfy.model_management.get_torch_device(), folders)
        self._patchers: dict[nn.Module, ModelPatcher] = {}

    def place(self, module: nn.Module) -> None:
        if module not in self._patchers:
            holder = ImCompleteModel({"model": module})
            self._patchers[module] = ModelPatcher(holder, self.device, comfy.model_management.unet_offload_device())
        comfy.model_management.throw_exception_if_processing_interrupted()
        patcher = self._patchers[module]
        # Every load makes room for itself, which can push the painter off the card.
        if patcher not in comfy.model_management.loaded_models() or patcher.loaded_size() < patcher.model_size():
            comfy.model_management.load_models_gpu([patcher], force_full_load=True)

    def takes_float16(self) -> bool:
        return bool(comfy.model_management.should_use_fp16(self.device))

    def release(self) -> None:
        self._patchers.clear()
        super().release()


def chosen(models: Models | None = None) -> Models:
    """The models wired to a node, or else the default ones."""
    default = ModelChoice()
    return models or _in_use.get(default) or _in_use.setdefault(default, ComfyModels(default))


class Node(io.ComfyNode):
    """Base of our nodes. The default models live as long as ComfyUI keeps one, so Free Memory releases them."""

    def __init__(self) -> None:
        super().__init__()
        self._keeps = chosen()
