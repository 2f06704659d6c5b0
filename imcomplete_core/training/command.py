"""`imcomplete train`: pick a recipe, apply the options, and fit it."""

import argparse
import dataclasses
import importlib
import json
import math
import os
from pathlib import Path
from typing import Any

from ..errors import ImCompleteError

RECIPES = {
    "scene": "scene.SceneRecipe",
    "depth": "depth.DepthRecipe",
    "missing": "missing.MissingRecipe",
    "silhouette": "silhouette.SilhouetteRecipe",
    "background": "background.BackgroundRecipe",
    "amodal": "amodal.AmodalRecipe",
    "oasis": "painter.OasisRecipe",
    "spade": "painter.SpadeRecipe",
    "leads": "leads.LeadRecipe",
    "structure": "structure.StructureRecipe",
    "contour": "contour.ContourRecipe",
}
_SCHEDULED = ("steps", "batch", "rate", "weight_decay")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("network", choices=RECIPES)
    add("--data", type=Path, help="a COCO-layout folder; may be left out once the cache is full")
    add("--cache", type=Path, default=Path("runs/cache"), help="prepared data (default: runs/cache)")
    add("--out", type=Path, help="the run's folder; a run found there is resumed (default: runs/NETWORK)")
    add("--preset", default="shipped", help="the network's size: shipped, tiny, or paper where a paper gives one")
    add("--set", action="append", default=[], metavar="KEY=VALUE", help="change a config field or recipe setting")
    add("--init", type=Path, help="start from this weights file, and take its config")
    helping = "your own scene, depth or structure weights, to prepare the data in place of the shipped ones"
    add("--weights", type=Path, action="append", default=[], metavar="FILE", help=helping)
    add("--steps", type=int, help="stop after this many steps")
    add("--minutes", type=float, default=math.inf, help="stop after this long, and fit the schedule to it")
    add("--batch", type=int, help="pictures a step, in each process")
    add("--rate", type=float, help="the peak learning rate")
    add("--weight-decay", type=float)
    add("--limit", type=int, default=20_000, help="use at most this many photos (default: 20000)")
    add("--checks", type=int, default=10, help="how often to validate, export and save (default: 10)")
    add("--seed", type=int, default=0)
    add("--compile", action="store_true", help="run the network through torch.compile")
    add("--prepare", action="store_true", help="only fill the cache")


def run(options: argparse.Namespace) -> int:
    import torch
    from accelerate import Accelerator
    from accelerate.utils import AutocastKwargs

    from ..loading.models import Models
    from ..loading.weights import load_weights, read_metadata
    from .fit import Run, fit
    from .provenance import claim_cache, data_note
    from .recipe import Source

    if any(value is not None and value <= 0 for value in (options.steps, options.batch, options.rate, options.minutes)):
        raise ImCompleteError("Give --steps, --batch, --rate and --minutes a value above 0.")
    module, name = RECIPES[options.network].split(".")
    recipe_type = getattr(importlib.import_module(f".recipes.{module}", __package__), name)
    if options.preset not in recipe_type.presets:
        raise ImCompleteError(f"{options.network} has these presets: {', '.join(recipe_type.presets)}.")
    config = recipe_type.presets[options.preset]
    if options.init:
        config = _changed(config, json.loads(read_metadata(options.init)["config"]))
    changes = dict(_assignment(text) for text in options.set)
    settings = {key: changes.pop(key, default) for key, default in recipe_type.settings.items()}
    config = _changed(config, changes)

    machine = Models()
    precision = os.environ.get("ACCELERATE_MIXED_PRECISION", "no" if machine.fast_dtype == torch.float32 else "bf16")
    if precision == "fp16":
        raise ImCompleteError("Train in bf16 or full precision: pass --mixed_precision bf16 or no to accelerate.")
    uncached = AutocastKwargs(cache_enabled=False)  # A CUDA graph cannot hold cached casts.
    accelerator = Accelerator(mixed_precision=precision, cpu=machine.device.type == "cpu", kwargs_handlers=[uncached])
    torch.backends.cudnn.benchmark = True
    torch.manual_seed(options.seed)
    helpers = (*options.weights, *([Path(settings["structure"])] if settings.get("structure") else []))
    source = Source(options.data, options.cache, accelerator.device, options.limit, helpers)
    with accelerator.main_process_first():
        data = claim_cache(source)
        recipe = recipe_type(source, config, settings)
    if options.prepare:
        return 0
    if options.init:
        recipe.network.load_state_dict(load_weights(type(recipe.network), options.init).state_dict())
    given = {key: value for key in _SCHEDULED if (value := getattr(options, key)) is not None}
    if math.isfinite(options.minutes):
        given.setdefault("steps", 10**9)
    schedule = dataclasses.replace(recipe.schedule, **given)
    folder = options.out or Path("runs") / options.network
    folder.mkdir(parents=True, exist_ok=True)
    note = data_note(recipe, source, data, options.init)
    plan = Run(options.network, folder, schedule, options.minutes, options.checks, options.seed, options.compile, note)
    accelerator.print(f"Exported {fit(recipe, plan, accelerator)}")
    accelerator.end_training()
    return 0


def _assignment(text: str) -> tuple[str, Any]:
    key, _, value = text.partition("=")
    try:
        return key, json.loads(value)
    except json.JSONDecodeError:
        return key, value


def _changed(config: Any, changes: dict[str, Any]) -> Any:
    known = [field.name for field in dataclasses.fields(config)]
    if unknown := changes.keys() - set(known):
        raise ImCompleteError(f"This network has no field {', '.join(sorted(unknown))}. It has {', '.join(known)}.")
    return dataclasses.replace(config, **{k: tuple(v) if isinstance(v, list) else v for k, v in changes.items()})
