"""`imcomplete evaluate`: measure one job, print its figures, and write them with its contact sheets."""

import argparse
import json
from importlib import import_module
from pathlib import Path

from ..image.saving import replacing
from ..loading.models import ModelChoice, Models
from . import completion
from .cases import PROTOCOLS
from .report import Figure

TASKS = (
    "objects",
    "silhouettes",
    "layouts",
    "completion",
    "removal",
    "reshape",
    "selection",
    "structure",
    "continuation",
    "warp",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("task", choices=TASKS)
    add("--data", type=Path, required=True, help="a COCO-layout folder; for --protocol unlabelled, a folder of photos")
    add("-o", "--out", type=Path, default=Path("out/evaluation"), help="a folder (default: out/evaluation)")
    add("--split", choices=("val", "train"), default="val", help="train: training photos, for tuning")
    add("--limit", type=int, help="at most this many cases")
    add("--protocol", choices=PROTOCOLS, default="fixed", help="the holes of objects and completion (default: fixed)")
    add("--weights", type=Path, action="append", default=[], metavar="FILE", help="a file from `imcomplete train`")
    add("--segmenter", default="", metavar="HUB_ID|FOLDER", help="a transformers panoptic model")
    add("--models", type=Path, action="append", default=[], metavar="FOLDER", help="look here before the hub")
    add = parser.add_argument_group("completion").add_argument
    add("--checkpoint", default="", metavar="HUB_ID|FOLDER|FILE", help="adds the Stable Diffusion methods")
    add("--methods", nargs="+", default=[], help="stable sequential unprompted oasis spade no-instance telea truth")
    add("--metrics", nargs="+", choices=completion.METRICS, default=completion.METRICS, help="default: all")
    add("--captions", default="", metavar="FILE|MODEL", help="a COCO captions file, or a transformers captioning model")
    add("--clip", default=completion.Options.clip, metavar="HUB_ID|FOLDER", help="CLIPScore's model")


def run(options: argparse.Namespace) -> int:
    models = Models(ModelChoice(options.segmenter, weights=tuple(options.weights)), folders=options.models)
    chosen = (options.protocol, options.checkpoint, options.captions, options.clip, options.metrics, options.methods)
    extra = {"objects": [options.protocol], "completion": [completion.Options(*chosen)]}.get(options.task, [])
    options.out.mkdir(parents=True, exist_ok=True)
    evaluate = import_module(f".{options.task}", __package__).evaluate
    figures = evaluate(options.data, models, options.out, options.limit, options.split, *extra)
    for name, figure in figures.items():
        print(f"{name}: {figure:.3f}" if isinstance(figure, float) else f"{name}: {figure}")
    plain = {name: figure._asdict() if isinstance(figure, Figure) else figure for name, figure in figures.items()}
    with replacing(options.out / f"{options.task}.json") as file:
        file.write(json.dumps(plain, indent=2).encode())
    return 0
