"""The picture formats that are read and written, and what each can hold."""

from dataclasses import dataclass
from pathlib import Path

from ..errors import ImCompleteError


@dataclass(frozen=True)
class Format:
    """`name` is Pillow's. `holds` lists what it keeps beside 8-bit RGB, by the names that a report uses."""

    name: str
    suffixes: tuple[str, ...]
    holds: frozenset[str]
    longest: int = 2**31 - 1

    def check_size(self, size: tuple[int, ...]) -> None:
        if max(size[:2]) > self.longest:
            raise ImCompleteError(
                f"{self.name} holds at most {self.longest:,} pixels a side, and the result has {max(size[:2]):,}. "
                "Write it as PNG or TIFF."
            )


ALPHA, GREY, CMYK, DEEP, WIDE, BRIGHT = "transparency", "grey", "CMYK", "over 8 bits", "over 16 bits", "values above 1"
PROFILE, EXIF, XMP, IPTC, TEXT, GAMMA = "colour profile", "EXIF", "XMP", "IPTC", "text fields", "gamma and primaries"
_TAGS = frozenset({PROFILE, EXIF, XMP})

FORMATS = {
    "png": Format("PNG", (".png",), _TAGS | {ALPHA, GREY, DEEP, IPTC, TEXT, GAMMA}, 1_000_000),
    "jpeg": Format("JPEG", (".jpg", ".jpeg", ".jfif", ".jpe"), _TAGS | {GREY, CMYK, IPTC}, 65_500),
    "webp": Format("WEBP", (".webp",), _TAGS | {ALPHA}, 16_383),
    "tiff": Format("TIFF", (".tif", ".tiff"), _TAGS | {ALPHA, GREY, CMYK, DEEP, WIDE, BRIGHT, IPTC}),
    "avif": Format("AVIF", (".avif",), _TAGS | {ALPHA}, 16_384),
    "heic": Format("HEIF", (".heic", ".heif", ".hif"), _TAGS | {ALPHA, DEEP}, 16_384),
    "bmp": Format("BMP", (".bmp",), frozenset({GREY})),
}
WRITTEN = {suffix: each for each in FORMATS.values() for suffix in each.suffixes}
READ = {suffix: each.name for suffix, each in WRITTEN.items()} | {".gif": "GIF", ".apng": "PNG"}
_UNREAD = (
    "3fr ai arw clip cr2 cr3 crw dcm dds dib dng dpx eps erf exr fits hdr icns ico iiq j2k jp2 jpf jpx jxl jxr kra mpo "
    "mrw nef nrw ora orf pam pbm pcx pef pfm pgm pnm ppm psb psd qoi raf raw rw2 rwl sgi srw svg tga tx x3f xcf"
)
PICTURES = READ.keys() | {f".{ending}" for ending in _UNREAD.split()}
READINGS = ("auto", "white", "black", "opaque", "transparent", "changed")  # Of a mask file's painted part.


def format_of(path: Path) -> Format:
    """The format that a result's name asks for."""
    if path.suffix.lower() not in WRITTEN:
        endings = " ".join(each.suffixes[0] for each in FORMATS.values())
        raise ImCompleteError(f"Cannot write {path.name}. These endings are written: {endings}.")
    return WRITTEN[path.suffix.lower()]
