"""Nodes that read and write files, always inside ComfyUI's own folders."""

import hashlib
import re
from dataclasses import replace
from pathlib import Path

import folder_paths
from comfy_api.latest import io

from ..imcomplete_core.errors import ImCompleteError
from ..imcomplete_core.loading.models import ModelChoice, Models
from ..imcomplete_core.planning.storage import SUFFIX, load_plan, save_plan
from ..imcomplete_core.values import Plan
from . import sockets
from .convert import lines, shown
from .models import FOLDER, ComfyModels, Node
from .planning import planned

_SHIPPED = "shipped"
_MODEL_NAME = re.compile(r"(\w[\w.-]*(/\w[\w.-]*)?)?")


def _inside(folder: str, name: str) -> Path:
    path = (Path(folder) / name).resolve()
    if not path.is_relative_to(Path(folder).resolve()):
        raise ImCompleteError(f"{name!r} leads outside ComfyUI's {Path(folder).name} folder. Give a name inside it.")
    return path


def _plan_file(name: str) -> Path:
    """The saved plan of that name in the input folder, or else the output folder."""
    whole = name.strip().removesuffix(SUFFIX) + SUFFIX
    for folder in (folder_paths.get_input_directory(), folder_paths.get_output_directory()):
        if (path := _inside(folder, whole)).is_file():
            return path
    raise ImCompleteError(f"There is no {whole} in ComfyUI's input or output folder. Save Plan shows the name to use.")


class SavePlan(Node):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return sockets.schema(
            "SavePlan",
            "Save Plan",
            "export",
            "Writes each plan to ComfyUI's output folder under a new number, and shows its name.",
            inputs=[
                sockets.plan_input(),
                io.String.Input("filename_prefix", default="ImComplete/plan", tooltip="As in Save Image."),
            ],
            outputs=[io.String.Output("files", tooltip="The names to give Load Plan, one a line.")],
            is_output_node=True,
        )

    @classmethod
    def execute(cls, plan: tuple[Plan, ...], filename_prefix: str) -> io.NodeOutput:
        output = folder_paths.get_output_directory()
        _inside(output, filename_prefix)
        _, stem, first, subfolder, _ = folder_paths.get_save_image_path(filename_prefix, output, *plan[0].size[::-1])
        names = [Path(subfolder, f"{stem}_{first + index:05}_{SUFFIX}").as_posix() for index in range(len(plan))]
        for own, name in zip(plan, names, strict=True):
            save_plan(own, _inside(output, name))
        return io.NodeOutput("\n".join(names), ui=shown("\n".join(names)))


class LoadPlan(Node):
    @classmethod
    def define_schema(cls) -> io.Schema:
        tooltip = f"A {SUFFIX} file in ComfyUI's input or output folder, by the name that Save Plan shows. One a line."
        return sockets.schema(
            "LoadPlan",
            "Load Plan",
            "export",
            "Reads a saved plan, to paint it on the picture that it was made from.",
            inputs=[io.String.Input("file", default=f"ImComplete/plan_00001_{SUFFIX}", tooltip=tooltip)],
            outputs=[sockets.plan_output()],
        )

    @classmethod
    def fingerprint_inputs(cls, file: str | None) -> list[str]:
        return [hashlib.sha256(_plan_file(name).read_bytes()).hexdigest() for name in lines(file)] if file else []

    @classmethod
    def execute(cls, file: str) -> io.NodeOutput:
        return planned([load_plan(_plan_file(name)) for name in lines(file)])


class LoadModels(Node):
    @classmethod
    def define_schema(cls) -> io.Schema:
        files = [name for name in folder_paths.get_filename_list(FOLDER) if _is_weights(name)]
        named = f"by hub name or as a folder in models/{FOLDER}. Empty is the default."
        return sockets.schema(
            "LoadModels",
            "Load Models",
            "",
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
            ],
            outputs=[sockets.MODELS.Output("models", tooltip="Wire it to every node that should use these models.")],
        )

    @classmethod
    def execute(cls, weights: str, segmenter: str, depth: str, models: Models | None = None) -> io.NodeOutput:
        choice = models.choice if models else ModelChoice()
        for name in (segmenter, depth):
            if not _MODEL_NAME.fullmatch(name.strip()):
                raise ImCompleteError(f"{name!r} is not a hub name or the name of a folder in models/{FOLDER}.")
        choice = replace(choice, segmenter=segmenter.strip() or choice.segmenter, depth=depth.strip() or choice.depth)
        if weights != _SHIPPED:
            path = Path(folder_paths.get_full_path_or_raise(FOLDER, weights))
            choice = replace(choice, weights=(*choice.weights, path))
        return io.NodeOutput(ComfyModels(choice))


def _is_weights(name: str) -> bool:
    """Whether a file in the models folder may be ours: transformers calls its own `model.safetensors`."""
    return name.endswith(".safetensors") and not Path(name).name.startswith(("model.", "model-"))


NODES = [SavePlan, LoadPlan, LoadModels]
