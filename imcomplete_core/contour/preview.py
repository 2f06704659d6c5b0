"""Pictures of an edit and of its cues, for the artist to check before rendering."""

import numpy as np

from ..image.geometry import at_most, resize, resize_mask
from ..image.masks import grow
from ..image.pictures import paste, rgb, to_array
from .edit import Edit
from .sites import Site

GROWN, SHRUNK = (0, 200, 255), (255, 120, 0)  # Blue and orange stay apart for colour-blind eyes.
_TINT = 0.65


def draw_edit(picture: np.ndarray, edit: Edit, longest: int | None = None) -> np.ndarray:
    """Uint8 RGB: the grown area in blue, the shrunk area in orange, and the new outline in white."""
    size = at_most(edit.size, longest or max(edit.size))
    drawing, new = rgb(picture, size) * 255, edit.inclusion() > 0
    for side, colour in ((new, GROWN), (~new, SHRUNK)):
        area = resize_mask(edit.adjusted() & side, size, cover=0.25)
        drawing[area] += _TINT * (np.array(colour) - drawing[area])
    outline = resize_mask(new, size)
    drawing[outline & ~grow(outline, -max(max(size) / 500, 1))] = 255
    return np.rint(drawing.clip(0, 255)).astype(np.uint8)


def draw_cues(picture: np.ndarray, sites: tuple[Site, ...], longest: int) -> tuple[np.ndarray, np.ndarray]:
    """The completed structure image and depth of each site, over a dimmed picture, as float RGB."""
    frame = (picture.shape[0], picture.shape[1])
    size = at_most(frame, longest)
    structure, depth = (rgb(picture, size) * 0.25 for _ in range(2))
    for site in sites:
        box = site.view.scaled(frame, size)
        for drawing, cue in ((structure, site.cues.structure), (depth, site.cues.depth)):
            paste(drawing, box, rgb(resize(to_array(cue), box.size)), np.ones(box.size))
    return structure, depth
