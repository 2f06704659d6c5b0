"""The built-in painter with its shipped weights."""

from itertools import combinations

import cv2
import numpy as np
import pytest
from plans import GRASS, HORSE, PERSON, SKY, TREES, hole_of, meadow, plan_of, rectangle

from imcomplete_core.errors import ImCompleteError
from imcomplete_core.evaluation.appearance import Judge, telea, texture
from imcomplete_core.image.canvas import band_width
from imcomplete_core.image.inputs import find_holes
from imcomplete_core.image.masks import grow
from imcomplete_core.jobs.remove import plan_removal
from imcomplete_core.painting.check import check_result
from imcomplete_core.painting.fill.builtin import GENERATORS, BuiltinFiller
from imcomplete_core.painting.fill.paint import paint_filled
from imcomplete_core.samples import read_sample


def paint_builtin(photo, plan, models, seed=0, generator="oasis", detail=True):
    return paint_filled(photo, plan, BuiltinFiller(models, generator), seed, detail=detail)


def background(mask):
    plan = plan_of(mask.shape, hole_of((GRASS, "grass", mask), new=False))
    plan.layout[:] = GRASS
    return plan


@pytest.mark.parametrize("detail", [True, False])
@pytest.mark.parametrize("size", [(40, 40), (97, 131), (24, 900), (767, 1023)])
def test_only_the_hole_changes_and_what_it_hides_is_never_read(models, size, detail):
    photo, plan = meadow(size)
    hole = plan.hidden()
    result = paint_builtin(photo, plan, models, detail=detail)
    assert result.changed[hole].all() and not result.changed[~grow(hole, band_width(size) + 1)].any()
    assert np.array_equal(result.picture[~result.changed], photo[~result.changed])
    other = np.where(hole[..., None], 255 - photo, photo)
    assert np.array_equal(paint_builtin(other, plan, models, detail=detail).picture, result.picture)


def test_seeds_and_generators_differ_and_an_unknown_generator_is_refused(models):
    photo, plan = meadow()
    pictures = [
        paint_builtin(photo, plan, models, seed, name).picture for seed in (0, 2**64 - 1) for name in GENERATORS
    ]
    assert len({picture.tobytes() for picture in pictures}) == 4
    with pytest.raises(ImCompleteError, match="oasis or spade"):
        paint_builtin(photo, plan, models, generator="gan")


@pytest.mark.parametrize("generator", GENERATORS)
def test_the_object_stands_out_along_its_silhouette(models, generator):
    size = (240, 320)
    horse, hole = rectangle(size, 130, 40, 190, 100), rectangle(size, 100, 20, 220, 115)
    sky = np.full((*size, 3), (120, 170, 230), np.uint8)
    plan = plan_of(size, hole_of((SKY, "sky", hole), (HORSE, "horse", horse)))
    change = np.abs(paint_builtin(sky, plan, models, generator=generator).picture.astype(int) - sky).mean(2)
    assert change[horse].mean() > 30 and change[~grow(horse, 16)].max() <= 2


def test_dust_and_scratches_are_filled_without_the_generator(models, monkeypatch):
    monkeypatch.delattr(BuiltinFiller, "fill")
    photo = cv2.resize(meadow((12, 16))[0], (1600, 1200), interpolation=cv2.INTER_CUBIC)
    marks = cv2.line(np.zeros((1200, 1600), np.uint8), (0, 100), (1599, 900), (1,), 2)
    marks = cv2.circle(marks, (300, 900), 5, (1,), cv2.FILLED).view(bool)
    plan = plan_of(marks.shape, *(background(hole.on(hole.box.of(marks.shape))).holes[0] for hole in find_holes(marks)))
    plan.layout[:] = GRASS
    result = paint_builtin(np.where(marks[..., None], 0, photo), plan, models)
    assert np.abs(result.picture.astype(int) - photo)[marks].mean() < 3


def test_real_grass_is_sharp_and_closer_to_the_truth_than_telea(models):
    photo = read_sample("photographer")[0]
    hole = rectangle(photo.shape[:2], 410, 270, 495, 440)
    ours = paint_builtin(photo, plan_removal(photo, hole, models=models), models).picture
    judge = Judge(models)
    assert judge.distance(photo, photo, hole) == 0 and texture(photo, photo, hole) == 1
    assert judge.distance(ours, photo, hole) < 0.85 * judge.distance(telea(photo, hole), photo, hole)
    assert 0.6 < texture(ours, photo, hole) < 1.4


def test_a_person_removed_by_name_is_gone(models):
    photo = read_sample("photographer")[0]
    plan = plan_removal(photo, names="person", models=models)
    assert "person" in plan.avoid and not any(s.new or s.prompt == "person" for s in plan.holes[0].segments)
    assert not check_result(photo, plan, models)[0].passed
    assert check_result(paint_builtin(photo, plan, models).picture, plan, models)[0].passed


@pytest.mark.parametrize(("label", "copied"), [(PERSON, False), (GRASS, True)])
def test_no_patch_is_taken_from_a_bystander(models, label, copied):
    """Beyond a narrow rim, all there is to copy has red grain. As grass it is copied, and as a person it is not."""
    size, random = (256, 256), np.random.default_rng(0)
    hole, rim = rectangle(size, 96, 96, 160, 160), rectangle(size, 92, 92, 164, 164)
    photo = random.integers(60, 140, (*size, 1), np.uint8).repeat(3, axis=2)
    photo[~rim, 0] = random.integers(60, 140, np.count_nonzero(~rim))
    plan = background(hole)
    plan.layout[:], plan.layout[23:41, 23:41] = label, GRASS
    inside = paint_builtin(photo, plan, models).picture[hole].astype(int)
    assert (np.abs(inside[:, 0] - inside[:, 1]).mean() > 6) == copied


@pytest.mark.parametrize("label", [TREES, GRASS], ids=["nowhere seen", "seen elsewhere"])
def test_a_class_that_was_asked_for_is_painted_even_in_a_flat_sky(models, label):
    sky, hole = np.full((240, 320, 3), (120, 170, 230), np.uint8), rectangle((240, 320), 100, 20, 220, 110)
    sky[120:] = (70, 140, 60)
    result = paint_builtin(sky, plan_of(hole.shape, hole_of((label, "", hole), new=False)), models).picture
    assert np.abs(result.astype(int) - sky)[hole].mean() > 15


def test_four_seeds_draft_four_objects(models):
    photo, plan = meadow((160, 200))
    flat, horse = np.full_like(photo, 150), plan.silhouettes()
    drafts = [paint_builtin(flat, plan, models, seed).picture[horse].astype(int) for seed in range(4)]
    assert min(np.abs(first - second).mean() for first, second in combinations(drafts, 2)) > 3
