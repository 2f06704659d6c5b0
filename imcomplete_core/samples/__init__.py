"""The sample photos. As with ComfyUI's mask editor, a sample's mask is where it is transparent."""

from pathlib import Path

import numpy as np

from ..image.files import read_photo

FOLDER = Path(__file__).parent


def read_sample(name: str) -> tuple[np.ndarray, np.ndarray]:
    """A sample's RGB pixels and its mask."""
    pixels = read_photo(FOLDER / f"imcomplete-{name}.webp").picture
    return np.ascontiguousarray(pixels[..., :3]), pixels[..., 3:].min(axis=2, initial=255) < 128
