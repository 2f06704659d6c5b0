"""`imcomplete bench`: time the jobs beside their peers, in one run on one machine."""

import argparse
import os
import subprocess
import sys
from pathlib import Path

from ..errors import ImCompleteError

SUITES = {
    "large": "`imcomplete remove` at 24 MP beside Pillow",  # First: a child's peak memory counts its parent's.
    "evaluations": "the model evaluations of every plan beside one stock inpainting's",
    "diffusers": "diffusion painting beside diffusers' own pipeline",
    "comfyui": "diffusion painting beside ComfyUI's stock nodes",
    "planning": "a whole plan beside transformers' DETR pipeline",
    "builtin": "removal and reshape at 1 MP beside PatchMatch",
    "lama": "removal at 1 MP beside big-LaMa's network",
    "sizes": "every job on small, large and awkward inputs",
    "host": "ComfyUI's start-up, and 200 pictures through one queue",
}
_SCRIPTS = Path(__file__).parents[2] / "tools"  # The core may not import ComfyUI, so its suites are scripts.


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    listed = "; ".join(f"{name}: {summary}" for name, summary in SUITES.items())
    add("suites", nargs="*", metavar="SUITE", help=f"default: all. {listed}")
    add("--data", type=Path, default=Path("data"), help="a COCO-layout folder with holes_val2017 (default: data)")
    add("--limit", type=int, default=12, help="photos to time a job on (default: 12)")
    add("--plans", type=Path, default=Path("runs/plans"), help="where the holes' plans are kept (default: runs/plans)")
    add("--steps", type=int, help="diffusion steps (default: 20 on a GPU, 2 on the CPU)")
    add("--size", type=int, default=512, help="the diffusion working size (default: 512)")
    add("--segments", type=int, nargs="+", metavar="N", help="paint only plans with these numbers of segments")
    add("--device", help="such as cpu or cuda (default: cuda if there is one)")


def run(options: argparse.Namespace) -> int:
    if unknown := set(options.suites) - SUITES.keys():
        raise ImCompleteError(f"There is no suite {', '.join(sorted(unknown))}. Choose from {', '.join(SUITES)}.")
    from ..loading.models import Models
    from . import bench_jobs, bench_painting
    from .bench_timing import hardware

    models = Models(device=options.device)
    print(hardware(models), flush=True)
    for suite in options.suites or SUITES:
        print(f"\n## {SUITES[suite][0].upper()}{SUITES[suite][1:]}\n", flush=True)
        if suite == "diffusers":
            print(bench_painting.compare(bench_painting.diffusers_backend(models), models, options))
        elif suite == "evaluations":
            print(bench_painting.evaluations(models, options))
        elif suite == "comfyui":
            given = {name: getattr(options, name) for name in ("data", "plans", "steps", "size", "device")}
            arguments = [f"--{name}={value}" for name, value in given.items() if value]
            _script(suite, arguments + (["--segments", *map(str, options.segments)] if options.segments else []))
        elif suite == "host":
            _script(suite, [])
        else:
            print(getattr(bench_jobs, suite)(models, options))
    return 0


def _script(suite: str, arguments: list[str]) -> None:
    script = _SCRIPTS / f"bench_{suite}.py"
    if not script.is_file():
        raise ImCompleteError(f"The {suite} suite needs ComfyUI. Run it from a checkout of ImComplete.")
    paths = os.pathsep.join(filter(None, [str(_SCRIPTS.parent), os.environ.get("PYTHONPATH")]))
    if subprocess.run([sys.executable, script, *arguments], env={**os.environ, "PYTHONPATH": paths}).returncode:
        raise ImCompleteError(f"The {suite} suite failed. If ComfyUI is missing, run `python tools/host.py` first.")
