from functools import partial

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from imcomplete_core.contour import finish
from imcomplete_core.contour.edit import edit_outlines, new_outline
from imcomplete_core.contour.preview import GROWN, SHRUNK, draw_edit
from imcomplete_core.contour.sites import grouped_changes
from imcomplete_core.errors import ImCompleteError
from imcomplete_core.image.geometry import Box
from imcomplete_core.image.masks import distance_to, grow
from imcomplete_core.image.regions import Region, union
from imcomplete_core.jobs import reshape as job
from imcomplete_core.jobs.paint import Painter
from imcomplete_core.values import Instance, Scene
from imcomplete_core.vocabulary.classes import BY_NAME

RED, BLUE, GREEN = (220, 20, 20), (20, 20, 220), (20, 200, 20)
reshape = partial(job.reshape, method="contour")


def rectangle(size, left, top, right, bottom):
    """A mask whose edges are given in hundredths of the frame."""
    mask = np.zeros(size, bool)
    mask[Box(left, top, right, bottom).scaled((100, 100), size).slices] = True
    return mask


def red_on_blue(size, softness=0.0):
    old, new = rectangle(size, 20, 30, 60, 70), rectangle(size, 35, 30, 80, 70)
    picture = np.where(old[..., None], RED, BLUE).astype(np.uint8)
    return (cv2.GaussianBlur(picture, (0, 0), softness) if softness else picture), old, new


def off_by(picture, area, colour):
    return np.abs(picture[area].astype(int) - colour).max()


@pytest.mark.parametrize("size", [(40, 40), (201, 255), (767, 1023)])
def test_red_grows_red_and_shrinks_to_blue(models, size):
    picture, old, new = red_on_blue(size)
    result = reshape(picture, old, new, models=models)
    assert off_by(result.picture, new & ~old, RED) <= 2
    assert off_by(result.picture, old & ~new, BLUE) <= 2
    assert off_by(result.picture, grow(new, -2), RED) <= 2
    assert off_by(result.picture, ~grow(new, 2), BLUE) <= 2
    assert np.array_equal(result.picture[~result.changed], picture[~result.changed])
    assert distance_to(old ^ new)[result.changed].max() <= 0.01 * max(size)


@pytest.mark.parametrize("error", [-1, 0, 1])
def test_a_soft_edge_and_a_slightly_wrong_mask_leave_no_old_outline(models, error):
    picture, old, new = red_on_blue((600, 800), softness=0.7)
    result = reshape(picture, grow(old, error), grow(new, error), models=models)
    assert off_by(result.picture, grow(new, -5), RED) <= 12
    assert off_by(result.picture, ~grow(new, 6), BLUE) <= 12


def test_tolerance_takes_the_sliver_that_a_tight_mask_leaves(models):
    picture, old, new = red_on_blue((300, 400))
    tight = old & ~rectangle(old.shape, 0, 0, 22, 100)
    left, taken = (reshape(picture, tight, new, tolerance=pixels, models=models).picture for pixels in (0, 9))
    assert off_by(left, old & ~new, BLUE) > 100
    assert off_by(taken, old & ~new, BLUE) <= 2


def test_two_objects_that_grow_together_keep_their_own_colours(models):
    size = (240, 320)
    left, right = rectangle(size, 10, 30, 35, 70), rectangle(size, 65, 30, 90, 70)
    picture = np.select([left[..., None], right[..., None]], [RED, GREEN], BLUE).astype(np.uint8)
    result = reshape(picture, left | right, rectangle(size, 10, 30, 90, 70), models=models)
    assert off_by(result.picture, rectangle(size, 35, 30, 49, 70), RED) <= 2
    assert off_by(result.picture, rectangle(size, 51, 30, 65, 70), GREEN) <= 2


def test_a_grown_island_far_from_the_object_takes_its_colour(models):
    picture, old, _ = red_on_blue((400, 600))
    island = rectangle(old.shape, 92, 4, 96, 10)
    result = job.reshape(picture, old, old | island, models=models)
    assert off_by(result.picture, island, RED) <= 2
    assert result.notes == ("1 grown area away from any object got the nearest one's material.",)


def test_a_grown_cut_out_is_opaque_and_a_shrunk_one_transparent(models):
    picture, old, new = red_on_blue((150, 200))
    cutout = np.dstack([picture * old[..., None], old * np.uint8(255)])
    for method in ("contour", "warp"):
        result = reshape(cutout, old, new, method=method, models=models).picture
        assert off_by(result, grow(new, -2), (*RED, 255)) <= 2
        assert not result[~grow(new, 2), 3].any()


def test_no_change_at_all_is_not_blamed_on_the_mask():
    picture, old, _ = red_on_blue((50, 50))
    for chosen in ({"old": old}, {"name": "dog"}):
        (note,) = job.reshape(picture, offset=0, models="none to load", **chosen).notes
        assert note.startswith("No change is asked for")


def test_fine_texture_reaches_a_large_grown_area(models):
    picture, old, new = red_on_blue((1200, 1600))
    weave = np.random.default_rng(0).normal(0, 8, old.shape)[..., None] * old[..., None]
    picture = np.clip(picture + weave, 0, 255).astype(np.uint8)
    fine = np.abs(cv2.Laplacian(reshape(picture, old, new, models=models).picture[..., 0], cv2.CV_32F))
    assert 0.7 < fine[grow(new & ~old, -8)].mean() / fine[grow(new & old, -16)].mean() < 1.3
    assert fine[grow(old & ~new, -8)].mean() < 0.5


@pytest.mark.parametrize(("channels", "kind"), [(1, np.uint16), (4, np.uint8), (4, np.float32)])
def test_the_pictures_type_and_alpha_come_back(models, channels, kind):
    _, old, new = red_on_blue((300, 420))
    scale = 1 if kind == np.float32 else np.iinfo(kind).max
    picture = (np.where(old[..., None], 0.8, 0.2).repeat(channels, 2) * scale).astype(kind)
    result = reshape(picture, old, new, models=models)
    assert (result.picture.shape, result.picture.dtype) == (picture.shape, kind)
    assert np.array_equal(result.picture[~result.changed], picture[~result.changed])
    assert np.allclose(result.picture[grow(new & ~old, -1)] / scale, 0.8, atol=0.01)


def test_a_wired_depth_picture_is_used_and_the_result_repeats(models):
    random = np.random.default_rng(0)
    picture = cv2.resize(random.integers(0, 256, (20, 20, 3), np.uint8), (160, 160))
    _, old, new = red_on_blue((160, 160))
    ramp = np.linspace(0, 1, 50, dtype=np.float32) * np.ones((50, 1), np.float32)
    across, again, down = (
        reshape(picture, old, new, depth=depth, models=models).picture for depth in (ramp, ramp, ramp.T)
    )
    assert np.array_equal(across, again)
    assert not np.array_equal(across, down)


@pytest.mark.parametrize(
    ("before", "after", "note"),
    [(True, True, "equal"), (True, False, "new outline is empty"), (False, True, "old outline is empty")],
)
def test_no_change_returns_the_picture_without_a_model(before, after, note):
    picture, old, _ = red_on_blue((50, 50))
    result = reshape(picture, old & before, old & after, models="none to load")
    assert np.array_equal(result.picture, picture)
    assert not result.changed.any()
    assert note in result.notes[0]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ((10, 10, 30, 30), (50, 50, 90, 90), "does not overlap"),
        ((0, 0, 100, 100), (10, 10, 50, 50), "no background"),
    ],
)
def test_impossible_edits_are_refused(old, new, message):
    with pytest.raises(ImCompleteError, match=message):
        reshape(np.zeros((50, 50), np.uint8), rectangle((50, 50), *old), rectangle((50, 50), *new))


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(0, 10**6))
def test_masks_follow_from_any_two_outlines(seed):
    random = np.random.default_rng(seed)
    old, new = (cv2.resize(random.random((7, 7)), (150, 110)) > 0.6 for _ in range(2))
    old[50, 50] = new[50, 50] = True
    edit, frame = edit_outlines(old, new), Box.of(old.shape)
    assert np.array_equal(edit.inclusion() > 0, new)
    assert np.array_equal(edit.adjusted(), old ^ new)
    parts = [(label, part) for changes in grouped_changes(edit) for label, part in changes.items()]
    assert np.array_equal(union([part for _, part in parts], frame), old ^ new)
    assert sum(part.area for _, part in parts) == (old ^ new).sum()
    assert all((edit.inclusion()[part.on(frame)] == label).all() for label, part in parts)


def test_touching_objects_given_apart_keep_their_labels():
    left, right = rectangle((100, 100), 10, 30, 50, 70), rectangle((100, 100), 50, 30, 90, 70)
    inclusion = edit_outlines(left | right, grow(left | right, 8), [Region.of(left), Region.of(right)]).inclusion()
    assert (inclusion[25, 30], inclusion[25, 70], inclusion[5, 5]) == (1, 2, 0)


def test_offset_grow_and_shrink_combine_and_shrink_wins():
    size = (100, 100)
    old, more, less = rectangle(size, 30, 30, 60, 60), rectangle(size, 50, 40, 90, 50), rectangle(size, 80, 0, 99, 99)
    new = new_outline(old, more, less, offset=-5)
    assert np.array_equal(new, rectangle(size, 35, 35, 55, 55) | rectangle(size, 50, 40, 80, 50))
    assert old.sum() == 900


def test_the_preview_has_one_colour_for_each_side_of_the_edit():
    _, old, new = red_on_blue((200, 200))
    drawing = draw_edit(np.zeros((200, 200, 3), np.uint8), edit_outlines(old, new), 100)
    assert np.allclose(drawing[50, 70], np.multiply(GROWN, 0.65), atol=1)
    assert np.allclose(drawing[50, 27], np.multiply(SHRUNK, 0.65), atol=1)
    assert not drawing[50, 50].any()


@pytest.fixture
def room():
    """A cat on a sofa, beside a smaller sofa, with a wall above the floor."""
    things = [("couch", Box(10, 30, 70, 80)), ("cat", Box(30, 40, 45, 55)), ("couch", Box(75, 50, 95, 80))]
    labels = np.full((100, 100), BY_NAME["wall-other-merged"].id, np.uint8)
    labels[60:] = BY_NAME["floor-other-merged"].id
    for name, box in things:
        labels[box.slices] = BY_NAME[name].id
    instances = tuple(Instance(BY_NAME[name].id, 0.9, box, np.ones((4, 4), np.float32)) for name, box in things)
    return Scene((100, 100), labels, instances, (), ())


def test_the_finish_names_the_object_where_it_grows_and_the_background_where_it_shrinks(room, monkeypatch):
    monkeypatch.setattr(finish, "read_scene", lambda *_: room)
    old, new = rectangle(room.size, 10, 30, 70, 80), rectangle(room.size, 20, 20, 70, 80)
    plan = finish.plan_finish(np.zeros((100, 100, 3), np.uint8), edit_outlines(old, new), None, "velvet sofa")
    segments = [segment for hole in plan.holes for segment in hole.segments]
    prompts = [
        [s.prompt for s in segments if s.region.on(Box.of(room.size))[at]] for at in ((25, 40), (40, 12), (75, 12))
    ]
    assert prompts == [["velvet sofa"], ["wall"], ["floor"]]
    assert plan.avoid == ("velvet sofa",)
    assert plan.hidden()[old ^ new].all()


def test_the_finish_starts_from_the_result_and_reports_every_changed_pixel(models):
    from standins import FlatInpainter

    picture, old, new = red_on_blue((300, 400))
    result = reshape(picture, old, new, models=models)
    finished = reshape(picture, old, new, painter=Painter(FlatInpainter()), models=models)
    assert (finished.picture != result.picture)[old ^ new].any(1).mean() > 0.9
    assert np.array_equal(finished.picture[~finished.changed], picture[~finished.changed])
    assert distance_to(old ^ new)[finished.changed].max() <= 4
