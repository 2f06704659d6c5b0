"""Normalising pictures, masks and batches."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from imcomplete_core.errors import ImCompleteError
from imcomplete_core.image.geometry import Box
from imcomplete_core.image.inputs import as_mask, as_picture, check_text, find_holes, paired, parse_prompts
from imcomplete_core.image.masks import grow
from imcomplete_core.image.regions import union


def block(size, *boxes):
    mask = np.zeros(size, bool)
    for box in boxes:
        mask[Box(*box).slices] = True
    return mask


CLEAN = block((200, 300), (50, 40, 150, 120))


@pytest.mark.parametrize(
    "mask",
    [
        CLEAN.astype(int),
        CLEAN * 0.98,
        np.where(CLEAN, 1, 1 / 255),
        CLEAN * 0.4,
        CLEAN * np.uint8(255),
        CLEAN * np.uint16(65535),
        CLEAN[..., None],
        CLEAN[::2, ::2],
        CLEAN.repeat(3, 0).repeat(3, 1),
    ],
)
def test_every_spelling_of_a_mask_is_the_same_mask(mask):
    assert np.array_equal(as_mask(mask, CLEAN.shape), CLEAN)


@pytest.mark.parametrize("mask", [None, np.zeros((64, 64)), np.zeros((0, 9, 9)), np.full((200, 300), 1 / 255)])
def test_a_mask_with_nothing_painted_is_empty_at_any_size(mask):
    assert np.array_equal(as_mask(mask, (200, 300)), np.zeros((200, 300), bool))


def test_a_faint_stroke_counts_beside_a_solid_one():
    faint = block(CLEAN.shape, (200, 40, 250, 90))
    assert np.array_equal(as_mask(CLEAN + 0.4 * faint, CLEAN.shape), CLEAN | faint)


def test_a_rounded_size_still_has_the_same_aspect_ratio():
    assert as_mask(np.ones((95, 127)), (767, 1023)).shape == (767, 1023)


@pytest.mark.parametrize(
    ("picture", "cause"),
    [
        (np.full((4, 4, 3), np.inf), "NaN or infinite"),
        (np.zeros((4, 4, 5)), "1 to 4 channels"),
        (np.zeros((0, 4, 3)), "4x0"),
        (Image.new("I", (4, 4), 2**30), "read_photo"),
        (np.zeros((4, 4, 3), np.int32), "int32"),
        (np.broadcast_to(np.float32(0), (15000, 15000, 3)), "200 megapixels"),
    ],
)
def test_a_bad_picture_is_refused_with_its_cause(picture, cause):
    with pytest.raises(ImCompleteError, match=cause):
        as_picture(picture)


def test_pinholes_are_filled_but_an_island_is_kept():
    pinholes, island = block(CLEAN.shape, (60, 50, 62, 52), (100, 50, 140, 52)), block(CLEAN.shape, (80, 70, 100, 90))
    (hole,) = find_holes(CLEAN & ~pinholes & ~island)
    assert np.array_equal(hole.on(Box.of(CLEAN.shape)), CLEAN & ~island)


def test_strokes_that_nearly_touch_are_one_hole():
    strokes = block((1000, 1000), (100, 100, 300, 140), (100, 144, 300, 180), (600, 600, 900, 900))
    assert [hole.box for hole in find_holes(strokes)] == [Box(600, 600, 900, 900), Box(100, 100, 300, 180)]


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.integers(0, 2**32), st.integers(20, 700), st.integers(20, 700), st.integers(0, 4))
def test_holes_cover_the_mask_without_overlap_and_stay_near_it(seed, height, width, margin):
    mask = np.zeros((height, width), bool)
    random = np.random.default_rng(seed)
    for top, left, tall, wide in random.integers(0, (height, width, height // 4, width // 4), (6, 4)):
        mask[top : top + tall, left : left + wide] = True
    before = mask.copy()
    holes = find_holes(mask, margin)
    together, areas = union(holes, Box.of(mask.shape)), [hole.area for hole in holes]
    assert np.array_equal(mask, before) and areas == sorted(areas, reverse=True) and sum(areas) == together.sum()
    assert together[grow(mask, margin)].all() and not together[~grow(mask, margin + 8)].any()


def test_batches_pair_by_position_or_repeat():
    assert paired(pictures="a", masks="xy") == [("a", "x"), ("a", "y")]
    assert paired(pictures="ab", masks="xy") == [("a", "x"), ("b", "y")]


def test_prompts_keep_their_own_colons():
    assert parse_prompts("sky: (storm:1.2)\n\n grass : 雪 ") == {"sky": "(storm:1.2)", "grass": "雪"}
    with pytest.raises(ImCompleteError, match="segment: words"):
        parse_prompts("stormy sky")
    with pytest.raises(ImCompleteError, match="two prompts for 'sky'"):
        parse_prompts("sky: stormy\nsky: at dusk")


def test_prompts_may_be_typed_on_a_japanese_keyboard():
    assert parse_prompts("\ufeff\uff53\uff4b\uff59\uff1a嵐\r\ndining\xa0table: oak") == {
        "sky": "嵐",
        "dining table": "oak",
    }


@pytest.mark.parametrize("read", [check_text, parse_prompts])
def test_a_prompt_of_ten_thousand_words_is_refused_in_one_line(read):
    assert read("sky: " + "a" * 3995)
    with pytest.raises(ImCompleteError, match=r"^The prompt has 70,005 characters. Shorten it to 4,000 or fewer.$"):
        read("sky: " + "stormy " * 10_000)
