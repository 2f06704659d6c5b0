"""From a site's cues to pixels: the network paints the small crop, and each label is brought to full resolution."""

from collections.abc import Iterator

import cv2
import numpy as np
import torch

from ..image.alpha import continued_alpha
from ..image.canvas import Canvas, Layer
from ..image.geometry import Box, resize, resize_mask
from ..image.masks import distance_to, grow, nearest_fill
from ..image.pictures import to_array
from ..image.regions import Region
from ..loading.models import Models
from ..networks.contour import CELL, ContourNetwork, Cues
from ..painting.fill.colours import blur_over
from ..painting.fill.patches import Guide, patched
from ..painting.loop import Step, paint_steps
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
    canvas, unread = Canvas(picture), unread_area((site.changes for site in sites), edit.size)

    def step(site: Site) -> Step:
        return Step(lambda *_: [_site_layers(picture, edit, site, unread, models)])

    paint_steps([canvas], [step(site) for site in sites], progress)
    return Result(canvas.picture, canvas.changed, edit.report)


def _site_layers(picture: np.ndarray, edit: Edit, site: Site, unread: np.ndarray, models: Models) -> Iterator[Layer]:
    """One layer for each label that the site changes."""
    painted, start = _paint(site.cues, models)
    near_size = float(np.interp(site.view.width / painted.shape[1], _TRUSTED_ZOOM, (1, 0)))
    if near_size and max(site.changes):
        # Averaged with its answer in a mirror, a grown area loses the network's grid pattern.
        mirrored, _ = _paint(Cues(*(part.flip(3) for part in site.cues)), models)
        painted += (mirrored[:, ::-1] - painted) * (site.inclusion > 0)[..., None] * (near_size / 2)
    view = site.view
    for label, change in site.changes.items():
        # An object's shading matters most, and the background's texture.
        trust = near_size if label else 0
        colours = _own_colours(painted, site, label, 1 - trust)
        region, weight = _blend_weight(edit, label, change, view)
        usable = resize_mask(sources(site.inclusion, site.adjusted, label), view.size)
        foreign = ~usable | unread[view.slices] | (edit.inclusion(view) != label)
        guide = Guide(colours, unread=foreign, sources=start)
        local = Region(region.box.within(view), region.mask)
        sharp = patched(picture[view.slices], local, guide).crop(local.box)
        alpha = continued_alpha(picture[view.slices], ~foreign)[local.box.slices]
        yield Layer(region.box, _guided(sharp, colours, region, view, unread, trust), region, 0, weight, alpha)


def _paint(cues: Cues, models: Models) -> tuple[np.ndarray, np.ndarray]:
    """The painted crop as float RGB, and the row and column of each cell's match."""
    with torch.autocast("cpu", enabled=models.fast_dtype == torch.bfloat16):
        painted, matches = models.network(ContourNetwork)(Cues(*(part.to(models.device) for part in cues)))
    return to_array(painted), np.stack(np.divmod(matches[0].cpu().numpy(), painted.shape[3] // CELL), -1)


def _guided(
    sharp: np.ndarray, guide: np.ndarray, region: Region, view: Box, unread: np.ndarray, trust: float
) -> np.ndarray:
    """`sharp`, moved by `trust` towards the guide in all that is not finer than the guide's pixels."""
    zoom = view.width / guide.shape[1]
    if not trust:
        return sharp
    place = region.box.within(view).slices
    enlarged = resize(guide, view.size, cv2.INTER_CUBIC)[place]
    detail = sharp - enlarged
    detail -= blur_over(detail, region.mask, zoom)
    detail *= np.minimum(distance_to(~unread[view.slices])[place] / (_SEAM * zoom), 1)[..., None]
    return sharp + trust * (enlarged + detail - sharp)


def _own_colours(painted: np.ndarray, site: Site, label: int, contrast: float) -> np.ndarray:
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
