"""TIFF in every depth and layout, which Pillow reads only in part."""

import struct
from pathlib import Path
from typing import Any, BinaryIO, cast

import numpy as np
import tifffile
from PIL import ExifTags, Image, TiffImagePlugin
from tifffile import EXTRASAMPLE, PHOTOMETRIC

from .inputs import as_picture, check_size
from .metadata import Metadata
from .stored import Samples

_XMP, _IPTC, _PROFILE, _LAYERS = 700, 33723, 34675, 37724
_CHANNELS: dict[int, int] = {
    PHOTOMETRIC.MINISWHITE: 1,
    PHOTOMETRIC.MINISBLACK: 1,
    PHOTOMETRIC.RGB: 3,
    PHOTOMETRIC.SEPARATED: 4,
}


def read_tiff(path: Path) -> tuple[Samples, Image.Exif, dict[str, Any]]:
    """The first page's samples and tags, and the rest under the names of Pillow's `info`, with `frames` and `notes`."""
    with tifffile.TiffFile(path) as file:
        pages = [page for each in file.pages if not ((page := each.aspage()).is_reduced or page.is_mask)]
        page = pages[0] if pages else file.pages.first
        check_size((page.imagelength, page.imagewidth))
        info: dict[str, Any] = {"frames": len(pages) * page.imagedepth, "notes": []}
        for name, code in {"icc_profile": _PROFILE, "xmp": _XMP, "iptc": _IPTC}.items():
            if tag := page.tags.get(code):
                file.filehandle.seek(tag.valueoffset)
                info[name] = file.filehandle.read(tag.valuebytecount)
        if _LAYERS in page.tags:
            info["notes"].append("The file's layers were flattened.")
        exif = _exif(file, page)
        if page.photometric in _CHANNELS:
            return _samples(page, info), exif, info
    with path.open("rb") as raw, Image.open(raw) as image:  # A palette, YCbCr or Lab, which Pillow reads upright.
        exif.pop(ExifTags.Base.Orientation, None)
        if image.mode == "LAB":
            info["notes"].append("The Lab colours were converted to RGB.")
            info.pop("icc_profile", None)
        return Samples(as_picture(image), 255), exif, info


def write_tiff(file: BinaryIO, values: np.ndarray, cmyk: bool, metadata: Metadata) -> None:
    colours = 4 if cmyk else 3 if values.shape[2] >= 3 else 1
    groups = {code: tags for code, tags in metadata.exif.items() if isinstance(tags, dict)}
    tags = {code: value for code, value in metadata.exif.items() if code not in groups}
    # tifffile writes no EXIF or GPS group, so each gets the free tag before its own, which is then pointed at it.
    extra = [(code - 1, 4, 1, 0, True) for code in groups]
    extra += [_tag(code, value) for code, value in (tags | {_XMP: metadata.xmp, _IPTC: metadata.iptc}).items() if value]
    tifffile.imwrite(
        file,
        values if values.shape[2] > 1 else values[..., 0],
        photometric={1: "minisblack", 3: "rgb", 4: "separated"}[colours],
        planarconfig="contig" if values.shape[2] > 1 else None,
        extrasamples=["unassalpha"] * (values.shape[2] - colours),
        compression="zlib",
        compressionargs={"level": 1},
        predictor=values.dtype in (np.uint8, np.uint16),
        resolution=metadata.dpi,
        iccprofile=metadata.profile,
        byteorder="<",
        software=False,
        metadata=None,
        extratags=extra,
    )
    file.seek(0)
    with tifffile.TiffFile(file) as written:
        entries = {code: written.pages.first.tags[code - 1].offset for code in groups}
    for code, entry in entries.items():
        group = TiffImagePlugin.ImageFileDirectory_v2(group=code)
        group.update(groups[code])
        file.write(bytes(file.seek(0, 2) % 2))
        start = file.tell()
        file.write(group.tobytes(start))
        file.seek(entry)
        file.write(struct.pack("<HHII", code, 4, 1, start))


def _exif(file: tifffile.TiffFile, page: tifffile.TiffPage) -> Image.Exif:
    exif = Image.Exif()
    if file.is_bigtiff and file.byteorder == ">":  # Pillow cannot parse these.
        exif.update({tag.code: tag.value for tag in page.tags if isinstance(tag.value, str | int)})
        return exif
    exif.bigtiff, exif.endian = file.is_bigtiff, file.byteorder
    exif.load_from_fp(cast(BinaryIO, file.filehandle), page.offset)
    for group in (ExifTags.IFD.Exif, ExifTags.IFD.GPSInfo):
        exif.get_ifd(group)  # Read while the file is open.
    return exif


def _tag(code: int, value: Any) -> tuple[int, int, int, Any, bool]:
    if isinstance(value, int):
        return code, 3, 1, value, True
    is_text = isinstance(value, str) or (code not in (_XMP, _IPTC) and not ExifTags.Base(code).name.startswith("XP"))
    return code, 2 if is_text else 7 if code == _IPTC else 1, len(value), value, True


def _samples(page: tifffile.TiffPage, info: dict[str, Any]) -> Samples:
    """Grey, RGB or CMYK with an optional straight alpha, in which the highest level is the most."""
    colours = _CHANNELS[page.photometric]
    planes, _, height, width, channels = page.shaped
    values = np.moveaxis(page.asarray(squeeze=False)[:, 0], 0, 2).reshape(height, width, planes * channels)
    extra = page.extrasamples[0] if page.extrasamples else EXTRASAMPLE.UNASSALPHA
    kept = colours + (extra != EXTRASAMPLE.UNSPECIFIED)
    if values.shape[2] > kept:
        info["notes"].append("The file's extra channels, such as saved selections, were left out.")
    values, full = _filling(values[..., :kept], page.bitspersample)
    if page.photometric == PHOTOMETRIC.MINISWHITE:
        values[..., 0] = full - values[..., 0]
    if extra == EXTRASAMPLE.ASSOCALPHA:
        alpha = values[..., -1:] / full
        straight = np.divide(values[..., :-1], alpha, out=np.zeros(values[..., :-1].shape), where=alpha > 0)
        values[..., :-1] = straight if values.dtype.kind == "f" else np.rint(straight).clip(0, full)
    return Samples(values, full, colours == 4, info.get("icc_profile"))


def _filling(values: np.ndarray, bits: int) -> tuple[np.ndarray, float]:
    """The values, stretched to fill their type if they have fewer bits, and their level of white."""
    if values.dtype.kind == "f":
        return values, 1
    if bits < 16 and bits != 8:
        wider = np.uint8 if bits < 8 else np.uint16
        values = np.rint(values * (np.iinfo(wider).max / (2**bits - 1))).astype(wider)
    most = np.iinfo(values.dtype).max
    # Programs put 8-bit and 16-bit levels into 32-bit files unscaled.
    return values, next(full for full in (255, 65535, most) if full == most or (bits > 16 and values.max() <= full))
