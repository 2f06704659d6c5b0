"""The options for diffusion, and the inpainter and style that they describe."""

import argparse
from typing import TYPE_CHECKING

from .numbers import whole

if TYPE_CHECKING:
    from ..loading.models import Models
    from ..painting.diffusion.inpainter import Inpainter
    from ..painting.prompts import Style


def add_diffusion(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("Diffusion").add_argument
    add("--checkpoint", metavar="HUB_ID|FOLDER|FILE", help="default: none, the built-in painter")
    add("--style", default="", help="words added to every prompt")
    add("--negative", default="", help="what must not appear")
    add("--family", default="", help="such as 'Flux Kontext' (default: by the checkpoint's architecture and name)")
    add("--steps", type=whole(1), default=0, help="default: the family's")
    add("--cfg", type=float, default=0, help="default: the family's")
    add("--guidance", type=float, default=0, help="for the Flux models that have it (default: the family's)")
    add("--grouping", choices=("auto", "grouped", "single", "sequential"), default="auto", help="default: auto")


def diffusion_from(options: argparse.Namespace, models: "Models") -> "tuple[Inpainter | None, Style]":
    from ..painting.diffusion.diffusers_inpainter import load_inpainter
    from ..painting.prompts import Style

    if not getattr(options, "checkpoint", None):
        return None, Style()
    style = Style(options.style, options.negative, options.grouping)
    settings = options.steps, options.cfg, options.guidance, options.family
    return load_inpainter(options.checkpoint, models, *settings), style
