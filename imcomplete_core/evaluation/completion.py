"""Whole completions, scored as in the paper's Tables 1 and 2."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from tqdm import tqdm

from ..errors import ImCompleteError
from ..jobs.paint import Painter, paint
from ..loading.models import Models
from ..painting.diffusion.diffusers_inpainter import load_inpainter
from ..painting.diffusion.paint import paint_diffusion
from ..painting.prompts import Style
from ..perception.scene import read_scene
from ..planning.planner import make_plan
from ..planning.preview import draw_plan
from ..values import HolePlan, Plan, Scene, Segment
from ..vocabulary.classes import BY_ID, STUFF_IDS
from . import metrics
from .appearance import telea
from .cases import Case, make_cases
from .report import Figures, contact_sheet

METRICS = ("detr", "clip", "lpips", "fid", "feature-distance", "dino-frechet")
_SHEET_CASES = 24

Method = Callable[[Case, Scene, Plan], np.ndarray]


@dataclass(frozen=True)
class Options:
    """`captions` is a COCO captions file or a transformers captioning model. No `methods` means all of them."""

    protocol: str = "fixed"
    checkpoint: str = ""
    captions: str = ""
    clip: str = metrics.CLIP
    metrics: Sequence[str] = METRICS
    methods: Sequence[str] = ()


def evaluate(
    data: Path, models: Models, out: Path, limit: int | None, split: str, options: Options | None = None
) -> Figures:
    options = options or Options()
    methods, figures = _methods(models, options), Figures()
    scores: dict[tuple[str, str], metrics.Metric] = {}
    for name in options.metrics:
        try:
            scores |= {(method, name): _metric(name, models, options) for method in methods}
        except (ImCompleteError, ImportError, OSError) as error:
            figures[name] = f"not measured: {error}"
    sheet: list[list[np.ndarray]] = []
    captions = []
    for case in tqdm(make_cases(data, options.protocol, split, limit, models), "holes", disable=None):
        scene = read_scene(case.masked(), [case.hole], models)
        plan = make_plan(scene, models)
        results = {name: method(case, scene, plan) for name, method in methods.items()}
        for (name, _), metric in scores.items():
            metric.add(case, results[name])
        if len(sheet) < _SHEET_CASES:
            sheet.append([case.masked(), draw_plan(case.photo, plan, 320), next(iter(results.values()))])
            captions.append(f"hidden: {BY_ID[case.category].name}")
    contact_sheet(sheet, out / "completion.png", captions)
    return {f"{method}: {name}": metric.figure() for (method, name), metric in scores.items()} | figures


def _methods(models: Models, options: Options) -> dict[str, Method]:
    def planned(painter: Painter, choice: str = "") -> Method:
        def method(case: Case, scene: Scene, plan: Plan) -> np.ndarray:
            chosen = make_plan(scene, models, choice) if choice else plan
            return paint(case.masked(), chosen, painter=replace(painter, check=False), models=models)[0].picture

        return method

    methods: dict[str, Method] = {}
    main = Painter()
    if options.checkpoint:
        inpainter = load_inpainter(options.checkpoint, models)
        main = Painter(inpainter)

        def unprompted(case: Case, scene: Scene, plan: Plan) -> np.ndarray:
            bare = replace(plan, holes=(HolePlan(case.hole, (), (Segment(STUFF_IDS[0], "", case.hole),)),))
            return paint_diffusion(case.masked(), bare, inpainter, Style(grouping="single", detail=False)).picture

        sequential = Painter(inpainter, Style(grouping="sequential", strength=1, object_strength=1))
        methods |= {"stable": planned(main), "sequential": planned(sequential), "unprompted": unprompted}
    methods |= {name: planned(Painter(generator=name)) for name in ("oasis", "spade")}
    methods |= {
        "no-instance": planned(main, "none"),
        "telea": lambda case, scene, plan: telea(case.photo, case.hidden()),
    }
    methods |= {"truth": lambda case, scene, plan: case.photo}
    if unknown := set(options.methods) - methods.keys():
        raise ImCompleteError(
            f"No method {', '.join(unknown)} here. Choose from {', '.join(methods)}, or add --checkpoint."
        )
    return {name: methods[name] for name in options.methods or methods}


def _metric(name: str, models: Models, options: Options) -> metrics.Metric:
    if name == "clip":
        return metrics.clip_score(models, _captions(models, options.captions), options.clip)
    builders: dict[str, Callable[[Models], metrics.Metric]] = {
        "detr": metrics.detr_accuracy,
        "lpips": metrics.lpips,
        "fid": metrics.Frechet,
        "feature-distance": metrics.feature_distance,
        "dino-frechet": metrics.dino_frechet,
    }
    return builders[name](models)


def _captions(models: Models, source: str) -> Callable[[Case], str]:
    if not source:
        raise ImCompleteError("give --captions a COCO captions file or a captioning model")
    if not source.lower().endswith(".json"):
        return metrics.captioner(models, source)
    first = {
        entry["image_id"]: entry["caption"] for entry in json.loads(Path(source).read_bytes())["annotations"][::-1]
    }

    def caption(case: Case) -> str:
        if case.image not in first:
            raise ImCompleteError(f"{source} has no caption for image {case.image}. Use this split's captions file.")
        return str(first[case.image])

    return caption
