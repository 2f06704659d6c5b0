import numpy as np
import pytest
from plans import rectangle

from imcomplete_core.image.canvas import Canvas, Layer, remove_drift
from imcomplete_core.image.geometry import Box
from imcomplete_core.image.regions import Region

SIZE = (300, 400)
HOLE = rectangle(SIZE, 100, 20, 250, 280)


def test_a_drift_that_varies_across_the_crop_is_removed():
    original = np.full((*SIZE, 3), 0.5, np.float32)
    drift = np.linspace(-0.08, 0.08, SIZE[1], dtype=np.float32)[:, None] * np.float32([1, 0.5, -1])
    assert np.abs(remove_drift(original + drift, original, HOLE) - original)[HOLE].max() < 0.015


def test_other_content_on_the_ring_is_not_taken_for_drift():
    floor, carpet = (np.full((*SIZE, 3), colour, np.float32) for colour in (0.5, (0.9, 0.1, 0.1)))
    assert np.array_equal(remove_drift(carpet, floor, HOLE), carpet)


def test_a_region_is_replaced_and_fades_over_its_band():
    canvas = Canvas(np.zeros((*SIZE, 3), np.float32))
    canvas.put(Layer(Box(50, 0, 350, 300), np.ones((32, 32, 3), np.float32), Region.of(HOLE), band=3))
    assert np.allclose(canvas.picture[HOLE], 1, atol=1e-6)
    assert canvas.picture[150, 95:101, 0].tolist() == pytest.approx([0, 0, 0.25, 0.5, 0.75, 1], abs=1e-6)
    assert np.array_equal(canvas.changed, canvas.picture[..., 0] > 0)
