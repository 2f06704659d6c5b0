"""From a site's cues to pixels: the network paints the small crop, and each label is brought to full resolution."""

import cv2
import numpy as np
import torch

from ..geometry import Box, resize, resize_mask
from ..masks import distance_to, nearest_fill
from ..models import Models
from ..networks.contour import CELL, ContourNetwork, Cues
from ..painting.blend import Canvas
from ..painting.patches import copy_patches
from ..pictures import paste, to_array
from ..values import Progress, Region, Result
from .edit import Edit
from .fringe import REACH, Change
from .sites import Site, sources, unread_area

_SHARP_ZOOM = 1.25  # Up to this enlargement the network's own detail is enough.
_EDGE = 0.0004  # Of the longer side: the softness of a new outline.
_SOFT_EDGES = 150  # In a smaller picture one more pixel would be over 1% of its side.


@torch.no_grad()
def render_sites(
    picture: np.ndarray, edit: Edit, sites: tuple[Site, ...], models: Models, progress: Progress | None = None
) -> Result:
    """The picture with every site painted."""
    canvas = Canvas(picture)
    unread = unread_area((site.changes for site in sites), edit.size)
    for index, site in enumerate(sites):
        if progress:
            progress(index, len(sites))
        painted, matches = models.network(ContourNetwork)(Cues(*(part.to(models.device) for part in site.cues)))
        start = np.stack(np.divmod(matches[0].cpu().numpy(), painted.shape[3] // CELL), -1)
        for label, change in site.changes.items():
            guide = _layer(to_array(painted), site, label)
            region, weight = _blend_weight(edit, label, change, site.view)
            if site.view.width > _SHARP_ZOOM * guide.shape[1]:
                colours = _detailed(picture, edit, site, label, region, guide, start, unread)
            else:
                colours = resize(guide, site.view.size, cv2.INTER_CUBIC)[region.box.within(site.view).slices]
            paste(canvas.picture, region.box, colours, weight)
            canvas.changed[region.box.slices] |= region.mask
    return Result(canvas.picture, canvas.changed, edit.notes)


def _layer(painted: np.ndarray, site: Site, label: int) -> np.ndarray:
    """One label's part of the painted crop, continued past its edge, and within the colours that it shows."""
    inclusion, adjusted = np.array(site.labels)[site.cues.inclusion[0, 0].numpy()], site.cues.adjusted[0, 0].numpy()
    layer, known = nearest_fill(painted, inclusion == label), painted[sources(inclusion, adjusted, label)]
    return np.clip(layer, known.min(0), known.max(0)) if len(known) else layer


def _blend_weight(edit: Edit, label: int, change: Change, view: Box) -> tuple[Region, np.ndarray]:
    """Where a change is painted, and how strongly over that region's box.

    It fades slowly into its own label, where the old outline ran, and within about a pixel at the new outline.
    """
    solid, longest = change.solid, max(edit.size)
    feather = max(min(change.width - 0.5, REACH * longest + edit.tolerance - change.width - 1), 0)
    near = solid.box.padded(int(feather + 3 * _EDGE * longest) + 2, edit.size).intersect(view)
    own = edit.inclusion(near) == label
    weight = np.clip(1 - distance_to(solid.on(near)) / (feather + 1), 0, 1) * own
    beyond = cv2.GaussianBlur(change.exact.on(near).astype(np.float32), (0, 0), max(_EDGE * longest, 0.55)) / 0.6
    beyond = np.where((beyond > 0.05) & (longest >= _SOFT_EDGES), beyond.clip(0, 1), 0)
    weight = np.where(own | edit.adjusted(near), weight, beyond)
    region = Region.of(weight > 0, near)
    return region, weight[region.box.within(near).slices]


def _detailed(
    picture: np.ndarray,
    edit: Edit,
    site: Site,
    label: int,
    region: Region,
    guide: np.ndarray,
    start: np.ndarray,
    unread: np.ndarray,
) -> np.ndarray:
    """Float RGB over `region`'s box: the guide, with the detail of the label's own known pixels."""
    view, inclusion = site.view, np.array(site.labels)[site.cues.inclusion[0, 0].numpy()]
    usable = resize_mask(sources(inclusion, site.cues.adjusted[0, 0].numpy(), label), view.size)
    hidden = ~usable | unread[view.slices] | (edit.inclusion(view) != label)
    scratch, local = Canvas(picture[view.slices]), Region(region.box.within(view), region.mask)
    copy_patches(scratch, Box.of(view.size), local, guide, hidden=hidden, start=start, band=0)
    return scratch.crop(local.box)
