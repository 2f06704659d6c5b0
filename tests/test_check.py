"""The check and its retries, with a detector that scores an area by how red it is."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from plans import GRASS, HORSE, PERSON, hole_of, plan_of, rectangle

from imcomplete_core.image.canvas import Canvas, Layer
from imcomplete_core.image.geometry import Box
from imcomplete_core.image.masks import components
from imcomplete_core.painting import check
from imcomplete_core.perception import inspection
from imcomplete_core.perception.detector import Detection
from imcomplete_core.values import Result

SIZE = (200, 400)
BLACK = np.zeros((*SIZE, 3), np.uint8)
HOLES = [rectangle(SIZE, left, 50, left + 100, 150) for left in (30, 250)]
HORSES = [rectangle(SIZE, left, 80, left + 40, 130) for left in (60, 280)]


@pytest.fixture(autouse=True)
def red_horses(monkeypatch):
    def detect(photo, models, threshold, side):
        red = photo[..., 0]
        return [Detection(HORSE, float(red[part.box.slices].max()), part.box) for part in components(red >= threshold)]

    monkeypatch.setattr(inspection, "detect", detect)


def two_horses(prompt="horse"):
    layers = zip(HOLES, HORSES, strict=True)
    return plan_of(SIZE, *(hole_of((GRASS, "grass", hole), (HORSE, prompt, horse)) for hole, horse in layers))


def painter(*reds):
    """Paints each hole's last segment with the next level of red, and records its calls."""
    levels, calls = iter(reds), []

    def paint(picture, plan, seeds):
        calls.append((plan, *seeds))
        canvas = Canvas(picture)
        for hole in plan.holes:
            canvas.put(Layer(Box.of(SIZE), np.full((1, 1, 3), next(levels), np.float32), hole.segments[-1].region))
        return [Result(canvas.picture, canvas.changed)]

    return paint, calls


def paint_checked(plan, paint, models, seed=0, retries=0):
    return check.checked(paint(BLACK, plan, [seed])[0], plan, paint, models, seed, retries)


def test_a_missing_object_is_reported_and_not_retried_unless_allowed():
    paint, calls = painter(0.9, 0.2)
    result, verdicts = paint_checked(two_horses(), paint, None)
    assert [verdict.passed for verdict in verdicts] == [True, False] and len(calls) == 1
    assert result.notes == ("The horse at the right did not appear clearly (detector score 0.20).",)


def test_only_the_failed_object_is_repainted_until_it_passes():
    paint, calls = painter(1.0, 0.2, 0.4, 0.8)
    result, verdicts = paint_checked(two_horses(), paint, None, 2**64 - 1, retries=5)
    assert all(verdict.passed for verdict in verdicts) and not result.notes
    assert len({seed for _, seed in calls}) == len(calls) == 3
    repainted = calls[1][0].hidden()
    assert repainted[HORSES[1]].all() and repainted.sum() < 1.3 * HORSES[1].sum()
    assert [int(result.picture[horse].mean()) for horse in HORSES] == [255, 204]


def test_each_hole_keeps_its_best_attempt():
    paint, _ = painter(0.4, 0.2, 0.2, 0.6, 0.1, 0.4)
    result, verdicts = paint_checked(two_horses(), paint, None, retries=2)
    assert [verdict.score for verdict in verdicts] == pytest.approx([0.4, 0.6])
    assert [int(result.picture[horse].mean()) for horse in HORSES] == [102, 153]
    assert np.array_equal(result.changed, HORSES[0] | HORSES[1])


def test_a_removed_object_that_comes_back_is_painted_out():
    plan = plan_of(SIZE, hole_of((GRASS, "grass", HOLES[0]), new=False), avoid=("horse",))
    assert "The horse at the left is still seen" in paint_checked(plan, painter(0.9)[0], None)[0].notes[0]
    result, verdicts = paint_checked(plan, painter(0.9, 0.0)[0], None, retries=3)
    assert verdicts[0].passed and not result.picture.any()


def test_a_neighbour_that_reaches_into_the_hole_is_not_the_removed_object():
    picture = BLACK.copy()
    picture[60:140, 110:200] = 255
    plan = plan_of(SIZE, hole_of((GRASS, "grass", HOLES[0]), new=False), avoid=("horse",))
    assert check.check_result(picture, plan, None)[0].passed


def test_another_class_does_not_count_and_unknown_words_are_not_judged():
    picture = np.where(HORSES[0][..., None], np.uint8(255), BLACK)
    person = plan_of(SIZE, hole_of((GRASS, "grass", HOLES[0]), (PERSON, "person", HORSES[0])))
    assert not check.check_result(picture, person, None)[0].passed
    assert check.check_result(picture, two_horses("a white horse"), None)[0].passed
    assert check.check_result(picture, two_horses("a brown pony in a field"), None)[0].passed
    unknown = two_horses("unicorn statue")
    assert check.check_result(picture, unknown, None) == ()
    assert check.check_report(unknown, ()).lines[0].startswith('Did not check "unicorn statue"')


def test_a_fill_with_nothing_to_look_for_is_not_called_checked():
    plan = plan_of(SIZE, hole_of((GRASS, "grass", HOLES[0]), new=False))
    (said,) = paint_checked(plan, painter(0.9)[0], None)[0].report.lines
    assert said.startswith("Did not check the result")


def test_a_removal_by_name_is_checked_outside_its_holes_too(monkeypatch):
    boxes = [Box(200, 10, 220, 60), Box(300, 10, 320, 60), Box(350, 10, 390, 90)]
    seen = [Detection(PERSON, 0.9, box) for box in (*boxes, boxes[0].shifted(1, 1), Box(40, 60, 80, 140))]
    seen += [Detection(HORSE, 0.9, Box(0, 0, 9, 9)), Detection(PERSON, 0.4, Box(0, 0, 9, 9))]
    monkeypatch.setattr(check, "Survey", lambda *_: SimpleNamespace(all_detections=lambda: seen))
    marked = plan_of(SIZE, hole_of((GRASS, "grass", HOLES[0]), new=False), avoid=("person",))
    assert paint_checked(marked, painter(0)[0], None)[0].report.lines == ("Checked that the person is gone.",)
    named = replace(marked, absent=("person",), spared=(boxes[2],))
    result, verdicts = paint_checked(named, painter(0)[0], None, retries=2)
    assert [verdict.passed for verdict in verdicts] == [True, False]
    assert result.report.lines == result.notes and result.notes[0].startswith("The detector still sees 2 people.")
