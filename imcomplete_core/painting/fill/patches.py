"""Sharp texture at any resolution: real patches of the picture, laid so that they match a small guide.

Tiles are matched on a reduced grid, aligned at full resolution, tinted to the guide, and joined along the line
where one stops fitting better than the next.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from ...image.canvas import Canvas, Layer
from ...image.geometry import Box, Size, resize, resize_mask
from ...image.masks import grow, smooth_fill
from ...image.pictures import colour_channels, rgb, white
from ...image.regions import Region
from .colours import blur_over, resampled
from .tiles import TILE, Grid, Matcher, Place, tile_at

_GRID_SIDE = 224  # About this many cells along the crop's longer side.
_TINT_BLUR = 2.5  # In cells. The guide gives what is broader than this, and the patches what is finer.
_SAME_LOOK = 0.1  # A cell of another label may be copied if its colour is this close.
_USUAL_SPAN = 11
_SEAM_SOFTNESS = 0.25

# A cell goes to the tile with the lowest score there: its misfit, from 0 to 1, and its distance from the middle.
_FOREIGN_SCORE = 0.8
_GUIDE_SCORE = 3.5
_FROM_MIDDLE = np.abs(np.linspace(-1, 1, TILE, dtype=np.float32))
_OFF_CENTRE = np.hypot(_FROM_MIDDLE[:, None], _FROM_MIDDLE)
_RIM = np.clip((1 - np.maximum(_FROM_MIDDLE[:, None], _FROM_MIDDLE)) * 3, 0, 1)


@dataclass(frozen=True, eq=False)
class Guide:
    """What the patches must look like, and where they may come from.

    `colours` (float RGB), `labels` (uint8) and `sources` span the view at any size. Patches are taken from their own
    label, and a label that is nowhere visible shows the colours. `sources` [h,w,2] suggests one for each of its
    pixels, as a row and column of its own grid. `unread`, of the view's size, is never copied. Matching ignores what
    is finer than `cell` pixels, and is quicker the larger that is.
    """

    colours: np.ndarray
    labels: np.ndarray | None = None
    unread: np.ndarray | None = None
    sources: np.ndarray | None = None
    cell: int = 1


def copy_patches(picture: np.ndarray, view: Box, region: Region, guide: Guide, band: int = 0, seed: int = 0) -> Layer:
    """`region`, which is never read, with the guide's shapes and the detail of patches from elsewhere in `view`."""
    inside = region.on(view)
    if not inside.any():
        return Layer(view, guide.colours, Region.of(inside))
    crop, unread = picture[view.slices], inside if guide.unread is None else inside | guide.unread
    scale = min(max(round(max(view.size) / _GRID_SIDE), guide.cell), *view.size)
    grid = _reduce(crop, inside, unread, guide, band, scale)
    quilt = _Quilt(crop, unread, guide.colours, grid)
    matcher = Matcher(grid, np.random.default_rng(seed))
    for index, target in enumerate(matcher.targets):
        hint = None if guide.sources is None else _hinted(guide.sources, target, view.size, grid.scale)
        cells = tile_at(target)
        quilt.lay(target, matcher.choose(index, quilt.colours[cells], quilt.settled[cells], hint))
    painted = quilt.box.intersect(Box.of(view.size))
    return Layer(painted.shifted(view.left, view.top), quilt.pixels[painted.within(quilt.box).slices], region, band)


def patched(crop: np.ndarray, region: Region, guide: Guide, band: int = 0, seed: int = 0) -> Canvas:
    """A copy of `crop` with patches in `region`, for a caller that takes only part of what they hold."""
    scratch = Canvas(crop)
    scratch.put(copy_patches(crop, Box.of(crop.shape), region, guide, band, seed))
    return scratch


class _Quilt:
    """The surroundings of the hole as they are painted: `pixels` over `box` of the crop, and `colours` on the grid."""

    def __init__(self, crop: np.ndarray, unread: np.ndarray, guide: np.ndarray, grid: Grid) -> None:
        self.crop, self.grid = crop, grid
        around = Box.around(grid.wanted).padded(TILE, (grid.wanted.shape[0], grid.wanted.shape[1]))
        self.box = Box(*((edge - TILE) * grid.scale for edge in around))
        self.pixels = _sampled(guide, unread.shape, self.box, 1, cv2.INTER_CUBIC)
        seen = self.box.intersect(Box.of(unread.shape))
        cv2.copyTo(
            rgb(crop[seen.slices]), (~unread[seen.slices]).view(np.uint8), self.pixels[seen.within(self.box).slices]
        )
        self.sourceless = ~np.isin(grid.labels, np.unique(grid.labels[grid.readable]))
        self.colours = grid.colours.copy()
        self.settled = grid.readable.astype(np.float32)
        self.scores = np.where(grid.wanted, np.float32(_GUIDE_SCORE), np.float32(-_GUIDE_SCORE))

    def lay(self, target: Place, source: Place) -> None:
        """Put the source's pixels on the part of the target that they fit better than what is there."""
        grid, cells = self.grid, tile_at(target)
        under = self.pixels[self._pixels_of(target).within(self.box).slices]
        patch = self._aligned(source, under)
        small = resize(patch, (TILE, TILE))
        gap = grid.colours[cells] - small
        foreign = (grid.labels[cells] != grid.labels[tile_at(source)]) & (np.abs(gap).max(2) > _SAME_LOOK)
        tint = blur_over(gap, ~foreign, _TINT_BLUR)
        misfit = cv2.blur(np.abs(self.colours[cells] - small - tint).sum(2), (3, 3))
        score = misfit / (misfit + misfit.mean() + 1e-3) + _OFF_CENTRE + foreign * np.float32(_FOREIGN_SCORE)
        share = np.clip((self.scores[cells] - score) / _SEAM_SOFTNESS + 0.5, 0, 1) * _RIM
        share[foreign & self.sourceless[cells]] = 0
        self.scores[cells] += (score - self.scores[cells]) * share
        self.settled[cells] += (1 - self.settled[cells]) * share
        self.colours[cells] += (small + tint - self.colours[cells]) * share[..., None]
        size = (patch.shape[0], patch.shape[1])
        patch += resize(tint, size)
        weight = resize(share, size)
        under[:] = cv2.blendLinear(patch, under, weight, 1 - weight)

    def _pixels_of(self, place: Place) -> Box:
        top, left = ((index - TILE) * self.grid.scale for index in place)
        return Box(left, top, left + TILE * self.grid.scale, top + TILE * self.grid.scale)

    def _aligned(self, source: Place, under: np.ndarray) -> np.ndarray:
        """The source's pixels as float RGB, moved by up to a cell so that their edges continue those in `under`."""
        around = rgb(self.crop[self._pixels_of(source).padded(self.grid.scale, self.crop.shape[:2]).slices])
        fit = cv2.matchTemplate(_grey(around), _grey(under), cv2.TM_CCOEFF_NORMED)
        left, top = cv2.minMaxLoc(fit)[3]
        return around[top : top + len(under), left : left + len(under)]


def _reduce(crop: np.ndarray, inside: np.ndarray, unread: np.ndarray, guide: Guide, band: int, scale: int) -> Grid:
    size = (unread.shape[0] // scale, unread.shape[1] // scale)
    whole = np.s_[: size[0] * scale, : size[1] * scale]
    extent = Box(-TILE * scale, -TILE * scale, (size[1] + 1 + TILE) * scale, (size[0] + 1 + TILE) * scale)

    def framed(cells: np.ndarray) -> np.ndarray:
        return np.pad(cells, [(TILE, TILE + 1)] * 2 + [(0, 0)] * (cells.ndim - 2))

    readable = framed(~resize_mask(unread[whole], size, cover=0))
    covered = np.pad(inside, [(0, (count + 1) * scale - side) for count, side in zip(size, inside.shape, strict=True)])
    wanted = grow(np.pad(resize_mask(covered, (size[0] + 1, size[1] + 1), cover=0), TILE), band / scale + 1.5)
    wanted &= np.pad(np.ones((size[0] + 1, size[1] + 1), bool), TILE)
    small = resize(guide.colours, size) if len(guide.colours) > size[0] else guide.colours
    guided = _sampled(small, unread.shape, extent, scale, cv2.INTER_CUBIC)
    labels = np.zeros((1, 1), np.uint8) if guide.labels is None else guide.labels
    colours = np.where(readable[..., None], framed(rgb(crop[whole], size)), guided)
    classes = _sampled(labels, unread.shape, extent, scale, cv2.INTER_NEAREST)
    grey = crop[whole][..., colour_channels(crop) // 2].astype(np.float32)
    detail = np.sqrt(framed(resize(np.abs(cv2.Laplacian(grey, -1)), size)) / white(crop))
    return Grid(scale, colours, _expected(detail, grow(readable, -1.5), classes, wanted), classes, readable, wanted)


def _expected(detail: np.ndarray, known: np.ndarray, labels: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """`detail` where it is known, and elsewhere what the nearby part of the same label has."""
    filled = smooth_fill(detail[..., None], known)[..., 0]
    # A median leaves out sparse edges, such as road markings, so that they are not scattered over the hole.
    usual = cv2.medianBlur(np.rint(filled.clip(0, 1) * 255).astype(np.uint8), _USUAL_SPAN) / np.float32(255)
    expected = usual.copy()
    for label in np.unique(labels[wanted]):
        own = labels == label
        if (seen := known & own).any():
            np.copyto(expected, smooth_fill(usual[..., None], seen)[..., 0], where=own)
    return np.where(known, detail, expected)


def _sampled(values: np.ndarray, size: tuple[int, ...], box: Box, scale: int, interpolation: int) -> np.ndarray:
    """`values`, which span a crop of `size`, at every `scale` pixels of `box`. The box may reach past the crop."""
    return resampled(values, Box.of(size), box, (box.height // scale, box.width // scale), interpolation)


def _grey(colours: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(colours, cv2.COLOR_RGB2GRAY)


def _hinted(start: np.ndarray, target: Place, size: Size, scale: int) -> Place:
    """The source that `start` suggests for the middle of a tile."""
    cells = np.divide(size, start.shape[:2]) / scale
    middle = np.clip((np.array(target) - TILE / 2) // cells, 0, np.array(start.shape[:2]) - 1).astype(int)
    row, column = np.rint(target + (start[middle[0], middle[1]] - middle) * cells).astype(int).tolist()
    return row, column
