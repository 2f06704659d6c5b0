"""The arguments that the commands on pictures share. Nothing here imports PyTorch, so that `--help` is quick."""

import argparse
from pathlib import Path

from ..image.formats import FORMATS, READINGS
from .diffusion import add_diffusion
from .filler import add_filler
from .numbers import whole

OVERWRITE_HELP = "also replace files that ImComplete did not write, or that were changed since"
_OBJECT_HELP = 'any text, or none; ";" separates holes, largest first (default: the best guess)'


def add_files(parser: argparse.ArgumentParser, required: bool = True, folder_only: bool = False, **masks: str) -> None:
    """IMAGE, a positional argument for each of `masks`, which says what its white marks, and OUT."""
    parser.add_argument("image", metavar="IMAGE", type=Path, help="a picture file, or a folder of them")
    for mask, marks in masks.items():
        text = f"white marks {marks}: a file, or a folder paired by stem"
        parser.add_argument(mask, metavar=mask.upper(), type=Path, nargs=None if required else "?", help=text)
    written = "a folder" if folder_only else "a folder, or for one picture a file name"
    parser.add_argument("-o", "--out", type=Path, required=True, help=written)
    parser.set_defaults(files=["image", *masks], extra_files=[], folder_only=folder_only, merge=False, mask_is="auto")
    add = parser.add_argument_group("files").add_argument
    if not folder_only:
        add("--format", choices=(*FORMATS, "input"), type=_format, help="of a folder's results (default: png)")
    if masks:
        add("--mask-is", choices=READINGS, default="auto", help="the painted part of each mask file (default: auto)")
        add("--merge", action="store_true", help="give a picture all of its masks in a folder at once")
    add("--overwrite", action="store_true", help=OVERWRITE_HELP)
    add("--resume", action="store_true", help="skip the pictures that this same command has finished")
    add("--strict", action="store_true", help="exit with 3 if a result is doubted, as by a failed check")


def _format(text: str) -> str:
    """A format by its name or by any of its endings."""
    return next((name for name, each in FORMATS.items() if f".{text.lower().lstrip('.')}" in each.suffixes), text)


def add_file_option(parser: argparse.ArgumentParser, name: str, text: str) -> None:
    """A further file, or a folder of them that need not have one for every picture."""
    parser.add_argument(f"--{name}", type=Path, help=text)
    parser.get_default("extra_files").append(name.replace("-", "_"))


def add_planning(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--object", default="", metavar="NAME", help=_OBJECT_HELP)
    add("--rank", type=whole(0, 79), default=0, help="take this guess; 0 is the best")
    add_file_option(parser, "silhouette", "your own outline of the object: a mask file or folder")
    add("--prompt", action="append", default=[], metavar="'SEGMENT: WORDS'", help="reword a segment")
    add("--grow", type=whole(0), default=0, metavar="PIXELS", help="grow the mask first")


def add_painting(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("painting").add_argument
    add("--variations", type=whole(1), default=1, metavar="N", help="also write <stem>.seed<S>.png for the next seeds")
    add("--paint-seed", type=whole(0, 2**63), metavar="N", help="repaint the plan of --seed with this seed")
    add("--retries", type=whole(0), default=0, metavar="N", help="more seeds for a hole that fails the check")
    checking = "have the detector look at the result (default: yes, except after a built-in removal by mask)"
    add("--check", action=argparse.BooleanOptionalAction, help=checking)
    add_filler(parser)
    add_file_option(parser, "draft", "the picture with its holes filled by another tool: a file or folder")
    add_diffusion(parser)


def add_models(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seed", type=whole(0, 2**63), default=0, metavar="N", help="default: 0")
    add = parser.add_argument_group("models").add_argument
    add("--models", type=Path, action="append", default=[], metavar="FOLDER", help="look here before the hub")
    add("--weights", type=Path, action="append", default=[], metavar="FILE", help="a file from `imcomplete train`")
    add("--segmenter", default="", metavar="HUB_ID|FOLDER", help="a transformers panoptic model")
    add("--detector", default="", metavar="HUB_ID|FOLDER", help="a transformers object detector, in place of DETR")
    words = "a zero-shot detector for names outside COCO's 80, such as google/owlv2-base-patch16-ensemble"
    add("--word-detector", default="", metavar="HUB_ID|FOLDER", help=words)
    add("--depth-model", default="", metavar="HUB_ID|FOLDER", help="a transformers depth model")
    add("--device", help="such as cpu, cuda:1 or mps (default: cuda if there is one)")
