"""Between a picture and the samples of a file that stores it another way: as inks, or in 32 or 64 bits."""

from dataclasses import dataclass

import cv2
import imagecodecs
import numpy as np

from .pictures import white

SRGB = imagecodecs.cms_profile("srgb")
_INKS = 4
_SHADES = 32  # Of red, green and blue: the colours whose mix of inks is looked up in the picture.
_LOOKED_AT = 1_000_000  # Pixels.


@dataclass(frozen=True, eq=False)
class Samples:
    """A file's `values` [H,W,C], in which `full` is the highest level. With `cmyk` they begin with four inks."""

    values: np.ndarray
    full: float
    cmyk: bool = False
    profile: bytes | None = None

    def picture(self) -> np.ndarray:
        values = self.values
        if values.dtype not in (np.uint8, np.uint16, np.float32) or self.full != white(values):
            values = np.divide(values, self.full, dtype=np.float32)
        return np.dstack([self._colours(values[..., :_INKS]), values[..., _INKS:]]) if self.cmyk else values

    def of(self, picture: np.ndarray, before: np.ndarray) -> np.ndarray:
        """The values of an edited picture. Where it equals the picture `before`, they are the file's own."""
        same_size = picture.shape == before.shape
        values = self.values.copy() if same_size else np.empty((*picture.shape[:2], self.values.shape[2]), self._type)
        edited = (picture != before).any(2) if same_size else np.ones(picture.shape[:2], bool)
        if edited.any():
            levels = np.asarray(picture)[edited] / np.float64(white(picture))
            if self.cmyk:
                levels = np.hstack([self._mixed_as(before, levels[:, :3]), levels[:, 3:]])
            whole = self._type.kind in "iu"
            values[edited] = np.rint(levels.clip(0, 1) * self.full) if whole else levels * self.full
        return values

    @property
    def _type(self) -> np.dtype:
        return self.values.dtype

    def _colours(self, inks: np.ndarray) -> np.ndarray:
        if self.profile and inks.dtype.kind == "u":
            return _converted(inks, self.profile, SRGB, "cmyk", "rgb")
        paper = inks.dtype.type(white(inks)) - inks
        return cv2.multiply(paper[..., :3], paper[..., [3, 3, 3]], scale=1 / white(inks))

    def _inks(self, colours: np.ndarray) -> np.ndarray:
        if self.profile:
            deep = np.rint(colours.clip(0, 1) * 65535).astype(np.uint16)
            return _converted(deep[None], SRGB, self.profile, "rgb", "cmyk")[0] / 65535
        lightest = colours.max(1, keepdims=True)
        return np.hstack([1 - colours / np.maximum(lightest, 1e-6), 1 - lightest])

    def _mixed_as(self, before: np.ndarray, colours: np.ndarray) -> np.ndarray:
        """Many mixes of ink give one colour on screen but not in print, so new pixels take the mix of old ones."""
        every = slice(None, None, 1 + before[..., 0].size // _LOOKED_AT)
        seen = before[..., :3].reshape(-1, 3)[every] / white(before)
        off = self.values[..., :_INKS].reshape(-1, _INKS)[every] / self.full - self._inks(seen)
        shades = _shade(seen)
        sums = np.stack([np.bincount(shades, ink, _SHADES**3) for ink in off.T], 1)
        usual = sums / np.bincount(shades, minlength=_SHADES**3).clip(1)[:, None]
        return self._inks(colours) + usual[_shade(colours)]


def _shade(colours: np.ndarray) -> np.ndarray:
    return np.rint(colours.clip(0, 1) * (_SHADES - 1)).astype(int) @ (1, _SHADES, _SHADES**2)


def _converted(levels: np.ndarray, source: bytes, target: bytes, space: str, target_space: str) -> np.ndarray:
    return imagecodecs.cms_transform(
        np.ascontiguousarray(levels), source, target, colorspace=space, outcolorspace=target_space
    )
