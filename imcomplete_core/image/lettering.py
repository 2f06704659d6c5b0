"""Finding a font for a label among those of the machine. Pillow's own has little more than ASCII."""

import unicodedata
from functools import cache

from PIL import ImageFont

Font = ImageFont.FreeTypeFont | ImageFont.ImageFont

_FILES = (
    *("segoeui.ttf", "YuGothM.ttc", "msyh.ttc", "malgun.ttf", "Nirmala.ttf"),  # Windows
    *("Arial Unicode.ttf", "Helvetica.ttc", "Hiragino Sans GB.ttc"),  # macOS
    *("DejaVuSans.ttf", "NotoSans-Regular.ttf", "NotoSansCJK-Regular.ttc", "wqy-microhei.ttc", "ipag.ttf"),  # Linux
)


def lettered(text: str, height: int, otherwise: str = "") -> tuple[str, Font]:
    """`text` and a font that has all its letters. Without one, the text loses its accents, or becomes `otherwise`."""
    own = ImageFont.load_default(height)
    if text.isascii():
        return text, own
    for font in filter(None, (_font(name, height) for name in _FILES)):
        missing = bytes(font.getmask("\uffff"))
        if all(letter.isspace() or bytes(font.getmask(letter)) != missing for letter in text):
            return text, font
    bare = "".join(letter for letter in unicodedata.normalize("NFKD", text) if not unicodedata.combining(letter))
    return bare if bare.isascii() else otherwise, own


@cache
def _font(name: str, height: int) -> ImageFont.FreeTypeFont | None:
    try:
        return ImageFont.truetype(name, height)
    except OSError:
        return None
