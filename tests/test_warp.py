"""Reshaping with an object's own pixels."""

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from imcomplete_core.compositing.warp import Warp
from imcomplete_core.contour import explain as explaining
from imcomplete_core.contour.affine import fit_affine
from imcomplete_core.contour.bending import Rigidity, fit_bends, keep_faces
from imcomplete_core.contour.lines import filled
from imcomplete_core.errors import ImCompleteError
from imcomplete_core.evaluation import warp as warp_evaluation
from imcomplete_core.evaluation.appearance import edges_in_step
from imcomplete_core.image.geometry import Box
from imcomplete_core.image.masks import distance_to, grow
from imcomplete_core.image.regions import Region
from imcomplete_core.jobs.reshape import plan_reshape, reshape
from imcomplete_core.perception.faces import find_face
from imcomplete_core.samples import read_sample
from imcomplete_core.selection.selector import select_objects
from imcomplete_core.selection.things import NOWHERE, iou

FRAME = (240, 320)
ROWS, COLUMNS = np.indices(FRAME).astype(np.float32)
HEAD = np.hypot(ROWS - 62, COLUMNS - 150) < 20
FIGURE = HEAD | (np.hypot((ROWS - 125) / 50, (COLUMNS - 150) / 32) < 1)
FIGURE[150:205, 128:144] = FIGURE[150:205, 156:172] = FIGURE[100:112, 170:205] = True
FOOT = (149.5, 204.5)


def mottled(seed, colour, size=FRAME):
    noise = cv2.resize(np.random.default_rng(seed).normal(0, 25, (size[0] // 6, size[1] // 6)), size[::-1])
    return np.clip(noise[..., None] + colour, 0, 255).astype(np.uint8)


SKIN, GROUND = mottled(0, (190, 70, 60)), mottled(1, (70, 140, 90))
PICTURE = np.where(FIGURE[..., None], SKIN, GROUND)


def sampled(array, across, down):
    return cv2.remap(array.astype(np.uint8), np.float32(across), np.float32(down), cv2.INTER_LINEAR).astype(array.dtype)


LEANING = (COLUMNS - 30 * np.clip((205 - ROWS) / 160, 0, 2) ** 2, ROWS)
CHANGES = {
    "shifted": (COLUMNS - 90, ROWS + 7),
    "scaled": (150 + (COLUMNS - 150) / 1.2, 120 + (ROWS - 120) / 1.2),
    "slimmed": (150 + (COLUMNS - 150) / 0.8, ROWS),
    "bent": LEANING,
}


@pytest.fixture
def faceless(monkeypatch):
    monkeypatch.setattr(explaining, "find_face", lambda *_: NOWHERE)


@pytest.mark.parametrize("change", CHANGES)
def test_the_same_object_a_little_different_keeps_its_own_pixels(change, models, faceless):
    new, truth = (sampled(each, *CHANGES[change]) for each in (FIGURE, SKIN))
    result = reshape(PICTURE, FIGURE, new, models=models)
    assert edges_in_step(result.picture, truth, new) > (0.7 if change == "bent" else 0.9)
    assert result.report.done == ("Warped the pixels of 1 object to the new outline.",)
    assert (result.picture[..., 1] > result.picture[..., 0])[~grow(new, 2)].all()
    assert distance_to(FIGURE | new)[result.changed].max() <= 0.01 * max(FRAME)
    assert np.array_equal(result.picture[~result.changed], PICTURE[~result.changed])


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.floats(0.6, 1.3), st.floats(0.6, 1.3), st.integers(-150, 130), st.integers(-30, 30))
def test_an_affine_outline_is_found_to_a_pixel_even_where_the_frame_cuts_it(width, height, right, down):
    true, old = Warp.about(FOOT, (width, height), shift=(right * 0.9, down)), Region.of(FIGURE)
    new = true.carried(old, FRAME)
    assert np.abs(fit_affine(old, new, FRAME).sources(new.box) - true.sources(new.box))[new.mask].mean() < 1


def test_a_lobe_and_a_cut_are_left_to_the_network_unless_the_artist_says_otherwise(faceless):
    lobe = FIGURE | (np.hypot(ROWS - 135, COLUMNS - 100) < 26)
    for new, how in ((lobe, "grown"), (FIGURE & (ROWS + COLUMNS / 2 > 170), "shrunk")):
        edit = plan_reshape(PICTURE, FIGURE, new)
        assert not edit.loads and edit.report.done[0].endswith(f"pixels {how}.")
        assert plan_reshape(PICTURE, FIGURE, new, method="warp").loads
    with pytest.raises(ImCompleteError, match="no method 'liquify'"):
        plan_reshape(PICTURE, FIGURE, lobe, method="liquify")


def test_the_network_paints_only_the_lobe_of_an_object_that_also_moves(faceless):
    moved, lobe = sampled(FIGURE, COLUMNS - 60, ROWS), np.hypot(ROWS - 135, COLUMNS - 172) < 16
    edit = plan_reshape(PICTURE, FIGURE, moved | lobe)
    assert len(edit.loads) == 1 and len(edit.report.done) == 2
    assert iou(Region.of(edit.rest.adjusted()), Region.of(lobe & ~moved)) > 0.6


def test_of_two_objects_only_the_one_that_changes_is_warped():
    other = np.hypot(ROWS - 60, COLUMNS - 40) < 25
    picture = np.where(other[..., None], SKIN, PICTURE)
    (load,) = plan_reshape(picture, FIGURE | other, sampled(FIGURE, *CHANGES["scaled"]) | other).loads
    assert load.outline.area == FIGURE.sum()


@pytest.mark.parametrize("factors", [{"scale": 1.2}, {"width": 0.7}, {"height": 1.15, "scale": 0.9}])
def test_scale_width_and_height_keep_the_footing(factors, models):
    old, new = Box.around(FIGURE), Box.around(plan_reshape(PICTURE, FIGURE, models=models, **factors).inclusion() > 0)
    wanted = np.multiply(old.size, (factors.get("height", 1), factors.get("width", 1))) * factors.get("scale", 1)
    assert np.allclose(new.size, wanted, atol=1.5) and new.bottom == old.bottom
    with pytest.raises(ImCompleteError, match="The width is 0"):
        plan_reshape(PICTURE, FIGURE, width=0)


def stretch_of(warp, region):
    """How much more the pixels that come from a region are stretched one way than the other."""
    new = warp.carried(region, FRAME)
    slopes = np.stack(np.gradient(warp.sources(new.box), axis=(0, 1)), -1)[new.mask]
    return float(np.divide(*np.linalg.svd(slopes, compute_uv=False).T).mean())


def test_a_face_keeps_its_shape_on_a_taller_body():
    old, head, taller = Region.of(FIGURE), Region.of(HEAD), Warp.about(FOOT, (1, 1.25))
    warp = keep_faces(old, FRAME, taller, head, 1)
    assert abs(warp.carried(head, FRAME).area / head.area - 1) < 0.08
    assert stretch_of(warp, head) < 1.07 < 1.2 < stretch_of(warp, Region.of(FIGURE & (ROWS > 130)))
    assert np.allclose(warp.carried(old, FRAME).box, taller.reach(old.box), atol=5)


def test_a_straight_edge_stays_straighter_in_a_bent_object():
    old, new, line = Region.of(FIGURE), Region.of(sampled(FIGURE, *LEANING)), (abs(COLUMNS - 150) < 5) & FIGURE
    start = fit_affine(old, new, FRAME)

    def bow(lines):
        warp = list(fit_bends(old, new, FRAME, start, Rigidity(NOWHERE, lines)))[1]
        return abs(np.polyfit(*np.nonzero(warp.carried(Region.of(line & (ROWS < 170)), FRAME).mask), 2)[0])

    assert bow(Region.of(line)) < 0.7 * bow(NOWHERE)


def test_a_person_has_a_face_and_a_thing_has_none(models):
    photo = read_sample("photographer")[0]
    person = select_objects(photo, models, "person", which=1).objects[0].region
    face = find_face(photo, person, models)
    assert face.box.top < person.box.top + 0.15 * person.box.height and 0.01 < face.area / person.area < 0.4
    assert not find_face(PICTURE, Region.of(HEAD), models).box.area


def test_an_outline_drawn_as_a_line_is_filled_and_a_solid_one_is_not_touched():
    line = grow(FIGURE, 1.5) & ~grow(FIGURE, -1.5)
    for drawn in (line, line & ~((abs(ROWS - 130) < 3) & (COLUMNS < 150))):
        assert iou(Region.of(filled(drawn)), Region.of(grow(FIGURE, 1.5))) > 0.93
    ring = abs(np.hypot(ROWS - 120, COLUMNS - 150) - 50) < 18
    for solid in (FIGURE, ring, abs(ROWS - 100) < 2):
        assert np.array_equal(filled(solid), solid)
    arc = (abs(np.hypot(ROWS - 130, COLUMNS - 115) - 30) < 1.5) & ~FIGURE
    assert filled(arc, FIGURE)[130, 100] and not filled(arc, FIGURE)[FIGURE].any()


def test_the_evaluation_scores_each_change_against_its_truth(tmp_path, models, monkeypatch):
    monkeypatch.setattr(warp_evaluation, "large_objects", lambda *_: [(SKIN, FIGURE, GROUND, None)])
    cases = list(warp_evaluation.cases(tmp_path, "val"))
    assert np.allclose([case.new.sum() / FIGURE.sum() for case in cases], (1, 1.44, 0.8), atol=0.04)
    assert all(edges_in_step(case.picture, case.truth, case.new) < 0.6 for case in cases)
    figures = warp_evaluation.evaluate(tmp_path, models, tmp_path)
    assert figures["all: share over 0.8"].value == 1 and (tmp_path / "warp.jpg").is_file()
