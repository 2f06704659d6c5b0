"""What a file says about its picture. Previews are left out, since they would show what was painted over."""

import struct
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, cast
from xml.dom import minidom
from xml.parsers.expat import ExpatError

from PIL import ExifTags, Image, TiffTags

from ..errors import ImCompleteError

Tag = ExifTags.Base
Tags = dict[int, Any]
_DESCRIBING = {Tag.DocumentName, Tag.ImageDescription, Tag.Make, Tag.Model, Tag.Software, Tag.DateTime, Tag.Artist}
_DESCRIBING |= {Tag.HostComputer, Tag.Copyright, Tag.Rating, Tag.RatingPercent, *range(Tag.XPTitle, Tag.XPSubject + 1)}
# A maker's note may hold a preview, and its offsets break when it moves.
_OUTDATED = {Tag.MakerNote, Tag.ExifImageWidth, Tag.ExifImageHeight, Tag.ExifInteroperabilityOffset}
_OUTDATED_XMP = (
    ("http://ns.adobe.com/xap/1.0/", "Thumbnails"),
    ("http://ns.adobe.com/xap/1.0/g/img/", ""),
    ("http://ns.adobe.com/tiff/1.0/", "Orientation"),
    ("http://ns.adobe.com/exif/1.0/", "MakerNote"),
    ("http://ns.adobe.com/xmp/note/", "HasExtendedXMP"),
    ("http://ns.adobe.com/hdr-gain-map/", ""),
    *((f"http://ns.google.com/photos/1.0/{part}/", "") for part in ("camera", "container", "depthmap", "image")),
)
# Pillow guesses the type of a tag that it does not list, and libtiff skips a tag of the wrong type.
_UNLISTED = {
    TiffTags.UNDEFINED: (Tag.ComponentsConfiguration, Tag.UserComment, Tag.FileSource, Tag.SceneType, Tag.CFAPattern),
    TiffTags.SIGNED_RATIONAL: (Tag.ShutterSpeedValue, Tag.BrightnessValue, Tag.ExposureBiasValue),
}
cast(Tags, TiffTags.TAGS_V2_GROUPS[ExifTags.IFD.Exif]).update(
    {tag: TiffTags.TagInfo(tag, tag.name, kind, 1) for kind, tags in _UNLISTED.items() for tag in tags}
)


@dataclass(frozen=True)
class Metadata:
    """`exif` holds its camera and GPS tags as dictionaries. `colour` has PNG's gamma and primaries chunks by name."""

    profile: bytes | None = None
    dpi: tuple[float, float] | None = None
    exif: Tags = field(default_factory=dict)
    xmp: bytes | None = None
    iptc: bytes | None = None
    text: Mapping[str, str] = field(default_factory=dict)
    colour: Mapping[bytes, bytes] = field(default_factory=dict)

    def exif_block(self) -> bytes:
        """The EXIF record, with the resolution, which some formats keep nowhere else."""
        exif = Image.Exif()
        exif.update(self.exif)
        if self.dpi:
            exif.update({Tag.XResolution: self.dpi[0], Tag.YResolution: self.dpi[1], Tag.ResolutionUnit: 2})
        return exif.tobytes() if len(exif) else b""


def kept_exif(exif: Image.Exif) -> Tags:
    """The tags that stay true of an edited, upright picture."""
    groups = {group: _tags(exif.get_ifd(group)) for group in (ExifTags.IFD.Exif, ExifTags.IFD.GPSInfo)}
    kept = _tags({tag: exif[tag] for tag in _DESCRIBING & set(exif)})
    kept |= {group: tags for group, tags in groups.items() if tags}
    try:
        Metadata(exif=kept).exif_block()
    except (TypeError, ValueError, AttributeError, struct.error):
        raise ImCompleteError("The file's EXIF is damaged, and was left out.") from None
    return kept


def exif_dpi(exif: Image.Exif) -> tuple[float, float] | None:
    per_inch = {2: 1.0, 3: 2.54}.get(exif.get(Tag.ResolutionUnit, 2), 0.0)
    across, down = (float(exif.get(tag, 0)) * per_inch for tag in (Tag.XResolution, Tag.YResolution))
    return (across, down) if across > 0 and down > 0 else None


def kept_xmp(packet: bytes | str | None) -> bytes | None:
    """The packet without its thumbnails, its rotation, and its pointers to further pictures in the file."""
    if not packet:
        return None
    packet = packet.encode() if isinstance(packet, str) else packet
    try:
        document, edited = minidom.parseString(packet.strip(b"\0 \r\n")), False
        for element in document.getElementsByTagName("*"):
            for attribute in filter(_is_outdated, list(element.attributes.values())):
                edited |= bool(element.removeAttributeNode(attribute))
            if _is_outdated(element) and element.parentNode:
                edited |= bool(element.parentNode.removeChild(element))
        return "".join(node.toxml() for node in document.childNodes).encode() if edited else packet
    except (ExpatError, RecursionError):
        raise ImCompleteError("The file's XMP is damaged, and was left out.") from None


def _is_outdated(node: Any) -> bool:
    return any((node.namespaceURI or "").startswith(at) and name in ("", node.localName) for at, name in _OUTDATED_XMP)


def _tags(tags: Mapping[int, Any]) -> Tags:
    """Pillow reads text as Latin-1 but writes only ASCII, so other text goes back as the bytes that it was."""
    return {
        tag: value.encode("latin-1", "replace") if isinstance(value, str) and not value.isascii() else value
        for tag, value in tags.items()
        if tag not in _OUTDATED
    }
