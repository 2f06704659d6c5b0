"""Frozen DINOv2 features of training photos, computed once and kept on disk."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from ..image.geometry import Box, at_most
from ..image.pictures import ERASED, rgb
from ..image.saving import replacing
from ..loading.models import Models
from ..perception.encoder import describe_holes, load_encoder
from .coco import Sample, read_photo
from .holes import close_crop, ragged_hole


class Features:
    """One file a photo under `cache`, so that an interrupted run loses nothing."""

    def __init__(self, cache: Path, models: Models) -> None:
        self.cache = cache
        self.models = models

    @torch.no_grad()
    def grid(self, photo: Path) -> Tensor:
        """The photo's dense features, half precision [384,h,w]."""
        path = self.cache / "grids" / photo.parent.parent.name / f"{photo.stem}.npy"
        if not path.is_file():
            _keep(path, load_encoder(self.models)(rgb(read_photo(photo)))[1][0])
        return torch.from_numpy(np.load(path))

    @torch.no_grad()
    def surroundings(self, sample: Sample, take: int, cropped: bool = False) -> Tensor:
        """`describe_holes` for a hole over each hideable object, half precision [N,6,384].

        Each `take` has its own holes, and every other one is mirrored. When `cropped`, each hole is in a close crop.
        """
        path = self.cache / "surroundings" / f"{sample.id}-{take}{'-cropped' * cropped}.npy"
        if not path.is_file():
            assert sample.path is not None
            size = at_most(sample.size, 640)
            photo = rgb(read_photo(sample.path), size)
            random = np.random.default_rng([sample.id, take, cropped])
            rows = []
            for target in sample.hideable():
                box = target.box(sample.size).scaled(sample.size, size)
                view = close_crop(box, size, random) if cropped else Box.of(size)
                hole = ragged_hole(box.within(view), view.size, random, random.uniform(0.02, 0.2))
                erased = np.where(hole[..., None], np.float32(ERASED), photo[view.slices])
                turned = np.s_[:, :: -1 if (take + cropped) % 2 else 1]
                rows += describe_holes(load_encoder(self.models), erased[turned].copy(), [hole[turned].copy()])
            _keep(path, torch.stack(rows))
        return torch.from_numpy(np.load(path))


def _keep(path: Path, features: Tensor) -> None:
    with replacing(path) as file:
        np.save(file, features.half().cpu().numpy())
