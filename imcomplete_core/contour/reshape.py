"""The whole contour adjustment: outlines, cues, picture."""

from typing import Any

import numpy as np

from ..image.geometry import MAP_SIDE, at_most
from ..image.inputs import as_picture
from ..image.pictures import rgb
from ..loading.models import Models
from ..painting.loop import share_of
from ..perception.depth import stretched
from ..values import Progress, Result
from .edit import Edit
from .render import render_sites
from .sites import prepare_sites


def apply_edit(
    picture: np.ndarray, edit: Edit, models: Models, depth: Any = None, progress: Progress | None = None
) -> Result:
    """Move the outline of an object, or of several, as `edit` says.

    `depth` is a picture of the frame at any size, in which white is far. It replaces the estimated depth.
    """
    sites = prepare_sites(picture, edit, models, as_depth(depth), progress=share_of(progress, 0, 2))
    return render_sites(picture, edit, sites, models, share_of(progress, 1, 2))


def as_depth(values: Any) -> np.ndarray | None:
    """A user's depth picture as float32 [h,w] that spans 0 to 1. Which end is far matters little to the cues."""
    if values is None:
        return None
    picture = as_picture(values)
    return stretched(rgb(picture, at_most(picture.shape, 2 * MAP_SIDE)).mean(2))
