"""Moving between a user's picture and what the models see.

A picture is an array [H,W,C] of uint8, uint16, or float32 in 0..1, with 1 to 4 channels: grey or RGB,
then an optional alpha. It keeps its type throughout; only crops become float RGB.
"""

import numpy as np
import torch
from torch import Tensor

from .geometry import Box, Size, resize

_LUMA = np.array([[0.299], [0.587], [0.114]], np.float32)
ERASED = 0.5  # The grey that stands for hidden pixels.


def white(array: np.ndarray) -> float:
    """The value of full brightness in this array's type."""
    return float(np.iinfo(array.dtype).max) if array.dtype.kind == "u" else 1.0


def colour_channels(picture: np.ndarray) -> int:
    return 3 if picture.shape[2] >= 3 else 1


def rgb(picture: np.ndarray, size: Size | None = None) -> np.ndarray:
    """A picture, or a crop of one, as a new float32 [h,w,3] in 0..1, resized if `size` is given."""
    sized = resize(picture, size) if size else picture
    colours = np.divide(sized[..., : colour_channels(picture)], white(picture), dtype=np.float32)
    return colours if colours.shape[2] == 3 else np.repeat(colours, 3, axis=2)


def paste(picture: np.ndarray, box: Box, colours: np.ndarray, weight: np.ndarray) -> None:
    """Mix float RGB `colours` [h,w,3] into `box` by `weight` [h,w], in place. Weight 0 changes no bit."""
    target = picture[box.slices][..., : colour_channels(picture)]
    share = weight.astype(np.float32, copy=False)[..., None]
    mixed = np.clip(colours if target.shape[2] == 3 else colours @ _LUMA, 0, 1)
    mixed *= share * white(picture)
    mixed += target * (1 - share)
    np.copyto(target, np.rint(mixed) if picture.dtype.kind == "u" else mixed, "unsafe", where=share > 0)


def to_tensor(array: np.ndarray, device: torch.device | None = None) -> Tensor:
    """[H,W,C] or [H,W] values as float32 [1,C,H,W]."""
    planes = torch.from_numpy(np.ascontiguousarray(np.atleast_3d(array), np.float32))
    return planes.permute(2, 0, 1)[None].to(device)


def to_array(tensor: Tensor) -> np.ndarray:
    """[1,C,H,W] as float32 [H,W,C]."""
    return tensor[0].permute(1, 2, 0).float().contiguous().cpu().numpy()


def standardise(images: Tensor) -> Tensor:
    """RGB [B,3,H,W] in 0..1, scaled by ImageNet's statistics as pretrained models expect."""
    red, green, blue = images.unbind(1)
    planes = [(red - 0.485) / 0.229, (green - 0.456) / 0.224, (blue - 0.406) / 0.225]
    return torch.stack(planes, -1).permute(0, 3, 1, 2)
