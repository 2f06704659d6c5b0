"""Looking at one picture with the detector and SAM. What they saw is remembered, so a second choice is quick."""

import zlib
from collections import OrderedDict
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar, cast
from weakref import WeakKeyDictionary

import cv2
import numpy as np
import torch

from ..image.geometry import MAP_SIDE, Box, Size, at_most, resize, resize_mask
from ..image.pictures import rgb
from ..image.regions import Region
from ..loading.models import Models
from ..networks.scene import SceneHead
from ..perception.detector import FULL_SIDE, Detection, detect
from ..perception.encoder import load_encoder
from ..perception.head import stuff_chances
from ..perception.sam import CELLS, SIDE, Prompt, has_sam, load_sam
from ..perception.scene import read_scene
from ..values import Instance
from ..vocabulary.classes import BY_ID, BY_NAME, OUTDOOR_GROUPS, STUFF_IDS
from .edges import crisp
from .marks import filled
from .things import NOWHERE, Thing

T = TypeVar("T")

FAINT = 0.3  # Detections down to this score are remembered.
GRID = (CELLS, CELLS)
_DETECTOR_SIDE = 1152
_TILED_FROM, _TILES_ACROSS, _SMALLEST_TILE = 1400, 3, 900
_SURE_IN_TILE = 0.9  # A tile lacks context, so the detector must be surer there.
_FEWEST_CELLS, _SMALLEST_VIEW = 16, 700  # SAM zooms in on a smaller object, as long as the picture has the pixels.
_SPECK = 0.02  # Of an answer's largest part.
_FLOORS = ("floor-wood", "floor-other-merged", "table-merged", "counter")
_GLOSSY = (*OUTDOOR_GROUPS["water"], *(BY_NAME[name].id for name in _FLOORS))
_MATT = (*OUTDOOR_GROUPS["ground"], *OUTDOOR_GROUPS["grass"], BY_NAME["rug-merged"].id, BY_NAME["stairs"].id)
_REMEMBERED_BYTES = 256 << 20
_memories: WeakKeyDictionary[Models, OrderedDict[object, tuple[Any, int]]] = WeakKeyDictionary()


class Answer(NamedTuple):
    """One of SAM's outlines: `logits` on a GRID that spans `view`, and its own estimate of their IoU."""

    view: Box
    logits: np.ndarray
    quality: float

    @property
    def mask(self) -> np.ndarray:
        return self.logits > 0

    @property
    def box(self) -> Box:
        """Around the outline, in the picture's pixels."""
        return Box.around(self.mask).scaled(GRID, self.view.size).shifted(*self.view[:2])

    def sampled(self, box: Box, size: Size) -> np.ndarray:
        """The logits on a grid of `size` that spans a box of the picture, whose edges need not be those of cells."""
        cell = np.array(self.view.size[::-1]) / CELLS
        step = np.array(box.size[::-1]) / size[::-1] / cell
        placing = np.column_stack([np.diag(step), box.within(self.view)[:2] / cell + step / 2 - 0.5])
        flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(self.logits, placing, size[::-1], flags=flags, borderMode=cv2.BORDER_REPLICATE)


class Survey:
    """A picture and the models' answers about it. Those are kept on the CPU, for as long as `models` lives."""

    def __init__(self, picture: np.ndarray, models: Models) -> None:
        self.picture, self.models = picture, models
        self.size: Size = (picture.shape[0], picture.shape[1])
        self.whole = Box.of(self.size)
        self._key = (picture.shape, picture.dtype, zlib.crc32(np.ascontiguousarray(picture).data))
        self._memory = _memories.setdefault(models, OrderedDict())

    def photo(self, view: Box) -> np.ndarray:
        """A view as a detector takes it."""
        return rgb(self.picture[view.slices], at_most(view.size, _DETECTOR_SIDE))

    def detections(self, view: Box | None = None) -> list[Detection]:
        """The objects in `view` (default: the whole picture), surest first, with boxes in the picture's pixels."""
        seen = view or self.whole
        if not has_sam() or (self.models.choice.segmenter and not self.models.choice.detector):
            return [Detection(each.category, each.score, each.box) for each in self._instances() if seen == self.whole]

        def look() -> list[Detection]:
            photo = self.photo(seen)
            found, size = detect(photo, self.models, FAINT, FULL_SIDE), (photo.shape[0], photo.shape[1])
            return [each._replace(box=each.box.scaled(size, seen.size).shifted(*seen[:2])) for each in found]

        return self._remembered(("detections", seen), look)

    def all_detections(self) -> list[Detection]:
        """With the small objects that show only in tiles of a large picture."""
        found = list(self.detections())
        for tile in self._tiles():
            inner = Box(
                *(
                    edge + step * (edge != limit)
                    for edge, limit, step in zip(tile, self.whole, (4, 4, -4, -4), strict=True)
                )
            )
            for each in self.detections(tile):
                whole = each.box.intersect(inner) == each.box and max(each.box.size) < max(tile.size) / 3
                if whole and each.score >= _SURE_IN_TILE:
                    found.append(each)
        return sorted(found, key=lambda each: -each.score)

    def view_of(self, box: Box) -> Box:
        """Where SAM looks for an object: the whole picture, or one of a fixed set of tiles that neighbours share."""
        side = max(self.size)
        while max(box.size) * CELLS < _FEWEST_CELLS * side and side >= 2 * _SMALLEST_VIEW:
            side = (side + 1) // 2
        height, width = min(side, self.size[0]), min(side, self.size[1])

        def start(first: int, last: int, length: int, limit: int) -> int:
            return min(max(round((first + last - length) / (1.5 * length)) * (3 * length // 4), 0), limit - length)

        left, top = start(box.left, box.right, width, self.size[1]), start(box.top, box.bottom, height, self.size[0])
        return Box(left, top, left + width, top + height)

    def answers(self, prompt: Prompt, view: Box) -> list[Answer]:
        """SAM's four readings of a prompt, without stray specks."""

        def encode() -> Any:
            size = (min(view.height, SIDE), min(view.width, SIDE))
            return load_sam(self.models)(rgb(self.picture[view.slices], size))

        def decode() -> list[Answer]:
            features = self._remembered(("features", view), encode, lambda grids: sum(each.nbytes for each in grids))
            logits, qualities = load_sam(self.models).decode(features, view, prompt)
            tidied = (_tidied(own, logits.max(0)) for own in logits)
            return [Answer(view, own, float(quality)) for own, quality in zip(tidied, qualities, strict=True)]

        return self._remembered(
            (view, tuple(prompt.on), tuple(prompt.off), prompt.box), decode, lambda _: 16 * CELLS**2
        )

    def in_box(self, box: Box, view: Box | None = None) -> Answer:
        """The object that fills a box."""
        view = view or self.view_of(box)
        answers = self.answers(Prompt(box=box), view)
        largest = max(1, *(int(each.mask.sum()) for each in answers))
        # SAM is surest of a cup without its handle, so size counts too.
        best = max(
            answers, key=lambda each: each.quality + each.box.iou(box) + np.count_nonzero(each.mask) / largest / 2
        )
        near = (
            box.padded(round(0.1 * max(box.size)) + 2, self.size).intersect(view).within(view).scaled(view.size, GRID)
        )
        logits = np.minimum(best.logits, -2)
        logits[near.slices] = best.logits[near.slices]
        return best._replace(logits=logits)

    def like(self, rough: Region) -> Answer:
        """The object that a rough region is most like."""
        view = self.view_of(rough.box)
        cells = on_grid(rough, view)

        def likeness(answer: Answer) -> float:
            return answer.quality / 2 + np.count_nonzero(answer.mask & cells) / np.count_nonzero(answer.mask | cells)

        return max(self.answers(Prompt(box=rough.box), view), key=likeness)

    def region(self, answer: Answer) -> Region:
        """An answer at the picture's resolution."""
        view, cells = answer.view, Box.around(answer.mask)
        if not cells.area:
            return NOWHERE
        cells = cells.padded(2, GRID)
        box = cells.scaled(GRID, view.size).shifted(*view[:2])
        logits = answer.sampled(box, (2 * cells.height, 2 * cells.width))
        return crisp(self.picture, box, logits, max(view.size) / CELLS)

    def _thing(self, found: Detection) -> Thing:
        """On a transformers without SAM 2, the outline is the scene's coarser one."""

        def outline() -> Thing:
            named = (found.category, BY_ID[found.category].words, found.score)
            if not has_sam():
                return Thing(*named, next(each.region() for each in self._instances() if each.box == found.box))
            region = self.region(answer := self.in_box(found.box))
            if not region.box.area:
                return Thing(*named, region)
            surest = max(self.answers(Prompt(box=found.box), answer.view), key=lambda each: each.quality)
            doubt = resize_mask(surest.sampled(region.box, at_most(region.box.size, CELLS)) < 0, region.box.size)
            return Thing(*named, region, Region.of(doubt & region.mask, region.box))

        return self._remembered(found, outline, lambda thing: thing.region.box.area)

    def things(self, found: Sequence[Detection]) -> list[Thing]:
        """Each detection with its outline. They are made one view at a time, so that none is encoded twice."""
        made = {each: self._thing(each) for each in sorted(found, key=lambda each: self.view_of(each.box))}
        return [made[each] for each in found]

    def surfaces(self) -> np.ndarray:
        """A map of the whole picture: the chances [h,w,2] of a surface that shadows fall on, and of a glossy one."""

        @torch.no_grad()
        def read() -> np.ndarray:
            grid = load_encoder(self.models)(self.photo(self.whole))[1]
            chances = stuff_chances(self.models.network(SceneHead), grid)[..., :-1]
            kinds = np.column_stack([np.isin(STUFF_IDS, labels) for labels in (_MATT + _GLOSSY, _GLOSSY)])
            return resize(
                chances @ kinds.astype(np.float32) / chances.sum(2, keepdims=True), at_most(self.size, MAP_SIDE)
            )

        return self._remembered("surfaces", read, lambda chances: chances.nbytes)

    def _instances(self) -> tuple[Instance, ...]:
        return self._remembered("scene", lambda: read_scene(self.picture, (), self.models, thorough=True).instances)

    def _tiles(self) -> Iterator[Box]:
        if max(self.size) < _TILED_FROM:
            return
        side = max(round(max(self.size) / _TILES_ACROSS * 1.15), _SMALLEST_TILE)
        tops, lefts = (
            np.linspace(0, max(length - side, 0), max(int(np.ceil((length - side) / (0.85 * side))), 0) + 1).astype(int)
            for length in self.size
        )
        for top in tops.tolist():
            yield from (Box(left, top, left + side, top + side).intersect(self.whole) for left in lefts.tolist())

    def _remembered(self, what: object, make: Callable[[], T], weigh: Callable[[T], int] = lambda _: 1 << 16) -> T:
        key, memory = (self._key, what), self._memory
        if key not in memory:
            value = make()
            memory[key] = value, weigh(value)
        memory.move_to_end(key)
        while len(memory) > 1 and sum(size for _, size in memory.values()) > _REMEMBERED_BYTES:
            memory.popitem(last=False)
        return cast(T, memory[key][0])


def on_grid(region: Region, view: Box) -> np.ndarray:
    """Every cell of a view's GRID that a region touches."""
    return Region(region.box.within(view), region.mask).scaled(view.size, GRID, cover=0).on(Box.of(GRID))


def _tidied(logits: np.ndarray, most: np.ndarray) -> np.ndarray:
    """Without specks, and without the holes that another answer fills, such as the coffee in a cup."""
    logits = np.where(filled(logits > 0) & (logits <= 0), most, logits)
    _, parts, stats, _ = cv2.connectedComponentsWithStats((logits > 0).view(np.uint8))
    areas = stats[:, cv2.CC_STAT_AREA]
    specks = areas < min(_SPECK * areas[1:].max(initial=0), 12)
    specks[0] = False
    return np.where(specks.take(np.asarray(parts, np.int32)), np.float32(-1), logits)
