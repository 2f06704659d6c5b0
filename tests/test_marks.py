"""Masks as each editor saves them."""

import io

import cv2
import numpy as np
import pytest
from PIL import Image

from imcomplete_core.errors import ImCompleteError
from imcomplete_core.image.geometry import Box
from imcomplete_core.image.inputs import as_mask, find_holes, mask_notes, read_mask
from imcomplete_core.image.regions import union
from imcomplete_core.samples import read_sample

LAKE, HOLE = read_sample("lake")
SIZE, WHITE = HOLE.shape, HOLE * np.uint8(255)


def brushed(ground, colour, opacity=1.0):
    share = HOLE[..., None] * opacity
    return np.uint8(np.broadcast_to(ground, LAKE.shape) * (1 - share) + share * colour)


def jpeg(picture, quality=85):
    file = io.BytesIO()
    Image.fromarray(picture).save(file, "JPEG", quality=quality)
    return Image.open(file)


def overlap(levels):
    mask = as_mask(levels, SIZE)
    return (mask & HOLE).sum() / (mask | HOLE).sum()


FORMS = {
    **{mode: Image.fromarray(HOLE).convert(mode) for mode in ("1", "L", "P", "LA", "RGB", "RGBA")},
    "ComfyUI's editor": np.dstack([LAKE, ~WHITE]),
    "the same, its colours cleared": np.dstack([brushed(LAKE, 0), ~WHITE]),
    "the same, with a weak brush": np.dstack([LAKE, 255 - WHITE // 3]),
    "a black sheet, erased": np.dstack([0 * LAKE, ~WHITE]),
    "a black brush on a layer": np.dstack([0 * LAKE, WHITE]),
    "a weak red brush on a layer": np.dstack([brushed(0, (255, 0, 0)), WHITE // 2]),
    "a white brush on a layer": np.dstack([0 * LAKE + 255, WHITE]),
    "white on black, with a clear corner": np.dstack([brushed(0, 255), np.pad(0 * WHITE[9:] + 255, ((9, 0), (0, 0)))]),
    "0 and 1": HOLE.astype(np.uint8),
    "0 and 1, through Load Image": HOLE / np.float32(255),
    "0 and 255 in 16 bits": WHITE.astype(np.uint16),
    "red on black": brushed(0, (255, 0, 0)),
}


@pytest.mark.parametrize("picture", [LAKE, None], ids=["with its picture", "alone"])
@pytest.mark.parametrize("form", FORMS)
def test_the_painted_part_is_the_mask(form, picture):
    assert overlap(read_mask(FORMS[form], picture)) == 1


@pytest.mark.parametrize(
    ("copy", "least"),
    [
        (brushed(LAKE, (255, 0, 0)), 1),
        (brushed(LAKE, (255, 0, 0), 0.4), 1),
        (brushed(LAKE, 255), 0.99),
        (jpeg(brushed(LAKE, (255, 0, 0))), 0.95),
        (cv2.resize(brushed(LAKE, (255, 0, 0)), (250, 250), interpolation=cv2.INTER_CUBIC), 0.95),
    ],
)
def test_a_brush_over_a_copy_of_the_photo_is_found_by_the_photo_or_refused(copy, least):
    assert overlap(read_mask(copy, LAKE)) >= least
    with pytest.raises(ImCompleteError, match=r"looks like a photo.*--mask-is changed"):
        as_mask(copy, SIZE)


def test_the_photo_itself_is_an_empty_mask():
    assert not read_mask(LAKE, LAKE).any() and not read_mask(jpeg(LAKE), LAKE).any()


@pytest.mark.parametrize(
    ("mask", "painted"), [(Image.fromarray(~HOLE), "black"), (np.dstack([LAKE, WHITE]), "opaque")], ids=["black", "cut"]
)
def test_a_mask_that_looks_inverted_is_refused_until_the_user_says(mask, painted):
    with pytest.raises(ImCompleteError, match=f"95% of the picture.*--mask-is {painted}"):
        read_mask(mask, LAKE)
    assert overlap(read_mask(mask, LAKE, painted)) == 1
    assert np.array_equal(as_mask(read_mask(Image.fromarray(~HOLE), LAKE, "white"), SIZE), ~HOLE)


def test_an_inverted_mask_of_a_node_is_doubted_and_a_margin_is_not():
    assert "Invert Mask" in mask_notes(~HOLE * 1.0)[0]
    margin = np.pad(np.zeros((250, 250), bool), 125, constant_values=True)
    assert mask_notes(margin) == mask_notes(HOLE) == () and read_mask(Image.fromarray(margin), LAKE).any()


def test_a_weak_stroke_counts_and_a_fainter_one_is_reported():
    other = np.zeros(SIZE)
    other[10:30, 10:60] = 1
    assert np.array_equal(as_mask(HOLE + 0.15 * other, SIZE), HOLE + other) and mask_notes(HOLE + 0.15 * other) == ()
    assert overlap(HOLE + 0.05 * other) == 1 and "under 10%" in mask_notes(HOLE + 0.05 * other)[0]


def test_a_soft_edge_ringing_and_noise_are_no_strokes():
    for mask in (cv2.GaussianBlur(WHITE, (0, 0), 9), jpeg(WHITE, 30)):
        assert overlap(read_mask(mask, LAKE)) > 0.9 and mask_notes(mask) == ()
    assert not as_mask(np.random.default_rng(0).integers(0, 2, SIZE, np.uint8), SIZE).any()


@pytest.mark.parametrize(("wire", "cell"), [(3, 28), (1, 8), (8, 24)])
def test_a_fence_keeps_its_cells_beside_a_scribble_that_loses_its_pinholes(wire, cell):
    fence = (np.indices((1024, 1536)) % cell < wire).any(0)
    fence[300:600, 300:600] = True
    scribbled = fence.copy()
    scribbled[400:500:10, 400:500:10] = False
    holes = union(find_holes(scribbled), Box.of(fence.shape))
    assert holes[fence].all() and not (holes & ~fence)[:, 700:].any() and (holes & ~fence).mean() < 0.005
