"""A plan as a JSON file: names and prompts as text that can be edited, maps and masks as embedded PNGs."""

import base64
import io
import json
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from ..errors import ImCompleteError
from ..image.geometry import Box, Size
from ..image.inputs import check_size
from ..image.regions import Region
from ..image.saving import replacing
from ..values import Candidate, HolePlan, Plan, Segment
from ..vocabulary.classes import BY_ID, LABEL_COUNT
from .summary import described

SUFFIX = ".plan.json"
_FORMAT = "imcomplete-plan"
_VERSION = 1


def write_json(path: Path, content: Any) -> None:
    with replacing(path) as file:
        file.write(json.dumps(content, indent=1, ensure_ascii=False).encode() + b"\n")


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


def save_plan(plan: Plan, path: Path) -> None:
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
    head = {"format": _FORMAT, "version": _VERSION, "height": plan.size[0], "width": plan.size[1]}
    write_json(path, {**head, "avoid": plan.avoid, "holes": holes, "layout": _encoded(plan.layout)})


def load_plan(path: Path) -> Plan:
    try:
        stored = json.loads(path.read_bytes())
        if (stored["format"], stored["version"]) != (_FORMAT, _VERSION):
            raise ValueError(f"it has version {stored['version']}, and this ImComplete reads version {_VERSION}")
        size = (int(stored["height"]), int(stored["width"]))
        check_size(size)
        layout = _decoded(stored["layout"])
        if layout.max() >= LABEL_COUNT:
            raise ValueError("its layout has an unknown class")
        holes = tuple(_hole(hole, size) for hole in stored["holes"])
        return described(Plan(size, layout, holes, tuple(map(str, stored["avoid"]))))
    except (OSError, ValueError, LookupError, TypeError, AttributeError, Image.DecompressionBombError) as error:
        raise ImCompleteError(f"{path.name} is not a whole plan file ({error!r}). Save the plan again.") from None


def _hole(stored: dict[str, Any], size: Size) -> HolePlan:
    segments = tuple(
        Segment(
            part["category"] and BY_ID[part["category"]].id, str(part["prompt"]), _region(part, size), bool(part["new"])
        )
        for part in stored["segments"]
    )
    candidates = tuple(Candidate(name, float(share)) for name, share in stored["candidates"].items())
    return HolePlan(_region(stored, size), candidates, segments)


def _packed(region: Region) -> dict[str, Any]:
    return {"box": list(map(int, region.box)), "mask": _encoded(region.mask)}


def _region(stored: dict[str, Any], size: Size) -> Region:
    box, mask = Box(*map(int, stored["box"])), _decoded(stored["mask"]) > 0
    if box.size != mask.shape or box.intersect(Box.of(size)) != box:
        raise ValueError("a mask does not fit its box")
    return Region(box, mask)


def _encoded(array: np.ndarray) -> str:
    buffer = io.BytesIO()
    Image.fromarray(array).save(buffer, "PNG")
    return base64.b64encode(buffer.getvalue()).decode()


def _decoded(text: str) -> np.ndarray:
    return np.array(Image.open(io.BytesIO(base64.b64decode(text)), formats=["PNG"]).convert("L"))
