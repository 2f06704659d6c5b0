"""Reading and writing picture files, and pairing the files of several folders."""

import io
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image, ImageCms, ImageFile, ImageOps

from ..errors import ImCompleteError
from .inputs import as_picture, check_size
from .pictures import white
from .saving import replacing

SUFFIXES = frozenset({".png", ".jpg", ".jpeg", ".webp", ".tif", ".tiff", ".bmp", ".avif"})
_QUALITY: dict[str, dict[str, int]] = {
    "JPEG": {"quality": 95, "subsampling": 0},
    "WEBP": {"lossless": True, "exact": True},
}


class Photo(NamedTuple):
    """An upright picture and its ICC colour profile."""

    picture: np.ndarray
    profile: bytes | None = None


def read_photo(path: Path) -> Photo:
    """A file's pixels in 8 or 16 bits, as grey, RGB or RGBA."""
    with _opened(path) as image:
        check_size(image.size[::-1])
        profile = image.info.get("icc_profile")
        if image.mode in ("RGB", "RGBA") and any(";16" in str(tile[3]) for tile in image.tile):
            return Photo(_deep_colour(path, image.mode == "RGBA"), profile)
        ImageOps.exif_transpose(image, in_place=True)
        if image.mode == "CMYK" and profile:
            converted = ImageCms.profileToProfile(
                image, io.BytesIO(profile), ImageCms.createProfile("sRGB"), outputMode="RGB"
            )
            return Photo(as_picture(converted))
        # A grey profile does not describe the RGBA that grey with alpha becomes.
        return Photo(as_picture(image), None if image.mode == "LA" else profile)


def write_photo(path: Path, picture: np.ndarray, profile: bytes | None = None) -> None:
    """Write a picture or a boolean mask, whole or not at all, in the format that the name's ending says."""
    picture = np.atleast_3d(picture)
    if picture.dtype.kind != "u":
        picture = np.rint(np.clip(picture, 0, 1) * np.float32(255)).astype(np.uint8)
    with replacing(path) as file:
        if path.suffix.lower() == ".png":
            file.write(_png(picture, profile))
            return
        kind = Image.registered_extensions()[path.suffix.lower()]
        pixels = cv2.convertScaleAbs(picture, alpha=255 / white(picture))
        image = Image.fromarray(pixels[..., :3] if kind == "JPEG" and pixels.ndim == 3 else pixels)
        image.save(file, kind, icc_profile=profile, **_QUALITY.get(kind, {}))


def pictures_in(folder: Path) -> dict[str, list[Path]]:
    """A folder's picture files by stem, without hidden and system files."""
    found: dict[str, list[Path]] = {}
    for path in sorted(folder.iterdir()):
        if path.suffix.lower() in SUFFIXES and not path.name.startswith(".") and path.is_file():
            found.setdefault(unicodedata.normalize("NFC", path.stem), []).append(path)
    return found


@contextmanager
def _opened(path: Path) -> Iterator[ImageFile.ImageFile]:
    try:
        with Image.open(path) as image:
            yield image
    except (OSError, SyntaxError, cv2.error, ImageCms.PyCMSError, Image.DecompressionBombError) as error:
        raise ImCompleteError(f"Cannot read {path} as a picture: {error}") from None


def _deep_colour(path: Path, alpha: bool) -> np.ndarray:
    """16-bit colour, which Pillow would cut to 8."""
    flags = cv2.IMREAD_UNCHANGED if alpha else cv2.IMREAD_ANYDEPTH | cv2.IMREAD_COLOR
    decoded = cv2.imdecode(np.fromfile(path, np.uint8), flags)
    if decoded is None:
        raise OSError("the file is damaged or cut off")
    return _swapped(decoded)


def _png(picture: np.ndarray, profile: bytes | None) -> bytes:
    """OpenCV's encoder keeps 16 bits, and is several times as fast as Pillow's."""
    kinds, blocks = ([cv2.IMAGE_METADATA_ICCP], [np.frombuffer(profile, np.uint8)]) if profile else ([], [])
    return cv2.imencodeWithMetadata(".png", _swapped(picture), kinds, blocks)[1].tobytes()


def _swapped(picture: np.ndarray) -> np.ndarray:
    """Between our channel order and OpenCV's."""
    codes = {3: cv2.COLOR_RGB2BGR, 4: cv2.COLOR_RGBA2BGRA}
    return cv2.cvtColor(picture, codes[picture.shape[2]]) if picture.shape[2] in codes else picture
