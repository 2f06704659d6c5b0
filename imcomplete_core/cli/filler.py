"""The options that choose what drafts a hole without diffusion."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ..loading.models import Models
    from ..painting.fill.filler import Filler


def add_filler(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the quick fill, which diffusion also starts from").add_argument
    add("--generator", choices=("oasis", "spade"), default="oasis", help="the built-in painter (default: oasis)")
    add(
        "--filler", type=Path, metavar="FILE", help="fill backgrounds with LaMa, or another network that spandrel knows"
    )


def filler_from(options: argparse.Namespace, models: "Models", draft: Any = None) -> "Filler":
    """`draft` is a picture whose holes are already filled."""
    from ..painting.fill.own import chosen_filler

    return chosen_filler(models, getattr(options, "generator", "oasis"), getattr(options, "filler", None), draft)
