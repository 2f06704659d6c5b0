"""Lines, curves, patterns and flat colour through a hole."""

import cv2
import numpy as np
import pytest
from plans import rectangle
from test_builtin import background, paint_builtin

from imcomplete_core.evaluation.appearance import edges_in_step, erased, telea

SIZE = (320, 320)
HOLE = rectangle(SIZE, 110, 115, 210, 205)


def filled(photo, hole, models, **options):
    return paint_builtin(erased(photo, hole), background(hole), models, **options).picture


def grey(levels):
    return np.rint(levels * 255).astype(np.uint8)[..., None].repeat(3, axis=2)


def tiles(size=SIZE):
    """A tiled floor in perspective."""
    y, x = np.indices(size) * (320 / size[0])
    depth = 1 + (y - 160) / 600 + (x - 160) / 1500
    return grey(0.5 + 0.35 * np.tanh(3 * np.sin((x - 160) / depth / 5) * np.sin((y - 160) / depth / 4)))


def bubble():
    art = np.full((400, 400, 3), (120, 170, 220), np.uint8)
    for colour, width in (((255, 255, 255), cv2.FILLED), ((0, 0, 0), 3)):
        cv2.ellipse(art, (200, 200), (150, 90), 0, 0, 360, colour, width, cv2.LINE_AA)
    return art


@pytest.mark.parametrize("angle", [0, 20, 90, 135])
def test_uneven_stripes_cross_the_hole(models, angle):
    rows, columns = np.indices(SIZE)
    across = rows * np.cos(np.radians(angle)) + columns * np.sin(np.radians(angle))
    stripes = grey(0.5 + 0.2 * np.sin(across / 3) + 0.2 * np.sin(across / 7.3))
    assert edges_in_step(filled(stripes, HOLE, models), stripes, HOLE) > 0.9


@pytest.mark.parametrize(("zoom", "detail"), [(1, True), (1, False), (4, True)])
def test_a_pattern_in_perspective_stays_in_step(models, zoom, detail):
    floor, hole = tiles((320 * zoom,) * 2), HOLE.repeat(zoom, 0).repeat(zoom, 1)
    assert edges_in_step(filled(floor, hole, models, detail=detail), floor, hole) > 0.85


def test_edges_in_step_tells_the_truth_from_a_smear_and_from_half_a_step():
    floor = tiles()
    assert edges_in_step(floor, floor, HOLE) == pytest.approx(1)
    assert edges_in_step(telea(floor, HOLE), floor, HOLE) < 0.3 and edges_in_step(255 - floor, floor, HOLE) < -0.99


@pytest.mark.parametrize("noise", [0, 3])
def test_a_speech_bubble_stays_white(models, noise):
    art, hole = bubble(), rectangle((400, 400), 90, 150, 310, 250)
    art = cv2.subtract(art, np.random.default_rng(0).integers(0, noise + 1, art.shape, np.uint8))
    assert filled(art, hole, models)[hole].min() >= 255 - 2 * noise


def test_a_curved_outline_is_closed(models):
    art, hole = bubble(), cv2.circle(np.zeros((400, 400), np.uint8), (320, 160), 45, (1,), cv2.FILLED).view(bool)
    result, ink = filled(art, hole, models), hole & (art.max(2) < 40)
    assert (result[ink].max(1) < 110).mean() > 0.9 and np.abs(result.astype(int) - art)[hole].mean() < 6


def test_a_spot_on_an_edge_keeps_the_edge(models):
    photo = grey(np.where(np.indices((600, 800)).sum(0) < 700, 0.2, 0.8))
    hole = rectangle((600, 800), 390, 290, 410, 310)
    assert np.abs(filled(photo, hole, models).astype(int) - photo)[hole].mean() < 8


@pytest.mark.parametrize("seed", range(8))
def test_any_hole_in_any_frame_is_filled_without_reading_it(models, seed):
    random = np.random.default_rng(seed)
    size = tuple(random.integers(3, (30, 260)[seed % 2], 2).tolist())
    photo, (top, left) = tiles(size), random.integers(size) * (seed % 4 > 1)
    hole = rectangle(size, left, top, left + 1 + random.integers(size[1]), top + 1 + random.integers(size[0] - 1))
    other = paint_builtin(photo, background(hole), models)
    assert other.changed[hole].all() and np.array_equal(other.picture[hole], filled(photo, hole, models)[hole])
