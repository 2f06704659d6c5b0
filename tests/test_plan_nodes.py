"""Save Plan and Load Plan, and that a plan is painted only on its own photo."""

import io
import json
import os
from datetime import datetime
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from test_artist_input import HOLE, IMAGE, LAKE, MASK, SKY, image_of

from imcomplete_core.image.fingerprint import fingerprint
from imcomplete_core.image.regions import Region


@pytest.fixture(scope="module")
def plan(node):
    scene = node("ReadScene", image=IMAGE, mask=MASK).scene
    return node("PlanAlternatives", image=IMAGE, scene=scene, object="boat", count=1).plans


@pytest.fixture
def folders(pack):
    import folder_paths

    return Path(folder_paths.get_input_directory()), Path(folder_paths.get_output_directory())


def test_a_saved_plan_paints_the_same_picture(node, plan, folders):
    plan = node("EditPrompts", plan=plan, prompts='object: "舟", =1+1').plan
    names = [node("SavePlan", plan=plan * 2, filename_prefix="été/plan").files for _ in range(2)]
    assert len({*"\n".join(names).splitlines()}) == 4
    loaded = node("LoadPlan", file=names[1]).plan
    assert len(loaded) == 2 and loaded[0].holes[0].candidates == plan[0].holes[0].candidates
    assert loaded[0].holes[0].new_object.prompt == '"舟", =1+1'
    first, second = (node("PaintBuiltin", image=IMAGE, plan=own[:1], check=False).image for own in (plan, loaded))
    assert torch.equal(first, second)

    stored = next(folders[1].glob("été/*")).read_text(encoding="utf-8")
    for damaged in (stored[:-50], "[]", json.dumps(json.loads(stored) | {"width": 100})):
        (folders[0] / "damaged.plan.json").write_text(damaged, encoding="utf-8")
        with pytest.raises(ValueError, match=r"damaged\.plan\.json"):
            node("LoadPlan", file="damaged")


def test_a_plan_refuses_another_photo_of_its_size(node, plan):
    loaded = node("LoadPlan", file=node("SavePlan", plan=plan).files).plan
    for own in (plan, loaded):
        with pytest.raises(ValueError, match="made from another picture"):
            node("PaintBuiltin", image=IMAGE.flip(2), plan=own)


def test_a_plan_takes_its_photo_finished_compressed_graded_or_edited(node, plan):
    def painted(image):
        return node("PaintBuiltin", image=image, plan=plan, check=False)

    Image.fromarray(LAKE).save(file := io.BytesIO(), "JPEG", quality=40)
    finished = painted(IMAGE).image
    for image in (finished, image_of(np.asarray(Image.open(file))), 0.7 * IMAGE + 0.05):
        assert "differs" not in painted(image).report
    assert "differs" in painted(IMAGE * ~torch.from_numpy(SKY)[..., None]).report
    assert "boat" in node("CheckResult", image=finished, plan=plan).report


def test_a_fingerprint_keeps_nothing_of_what_was_hidden():
    holes = [Region.of(HOLE)]
    assert fingerprint(LAKE, holes) == fingerprint(LAKE * ~HOLE[..., None], holes) != fingerprint(LAKE, [])


def test_of_two_plans_with_one_name_the_newer_is_read(node, pack, plan, folders):
    for folder, words in zip(folders, ("old", "new"), strict=True):
        saved = node("SavePlan", plan=node("EditPrompts", plan=plan, prompts=f"object: {words}").plan).ui["text"][0]
        (folders[1] / saved).rename(folder / "twin.plan.json")
    os.utime(folders[0] / "twin.plan.json", (1, 1))
    for name, words, folder in (("twin", "new", "output"), ("twin.plan.json [input]", "old", "input")):
        loaded = node("LoadPlan", file=f"\n{name}\n")
        assert loaded.plan[0].holes[0].new_object.prompt == words and f"[{folder}]" in loaded.ui["text"][0]
    listed = pack("nodes.plan_files").saved_plans()
    assert (listed[0], listed[-1]) == ("twin.plan.json [output]", "twin.plan.json [input]")


def test_the_prefix_takes_a_date(node, plan):
    days = [datetime.now()]
    name = node("SavePlan", plan=plan, filename_prefix="%date:yyyy-MM-dd%/%date:d.M.yy%_%width%").files
    days.append(datetime.now())
    assert name in {f"{day:%Y-%m-%d}/{day.day}.{day.month}.{day:%y}_500_00001_.plan.json [output]" for day in days}


@pytest.mark.parametrize("name", ["../outside", "a/../../outside", "{}/outside", "link/outside", "%date:..%/outside"])
def test_no_file_name_leaves_the_hosts_folders(node, plan, folders, tmp_path, name):
    (link := folders[1] / "link").unlink(missing_ok=True)
    link.symlink_to(tmp_path)
    with pytest.raises(ValueError, match="leads outside"):
        node("SavePlan", plan=plan, filename_prefix=name.format(tmp_path))
    with pytest.raises(ValueError, match=r"leads outside|There is no %date"):
        node("LoadPlan", file=name.format(tmp_path))
    assert not list(tmp_path.iterdir())
