"""The photo bank: small photos with their label, instance and depth maps, held on the training device."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from ..image.geometry import resize, resize_labels
from .recipe import Source

SIDE = 320  # The longer side of a photo in the bank, at most.


class Crops(NamedTuple):
    """Square crops. `photo` [B,3,S,S] and `depth` [B,1,S,S] are in 0..1, and 1 is far.

    `labels` (COCO ids) and `instances` (0, or an object's number in its photo) are int64 [B,S,S].
    """

    photo: Tensor
    labels: Tensor
    instances: Tensor
    depth: Tensor


class Objects(NamedTuple):
    """One row an object: its photo's index, its number and class, its box in bank pixels [N,4], and its pixels."""

    photo: Tensor
    number: Tensor
    category: Tensor
    box: Tensor
    area: Tensor

    def pick(self, rows: Tensor) -> "Objects":
        return Objects(*(column[rows] for column in self))


@dataclass(frozen=True)
class Bank:
    """`planes` is uint8 [N,6,SIDE,SIDE]: RGB, depth, labels, instances, each in the top left corner.

    `sizes` is float [N,2], width then height. `held_out` [N] marks the photos that are for validation only.
    """

    planes: Tensor
    sizes: Tensor
    held_out: Tensor
    objects: Objects

    def photos(self, held_out: bool = False) -> Tensor:
        """The indices of the training photos, or of the held-out ones."""
        return (self.held_out == held_out).nonzero()[:, 0]

    def crop(self, photo: Tensor, centre: Tensor, side: Tensor, size: int, mirror: Tensor | None = None) -> Crops:
        """Cut squares of `side` [B] bank pixels around `centre` [B,2] (x, y), and resample them to `size`.

        A square that is too large or reaches past its photo shrinks and slides inward.
        """
        extent = self.sizes[photo]
        half = torch.minimum(side, extent.amin(1))[:, None] / 2
        centre = torch.minimum(torch.maximum(centre, half), extent - half)
        steps = (torch.arange(size, device=photo.device) + 0.5) * (2 / size) - 1
        across = steps if mirror is None else torch.where(mirror[:, None], -steps, steps)
        x = torch.minimum(centre[:, :1] + half * across, extent[:, :1] - 0.5)
        y = torch.minimum(centre[:, 1:] + half * steps, extent[:, 1:] - 0.5)
        grid = torch.stack(torch.broadcast_tensors(x[:, None], y[:, :, None]), -1) * (2 / SIDE) - 1
        planes = self.planes[photo].float()
        smooth = F.grid_sample(planes[:, :4], grid, "bilinear", "border", align_corners=False) / 255
        exact = F.grid_sample(planes[:, 4:], grid, "nearest", "border", align_corners=False).long()
        return Crops(smooth[:, :3], exact[:, 0], exact[:, 1], smooth[:, 3:])


def read_bank(source: Source, photos: bool = True) -> Bank:
    """The bank that the cache holds. Without `photos` its RGB stays black."""
    maps = dict(np.load(source.cache / "maps.npz"))
    count = min(len(maps["sizes"]), source.limit)
    encoded = {name: unpack(maps[name], maps[f"{name}_ends"]) for name in ("labels", "instances", "depth")}
    shards = (np.load(path) for path in sorted(source.cache.glob("photos-*.npz")) if photos)
    pictures = [picture for shard in shards for picture in unpack(shard["photos"], shard["ends"])]
    objects = maps["objects"][maps["objects"][:, 0] < count]
    categories = np.zeros((count, 256), np.uint8)
    categories[objects[:, 0], objects[:, 1]] = objects[:, 2]
    planes = np.zeros((count, 6, SIDE, SIDE), np.uint8)

    def decode(index: int) -> None:
        width, height = maps["sizes"][index].tolist()
        target = planes[index, :, :height, :width]
        depth, labels, instances = (_decode(encoded[name][index]) for name in ("depth", "labels", "instances"))
        target[3] = resize(depth, (height, width))
        target[4], target[5] = resize_labels(labels, (height, width)), resize_labels(instances, (height, width))
        target[4] = np.where(target[5], categories[index][target[5]], target[4])
        if photos:
            target[:3] = _decode(pictures[index], cv2.IMREAD_COLOR_RGB).transpose(2, 0, 1)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(decode, range(count)))
    table = torch.from_numpy(objects).to(source.device).long()
    return Bank(
        torch.from_numpy(planes).to(source.device),
        torch.from_numpy(maps["sizes"][:count]).float().to(source.device),
        torch.from_numpy(maps["held_out"][:count]).to(source.device),
        Objects(table[:, 0], table[:, 1], table[:, 2], table[:, 3:7].float(), table[:, 7].float()),
    )


def pack(files: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Encoded pictures as one array of bytes, and where each ends."""
    return np.concatenate(files), np.cumsum([len(file) for file in files])


def unpack(content: np.ndarray, ends: np.ndarray) -> list[np.ndarray]:
    return np.split(content, ends[:-1])


def _decode(file: np.ndarray, flags: int = cv2.IMREAD_GRAYSCALE) -> np.ndarray:
    pixels = cv2.imdecode(file, flags | cv2.IMREAD_IGNORE_ORIENTATION)
    assert pixels is not None
    return pixels
