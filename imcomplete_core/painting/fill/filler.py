"""The seam between the painting loop and whatever drafts a crop without diffusion."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ...image.geometry import Box, Size
from ...networks.leads import LeadScorer


@dataclass(frozen=True, eq=False)
class Crop:
    """A `view` of a picture of size `frame`, at the filler's working size.

    `photo` is float RGB [h,w,3], which means nothing under the boolean `hole`. `labels` is the plan's uint8 map, and
    `silhouette` marks the new object that is to be drawn, if there is one.
    """

    view: Box
    photo: np.ndarray
    hole: np.ndarray
    labels: np.ndarray
    silhouette: np.ndarray
    frame: Size


class Filler(Protocol):
    """Drafts the hole of a crop.

    With a `scorer` its draft is only a guide, which the photo's own structure and patches replace. Without one it is
    kept as it is, and gets only the detail that is finer than its pixels.
    """

    scorer: Callable[[], LeadScorer] | None

    def view(self, box: Box, frame: Size, new_object: bool) -> Box:
        """The part of the frame that it needs to see, to paint `box`."""

    def size(self, view: Box, frame: Size, new_object: bool) -> Size:
        """The size at which it takes that view."""

    def fill(self, crop: Crop, random: np.random.Generator) -> np.ndarray:
        """Float RGB [h,w,3] in 0..1: the crop's photo with its hole painted. What the hole hides is never read."""
