"""The options for diffusion, and the inpainter and style that they describe."""

import argparse
from typing import TYPE_CHECKING

from .numbers import whole

if TYPE_CHECKING:
    from ..loading.models import Models
    from ..painting.diffusion.inpainter import Inpainter
    from ..painting.prompts import Style


def add_diffusion(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("Stable Diffusion").add_argument
    add("--checkpoint", metavar="HUB_ID|FOLDER|FILE", help="default: none, the built-in painter")
    add("--style", default="", help="words added to every prompt")
    add("--negative", default="", help="what must not appear")
    add("--steps", type=whole(1), default=20, help="default: 20")
    add("--cfg", type=float, default=6.0, help="default: 6")
    add("--grouping", choices=("grouped", "single", "sequential"), default="grouped", help="default: grouped")


def diffusion_from(options: argparse.Namespace, models: "Models") -> "tuple[Inpainter | None, Style]":
    from ..painting.diffusion.diffusers_inpainter import load_inpainter
    from ..painting.prompts import Style

    if not getattr(options, "checkpoint", None):
        return None, Style()
    inpainter = load_inpainter(options.checkpoint, models, options.steps, options.cfg)
    return inpainter, Style(options.style, options.negative, options.grouping)
