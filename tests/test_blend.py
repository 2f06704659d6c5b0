import numpy as np
import pytest
from plans import rectangle

from imcomplete_core.image.alpha import with_opacity
from imcomplete_core.image.canvas import Canvas, Layer, remove_drift
from imcomplete_core.image.geometry import Box
from imcomplete_core.image.inputs import as_picture
from imcomplete_core.image.pictures import rgb
from imcomplete_core.image.regions import Region
from imcomplete_core.samples import read_sample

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


LAKE = read_sample("lake")[0][:300, :400]
GREY = (LAKE @ [0.299, 0.587, 0.114])[..., None]


def with_a_yellow_bus(picture):
    canvas = Canvas(picture, HOLE)
    canvas.put(Layer(Box.of(SIZE), np.full((1, 1, 3), (0.7, 0.6, 0), np.float32), Region.of(HOLE)))
    return canvas.picture[150, 200].astype(float)


@pytest.mark.parametrize("tint", [(1, 1, 1), (1.07, 0.98, 0.75), (1.35, 1.2, 0.94)])
def test_what_is_painted_has_the_tones_of_a_toned_photo_whatever_the_hole_hides(tint):
    photo = np.where(HOLE[..., None], (0, 255, 0), GREY * tint).clip(0, 255).round().astype(np.uint8)
    bus = with_a_yellow_bus(photo)
    assert bus / bus[1] == pytest.approx(np.divide(tint, tint[1]), abs=0.015)
    assert bus @ [0.299, 0.587, 0.114] == pytest.approx(0.5615 * 255, abs=1)


def test_a_colour_photo_a_grey_wall_and_a_sky_take_a_yellow_bus():
    one_red_light = GREY.repeat(3, 2)
    one_red_light[20:28, 20:28] = (200, 0, 0)
    sky = np.broadcast_to(np.linspace((90, 150, 235), (250, 250, 255), 300)[:, None], LAKE.shape)
    for picture in (LAKE, GREY * (0.6, 0.75, 1), GREY * (0.8, 1, 0.7), one_red_light, 0 * LAKE + 128 + GREY // 16, sky):
        assert with_a_yellow_bus(picture.astype(np.uint8)) == pytest.approx([178, 153, 0], abs=1)


@pytest.mark.parametrize("gain", [1.5, 6, 255])
def test_floats_above_one_are_shown_within_one_and_come_back_as_bright(gain):
    picture = as_picture(LAKE / np.float32(255 / gain))
    canvas, view = Canvas(picture), Box(50, 0, 350, 300)
    seen = canvas.crop(view)
    canvas.put(Layer(view, seen[::-1].copy(), Region.of(HOLE)))
    assert seen.min() >= 0 and seen.max() <= 1.0001 and seen.std() > 0.1
    assert np.allclose(canvas.picture[HOLE], picture[::-1][HOLE], rtol=1e-4, atol=1e-5)
    assert np.array_equal(canvas.picture[~HOLE], picture[~HOLE])
    assert np.allclose(rgb(as_picture(picture / gain)), LAKE / 255, atol=1e-5)


def alpha_after(opaque, objects=(), erases=False):
    picture = np.dstack([LAKE, opaque * np.uint8(255)])
    result = with_opacity(picture, [Region.of(HOLE)], [Region.of(each) for each in objects], erases)
    assert np.array_equal(result[~HOLE], picture[~HOLE]) and np.array_equal(result[..., :3], LAKE)
    return result[..., 3] / 255


def test_erased_lettering_leaves_transparency_and_a_new_object_there_is_opaque():
    lettering, thing = rectangle(SIZE, 120, 100, 230, 130), rectangle(SIZE, 150, 120, 200, 200)
    assert not alpha_after(lettering, erases=True).any()
    assert np.array_equal(alpha_after(lettering, [thing]), thing)


def test_a_gap_or_a_margin_becomes_opaque():
    assert alpha_after(~HOLE).all() and alpha_after(~HOLE, erases=True).all()
    assert alpha_after(rectangle(SIZE, 0, 0, 110, 300))[HOLE].all()


def test_a_cut_out_keeps_its_edge_and_loses_what_stuck_out():
    rows, columns = np.indices(SIZE)
    disc, slope = np.hypot(rows - 150, columns + 50) < 200, rows > 100 + columns / 4
    assert np.abs(alpha_after(disc, erases=True) - disc).sum() < 400
    assert np.abs(alpha_after(slope | rectangle(SIZE, 150, 40, 200, 200), erases=True) - slope).sum() < 400


def test_a_layer_with_alpha_lies_over_a_transparent_picture_in_its_own_colour():
    canvas, red = Canvas(np.zeros((*SIZE, 4), np.uint8)), np.full((1, 1, 3), (1, 0, 0), np.float32)
    region = Region.of(HOLE)
    assert canvas.pending.all() and (canvas.crop(Box.of(SIZE), (8, 8)) == 0.5).all()
    canvas.put(Layer(region.box, red, region, weight=np.full(region.box.size, 0.4), alpha=1.0))
    assert (canvas.picture[HOLE] == (255, 0, 0, 102)).all() and not canvas.picture[~HOLE].any()
