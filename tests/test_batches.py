"""Batches in the nodes: which picture gets which mask, line and plan, and how the report and the bar count them."""

import pytest
import torch
from plans import rectangle
from test_artist_input import HOLE, IMAGE, MASK, SKY, mask_of

BOTH = torch.cat([IMAGE, IMAGE.flip(1)])
UNPAINTED = torch.zeros(1, 64, 64)
SPECK = rectangle(HOLE.shape, 300, 200, 306, 206)


def test_masks_that_batch_masks_shrank_are_refused_with_the_cure(node):
    from comfy_extras.nodes_post_processing import batch_masks

    shrunk = batch_masks([UNPAINTED, MASK])
    for name in ("Complete", "Remove", "ReadScene"):
        with pytest.raises(ValueError, match=r"Batch Masks.*Combine Masks"):
            node(name, image=BOTH, mask=shrunk)
    assert node("ReadScene", image=BOTH[:, :64, :64], mask=shrunk).scene[1].holes
    cured = node("CombineMasks", masks={"mask0": UNPAINTED, "mask1": MASK}).batch
    assert torch.equal(cured, mask_of(HOLE & False, HOLE))


def test_three_masks_make_one_picture_with_all_three(node):
    merged = node(
        "CombineMasks", masks={"mask0": mask_of(HOLE, SKY), "mask1": UNPAINTED, "mask2": mask_of(SPECK)}
    ).merged
    result = node("Complete", image=IMAGE, mask=merged, object="none", check=False)
    assert len(result.image) == 1 and result.changed[0][HOLE | SKY | SPECK].all() and "Filled 3 holes" in result.report


def test_variations_stay_with_their_pictures_and_plans(node):
    result = node("Complete", image=BOTH, mask=mask_of(SPECK), variations=2, check=False)
    previews = node("PreviewPlan", image=BOTH, plan=result.plan).preview
    assert len(result.image) == len(previews) == 4
    assert torch.allclose(previews[:, :100], BOTH.repeat_interleave(2, 0)[:, :100], atol=0.01)
    assert node("CheckResult", image=result.image, plan=result.plan[::2]).ui["passed"] == [True] * 4
    with pytest.raises(ValueError, match="2 pictures and 3 plans"):
        node("PreviewPlan", image=BOTH, plan=result.plan[:3])


@pytest.fixture(scope="module")
def scene(node):
    return node("ReadScene", image=IMAGE, mask=MASK).scene


@pytest.mark.parametrize(
    ("text", "count", "expected"),
    [("\ndog", 2, "?,dog"), ("dog\n", 2, "dog,?"), ("dog\n", 1, "dog"), ("dog", 2, "dog,dog"), ("\r\ndog", 1, "?,dog")],
)
def test_a_blank_line_of_object_takes_the_guess(node, scene, text, count, expected):
    guess = node("PredictObject", scene=scene).object
    assert guess != "dog"
    named = node("PredictObject", scene=scene * count, object=text).object
    assert named.splitlines() == expected.replace("?", guess).split(",")


def test_fields_that_take_a_line_a_picture_can_hold_several(pack):
    (file,) = pack("nodes.plan_files").LoadPlan.define_schema().inputs
    assert file.multiline and pack("nodes.options").object_input().multiline


def test_a_report_counts_pictures_from_one(pack):
    report = pack("nodes.convert").report
    assert report([["A.", "B."]]) == "A.\nB."
    text = report([["Same.", "A."], ["Same."], ["B.", "Same.", "C."]])
    assert text == "All 3 pictures: Same.\nPicture 1 of 3: A.\nPicture 3 of 3: B. C."


@pytest.mark.parametrize("name", ["Complete", "Remove"])
def test_the_bar_fills_once_over_all_pictures_variations_and_checks(node, monkeypatch, name):
    shares = []
    monkeypatch.setattr("comfy.utils.ProgressBar.update_absolute", lambda bar, at, *_: shares.append(at / bar.total))
    node(name, image=BOTH, mask=mask_of(SPECK), variations=3)
    assert shares == sorted(shares) and shares.count(1) == 1 and len(set(shares)) > 6
