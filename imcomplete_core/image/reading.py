"""Reading a picture file, upright and at its full depth, with what it says about itself."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

import imagecodecs
import numpy as np
import pillow_heif
from PIL import ExifTags, Image, JpegImagePlugin, PngImagePlugin

from ..errors import ImCompleteError
from .formats import PICTURES, READ
from .inputs import as_picture, check_size
from .metadata import Metadata, exif_dpi, kept_exif, kept_xmp
from .pictures import white
from .stored import Samples
from .tiff import read_tiff

T = TypeVar("T")

pillow_heif.register_heif_opener()
_COLOUR_CHUNKS = (b"gAMA", b"cHRM", b"sRGB", b"cICP")
_PACKED_TEXT = ("XML:com.adobe.xmp", "Raw profile type", "exif:", "Thumb::")  # Copies of other records, and previews.
IPTC_TEXT = "Raw profile type iptc"  # Where ImageMagick and ExifTool keep it in a PNG.
_IPTC, IPTC_RESOURCE = 0x0404, b"8BIM\4\4\0\0"  # Its number among Photoshop's resources, and how it begins there.
_PLAIN_PRIMARIES = (1, 2)  # sRGB's, or none stated.


@dataclass(frozen=True, eq=False)
class Photo:
    """An upright picture from a file.

    `samples` are the file's own if it stores the picture another way, and `compression` is a JPEG's, as options of
    Pillow. `notes` say what could not be read.
    """

    picture: np.ndarray
    metadata: Metadata = field(default_factory=Metadata)
    samples: Samples | None = None
    compression: dict[str, Any] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    def padded(self, left: int, top: int, right: int, bottom: int) -> "Photo":
        """The photo on a larger canvas, so that an extended picture keeps the file's own samples."""
        widths = ((top, bottom), (left, right), (0, 0))
        samples = self.samples and replace(self.samples, values=np.pad(self.samples.values, widths, "edge"))
        return replace(self, picture=np.pad(self.picture, widths, "edge"), samples=samples, compression={})


def read_photo(path: Path | str) -> Photo:
    """A file's one picture as grey or RGB, with or without alpha, in 8 bits, 16 bits or floats."""
    path = Path(path)
    if path.suffix.lower() in PICTURES - READ.keys():
        raise ImCompleteError(f"Cannot read {path}: export it first. These endings are read: {' '.join(READ)}.")
    try:
        with path.open("rb") as file:
            is_tiff = imagecodecs.tiff_check(file.read(8))
        samples, exif, info = read_tiff(path) if is_tiff else _read(path)
        if info["frames"] > 1:
            raise ImCompleteError(f"{path} has {info['frames']} frames or pages. Save each as a file of its own.")
        return _photo(samples, exif, info)
    except (ImCompleteError, MemoryError):
        raise
    except Exception as error:  # Each decoder has errors of its own for a damaged file.
        raise ImCompleteError(
            f"Cannot read {path} as a picture: it is damaged, cut off or of a rare kind ({error})."
        ) from None


def _photo(samples: Samples, exif: Image.Exif, info: dict[str, Any]) -> Photo:
    notes, turn = list(info.get("notes", ())), exif.get(ExifTags.Base.Orientation)

    def kept(clean: Callable[[Any], T], record: Any) -> T | None:
        try:
            return clean(record)
        except ImCompleteError as damage:
            notes.append(str(damage))
            return None

    samples = replace(samples, values=_upright(samples.values, turn))
    dpi = info["dpi"] if min(info.get("dpi", (0,))) > 0 else exif_dpi(exif)
    metadata = Metadata(
        info.get("icc_profile") or None,
        dpi and ((dpi[1], dpi[0]) if turn in (5, 6, 7, 8) else dpi),
        kept(kept_exif, exif) or {},
        kept(kept_xmp, info.get("xmp")),
        info.get("iptc") or None,
        info.get("text", {}),
        info.get("colour", {}),
    )
    picture = samples.picture()
    compression = info.get("compression", {}) if turn in (None, 0, 1) else {}
    return Photo(as_picture(picture), metadata, None if picture is samples.values else samples, compression, (*notes,))


def _upright(values: np.ndarray, orientation: Any) -> np.ndarray:
    if orientation in (5, 6, 7, 8):
        values = values.swapaxes(0, 1)
    down, across = -1 if orientation in (3, 4, 7, 8) else 1, -1 if orientation in (2, 3, 6, 7) else 1
    return np.ascontiguousarray(values[::down, ::across])


def _read(path: Path) -> tuple[Samples, Image.Exif, dict[str, Any]]:
    """As `read_tiff`, for the formats that Pillow knows. Deeper files than its 8 bits are decoded again."""
    with Image.open(path, formats=sorted(set(READ.values()) - {"TIFF"})) as image:
        check_size(image.size[::-1])
        deep = image.info.get("bit_depth", 8) > 8 or any(";16B" in str(tile[3]) for tile in image.tile)
        # A phone's JPEG may have a preview or a gain map as its second frame.
        frames = 1 if image.format == "MPO" else getattr(image, "n_frames", 1)
        image.load()
        exif = image.getexif()
        info: dict[str, Any] = {"frames": frames}
        info |= {name: image.info[name] for name in ("icc_profile", "dpi", "xmp") if name in image.info}
        if isinstance(image, PngImagePlugin.PngImageFile):
            info["text"] = {name: text for name, text in image.text.items() if not name.startswith(_PACKED_TEXT)}
            info["colour"] = _colour_chunks(path)
            info["iptc"] = _png_iptc(image.text.get(IPTC_TEXT, ""))
        elif isinstance(image, JpegImagePlugin.JpegImageFile):
            info["iptc"] = image.info.get("photoshop", {}).get(_IPTC)
            info["compression"] = {"qtables": image.quantization, "subsampling": JpegImagePlugin.get_sampling(image)}
        if comment := image.info.get("comment") if image.format != "PNG" else None:
            info["text"] = {"Comment": comment.decode(errors="replace")}
        if (nclx := image.info.get("nclx_profile")) and nclx["color_primaries"] not in _PLAIN_PRIMARIES:
            info["colour"] = {b"cICP": bytes([nclx["color_primaries"], nclx["transfer_characteristics"], 0, 1])}
        if deep and image.format == "PNG":
            values = np.atleast_3d(imagecodecs.png_decode(path.read_bytes()))
        elif deep:
            values = np.atleast_3d(np.array(pillow_heif.open_heif(path, convert_hdr_to_8bit=False)))
        elif image.format == "AVIF":
            values = _deep_avif(path, as_picture(image))
        else:
            values = np.asarray(image) if image.mode == "CMYK" else as_picture(image)
        return Samples(values, white(values), image.mode == "CMYK", info.get("icc_profile")), exif, info


def _deep_avif(path: Path, shallow: np.ndarray) -> np.ndarray:
    """libavif gives 10 or 12 bits unscaled. Pillow's 8 of the same picture say which."""
    levels = np.atleast_3d(imagecodecs.avif_decode(path.read_bytes()))
    if levels.dtype == np.uint8:
        return shallow
    full = 4095 if levels.max() > 8 * int(shallow.max()) else 1023
    return np.rint(levels * np.float32(65535 / full)).astype(np.uint16)


def _png_iptc(text: str) -> bytes:
    """After a name and a length comes the record in hexadecimal, alone or among Photoshop's resources."""
    record = bytes.fromhex("".join(text.strip().splitlines()[2:]))
    if record.startswith(b"8BIM"):
        sized = record.partition(IPTC_RESOURCE)[2]
        return sized[4 : 4 + int.from_bytes(sized[:4], "big")]
    return record


def _colour_chunks(path: Path) -> dict[bytes, bytes]:
    with path.open("rb") as file:
        file.seek(8)
        stream, found = PngImagePlugin.ChunkStream(file), {}
        while (chunk := stream.read())[0] != b"IDAT":
            name, start, length = chunk
            if name in _COLOUR_CHUNKS:
                found[name] = file.read(length)
            file.seek(start + length + 4)
        return found
