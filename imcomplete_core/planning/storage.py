"""A plan as a JSON file: names and prompts as text that can be edited, maps and masks as embedded PNGs."""

import base64
import io
import json
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from PIL import Image, PngImagePlugin
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from ..errors import ImCompleteError
from ..image.canvas import Layer
from ..image.geometry import Box, Size, resize
from ..image.inputs import MOST_CHARACTERS, check_size
from ..image.regions import Region, union
from ..image.saving import replacing
from ..values import Candidate, HolePlan, Plan, Report, Segment
from ..vocabulary.classes import BY_ID, LABEL_COUNT, UNKNOWN

SUFFIX = ".plan.json"
MOST_MEGABYTES = 64
MOST_MEGAPIXELS = 1000  # In the boxes of all holes and segments. Each pixel takes a byte once it is read.
_FORMAT = "imcomplete-plan"
_VERSION = 1
_LAYER_BYTES = 13  # A relit pixel counts this many times.
_LONGEST_LAYOUT = 4096
_UNCHECKED = (
    "This plan was saved without a fingerprint of its photo, so nothing checks that it is painted on the same one."
)

_Words = Annotated[str, Field(max_length=MOST_CHARACTERS)]
_Edges = Annotated[list[int], Field(min_length=4, max_length=4)]


class _Stored(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid", allow_inf_nan=False)


class _StoredRegion(_Stored):
    box: _Edges
    mask: str


class _StoredSegment(_StoredRegion):
    category: int
    prompt: _Words
    new: bool


class _StoredHole(_StoredRegion):
    candidates: dict[_Words, float]
    segments: list[_StoredSegment]


class _StoredLayer(_StoredRegion):
    colours: str


class _StoredPlan(_Stored):
    height: int = Field(gt=0)
    width: int = Field(gt=0)
    avoid: list[_Words]
    absent: list[_Words] = []
    spared: list[_Edges] = []
    erases: bool | None = None
    protected: list[_StoredRegion] = []
    relit: list[_StoredLayer] = []
    holes: list[_StoredHole]
    layout: str
    fingerprint: str = Field("", pattern="^(|[0-9a-fA-F]{512})$")


def write_json(path: Path, content: Any) -> None:
    with replacing(path) as file:
        file.write(json.dumps(content, indent=1, ensure_ascii=False).encode(errors="backslashreplace") + b"\n")


def summarise(plan: Plan, candidates: int = 10) -> dict[str, Any]:
    """What `imcomplete plan` reports: each hole's box, best candidates, chosen object and prompts."""
    holes = [
        {
            "candidates": [candidate._asdict() for candidate in hole.candidates[:candidates]],
            "object": hole.new_object.prompt if hole.new_object else None,
            "box": list(map(int, hole.region.box)),
            "segments": [{"category": int(part.category), "prompt": part.prompt} for part in hole.segments],
        }
        for hole in plan.holes
    ]
    return {"version": _VERSION, "holes": holes}


def save_plan(plan: Plan, path: Path | str) -> None:
    regions = [each for hole in plan.holes for each in (hole.region, *(part.region for part in hole.segments))]
    _check_area([each.box for each in (*regions, *plan.protected)], [layer.region.box for layer in plan.relit])
    holes = [
        {
            "candidates": dict(hole.candidates),
            "segments": [
                {"category": int(part.category), "prompt": part.prompt, "new": part.new, **_packed(part.region)}
                for part in hole.segments
            ],
            **_packed(hole.region),
        }
        for hole in plan.holes
    ]
    stored = {"format": _FORMAT, "version": _VERSION, "height": plan.size[0], "width": plan.size[1]}
    stored |= {"avoid": plan.avoid, "absent": plan.absent, "spared": [list(map(int, box)) for box in plan.spared]}
    stored |= {"erases": plan.erases, "holes": holes, "layout": _encoded(plan.layout)}
    stored |= {"protected": list(map(_packed, plan.protected)), "relit": list(map(_packed_layer, plan.relit))}
    stored["fingerprint"] = plan.fingerprint.hex()
    if len(json.dumps(stored, indent=1)) > MOST_MEGABYTES * 10**6:
        raise ImCompleteError(f"The plan is over the {MOST_MEGABYTES} MB that a plan file holds.")
    write_json(Path(path), stored)


def load_plan(path: Path | str) -> Plan:
    path = Path(path)
    try:
        if path.stat().st_size > MOST_MEGABYTES * 10**6:
            raise ValueError(f"it is over {MOST_MEGABYTES} MB")
        return _plan(_validated(json.loads(path.read_bytes())))
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        cause = f"line {line} is not UTF-8. Save the file as UTF-8"
    except ValidationError as error:
        first = error.errors()[0]
        cause = f"{'.'.join(map(str, first['loc']))[:80]}: {first['msg']}"
    except (OSError, ValueError, SyntaxError, RecursionError) as error:
        cause = str(error)[:200].rstrip(".")
    raise ImCompleteError(f"{path.name} is not a whole plan file: {cause}.")


def _validated(content: Any) -> _StoredPlan:
    if not isinstance(content, dict) or content.pop("format", None) != _FORMAT:
        raise ValueError("Save Plan did not write it")
    if (version := content.pop("version", None)) != _VERSION:
        raise ValueError(f"it has version {version!r}, and this ImComplete reads version {_VERSION}")
    return _StoredPlan.model_validate(content)


def _plan(stored: _StoredPlan) -> Plan:
    size = (stored.height, stored.width)
    check_size(size)
    regions = [*(part for hole in stored.holes for part in (hole, *hole.segments)), *stored.protected]
    _check_area([Box(*each.box) for each in regions], [Box(*each.box) for each in stored.relit])
    layout = _opened(stored.layout)
    if max(layout.size) > _LONGEST_LAYOUT or (labels := np.array(layout.convert("L"))).max() >= LABEL_COUNT:
        raise ValueError("its layout is too large or has an unknown class")
    return Plan(
        size,
        labels,
        tuple(_hole(hole, size) for hole in stored.holes),
        tuple(stored.avoid),
        Report(doubted=(_UNCHECKED,) if stored.holes and not stored.fingerprint else ()),
        fingerprint=bytes.fromhex(stored.fingerprint),
        absent=tuple(stored.absent),
        spared=tuple(Box(*edges) for edges in stored.spared),
        erases=bool(stored.avoid) if stored.erases is None else stored.erases,
        protected=tuple(_region(each, size) for each in stored.protected),
        relit=tuple(_layer(each, size) for each in stored.relit),
    )


def _check_area(masks: list[Box], layers: list[Box]) -> None:
    pixels = sum(box.area for box in masks) + _LAYER_BYTES * sum(box.area for box in layers)
    if (megapixels := pixels // 10**6) > MOST_MEGAPIXELS:
        raise ImCompleteError(
            f"The plan's holes and segments span {megapixels:,} megapixels, and a file holds {MOST_MEGAPIXELS:,}."
        )


def _hole(stored: _StoredHole, size: Size) -> HolePlan:
    if unknown := {part.category for part in stored.segments} - {UNKNOWN, *BY_ID}:
        raise ValueError(f"category {min(unknown)} is no COCO id")
    segments = tuple(Segment(part.category, part.prompt, _region(part, size), part.new) for part in stored.segments)
    region = _region(stored, size)
    if not segments or (region.mask & ~union([segment.region for segment in segments], region.box)).any():
        raise ValueError(f"the segments of the hole at {stored.box} do not cover it")
    return HolePlan(region, tuple(Candidate(*each) for each in stored.candidates.items()), segments)


def _packed(region: Region) -> dict[str, Any]:
    return {"box": list(map(int, region.box)), "mask": _encoded(region.mask)}


def _region(stored: _StoredRegion, size: Size) -> Region:
    box, mask = Box(*stored.box), _opened(stored.mask)
    if box.size != mask.size[::-1] or box.intersect(Box.of(size)) != box:
        raise ValueError(f"the box {stored.box} does not fit its mask or the picture")
    return Region(box, np.asarray(mask.convert("L")) > 0)


def _packed_layer(layer: Layer) -> dict[str, Any]:
    """Red, green and blue side by side in 16 bits. Only its region's, since the rest shows what is being removed."""
    region = layer.region
    colours = resize(layer.colours, layer.view.size)[region.box.within(layer.view).slices] * region.mask[..., None]
    return _packed(region) | {
        "colours": _encoded(np.rint(colours.clip(0, 1) * 65535).astype(np.uint16).reshape(len(colours), -1))
    }


def _layer(stored: _StoredLayer, size: Size) -> Layer:
    region, colours = _region(stored, size), _opened(stored.colours)
    if (colours.mode, colours.size) != ("I;16", (3 * region.box.width, region.box.height)):
        raise ValueError(f"the box {stored.box} does not fit its colours")
    return Layer(region.box, np.asarray(colours).reshape(*region.box.size, 3) / np.float32(65535), region)


def _encoded(array: np.ndarray) -> str:
    buffer = io.BytesIO()
    Image.fromarray(array).save(buffer, "PNG")
    return base64.b64encode(buffer.getvalue()).decode()


def _opened(text: str) -> Image.Image:
    """Only the header is read yet."""
    return PngImagePlugin.PngImageFile(io.BytesIO(base64.b64decode(text)))
