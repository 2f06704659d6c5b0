"""A picture of a selection, with the numbers by which its objects can be chosen."""

import numpy as np

from ..image.sheet import Sheet
from .things import Selection

_CHOSEN, _SHADOW, _OFFERED = (255, 40, 160), (40, 200, 255), (255, 255, 255)


def draw_selection(picture: np.ndarray, selection: Selection, longest: int | None = None) -> np.ndarray:
    """The chosen objects in pink and their shadows in blue, and the other candidates outlined, as uint8 RGB."""
    sheet = Sheet(picture, longest)
    sheet.tint(sheet.fitted(selection.shadow), _SHADOW, 0.5)
    for number, each in enumerate(selection.offered, 1):
        sheet.outline(region := sheet.fitted(each.region), _OFFERED)
        sheet.name(region, f"{number} {each.name}", always=True, otherwise=str(number))
    for each in selection.objects:
        sheet.tint(region := sheet.fitted(each.region), _CHOSEN, 0.45)
        sheet.outline(region, _CHOSEN)
    return sheet.finished()
