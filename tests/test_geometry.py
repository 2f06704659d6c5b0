import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from imcomplete_core.image.geometry import Box, at_most, resize, resize_mask, window, with_area
from imcomplete_core.image.masks import components, grow, nearest_fill, smooth_fill, thickness
from imcomplete_core.image.pictures import paste, rgb
from imcomplete_core.image.regions import Region, union
from imcomplete_core.perception.scene import hidden_at
from imcomplete_core.values import HolePlan, Plan, Segment

quick = settings(max_examples=60, derandomize=True, deadline=None, database=None)
sizes = st.tuples(st.integers(2, 90), st.integers(2, 90))


@st.composite
def boxes_in_frames(draw):
    frame = draw(sizes)
    top, left = (draw(st.integers(0, side - 1)) for side in frame)
    return Box(left, top, draw(st.integers(left + 1, frame[1])), draw(st.integers(top + 1, frame[0]))), frame


@st.composite
def masks(draw):
    """A box and some specks, never the whole frame."""
    box, frame = draw(boxes_in_frames())
    mask = np.random.default_rng(draw(st.integers(0, 99))).random(frame) < 0.01
    mask[box.slices] = True
    mask[0, 0], mask[-1, -1] = False, True
    return mask


@quick
@given(boxes_in_frames(), st.floats(1, 4), st.integers(0, 60))
def test_a_window_holds_its_box_and_stays_in_the_frame(placed, context, smallest):
    box, frame = placed
    view = window(box, frame, context, smallest)
    assert view.intersect(box) == box
    assert view.intersect(Box.of(frame)) == view
    assert view.width == view.height or view.width == frame[1] or view.height == frame[0]


@quick
@given(boxes_in_frames(), sizes)
def test_a_box_scaled_there_and_back_covers_itself(placed, target):
    box, frame = placed
    there = box.scaled(frame, target)
    assert there.area and there.intersect(Box.of(target)) == there
    assert there.scaled(target, frame).intersect(box) == box


@pytest.mark.parametrize(
    ("first", "second", "iou"),
    [((0, 0, 4, 4), (0, 0, 4, 4), 1), ((0, 0, 4, 4), (2, 0, 6, 4), 1 / 3), ((0, 0, 2, 2), (5, 5, 9, 9), 0)],
)
def test_iou(first, second, iou):
    assert Box(*first).iou(Box(*second)) == pytest.approx(iou)


def test_sizes():
    assert with_area((480, 640), 192 * 14**2, 14) == (168, 224)
    assert at_most((3000, 4000), 512) == (384, 512)
    assert at_most((40, 40), 512) == (40, 40)
    assert at_most((1, 9000), 512) == (1, 512)


@quick
@given(sizes, sizes, st.integers(1, 9))
def test_any_number_of_channels_resize_as_each_would_alone(size, target, channels):
    values = np.random.default_rng(0).random((*size, channels), np.float32)
    alone = [resize(values[..., channel], target) for channel in range(channels)]
    assert np.allclose(resize(values, target), np.dstack(alone), atol=1e-4)


@quick
@given(masks())
def test_regions_and_components_give_the_mask_back(mask):
    frame, parts = Box.of(mask.shape), components(mask)
    assert np.array_equal(Region.of(mask).on(frame), mask)
    assert np.array_equal(union(parts, frame), mask)
    assert [part.area for part in parts] == sorted((part.area for part in parts), reverse=True)
    assert sum(part.area for part in parts) == mask.sum()


@quick
@given(masks(), st.integers(1, 6))
def test_growing_takes_exactly_the_pixels_within_reach(mask, reach):
    points = np.argwhere(mask)[:: max(mask.sum() // 50, 1)]
    rows, columns = np.indices(mask.shape)
    within = np.any([np.hypot(rows - y, columns - x) <= reach for y, x in points], 0)
    assert not (within & ~grow(mask, reach)).any()
    assert not (grow(mask, -reach) & ~mask).any()
    assert np.array_equal(grow(mask, -reach), ~grow(~mask, reach))


@quick
@given(masks(), st.integers(2, 60))
def test_no_hidden_pixel_survives_a_reduction(mask, longest):
    size = at_most(mask.shape, longest)
    touched = rgb(mask[..., None].astype(np.float32), size)[..., 0] > 0
    assert not (touched & ~hidden_at(components(mask), mask.shape, size)).any()
    assert resize_mask(mask, size, cover=0)[touched].all()


@quick
@given(masks())
def test_fills_keep_what_is_known_and_read_nothing_else(mask):
    values = np.random.default_rng(0).uniform(0.2, 0.4, (*mask.shape, 3)).astype(np.float32)
    for fill in (nearest_fill, smooth_fill):
        filled = fill(np.where(mask[..., None], np.float32(9), values), ~mask)
        assert np.allclose(filled[~mask], values[~mask])
        assert filled.min() >= 0.199 and filled.max() <= 0.401


def test_thickness_is_that_of_the_stroke():
    rows, columns = np.indices((600, 600))
    assert thickness(abs(rows - columns) < 21) == pytest.approx(30, abs=5)


@quick
@given(masks(), st.sampled_from([np.uint8, np.uint16, np.float32]), st.integers(1, 4))
def test_paste_changes_only_weighted_colour(mask, dtype, channels):
    levels = np.random.default_rng(1).uniform(0, 0.5, (*mask.shape, channels))
    before = (levels * (1 if dtype == np.float32 else np.iinfo(dtype).max)).astype(dtype)
    after = before.copy()
    paste(after, Box.of(mask.shape), np.ones((*mask.shape, 3), np.float32), mask)
    assert np.array_equal(after[~mask], before[~mask])
    assert np.allclose(rgb(after)[mask], 1)
    assert channels % 2 or np.array_equal(after[..., -1], before[..., -1])


@quick
@given(masks())
def test_a_plans_labels_show_its_segments_at_any_view(mask):
    region = Region.of(mask)
    plan = Plan(mask.shape, np.full((3, 3), 187, np.uint8), (HolePlan(region, (), (Segment(19, "", region, True),)),))
    assert np.array_equal(plan.labels(), np.where(mask, 19, 187))
    assert np.array_equal(plan.labels(region.box) == 19, region.mask)
    assert np.array_equal(plan.labels(size=(mask.shape[0] * 2, mask.shape[1] * 2))[::2, ::2], plan.labels())
