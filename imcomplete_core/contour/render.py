"""From a site's cues to pixels: the network paints the small crop, and each label is brought to full resolution."""

import cv2
import numpy as np
import torch

from ..image.canvas import Canvas
from ..image.geometry import Box, resize, resize_mask
from ..image.masks import distance_to, grow, nearest_fill
from ..image.pictures import paste, to_array
from ..image.regions import Region
from ..loading.models import Models
from ..networks.contour import CELL, ContourNetwork, Cues
from ..painting.fill.colours import blur_over
from ..painting.fill.patches import copy_patches
from ..values import Progress, Result
from .colours import with_contrast, within_colours
from .edit import Edit
from .fringe import REACH, Change
from .sites import Site, sources, unread_area

_TRUSTED_ZOOM = (3, 6)  # Enlarged by more than the first, the network's shapes give way to the patches'.
_SEAM = 3  # In the network's pixels: this close to the known picture, it continues edges better than a patch.
_NEARBY = 24  # In the network's pixels: colours and contrast are taken from this close to the area.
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
        painted, start = _paint(site.cues, models)
        near_size = float(np.interp(site.view.width / painted.shape[1], _TRUSTED_ZOOM, (1, 0)))
        if near_size and max(site.changes):
            # Averaged with its answer in a mirror, a grown area loses the network's grid pattern.
            mirrored, _ = _paint(Cues(*(part.flip(3) for part in site.cues)), models)
            painted += (mirrored[:, ::-1] - painted) * (site.inclusion > 0)[..., None] * (near_size / 2)
        for label, change in site.changes.items():
            # An object's shading matters most, and the background's texture.
            trust = near_size if label else 0
            guide = _layer(painted, site, label, 1 - trust)
            region, weight = _blend_weight(edit, label, change, site.view)
            patched = _detailed(picture, edit, site, label, region, guide, start, unread)
            paste(canvas.picture, region.box, _guided(patched, guide, region, site.view, unread, trust), weight)
            canvas.changed[region.box.slices] |= region.mask
    return Result(canvas.picture, canvas.changed, edit.notes)


def _paint(cues: Cues, models: Models) -> tuple[np.ndarray, np.ndarray]:
    """The painted crop as float RGB, and the row and column of each cell's match."""
    with torch.autocast("cpu", enabled=models.fast_dtype == torch.bfloat16):
        painted, matches = models.network(ContourNetwork)(Cues(*(part.to(models.device) for part in cues)))
    return to_array(painted), np.stack(np.divmod(matches[0].cpu().numpy(), painted.shape[3] // CELL), -1)


def _guided(
    patched: np.ndarray, guide: np.ndarray, region: Region, view: Box, unread: np.ndarray, trust: float
) -> np.ndarray:
    """`patched`, moved by `trust` towards the guide in all that is not finer than the guide's pixels."""
    zoom = view.width / guide.shape[1]
    if not trust:
        return patched
    place = region.box.within(view).slices
    enlarged = resize(guide, view.size, cv2.INTER_CUBIC)[place]
    detail = patched - enlarged
    detail -= blur_over(detail, region.mask, zoom)
    detail *= np.minimum(distance_to(~unread[view.slices])[place] / (_SEAM * zoom), 1)[..., None]
    return patched + trust * (enlarged + detail - patched)


def _layer(painted: np.ndarray, site: Site, label: int, contrast: float) -> np.ndarray:
    """One label's part of the painted crop, continued past its edge, in colours that the label shows."""
    own, adjusted = site.inclusion == label, site.adjusted
    layer, known = nearest_fill(painted, own), sources(site.inclusion, adjusted, label)
    if not known.any() or not (own & adjusted).any():
        return layer
    if (nearby := known & grow(own & adjusted, _NEARBY)).any():
        known = nearby
    layer = with_contrast(layer, own & adjusted, known, contrast)
    return nearest_fill(within_colours(layer, own & adjusted, known), own)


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
    view = site.view
    usable = resize_mask(sources(site.inclusion, site.adjusted, label), view.size)
    hidden = ~usable | unread[view.slices] | (edit.inclusion(view) != label)
    scratch, local = Canvas(picture[view.slices]), Region(region.box.within(view), region.mask)
    copy_patches(scratch, Box.of(view.size), local, guide, hidden=hidden, start=start, band=0)
    return scratch.crop(local.box)
