"""The artist's own fillers: an inpainting network such as LaMa, or a picture that is already filled.

Neither can draw a planned object, so each hands new objects to another filler.
"""

from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor, nn

from ...errors import ImCompleteError
from ...image.geometry import Box, Size, resize, window, with_area
from ...image.inputs import as_picture, describe
from ...image.pictures import rgb, to_array, to_tensor
from ...loading.models import Models
from ...networks.leads import LeadScorer
from .builtin import GENERATORS, BuiltinFiller
from .filler import Crop, Filler

_CONTEXT = 2.0
_SIDE = 512  # LaMa and MAT were trained at or below this, and lose structure well above it.
_SMALLEST_VIEW = 256
_ASPECT_SLACK = 0.02  # Other tools round a picture's sides to a multiple.
_GENERATOR = "generator.model."


def chosen_filler(models: Models, generator: str = GENERATORS[0], network: Any = None, draft: Any = None) -> Filler:
    """The filler for a `network` or a `draft`, and with neither the built-in one."""
    builtin = BuiltinFiller(models, generator)
    if network is not None and draft is not None:
        raise ImCompleteError("Give a filler or a draft, not both: each fills the same holes.")
    if draft is not None:
        return DraftFiller(draft, builtin)
    return builtin if network is None else NetworkFiller(network, models, builtin)


class _BackgroundFiller:
    """Drafts backgrounds itself, and leaves new objects to `objects`."""

    scorer: Callable[[], LeadScorer] | None = None

    def __init__(self, objects: Filler) -> None:
        self._objects = objects

    def view(self, box: Box, frame: Size, new_object: bool) -> Box:
        return self._objects.view(box, frame, True) if new_object else window(box, frame, _CONTEXT, _SMALLEST_VIEW)

    def size(self, view: Box, frame: Size, new_object: bool) -> Size:
        return self._objects.size(view, frame, True) if new_object else self._size(view, frame)

    def fill(self, crop: Crop, random: np.random.Generator) -> np.ndarray:
        if crop.silhouette.any():
            return self._objects.fill(crop, random)
        return np.where(crop.hole[..., None], self._background(crop), crop.photo)

    def _size(self, view: Box, frame: Size) -> Size:
        raise NotImplementedError

    def _background(self, crop: Crop) -> np.ndarray:
        raise NotImplementedError


class NetworkFiller(_BackgroundFiller):
    """An inpainting network: a file that spandrel can load, spandrel's descriptor, or Acly's INPAINT_MODEL."""

    def __init__(self, source: Any, models: Models, objects: Filler | None = None) -> None:
        super().__init__(objects or BuiltinFiller(models))
        self._models = models
        if isinstance(source, str | Path):
            path = Path(source)
            if not path.is_file():
                raise ImCompleteError(f"There is no filler file {path}.")
            self._key: object = (path.resolve(), path.stat().st_mtime_ns)
            self._load: Callable[[], _Network] = lambda: _Network(_read_network(path))
        else:
            self._key, self._load = source, lambda: _Network(source)
        self._network()

    def _size(self, view: Box, frame: Size) -> Size:
        if self._network().square:
            return _SIDE, _SIDE
        return view.size if view.area <= _SIDE**2 else with_area(view.size, _SIDE**2, 8)

    @torch.no_grad()
    def _background(self, crop: Crop) -> np.ndarray:
        painted = to_array(self._network()(to_tensor(crop.photo * ~crop.hole[..., None]), to_tensor(crop.hole)))
        if not np.isfinite(painted).all():
            raise ImCompleteError("The filler painted NaN pixels. Its file is damaged: download it again.")
        return painted.clip(0, 1)

    def _network(self) -> "_Network":
        return self._models.get(self._key, self._load)


class DraftFiller(_BackgroundFiller):
    """A picture whose holes are already filled, by any tool. It may be smaller than the photo, with the same shape."""

    def __init__(self, draft: Any, objects: Filler) -> None:
        super().__init__(objects)
        self._draft = as_picture(draft)

    def _size(self, view: Box, frame: Size) -> Size:
        height, width = self._draft.shape[:2]
        if abs(height * frame[1] - width * frame[0]) > _ASPECT_SLACK * height * frame[1]:
            raise ImCompleteError(
                f"The draft is {describe(self._draft.shape)} but the picture is {describe(frame)}. "
                "Give a draft of this picture, at any size with the same aspect ratio."
            )
        return with_area(view.size, view.area * min(height / frame[0], 1) ** 2)

    def _background(self, crop: Crop) -> np.ndarray:
        whole = resize(self._draft, crop.frame, cv2.INTER_CUBIC)
        return rgb(whole[crop.view.slices], (crop.hole.shape[0], crop.hole.shape[1])).clip(0, 1)


class _Network(nn.Module):
    """Anything that is called with a picture and a mask. What is not spandrel's is Acly's MAT, which needs a square."""

    def __init__(self, network: Any) -> None:
        super().__init__()
        described = hasattr(network, "size_requirements")
        if getattr(network, "purpose", "Inpainting") != "Inpainting" or not callable(network):
            raise ImCompleteError("The filler is not an inpainting network. Choose one such as LaMa or MAT.")
        self.body: nn.Module = network.model if described else network
        self.square = not described or network.size_requirements.square
        self._call = network.__call__

    def forward(self, photo: Tensor, hole: Tensor) -> Tensor:
        like = next(self.body.parameters())
        with torch.random.fork_rng(devices=[]):
            return torch.as_tensor(self._call(photo.to(like), hole.to(like)))


def _read_network(path: Path) -> Any:
    import spandrel

    if find_spec("spandrel_extra_arches"):  # MAT is there, for its licence.
        import_module("spandrel_extra_arches").install(ignore_duplicates=True)
    loader = spandrel.ModelLoader()
    try:
        weights = loader.load_state_dict_from_file(path)
        # LaMa's exports wrap its generator in one module or several, and its checkpoints add a discriminator.
        generator = {key[key.index(_GENERATOR) :]: value for key, value in weights.items() if _GENERATOR in key}
        return loader.load_from_state_dict(generator or weights)
    except Exception as error:  # Each file form fails in its own way.
        cause = (str(error).splitlines() or ["spandrel does not know this network"])[0]
        raise ImCompleteError(
            f"Cannot load the filler {path}. Give LaMa, or another inpainting network that spandrel knows, as .pt, "
            f".pth, .ckpt or .safetensors. The cause: {cause}"
        ) from error
