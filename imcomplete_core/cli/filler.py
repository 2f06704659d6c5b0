"""The options that choose what drafts a hole without diffusion."""

import argparse
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..loading.models import Models
    from ..painting.fill.filler import Filler


def add_filler(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("without a checkpoint").add_argument
    add("--generator", choices=("oasis", "spade"), default="oasis", help="the built-in painter (default: oasis)")


def filler_from(options: argparse.Namespace, models: "Models") -> "Filler":
    from ..painting.fill.builtin import BuiltinFiller

    return BuiltinFiller(models, getattr(options, "generator", "oasis"))
