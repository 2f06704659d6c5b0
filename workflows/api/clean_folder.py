"""Removes named objects from every photo of a folder through a running ComfyUI.

    python clean_folder.py PHOTOS OUT --names "person, car"

It queues clean-a-folder.json, and once more on each result that its check flags. It leaves no picture on the server.
The status is 1 if a photo failed, was skipped, or is still flagged. Run it with ComfyUI's Python, after
`pip install imagecodecs pillow-heif platformdirs tifffile`.
"""

import argparse
import io
import json
import sys
import time
import uuid
from pathlib import Path
from typing import Any

import numpy as np
import requests
from PIL import Image

sys.path.append(str(Path(__file__).resolve().parents[2]))

from imcomplete_core.cli.destination import Destination
from imcomplete_core.cli.tasks import Task, pictures_in, unread_in
from imcomplete_core.errors import ImCompleteError
from imcomplete_core.image.canvas import Canvas, Layer
from imcomplete_core.image.files import read_photo, write_photo
from imcomplete_core.image.geometry import Box
from imcomplete_core.image.pictures import rgb
from imcomplete_core.image.regions import Region

ROUNDS = 2
_BLANK = np.zeros((1, 1, 3), np.uint8)


def call(method: str, url: str, **options: Any) -> requests.Response:
    reply = requests.request(method, url, timeout=300, **options)
    if not reply.ok:
        raise ImCompleteError(f"ComfyUI answered {reply.status_code}: {reply.text[:500]}")
    return reply


def upload(server: str, name: str, pixels: np.ndarray) -> None:
    """Put a picture in the server's temp folder, in place of any of that name."""
    Image.fromarray(pixels).save(file := io.BytesIO(), "PNG", compress_level=1)
    form = {"type": "temp", "overwrite": "true"}
    call("POST", f"{server}/upload/image", files={"image": (name, file.getvalue())}, data=form)


def remove(server: str, pixels: np.ndarray, settings: dict[str, Any]) -> tuple[np.ndarray, str, bool]:
    """One run on 8-bit RGB pixels: the result, its report, and whether it is flagged."""
    graph = json.loads(Path(__file__).with_name("clean-a-folder.json").read_bytes())
    keys = {node["class_type"]: key for key, node in reversed(graph.items())}
    files, own = [f"imcomplete-{uuid.uuid4().hex}.png"], keys["ImCompleteRemove"]
    graph[keys["LoadImage"]]["inputs"]["image"] = f"{files[0]} [temp]"
    graph[own]["inputs"] |= settings
    graph["result"] = {"class_type": "PreviewImage", "inputs": {"images": [own, 0]}}
    upload(server, files[0], pixels)
    try:
        job = call("POST", f"{server}/prompt", json={"prompt": graph, "partial_execution_targets": ["result"]}).json()
        while not (entry := call("GET", f"{server}/history/{job['prompt_id']}").json().get(job["prompt_id"])):
            time.sleep(0.1)
        event, details = entry["status"]["messages"][-1]
        if event != "execution_success":
            raise ImCompleteError(details.get("exception_message", "It was cancelled.").strip())
        results, said = entry["outputs"]["result"]["images"], entry["outputs"][own]
        files += [result["filename"] for result in results]
        content = call("GET", f"{server}/view", params=results[0]).content
        return np.asarray(Image.open(io.BytesIO(content))), " ".join(said["text"][0].split()), said["doubted"][0]
    finally:
        for name in files:  # ComfyUI's API cannot delete a file.
            upload(server, name, _BLANK)


def clean(server: str, source: Path, target: Path, settings: dict[str, Any]) -> bool:
    """Write one cleaned photo with the depth, alpha and metadata that ComfyUI drops. Says whether it is flagged."""
    photo = read_photo(source)
    pixels = sent = np.rint(rgb(photo.picture).clip(0, 1) * 255).astype(np.uint8)
    flagged = False
    for seed in range(ROUNDS):
        result, report, doubted = remove(server, pixels, settings | {"seed": seed})
        if seed and np.array_equal(result, pixels):
            break
        print(f"{source.name}: {report}", flush=True)
        pixels, flagged = result, doubted
        if not flagged:
            break
    canvas = Canvas(photo.picture)
    canvas.put(Layer(Box.of(canvas.size), rgb(pixels), Region.of((pixels != sent).any(2))))
    for note in write_photo(target, canvas.picture, photo):
        print(f"{source.name}: {note}")
    return flagged


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("photos", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--names", default="person", help="default: person")
    parser.add_argument("--retries", type=int, default=3, help="seeds to try on a hole that fails (default: 3)")
    parser.add_argument("--server", default="http://127.0.0.1:8188", help="default: http://127.0.0.1:8188")
    parser.add_argument("--overwrite", action="store_true", help="replace files in OUT that are not earlier results")
    options = parser.parse_args()
    if not (options.photos.is_dir() and (photos := pictures_in(options.photos))):
        parser.error(f"{options.photos} is not a folder of pictures")
    try:
        out = Destination(options.out, [path for paths in photos.values() for path in paths], options.overwrite)
    except ImCompleteError as error:
        parser.error(str(error))

    settings = {"names": options.names, "check": True, "retries": options.retries, "variations": 1}
    flagged, failed = [], unread_in(options.photos)
    for path in failed:
        print(f"{path.name} failed: this kind of picture is not read.", file=sys.stderr)
    for stem, paths in photos.items():
        try:
            source = Task(stem, {"photo": paths}).file("photo")
            flagged += [source.name] * clean(options.server.rstrip("/"), source, out.path(stem), settings)
            out.record()
        except requests.RequestException as error:
            sys.exit(f"No ComfyUI answers at {options.server} ({type(error).__name__}). Start it, or give --server.")
        except (ImCompleteError, OSError) as error:
            failed += paths
            print(f"{paths[0].name} failed: {error}", file=sys.stderr)
    print("Still flagged:", ", ".join(flagged) or "none")
    return int(bool(failed or flagged))


if __name__ == "__main__":
    sys.exit(main())
