"""`imcomplete bench host`: what the pack adds to ComfyUI's start-up, and whether a long queue makes it grow."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
from host import ROOT, import_host, serving
from PIL import Image

_SIZE = (1152, 864)
_ENDS = 10


def load_pack():
    """Print the seconds that ComfyUI's loader spends on the pack, once its own nodes are in."""
    import asyncio

    with tempfile.TemporaryDirectory() as base:
        import_host(Path(base))
        import nodes

        asyncio.run(nodes.init_builtin_extra_nodes())
        began = time.perf_counter()
        assert asyncio.run(nodes.load_custom_node(str(ROOT)))
        print(time.perf_counter() - began)


def start_up(rounds):
    command = [sys.executable, "-c", "import bench_host; bench_host.load_pack()"]
    runs = [subprocess.run(command, cwd=ROOT / "tools", capture_output=True, check=True) for _ in range(rounds)]
    seconds = np.median([float(run.stdout.split()[-1]) for run in runs])
    print(f"The pack adds {seconds:.2f} s to ComfyUI's start-up (median of {rounds}).\n")


def queue(count):
    """Clean `count` different 1 MP pictures in one queue. Every other one has a person to remove."""
    template = (ROOT / "workflows/api/clean-a-folder.json").read_text(encoding="utf-8")
    with tempfile.TemporaryDirectory() as base, serving(Path(base)) as server:
        folder, jobs = server.base / "input", []
        photos = [Image.open(folder / f"imcomplete-{name}.webp").convert("RGB") for name in ("photographer", "coffee")]
        for index in range(count + 2):
            photo = photos[index % 2]
            photo.resize(_SIZE, box=(index / count, 0, *photo.size)).save(folder / f"{index}.jpg", quality=92)
        for index in range(count + 2):
            graph = json.loads(template)
            graph["1"]["inputs"]["image"] = f"{index}.jpg"
            graph["2"]["inputs"]["names"] = "person"
            jobs.append(server.queue(graph))
        process, readings = psutil.Process(server.process.pid), []
        for job in jobs:
            assert server.wait(job)["status"]["status_str"] == "success"
            readings.append((time.perf_counter(), sum(process.cpu_times()[:2]), process.memory_info().rss / 2**20))
    readings = np.array(readings[1:])  # The first two pictures load the models.
    rows = np.column_stack([np.diff(readings[:, :2], axis=0), readings[1:, 2]])
    print("| Pictures | Seconds each | CPU seconds each | Memory, MiB |\n| --- | --- | --- | --- |")
    for name, part in (("First ten", rows[:_ENDS]), (f"Last ten of {count}", rows[-_ENDS:])):
        print("| {} | {:.2f} | {:.2f} | {:.0f} |".format(name, *part.mean(0)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--starts", type=int, default=3)
    parser.add_argument("--pictures", type=int, default=200)
    options = parser.parse_args()
    if options.starts:
        start_up(options.starts)
    if options.pictures:
        queue(options.pictures)
