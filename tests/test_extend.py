"""Extend, and the plans that continue what a hole cuts."""

import cv2
import numpy as np
import pytest
import torch
from plans import GRASS, HORSE, PERSON, SKY, rectangle
from test_cli import LAKE, imcomplete, read  # noqa: F401
from test_structure import bubble

from imcomplete_core.errors import ImCompleteError
from imcomplete_core.image.geometry import Box, resize
from imcomplete_core.image.inputs import find_holes
from imcomplete_core.image.margins import Margins, borders, margins_for
from imcomplete_core.jobs.extend import extend, plan_extension
from imcomplete_core.jobs.plan import plan
from imcomplete_core.perception import detector
from imcomplete_core.planning.background import complete_background
from imcomplete_core.planning.removal import plan_background
from imcomplete_core.samples import read_sample
from imcomplete_core.values import Instance, Scene

SMALL = resize(LAKE, (120, 160))


@pytest.mark.parametrize(
    ("aspect", "pad", "margins"),
    [
        ("16:9", (), (26, 0, 27, 0)),
        ("1", (), (0, 20, 0, 20)),
        (" 4 / 3 ", (), (0, 0, 0, 0)),
        ("2x1", (0, 10, 0, 0), (50, 10, 50, 0)),
    ],
)
def test_margins_reach_the_ratio(aspect, pad, margins):
    assert margins_for((120, 160), aspect, pad) == margins


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "how far"),
        ({"aspect": "wide"}, "16:9"),
        ({"aspect": "1:0"}, "16:9"),
        ({"pad": (1, 2)}, "four"),
        ({"pad": (-1, 0, 0, 0)}, "0 or more"),
        ({"pad": (10**6,) * 4}, "megapixels"),
    ],
)
def test_a_wrong_size_is_refused_before_any_model_loads(options, cause):
    with pytest.raises(ImCompleteError, match=cause):
        plan_extension(SMALL, models="unused", **options)


def test_only_a_thin_even_line_is_a_border():
    edged = LAKE.copy()
    edged[:, -2:], edged[:1] = 255, 0
    assert borders(edged) == Margins(0, 2, 3, 0)
    assert not any(side for name in ("lake", "moose", "coffee") for side in borders(read_sample(name)[0]))


def test_a_white_edge_goes_and_the_rest_stays(models):
    edged = np.dstack([SMALL, np.full((120, 160), 255, np.uint8)])
    edged[:, -2:] = 255
    result = extend(edged, pad=(0, 0, 40, 0), models=models)
    assert result.picture.shape == (120, 200, 4) and np.array_equal(result.picture[:, :155], edged[:, :155])
    assert abs(result.picture[:, 157:162, :3].mean() - SMALL[:, 150:157].mean()) < 10 and result.picture[..., 3].all()
    assert "thin border at the right" in " ".join(result.report.done) and not result.plan.silhouettes().any()


def test_an_object_comes_only_when_named_and_only_once(models):
    made = plan_extension(SMALL, pad=(60, 0, 60, 0), name="boat", models=models)[1]
    assert [bool(hole.new_object) for hole in made.holes] == [True, False]
    assert "already 4:3" in extend(SMALL, aspect="4:3", models=models).notes[0]


def test_the_command_and_the_node_extend(imcomplete, node):  # noqa: F811
    assert imcomplete("extend lake.png -o out --pad 0,16,0,0") == 0
    assert np.array_equal(read("out/lake.png")[24:], LAKE[8:])
    made = node("Extend", image=torch.from_numpy(SMALL)[None] / 255)
    assert (
        made.image.shape == (1, 120, 213, 3) and made.changed[0, :, :26].all() and not made.changed[0, :, 30:180].any()
    )


def scene_with(whole, hole, category):
    """Sky above grass, and an object of which the scene knows only what the hole leaves."""
    labels, seen = np.where(np.indices(hole.shape)[0] < 100, SKY, GRASS).astype(np.uint8), whole & ~hole
    labels[seen], labels[hole] = category, 0
    instance = Instance(category, 0.9, box := Box.around(seen), seen[box.slices].astype(np.float32))
    return Scene(hole.shape, labels, (instance,), find_holes(hole), ())


def oval(centre, axes):
    return cv2.ellipse(np.zeros((300, 400), np.uint8), centre, axes, 0, 0, 360, (1,), cv2.FILLED).view(bool)


def test_a_hole_inside_an_object_is_that_object_and_one_around_it_is_not(models):
    whole, inside = oval((200, 130), (150, 60)), oval((180, 130), (50, 30))
    assert (complete_background(scene_with(whole, inside, HORSE), models)[inside] == HORSE).all()
    around = complete_background(scene_with(whole, ~whole, HORSE), models)
    assert (around[~oval((200, 130), (175, 85))] == HORSE).mean() < 0.05


def test_an_object_that_a_margin_cuts_goes_on_into_it(models):
    whole, margin = oval((200, 150), (45, 130)), rectangle((300, 400), 0, 200, 400, 300)
    made = (complete_background(scene_with(whole, margin, PERSON), models) == PERSON) & margin
    assert made[whole & margin].mean() > 0.8 and not made[:, :120].any() and not made[:, 280:].any()


def test_a_drawing_is_not_prompted_with_guesses_but_a_photo_has_its_words(models):
    drawn = plan(bubble(), rectangle((400, 400), 150, 80, 260, 220), name="none", models=models)
    assert {segment.prompt for segment in drawn.holes[0].segments} == {"background"}
    photo = read_sample("photographer")[0]
    lawn = plan(photo, rectangle(photo.shape[:2], 410, 340, 495, 440), name="none", models=models)
    assert lawn.holes[0].segments[0].prompt != "background"


def test_a_removal_looks_once_for_what_goes_and_what_stays(models, monkeypatch):
    looks, forward = [], detector.Detector.forward
    monkeypatch.setattr(detector.Detector, "forward", lambda *given: looks.append(1) or forward(*given))
    photo = read_sample("photographer")[0]
    man = next(each.box for each in detector.detect(photo / np.float32(255), models) if each.category == PERSON)
    made = plan_background(photo, find_holes(rectangle(photo.shape[:2], *man)), models)
    assert "person" in made.avoid and made.erases and len(looks) == 2
