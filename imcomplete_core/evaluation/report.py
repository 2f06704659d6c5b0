"""Figures with confidence intervals, and contact sheets."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps
from scipy.stats import bootstrap

from ..image.saving import replacing

_RESAMPLES = 2000
_CAPTION = 20


class Figure(NamedTuple):
    """A measured value, its 95% bootstrap interval, and the number of cases."""

    value: float
    low: float
    high: float
    cases: int

    def __str__(self) -> str:
        return f"{self.value:.3f} ({self.low:.3f} to {self.high:.3f}, n = {self.cases})"


Figures = dict[str, Figure | float | str]


def interval(values: Any, statistic: Callable[[np.ndarray], Any]) -> Figure:
    """`statistic` of the cases in `values`, one to a row."""
    cases = np.asarray(values, np.float64)
    if not len(cases):
        return Figure(float("nan"), float("nan"), float("nan"), 0)
    value = float(statistic(cases))
    if (cases == cases[0]).all():
        return Figure(value, value, value, len(cases))
    options = {"n_resamples": _RESAMPLES, "vectorized": False, "method": "percentile", "rng": 0}
    resampled = bootstrap((np.arange(len(cases)),), lambda rows: statistic(cases[rows]), **options)
    low, high = resampled.confidence_interval
    return Figure(value, float(low), float(high), len(cases))


def mean_interval(values: Any) -> Figure:
    return interval(values, np.mean)


def median_interval(values: Any) -> Figure:
    return interval(values, np.median)


def ratio_interval(ours: Any, theirs: Any) -> Figure:
    """The ratio of two means over the same cases."""
    return interval(np.column_stack([ours, theirs]), lambda pairs: pairs[:, 0].sum() / max(pairs[:, 1].sum(), 1e-12))


def contact_sheet(
    rows: Sequence[Sequence[np.ndarray]],
    path: Path,
    captions: Sequence[str] | None = None,
    cell: tuple[int, int] = (320, 240),
    across: int = 2,
) -> None:
    """Write RGB pictures (uint8, or float in 0..1) as one sheet: `across` cases on a line, each a row of cells."""
    if not rows:
        return
    width, height = cell[0] * max(map(len, rows)) + 8, cell[1] + _CAPTION
    sheet = Image.new("RGB", (width * min(across, len(rows)), height * -(-len(rows) // across)), "white")
    for index, row in enumerate(rows):
        left, top = index % across * width, index // across * height
        for column, pixels in enumerate(row):
            whole = pixels if pixels.dtype == np.uint8 else np.rint(pixels.clip(0, 1) * 255).astype(np.uint8)
            sheet.paste(ImageOps.contain(Image.fromarray(whole), cell), (left + column * cell[0], top + _CAPTION))
        if captions:
            ImageDraw.Draw(sheet).text((left + 2, top + 3), captions[index], "black", ImageFont.load_default(14))
    with replacing(path) as file:
        sheet.save(file, Image.registered_extensions()[path.suffix], quality=90)
