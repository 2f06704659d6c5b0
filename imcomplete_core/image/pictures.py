"""Moving between a user's picture and what the models see.

A picture is an array [H,W,C] of uint8, uint16, or float32 with white at 1, with 1 to 4 channels: grey or
RGB, then an optional alpha. It keeps its type throughout; only crops become float RGB.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from .geometry import Box, Size, resize

LUMA = np.array([[0.299], [0.587], [0.114]], np.float32)
ERASED = 0.5  # The grey that stands for hidden pixels.
_SAMPLES = 256  # Along the longer side.


class Bright(np.ndarray):
    """A float picture with values above 1. `rgb` presses them into 0..1 for the models, and `paste` lets them out.

    Slices and copies keep the picture's `exposure` and `peak`, so that all its crops share one curve.
    """

    exposure: float
    peak: float

    @classmethod
    def of(cls, picture: np.ndarray, peak: float) -> "Bright":
        bright, step = picture.view(cls), -(-max(picture.shape[:2]) // _SAMPLES)
        middle = np.median(picture[::step, ::step, : colour_channels(picture)])
        bright.exposure, bright.peak = float(np.clip(2 * middle, 1, peak)), peak
        return bright

    def __array_finalize__(self, source: np.ndarray | None) -> None:
        self.exposure, self.peak = getattr(source, "exposure", 1.0), getattr(source, "peak", 1.0)

    def __array_wrap__(self, array: np.ndarray, context: Any = None, return_scalar: bool = False) -> Any:
        """What is computed from the picture is a plain array."""
        return np.asarray(array)[()]

    def pressed(self, colours: np.ndarray) -> np.ndarray:
        return colours / (self.exposure + np.maximum(colours, 0) * (1 - self.exposure / self.peak))

    def released(self, colours: np.ndarray) -> np.ndarray:
        return colours * self.exposure / (1 - colours * (1 - self.exposure / self.peak))


def white(array: np.ndarray) -> float:
    """The value of full brightness in this array's type."""
    return float(np.iinfo(array.dtype).max) if array.dtype.kind == "u" else 1.0


def colour_channels(picture: np.ndarray) -> int:
    return 3 if picture.shape[2] >= 3 else 1


def has_alpha(picture: np.ndarray) -> bool:
    return picture.shape[2] > colour_channels(picture)


def alpha_of(picture: np.ndarray) -> np.ndarray:
    """How opaque each pixel is, float32 [H,W] in 0..1. Never write to it."""
    if not has_alpha(picture):
        return np.broadcast_to(np.float32(1), picture.shape[:2])
    return np.divide(np.asarray(picture)[..., -1], white(picture), dtype=np.float32)


def rgb(picture: np.ndarray, size: Size | None = None) -> np.ndarray:
    """A picture, or a crop of one, as a new float32 [h,w,3] in 0..1, resized if `size` is given."""
    sized = np.asarray(resize(picture, size) if size else picture)
    colours = np.divide(sized[..., : colour_channels(picture)], white(picture), dtype=np.float32)
    if isinstance(picture, Bright):
        colours = picture.pressed(colours)
    return colours if colours.shape[2] == 3 else np.repeat(colours, 3, axis=2)


def paste(
    picture: np.ndarray, box: Box, colours: np.ndarray, weight: np.ndarray, alpha: np.ndarray | None = None
) -> None:
    """Mix float RGB `colours` [h,w,3] into `box` by `weight` [h,w], in place. Weight 0 changes no bit.

    Their `alpha` [h,w] is mixed in too, and each side's colour then counts by its opacity.
    """
    crop, share = np.asarray(picture)[box.slices], weight.astype(np.float32, copy=False)[..., None]
    target, touched = crop[..., : colour_channels(picture)], share > 0
    if alpha is not None and has_alpha(picture):
        added = share * alpha[..., None]
        opacity = added + (1 - share) * alpha_of(crop)[..., None]
        share = np.divide(added, opacity, out=share.copy(), where=opacity > 0)
        _store(crop[..., -1:], opacity * white(picture), touched)
    mixed = np.clip(colours if target.shape[2] == 3 else colours @ LUMA, 0, 1)
    if isinstance(picture, Bright):
        mixed = picture.released(mixed)
    mixed *= share * white(picture)
    mixed += target * (1 - share)
    _store(target, mixed, touched)


def _store(target: np.ndarray, values: np.ndarray, where: np.ndarray) -> None:
    np.copyto(target, np.rint(values) if target.dtype.kind == "u" else values, "unsafe", where=where)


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
