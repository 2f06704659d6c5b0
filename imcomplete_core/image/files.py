"""Writing a result as its photo was stored. The nodes import neither this nor the libraries behind it."""

import io
import struct
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

import imagecodecs
import numpy as np
import pillow_heif
from PIL import Image, PngImagePlugin

from . import formats
from .formats import ALPHA, BRIGHT, CMYK, DEEP, GREY, WIDE, Format, format_of
from .metadata import Metadata
from .pictures import alpha_of, colour_channels, has_alpha, white
from .reading import IPTC_RESOURCE, IPTC_TEXT, Photo, read_photo
from .saving import replacing
from .stored import SRGB
from .tiff import write_tiff

__all__ = ["Photo", "read_photo", "write_photo"]

_QUALITY: dict[str, dict[str, Any]] = {
    "JPEG": {"quality": 95, "subsampling": 0},
    "WEBP": {"lossless": True, "exact": True, "method": 1, "quality": 25},
    "AVIF": {"quality": 90, "subsampling": "4:4:4"},
    "HEIF": {"quality": 90},
}
_JPEG_RECORD = 65_500  # Bytes.
_PNG_HEAD = 33  # Bytes before the place for metadata.


def write_photo(path: Path | str, picture: np.ndarray, photo: Photo | None = None) -> tuple[str, ...]:
    """Write a picture or a boolean mask, whole or not at all, in the format that the name's ending says.

    An edit of `photo` keeps its depth, colour space and metadata. The sentences say what the format cannot hold.
    """
    kind, picture = format_of(Path(path)), np.atleast_3d(picture)
    kind.check_size(picture.shape)
    if photo is None:
        picture = picture if picture.dtype.kind == "u" else _whole(picture, np.uint8)
        photo = Photo(picture)
    cmyk = bool(photo.samples and photo.samples.cmyk and CMYK in kind.holds)
    values, lost = _held_values(kind, picture, photo)
    metadata, dropped = _held_metadata(kind, photo, cmyk or photo.samples is None or not photo.samples.cmyk, values)
    with replacing(Path(path)) as file:
        if kind.name == "TIFF":
            write_tiff(file, values, cmyk, metadata)
        elif kind.name == "PNG":
            _write_png(file, values, metadata)
        else:
            as_before = photo.compression if kind.name == "JPEG" and picture.shape == photo.picture.shape else {}
            _write_other(file, kind, values, cmyk, _options(metadata) | (as_before or _QUALITY.get(kind.name, {})))
    if not lost + dropped:
        return photo.notes
    over_white = " The picture was laid over white." * (ALPHA in lost)
    better = [name for name, other in formats.FORMATS.items() if other.holds >= {*lost, *dropped} and other != kind]
    advice = f" --format {better[0]} keeps that." if better else ""
    return (*photo.notes, f"Lost in {kind.name}: {', '.join(lost + dropped)}.{over_white}{advice}")


def _held_values(kind: Format, picture: np.ndarray, photo: Photo) -> tuple[np.ndarray, list[str]]:
    """The picture as the format stores it, and what that leaves out."""
    samples = photo.samples
    has = {
        ALPHA: has_alpha(picture) and picture[..., -1].min() < white(picture),
        CMYK: samples and samples.cmyk,
        DEEP: picture.itemsize > 1,
        WIDE: DEEP in kind.holds and picture.itemsize > 2,
        BRIGHT: picture.dtype.kind == "f" and picture.max() > 1,
    }
    if has_alpha(picture) and ALPHA not in kind.holds:
        alpha = alpha_of(picture)[..., None]
        picture = _whole(picture[..., :-1] * (alpha / white(picture)) + (1 - alpha), np.uint8)
    if samples and (CMYK if samples.cmyk else WIDE) in kind.holds:
        picture = samples.of(picture, photo.picture)
    if WIDE not in kind.holds:
        picture = _whole(picture, np.uint16 if DEEP in kind.holds and picture.itemsize > 1 else np.uint8)
    if colour_channels(picture) == 1 and GREY not in kind.holds:
        picture = picture[..., [0, 0, 0, 1][: picture.shape[2] + 2]]
    return np.ascontiguousarray(picture), [name for name, held in has.items() if held and name not in kind.holds]


def _held_metadata(kind: Format, photo: Photo, same_inks: bool, values: np.ndarray) -> tuple[Metadata, list[str]]:
    """The photo's metadata as far as the format stores it, and what that leaves out."""
    metadata = photo.metadata
    if not same_inks:
        metadata = replace(metadata, profile=metadata.profile and SRGB)
    holds = set(kind.holds)
    if colour_channels(photo.picture) != colour_channels(values):
        holds.discard(formats.PROFILE)  # A grey profile does not describe RGB.
    if kind.name == "JPEG":
        sizes = {formats.XMP: metadata.xmp, formats.IPTC: metadata.iptc, formats.EXIF: metadata.exif_block()}
        holds -= {name for name, record in sizes.items() if len(record or b"") > _JPEG_RECORD}
        if metadata.text.keys() == {"Comment"} and len(metadata.text["Comment"].encode()) <= _JPEG_RECORD:
            holds.add(formats.TEXT)
    if b"sRGB" in metadata.colour or (kind.name == "HEIF" and b"cICP" in metadata.colour):
        holds.add(formats.GAMMA)
    fields = {"profile": formats.PROFILE, "exif": formats.EXIF, "xmp": formats.XMP, "iptc": formats.IPTC}
    fields |= {"text": formats.TEXT, "colour": formats.GAMMA}
    dropped = {field: name for field, name in fields.items() if getattr(metadata, field) and name not in holds}
    return replace(metadata, **{field: getattr(Metadata(), field) for field in dropped}), list(dropped.values())


def _options(metadata: Metadata) -> dict[str, Any]:
    """The metadata as options of Pillow's and pillow-heif's encoders. Each takes those that it knows."""
    options: dict[str, Any] = {"icc_profile": metadata.profile, "dpi": metadata.dpi, "exif": metadata.exif_block()}
    options |= {"xmp": metadata.xmp, "comment": metadata.text.get("Comment")}
    if iptc := metadata.iptc:
        record = b"Photoshop 3.0\0" + IPTC_RESOURCE + struct.pack(">I", len(iptc)) + iptc + bytes(len(iptc) % 2)
        options["extra"] = b"\xff\xed" + struct.pack(">H", len(record) + 2) + record
    if code := metadata.colour.get(b"cICP"):
        options |= {"color_primaries": code[0], "transfer_characteristics": code[1]}
    return {name: value for name, value in options.items() if value}


def _write_other(file: BinaryIO, kind: Format, values: np.ndarray, cmyk: bool, options: dict[str, Any]) -> None:
    mode, size = "CMYK" if cmyk else ("L", "LA", "RGB", "RGBA")[values.shape[2] - 1], values.shape[1::-1]
    if kind.name == "HEIF":
        pillow_heif.encode(mode + ";16" * (values.itemsize > 1), size, values.tobytes(), file, **options)
    else:
        Image.frombytes(mode, size, values.tobytes()).save(file, kind.name, **options)


def _write_png(file: BinaryIO, values: np.ndarray, metadata: Metadata) -> None:
    """Pillow writes the metadata, and libpng the pixels: it keeps 16 bits, and is several times as fast."""
    chunks, blank = PngImagePlugin.PngInfo(), io.BytesIO()
    for name, content in metadata.colour.items():
        chunks.add(name, content)
    for key, text in metadata.text.items():
        chunks.add_text(key, text)
    if metadata.iptc:
        chunks.add_text(IPTC_TEXT, f"\niptc\n{len(metadata.iptc):8}\n{metadata.iptc.hex()}\n")
    if metadata.xmp:
        chunks.add_itxt("XML:com.adobe.xmp", metadata.xmp)
    exif = metadata.exif_block() if metadata.exif else b""
    Image.new("L", (1, 1)).save(blank, "PNG", pnginfo=chunks, **_options(metadata) | {"exif": exif})
    described, fast = blank.getvalue(), imagecodecs.PNG
    pixels = imagecodecs.png_encode(
        values.squeeze(2) if values.shape[2] == 1 else values, 1, strategy=fast.STRATEGY.RLE, filter=fast.FILTER.SUB
    )
    file.writelines([pixels[:_PNG_HEAD], described[_PNG_HEAD : described.rindex(b"IDAT") - 4], pixels[_PNG_HEAD:]])


def _whole(picture: np.ndarray, kind: type[np.unsignedinteger]) -> np.ndarray:
    if picture.dtype == kind:
        return picture
    if picture.dtype == bool:
        return picture * kind(np.iinfo(kind).max)
    levels = np.clip(np.asarray(picture) / np.float32(white(picture)), 0, 1)
    return np.rint(levels * np.iinfo(kind).max).astype(kind)
