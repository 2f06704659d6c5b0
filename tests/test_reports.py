"""What a report says of a plan and of its painting, and what a plan's preview shows."""

from dataclasses import replace

import numpy as np
import pytest
from plans import GRASS, HORSE, PERSON, SKY, hole_of, meadow, plan_of, rectangle
from standins import FlatInpainter

from imcomplete_core.errors import ImCompleteError
from imcomplete_core.image import lettering
from imcomplete_core.jobs.complete import plan_completion
from imcomplete_core.jobs.paint import Painter, paint
from imcomplete_core.painting.prompts import Style
from imcomplete_core.painting.reach import beyond_reach
from imcomplete_core.planning.assemble import with_prompts
from imcomplete_core.planning.preview import draw_plan
from imcomplete_core.planning.summary import describe_plan
from imcomplete_core.samples import read_sample
from imcomplete_core.values import Report

PHOTO, PLAIN = meadow(prompts=("sky", "grass", "horse"))
SIZE = (300, 400)
HOLE, OBJECT = rectangle(SIZE, 100, 80, 300, 240), rectangle(SIZE, 120, 100, 280, 220)


def report_of(plan, models, **painter):
    return paint(PHOTO, plan, painter=Painter(check=False, **painter), models=models)[0].report


def test_a_report_says_what_was_planned_drafted_or_painted(models):
    assert describe_plan(PLAIN).lines == ("Planned a horse in front of sky and grass.",)
    assert report_of(PLAIN, models).lines == ("Drafted a horse in front of sky and grass.",)
    worded = with_prompts(PLAIN, {"sky": "stormy sky", "object": "a red horse"})
    painted = report_of(worded, models, inpainter=FlatInpainter())
    assert painted.done[0] == 'Painted "a red horse" in front of "stormy sky" and grass.' and not painted.notes


def test_the_jobs_own_sentences_come_first_and_holes_are_told_apart():
    corner, side = rectangle(SIZE, 0, 0, 40, 40), rectangle(SIZE, 340, 120, 400, 180)
    holes = [
        hole_of((GRASS, "grass", HOLE), (PERSON, "person", OBJECT), new=False),
        hole_of((SKY, "sky", corner), new=False),
    ]
    plan = replace(plan_of(SIZE, *holes, hole_of((HORSE, "horse", side))), report=Report(done=("Removed 1 dog.",)))
    assert describe_plan(with_prompts(plan, {})).done == (
        "Removed 1 dog.",
        "Planned a horse at the right.",
        "Planned to fill 2 holes with the rest of the person, grass and sky.",
    )


def test_the_built_in_painter_claims_no_prompt(models):
    worded = with_prompts(PLAIN, {"sky": "lava", "object": "a red horse"})
    report = report_of(worded, models, style=Style("oil painting"))
    assert report.done == ("Drafted a horse in front of sky and grass.",)
    assert 'Did not paint "lava" or "a red horse"' in report.skipped[0] and '"oil painting"' in report.skipped[1]
    assert not report_of(with_prompts(PLAIN, {"object": "pony"}), models).notes
    unsure = with_prompts(PLAIN, {"sky": "background"})
    assert report_of(unsure, models).lines == ("Drafted a horse in front of grass and other background.",)


def test_a_large_fill_in_busy_surroundings_is_doubted(models):
    lake = np.ascontiguousarray(read_sample("lake")[0][200:, :400])
    large, fence = rectangle(SIZE, 60, 40, 340, 260), np.indices(SIZE)[1] % 9 < 3

    def doubted(photo, mask):
        return bool(beyond_reach(photo, plan_of(SIZE, hole_of((GRASS, "grass", mask), new=False))).doubted)

    assert doubted(lake, large) and not (doubted(lake // 20, large) or doubted(lake, OBJECT) or doubted(lake, fence))
    plan = plan_of(SIZE, hole_of((GRASS, "grass", large), new=False))
    assert "51% of the frame" in paint(lake, plan, painter=Painter(check=False), models=models)[0].notes[0]


def test_an_object_of_no_class_needs_a_checkpoint(models):
    hole = rectangle(PLAIN.size, 30, 30, 90, 70)
    plan = plan_of(PLAIN.size, hole_of((0, "lighthouse", hole)))
    with pytest.raises(ImCompleteError, match=r'"lighthouse".*Use a checkpoint'):
        report_of(plan, models)
    assert report_of(plan, models, inpainter=FlatInpainter()).done[0] == 'Painted "lighthouse".'


def test_a_prompt_for_an_absent_segment_is_reported():
    (note,) = with_prompts(PLAIN, {"Sea": "lava", "Sky": "dusk", "ponies": "a foal"}).report.notes
    assert note == 'Did not use the prompt for "Sea": the segments are "sky", "grass" and "horse".'


def test_a_faint_stroke_and_an_empty_silhouette_are_reported(models):
    photo, hole = read_sample("lake")
    mask = hole + np.float32(0.06) * rectangle(hole.shape, 260, 70, 400, 180)
    notes = plan_completion(photo, mask, name="boat", silhouette=hole & False, models=models).report.notes
    assert len(notes) == 2 and '"boat"' in notes[0] and "silhouette is empty" in notes[0] and "stroke" in notes[1]


def preview(prompt, category=HORSE, new=True):
    plan = plan_of(SIZE, hole_of((GRASS, "grass", HOLE), (category, prompt, OBJECT), new=new))
    return draw_plan(np.full((*SIZE, 3), 200, np.uint8), plan)


@pytest.mark.parametrize("new", [False, True])
def test_a_segment_of_no_class_is_previewed_and_reworded(new):
    assert not np.array_equal(preview("object", 0, new), preview("vase", 0, new))
    plan = with_prompts(plan_of(SIZE, hole_of((0, "object", OBJECT), new=new)), {"object": "vase"})
    assert '"vase"' in describe_plan(plan).done[0]


def test_no_label_covers_the_new_object():
    labelled, bare = preview("a horse with a very long name"), preview("")
    assert len(np.unique(labelled[104:216, 124:276].reshape(-1, 3), axis=0)) == 1 and (labelled != bare).any()


def test_labels_are_never_drawn_as_boxes(monkeypatch):
    for text, other in (("château", "chãteau"), ("溶岩", "東京")):
        drawn = lettering.lettered(text, 12, "horse")[0] == text
        assert np.array_equal(preview(text), preview(other)) != drawn
    monkeypatch.setattr(lettering, "_FILES", ())
    assert np.array_equal(preview("château"), preview("chateau")) and np.array_equal(preview("溶岩"), preview("horse"))
