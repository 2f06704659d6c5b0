"""The reshape nodes, run in this process."""

import numpy as np
import pytest
import torch
from templates import read_graph
from test_reshape import BLUE, RED, off_by, red_on_blue

from imcomplete_core.samples import read_sample

PICTURE, OLD, NEW = red_on_blue((240, 320))
TEXTURED = np.clip(PICTURE / 255 + np.random.default_rng(0).normal(0, 0.03, PICTURE.shape), 0, 1)


def tensor(*arrays):
    return torch.from_numpy(np.stack(arrays)).float()


@pytest.mark.parametrize(("method", "says"), [("auto", "Warped"), ("contour", "contour network")])
def test_the_stages_give_what_the_one_node_gives(node, method, says):
    image = tensor(TEXTURED)
    given = {"image": image, "old_outline": tensor(OLD), "method": method}
    whole = node("Reshape", **given, new_outline=tensor(NEW))
    edit = node("EditOutline", **given, grow=tensor(NEW), shrink=tensor(OLD & ~NEW))
    assert torch.equal(edit.inclusion, tensor(NEW)) and torch.equal(edit.adjusted, tensor(OLD ^ NEW))
    staged = node("RenderContour", cues=node("CompleteCues", image=image, edit=edit.edit).cues)
    assert torch.equal(staged.image, whole.image) and torch.equal(staged.changed, whole.changed)
    assert says in whole.report and staged.report == whole.report
    assert torch.equal(node("PreviewEdit", image=image, edit=edit.edit).preview, whole.preview)
    assert node("PlanFinish", image=image, edit=whole.edit).plan[0].hidden()[OLD ^ NEW].all()


def test_wired_cues_are_completed_and_rendered(node):
    image = tensor(PICTURE / 255)
    edit = node("EditOutline", image=image, old_outline=tensor(OLD), new_outline=tensor(NEW), method="contour").edit
    structure, depth = node("StructureImage", image=image).structure, node("EstimateDepth", image=image).depth
    assert structure.shape == depth.shape == image.shape
    cues = node("CompleteCues", image=image, edit=edit, structure=structure, depth=depth)
    assert np.allclose(cues.structure[0, 120, 230] * 255, RED, atol=25)
    painted = node("RenderContour", cues=cues.cues).image[0].numpy() * 255
    assert off_by(painted, NEW & ~OLD, RED) <= 2 and off_by(painted, OLD & ~NEW, BLUE) <= 2


def test_one_picture_goes_with_each_outline_and_an_unpainted_one_changes_nothing(node):
    image = tensor(TEXTURED)
    result = node("Reshape", image=image, old_outline=tensor(OLD), new_outline=tensor(NEW, NEW & False))
    assert result.changed[0].any() and torch.equal(result.image[1], image[0])
    assert "Picture 2 of 2: The new outline is empty" in result.report


def test_an_offset_moves_the_whole_outline(node):
    painted = node("Reshape", image=tensor(PICTURE / 255), old_outline=tensor(OLD), offset=-10).image[0].numpy()
    assert abs((painted[120, :, 0] > 0.5).sum() - (OLD[120].sum() - 20)) <= 1


def test_a_batch_goes_on_past_an_unpainted_old_outline(node):
    image, outlines = tensor(TEXTURED), tensor(OLD & False, OLD)
    whole = node("Reshape", image=image, old_outline=outlines, offset=5)
    assert torch.equal(whole.image[0], image[0]) and whole.changed[1].any()
    assert whole.report.startswith("Picture 1 of 2: The old outline is empty")
    edit = node("EditOutline", image=image, old_outline=outlines, offset=5).edit
    assert torch.equal(node("RenderContour", cues=node("CompleteCues", image=image, edit=edit).cues).image, whole.image)
    assert [len(plan.holes) for plan in node("PlanFinish", image=image, edit=edit).plan] == [0, 1]


def test_another_pictures_edit_is_refused(node):
    image = tensor(TEXTURED)
    edit = node("EditOutline", image=image, old_outline=tensor(OLD), offset=5).edit
    with pytest.raises(ValueError, match=r"320x240.*100x100"):
        node("CompleteCues", image=image[:, :100, :100], edit=edit)


def test_a_batch_goes_on_past_a_picture_without_the_named_object(node):
    coffee = read_sample("coffee")[0] / 255
    image = tensor(np.full_like(coffee, 0.5), coffee)
    result = node("Reshape", image=image, name="cup", scale=1.1)
    assert torch.equal(result.image[0], image[0]) and result.changed[1].mean() > 0.05
    first, second = result.report.splitlines()
    assert "Found no cup" in first and "Warped" in second


@pytest.mark.parametrize("name", ["reshape", "reshape-stage-by-stage", "move-an-object", "add-an-object"])
def test_a_template_has_no_sample_mask_that_would_stay_on_the_artists_photo(name):
    kinds = [node["class_type"] for node in read_graph(name).values()]
    assert kinds.count("LoadImage") == kinds.count("ImageCompare") == 1
