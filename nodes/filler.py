"""The inputs that choose what drafts a hole without diffusion."""

from pathlib import Path
from typing import Any

import folder_paths
from comfy_api.latest import io

from ..imcomplete_core.errors import ImCompleteError
from ..imcomplete_core.loading.models import Models
from ..imcomplete_core.painting.fill.builtin import GENERATORS
from ..imcomplete_core.painting.fill.filler import Filler
from ..imcomplete_core.painting.fill.own import chosen_filler
from .convert import pictures
from .options import RARE

_BUILT_IN = "built-in"
_FOLDER = "inpaint"  # Shared with Acly's nodes.
_ENDINGS = (".pt", ".pth", ".ckpt", ".safetensors")
folder_paths.add_model_folder_path(_FOLDER, str(Path(folder_paths.models_dir) / _FOLDER))


def generator_input() -> io.Input:
    return io.Combo.Input(
        "generator",
        options=list(GENERATORS),
        default=GENERATORS[0],
        tooltip="The built-in painter's network. With a checkpoint it paints the draft that diffusion starts from.",
        **RARE,
    )


def later_inputs() -> list[io.Input]:
    """The inputs that came after the first release. They go last in a node, where saved workflows are not upset."""
    files = [name for name in folder_paths.get_filename_list(_FOLDER) if name.lower().endswith(_ENDINGS)]
    return [
        io.Combo.Input(
            "filler",
            options=[_BUILT_IN, *files],
            default=_BUILT_IN,
            optional=True,
            tooltip="What fills backgrounds: the built-in painter, or a network in models/inpaint, such as LaMa. "
            "With a checkpoint it paints the draft that diffusion starts from.",
        ),
        io.Custom("INPAINT_MODEL").Input(
            "inpaint_model", optional=True, tooltip="From Acly's Load Inpaint Model. It takes the place of filler."
        ),
        io.Image.Input(
            "draft",
            optional=True,
            tooltip="The picture with its holes already filled by any other node, to use in place of a filler. "
            "A smaller one gets the photo's full-resolution detail.",
        ),
    ]


def filler_from(values: dict[str, Any], models: Models, index: int = 0, count: int = 1) -> Filler:
    """The filler of picture `index` of `count`."""
    network, draft = values.get("inpaint_model"), values.get("draft")
    if network is None and (name := values.get("filler") or _BUILT_IN) != _BUILT_IN:
        network = folder_paths.get_full_path_or_raise(_FOLDER, name)
    if draft is not None:
        drafts = pictures(draft)
        if len(drafts) not in (1, count):
            raise ImCompleteError(f"Cannot pair {len(drafts)} drafts and {count} pictures. Give one draft for each.")
        draft = drafts[index % len(drafts)]
    return chosen_filler(models, values.get("generator") or GENERATORS[0], network, draft)
