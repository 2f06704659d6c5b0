"""The sample photos. As with ComfyUI's mask editor, a sample's mask is where it is transparent."""

from pathlib import Path

import numpy as np
from PIL import Image

from ..image.inputs import as_picture

FOLDER = Path(__file__).parent


def read_sample(name: str) -> tuple[np.ndarray, np.ndarray]:
    """A sample's RGB pixels and its mask."""
    with Image.open(FOLDER / f"imcomplete-{name}.webp") as image:
        pixels = as_picture(image)
    return np.ascontiguousarray(pixels[..., :3]), pixels[..., 3:].min(axis=2, initial=255) < 128
