"""Removes named objects from every photo of a folder through a running ComfyUI, then redoes the flagged ones.

    python clean_folder.py PHOTOS OUT --names "person, car"

It queues clean-a-folder.json, and needs only packages that ComfyUI's Python has once the pack is installed.
"""

import argparse
import io
import json
import sys
import time
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import requests
from PIL import Image, UnidentifiedImageError

SUFFIXES = {".png", ".jpg", ".jpeg", ".webp", ".tif", ".tiff", ".bmp"}
LOAD, REMOVE, SAVE, CHECK = "1", "2", "3", "4"


def call(method: str, url: str, **options: Any) -> requests.Response:
    reply = requests.request(method, url, timeout=300, **options)
    if not reply.ok:
        raise RuntimeError(reply.text)
    return reply


def as_png(photo: Path) -> bytes:
    """The photo, decoded here: ComfyUI 0.30's Load Image blackens the last column of a lossy WebP of odd width."""
    pixels = cv2.imdecode(np.fromfile(photo, np.uint8), cv2.IMREAD_COLOR) if photo.stat().st_size else None
    if pixels is None:
        raise RuntimeError("it is not a picture that can be read")
    return cv2.imencode(".png", pixels)[1].tobytes()


def save(content: bytes, photo: Path, target: Path) -> None:
    """Write the result whole or not at all, with the colour profile that ComfyUI drops."""
    with Image.open(photo) as original:
        profile = original.info.get("icc_profile") if original.mode in ("RGB", "RGBA", "P") else None
    partial = target.with_name(f".{target.name}.partial")
    Image.open(io.BytesIO(content)).save(partial, "PNG", icc_profile=profile, compress_level=1)
    partial.replace(target)


def clean(server: str, photo: Path, target: Path, settings: dict[str, Any]) -> bool:
    """Write one cleaned photo, and say whether it passed the check."""
    form = {"subfolder": "ImComplete", "type": "temp", "overwrite": "true"}
    files = {"image": (target.name, as_png(photo))}
    uploaded = call("POST", f"{server}/upload/image", files=files, data=form).json()
    graph = json.loads(Path(__file__).with_name("clean-a-folder.json").read_bytes())
    graph[LOAD]["inputs"]["image"] = f"{uploaded['subfolder']}/{uploaded['name']} [temp]"
    graph[REMOVE]["inputs"] |= settings
    job = call("POST", f"{server}/prompt", json={"prompt": graph}).json()["prompt_id"]
    while not (entry := call("GET", f"{server}/history/{job}").json().get(job)):
        time.sleep(0.1)
    event, details = entry["status"]["messages"][-1]
    if event != "execution_success":
        raise RuntimeError(details.get("exception_message", event))
    save(call("GET", f"{server}/view", params=entry["outputs"][SAVE]["images"][0]).content, photo, target)
    print(f"{photo.name}: {entry['outputs'][CHECK]['text'][0]}", flush=True)
    return all(entry["outputs"][CHECK]["passed"])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("photos", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--names", default="person", help="default: person")
    parser.add_argument("--retries", type=int, default=3, help="seeds to try on a flagged photo (default: 3)")
    parser.add_argument("--server", default="http://127.0.0.1:8188", help="default: http://127.0.0.1:8188")
    options = parser.parse_args()
    photos = sorted(p for p in options.photos.iterdir() if p.suffix.lower() in SUFFIXES and not p.name.startswith("."))
    if options.out.resolve() == options.photos.resolve() or len({photo.stem for photo in photos}) < len(photos):
        parser.error("give an OUT other than PHOTOS, and photos whose names differ before the ending")
    options.out.mkdir(parents=True, exist_ok=True)

    broken = []
    for settings in ({}, {"seed": 1, "retries": options.retries}):
        flagged = []
        for photo in photos:
            try:
                target = options.out / f"{photo.stem}.png"
                if not clean(options.server, photo, target, {"names": options.names, **settings}):
                    flagged.append(photo)
            except (RuntimeError, UnidentifiedImageError) as error:
                broken.append(photo)
                print(f"{photo.name} failed: {error}", file=sys.stderr)
        photos = flagged
    print("Still flagged:", ", ".join(photo.name for photo in photos) or "none")
    return int(bool(broken))


if __name__ == "__main__":
    sys.exit(main())
