"""The `imcomplete` command: its arguments, and its exit status."""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from pkgutil import iter_modules
from types import ModuleType

from ..errors import ImCompleteError
from . import commands
from .arguments import add_models

_TOOLS = {
    "train": ("training.command", "Train one of the networks."),
    "evaluate": ("evaluation.command", "Measure a job on a COCO-layout folder."),
    "bench": ("evaluation.bench", "Time the jobs beside their peers."),
}


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else list(arguments)
    options = _parser(arguments[0] if arguments else "").parse_args(arguments)
    # Quiet loading: only a download, or anything else that lasts, gets a progress bar.
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    os.environ.setdefault("TQDM_DELAY", "2")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A name may be in a script that the terminal lacks.
    try:
        if options.command in _TOOLS:
            return int(_module(_TOOLS[options.command][0]).run(options))
        command = _module(f"cli.commands.{options.command}")
        if check := getattr(command, "check", None):
            check(options)
        return int(_module("cli.running").run(options, command.do))
    except (ImCompleteError, OSError) as error:
        print(f"imcomplete: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130


def _module(name: str) -> ModuleType:
    return import_module(f"..{name}", __package__)


def _parser(command: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="imcomplete", description="Edit the objects in photos.")
    parsers = parser.add_subparsers(dest="command", required=True)
    for name in (each.name for each in iter_modules(commands.__path__)):
        module = _module(f"cli.commands.{name}")
        sub = parsers.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.add_arguments(sub)
        add_models(sub)
    for name, (path, summary) in _TOOLS.items():
        sub = parsers.add_parser(name, help=summary, description=summary)
        if name == command:
            _module(path).add_arguments(sub)
    return parser
