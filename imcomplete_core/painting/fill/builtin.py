"""The `Filler` that needs no download: our own label-driven generator."""

from collections.abc import Callable
from contextlib import nullcontext

import numpy as np
import torch

from ...errors import ImCompleteError
from ...image.geometry import Box, Size, window, with_area
from ...image.pictures import to_array, to_tensor
from ...loading.models import Models
from ...networks.generator import Generator
from ...networks.leads import LeadScorer
from .filler import Crop

GENERATORS = ("oasis", "spade")

_BACKGROUND_CONTEXT, _OBJECT_CONTEXT = 2.2, 1.3
_BACKGROUND_ZOOM, _OBJECT_ZOOM = 1.5, 1.15  # Multiples of the side that the generator was trained on.
_SMALLEST_VIEW = 96


class BuiltinFiller:
    """The generator of that name, which loads when it is first needed."""

    def __init__(self, models: Models, generator: str = GENERATORS[0]) -> None:
        if generator not in GENERATORS:
            raise ImCompleteError(f"There is no built-in generator '{generator}'. Choose {' or '.join(GENERATORS)}.")
        self._models, self._name = models, generator
        self.scorer: Callable[[], LeadScorer] | None = lambda: models.network(LeadScorer)

    def view(self, box: Box, frame: Size, new_object: bool) -> Box:
        return window(box, frame, _OBJECT_CONTEXT if new_object else _BACKGROUND_CONTEXT, _SMALLEST_VIEW)

    def size(self, view: Box, frame: Size, new_object: bool) -> Size:
        """Past the side that the generator was trained on, a crop is enlarged to at most three times its area."""
        config, zoom = self._network().config, _OBJECT_ZOOM if new_object else _BACKGROUND_ZOOM
        area = min((config.side * zoom) ** 2, max(3 * view.area, config.side**2))
        return with_area(view.size, area, config.stride)

    @torch.no_grad()
    def fill(self, crop: Crop, random: np.random.Generator) -> np.ndarray:
        network, device, dtype = self._network(), self._models.device, self._models.fast_dtype
        # The generator heeds its noise only a little, so half of all seeds see the crop in a mirror.
        facing = np.s_[:, :: random.choice((1, -1))]
        planes = (crop.photo, crop.hole, crop.labels, crop.silhouette)
        colours, hidden, classes, added = (to_tensor(array[facing], device) for array in planes)
        seeded = torch.Generator().manual_seed(int(random.integers(2**63)))
        noise = network.draw_noise(1, crop.hole.shape, torch.device("cpu"), seeded)
        with nullcontext() if dtype == torch.float32 else torch.autocast(device.type, dtype):
            output = network(colours, hidden > 0, classes[0].long(), added > 0, noise.to(device))
        return np.where(crop.hole[..., None], to_array(output.clamp(0, 1))[facing], crop.photo)

    def _network(self) -> Generator:
        return self._models.network(Generator, self._name)
