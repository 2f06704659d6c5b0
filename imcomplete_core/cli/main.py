"""The `imcomplete` command: its arguments, and its exit status."""

import argparse
import os
import sys
from collections.abc import Callable, Sequence
from importlib import import_module
from pathlib import Path
from types import ModuleType

from ..errors import ImCompleteError

_TOOLS = {
    "train": ("training.command", "train one of the networks"),
    "evaluate": ("evaluation.command", "measure a job on a COCO-layout folder"),
    "bench": ("evaluation.bench", "time the jobs beside their peers"),
}
_OBJECT_HELP = 'any text, or none; ";" separates holes, largest first (default: the best guess)'
_TOLERANCE_HELP = "how far the old outline may be off; raise it if a line or a sliver is left (default: 0)"


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else list(arguments)
    options = _parser(arguments[0] if arguments else "").parse_args(arguments)
    # Quiet loading: only a download, or anything else that lasts, gets a progress bar.
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    os.environ.setdefault("TQDM_DELAY", "2")
    try:
        module = _TOOLS[options.command][0] if options.command in _TOOLS else "cli.jobs"
        return int(_module(module).run(options))
    except (ImCompleteError, OSError) as error:
        print(f"imcomplete: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130


def _module(name: str) -> ModuleType:
    return import_module(f"..{name}", __package__)


def _parser(command: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="imcomplete", description="Complete, remove and reshape objects in photos.")
    commands = parser.add_subparsers(dest="command", required=True)

    def job(name: str, summary: str, **masks: str) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=summary, description=summary)
        sub.add_argument("image", metavar="IMAGE", type=Path, help="a picture file, or a folder of them")
        for mask, marks in masks.items():
            text = f"white marks {marks}: a file, or a folder paired by stem"
            sub.add_argument(mask, metavar=mask.upper(), type=Path, nargs="?" if name == "remove" else None, help=text)
        written = "a folder" if name == "plan" else "a folder, or for one picture a file name"
        sub.add_argument("-o", "--out", type=Path, required=True, help=written)
        return sub

    plan = job("plan", "name the missing object and lay out the hole", mask="the hole")
    complete = job("complete", "plan the hole and paint it", mask="the hole")
    remove = job("remove", "replace objects with background", mask="what to remove")
    reshape = job("reshape", "move an object's outline", old_mask="the object as it is", new_mask="its new outline")
    demo = commands.add_parser("demo", help="complete, remove and reshape on the sample photos")
    demo.add_argument("-o", "--out", type=Path, default=Path("out"), help="a folder (default: out)")

    for sub in (plan, complete):
        sub.add_argument("--object", default="", metavar="NAME", help=_OBJECT_HELP)
        sub.add_argument("--rank", type=_whole(0, 79), default=0, help="take this guess; 0 is the best")
        sub.add_argument("--silhouette", type=Path, help="your own outline of the object: a mask file or folder")
        sub.add_argument("--prompt", action="append", default=[], metavar="'SEGMENT: WORDS'", help="reword a segment")
        sub.add_argument("--grow", type=_whole(0), default=0, metavar="PIXELS", help="grow the mask first")
    plan.add_argument("--why", action="store_true", help="also write <stem>.why.png: what the guess attended to")
    remove.add_argument("--names", default="", help='objects to find and remove, such as "person, car"')
    remove.add_argument("--shadow", type=Path, help="a second mask, file or folder, that is removed too")
    remove.add_argument("--grow", type=_whole(0), metavar="PIXELS", help="default: none, or a little with --names")
    reshape.add_argument("--tolerance", type=_whole(0, 1024), default=0, metavar="PIXELS", help=_TOLERANCE_HELP)
    for sub in (complete, remove):
        _repainting(sub)
    for sub in (complete, remove, reshape, demo):
        _diffusion(sub)
    for sub in (plan, complete, remove, reshape, demo):
        sub.add_argument("--seed", type=_whole(0, 2**63), default=0, metavar="N", help="default: 0")
        _models(sub)
    for name, (module, summary) in _TOOLS.items():
        sub = commands.add_parser(name, help=summary, description=summary)
        if name == command:
            _module(module).add_arguments(sub)
    return parser


def _repainting(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("painting").add_argument
    add("--generator", choices=("oasis", "spade"), default="oasis", help="the built-in painter (default: oasis)")
    add("--variations", type=_whole(1), default=1, metavar="N", help="also write <stem>.seed<S>.png for the next seeds")
    add("--paint-seed", type=_whole(0, 2**63), metavar="N", help="repaint the plan of --seed with this seed")
    add("--retries", type=_whole(0), default=0, metavar="N", help="more seeds for a hole that fails the check")
    checking = "have the detector look at the result (default: yes, except after a built-in removal by mask)"
    add("--check", action=argparse.BooleanOptionalAction, help=checking)


def _diffusion(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("Stable Diffusion").add_argument
    add("--checkpoint", metavar="HUB_ID|FOLDER|FILE", help="default: none, the built-in painter")
    add("--style", default="", help="words added to every prompt")
    add("--negative", default="", help="what must not appear")
    add("--steps", type=_whole(1), default=20, help="default: 20")
    add("--cfg", type=float, default=6.0, help="default: 6")
    add("--grouping", choices=("grouped", "single", "sequential"), default="grouped", help="default: grouped")


def _models(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("models").add_argument
    add("--models", type=Path, action="append", default=[], metavar="FOLDER", help="look here before the hub")
    add("--weights", type=Path, action="append", default=[], metavar="FILE", help="a file from `imcomplete train`")
    add("--segmenter", default="", metavar="HUB_ID|FOLDER", help="a transformers panoptic model")
    add("--depth-model", default="", metavar="HUB_ID|FOLDER", help="a transformers depth model")
    add("--device", help="such as cpu, cuda:1 or mps (default: cuda if there is one)")


def _whole(least: int, most: int = 100_000) -> Callable[[str], int]:
    def number(text: str) -> int:
        if not least <= int(text) <= most:
            raise argparse.ArgumentTypeError(f"give a whole number from {least} to {most}")
        return int(text)

    return number
