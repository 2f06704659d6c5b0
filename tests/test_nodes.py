"""The stage, export and file nodes, run in this process."""

import gc
import shutil
import weakref
from pathlib import Path

import numpy as np
import pytest
import torch
from help_pages import PAGES, page
from standins import comfy_checkpoint, comfy_control_net
from test_artist_input import HOLE, IMAGE, MASK, QUICK, SKY, mask_of

from imcomplete_core.loading.weights import SHIPPED
from imcomplete_core.vocabulary.classes import PALETTE


@pytest.fixture(scope="module")
def scene(node):
    return node("ReadScene", image=IMAGE, mask=MASK).scene


@pytest.fixture(scope="module")
def plan(node, scene):
    return node("PlanAlternatives", image=IMAGE, scene=scene, object="boat", count=1).plans


@pytest.fixture
def folders(pack):
    import folder_paths

    return folder_paths


def test_every_node_has_tooltips_and_a_current_help_page(pack):
    schemas = [each.GET_SCHEMA() for each in pack("nodes.extension").NODES]
    assert {path.stem for path in PAGES.iterdir()} == {schema.node_id for schema in schemas}
    for schema in schemas:
        assert schema.node_id.startswith("ImComplete") and all(each.tooltip for each in schema.inputs + schema.outputs)
        stored = (PAGES / f"{schema.node_id}.md").read_text(encoding="utf-8")
        assert stored == page(schema), "Run python tools/help_pages.py"
        assert "| Meaning |" not in stored


def test_the_menu_holds_whole_jobs_and_one_submenu(pack):
    schemas = [each.GET_SCHEMA() for each in pack("nodes.extension").NODES]
    jobs = [schema.node_id for schema in schemas if schema.category == "ImComplete"]
    assert {"ImCompleteComplete", "ImCompleteRemove"} <= set(jobs) and len(jobs) <= 12
    assert all(schema.category.startswith("ImComplete/stages/") for schema in schemas if schema.node_id not in jobs)


@pytest.mark.parametrize("name", ["", "none", "red boat"])
def test_the_stages_give_what_the_one_node_gives(node, name):
    mask = mask_of(HOLE | SKY)
    scene = node("ReadScene", image=IMAGE, mask=mask).scene
    guess = node("PredictObject", scene=scene, object=name)
    silhouette = node("DrawSilhouette", scene=scene, object=guess.object).silhouette
    background = node("CompleteBackground", scene=scene).background
    plan = node("AssemblePlan", scene=scene, background=background, silhouette=silhouette, object=guess.object).plan
    staged = node("PaintBuiltin", image=IMAGE, plan=plan, check=False)
    assert torch.equal(staged.image, node("Complete", image=IMAGE, mask=mask, object=name, check=False).image)
    assert guess.ui["text"][0].count("%") == 10


def test_an_empty_mask_passes_through_every_stage(node):
    scene = node("ReadScene", image=IMAGE, mask=torch.zeros(1, 64, 64))
    inputs = {"scene": scene.scene, "object": node("PredictObject", scene=scene.scene).object}
    silhouette, background = node("DrawSilhouette", **inputs), node("CompleteBackground", scene=scene.scene)
    plan = node("AssemblePlan", **inputs, silhouette=silhouette.silhouette, background=background.background).plan
    assert "mask is empty" in scene.ui["text"][0] and not node("PlanSegments", plan=plan).masks.any()
    assert node("ExplainGuess", image=IMAGE, scene=scene.scene).why.shape == IMAGE.shape
    assert node("PreviewPlan", image=IMAGE, plan=plan).preview.shape == IMAGE.shape
    assert torch.equal(node("PaintBuiltin", image=IMAGE, plan=plan).image, IMAGE)


def test_the_artist_replaces_object_silhouette_and_prompts(node, scene):
    own = torch.zeros_like(MASK)
    own[:, 330:360, 380:420] = 1
    background = node("CompleteBackground", scene=scene).background
    plan = node("AssemblePlan", scene=scene, background=background, silhouette=own, object="brass lantern").plan
    first, *_, last = (segment.prompt for segment in plan[0].holes[0].segments)
    assert last == "brass lantern" and torch.equal(node("PlanMaps", plan=plan).silhouette, own)
    edited = node("EditPrompts", plan=plan, prompts=f"{first}: lava, 溶岩").plan
    assert node("PlanSegments", plan=edited).prompts.startswith("lava, 溶岩\n")


def test_alternatives_follow_the_ranking_and_are_picked_by_index(node, scene):
    three = node("PlanAlternatives", image=IMAGE, scene=scene)
    names = [node("PredictObject", scene=scene, rank=rank).object for rank in range(3)]
    assert [plan.holes[0].new_object.prompt for plan in three.plans] == names and len(set(names)) == 3
    assert len(three.previews) == len(three.ui["images"]) == 3
    assert node("PickPlan", plans=three.plans, index=2).plan == three.plans[2:]
    with pytest.raises(ValueError, match="from 0 to 2"):
        node("PickPlan", plans=three.plans, index=3)
    with pytest.raises(ValueError, match="Pick Plan"):
        node("PlanSegments", plan=three.plans)


def test_a_plan_refuses_another_picture(node, plan):
    for name in ("PaintBuiltin", "PreviewPlan", "CheckResult"):
        with pytest.raises(ValueError, match="picture is 400x500 but the plan is for 500x500"):
            node(name, image=IMAGE[:, :, :400], plan=plan)


def test_segments_come_out_as_masks_segs_and_colours(node, plan):
    out, maps = node("PlanSegments", plan=plan), node("PlanMaps", plan=plan)
    size, segs = out.segs
    assert torch.equal(out.masks.sum(0), MASK[0]) and torch.equal(maps.hole, MASK) and size == (500, 500)
    assert [seg.label for seg in segs] == out.prompts.splitlines() and segs[-1].label == "boat"
    for seg, mask in zip(segs, out.masks, strict=True):
        left, top, right, bottom = seg.crop_region
        assert np.array_equal(seg.cropped_mask, mask[top:bottom, left:right]) and seg.cropped_mask.sum() == mask.sum()
    assert ((maps.colour_map[maps.silhouette > 0] * 255).round() == torch.tensor(PALETTE[9])).all()
    assert torch.equal(node("PlanRemoval", image=IMAGE, mask=out.segs).mask, MASK)
    assert not node("PlanRemoval", image=IMAGE, mask=((500, 500), [])).mask.any()


def test_each_diffusion_option_reaches_the_painter(node, plan):
    inputs = dict(zip(("model", "clip", "vae"), comfy_checkpoint(), strict=True), image=IMAGE, plan=plan)
    inputs |= QUICK | {"steps": 3}
    usual = node("PaintDiffusion", **inputs).image
    changes = {"style": "oil", "negative": "fog", "seed": 1, "steps": 5, "cfg": 2, "sampler": "euler_ancestral"}
    changes |= {"scheduler": "normal", "denoise": 0.3, "object_denoise": 0.3, "context": 3, "size": 128}
    changes |= {"grouping": "sequential", "control_net": comfy_control_net(), "start": 1 - IMAGE, "generator": "spade"}
    for name, value in changes.items():
        assert not torch.equal(node("PaintDiffusion", **inputs | {name: value}).image, usual), name


def test_no_model_name_leaves_the_hosts_folders(node):
    for field in ("segmenter", "depth", "detector", "word_detector"):
        with pytest.raises(ValueError, match="not a hub name"):
            node("LoadModels", weights="shipped", **{field: "../outside"})


def test_own_weights_are_found_in_extra_model_paths(node, pack, scene, folders, tmp_path, monkeypatch):
    from utils.extra_config import load_extra_path_config

    monkeypatch.setitem(folders.folder_names_and_paths, "imcomplete", (folders.get_folder_paths("imcomplete"), set()))
    (tmp_path / "paths.yaml").write_text(f"mine:\n  base_path: {tmp_path}\n  imcomplete: own\n")
    load_extra_path_config(str(tmp_path / "paths.yaml"))
    weights, missing = pack("imcomplete_core.loading.weights"), pack("imcomplete_core.networks.missing")
    network = weights.load_weights(missing.MissingTransformer, SHIPPED / "missing.safetensors")
    for parameter in network.parameters():
        parameter.mul_(0.5)
    weights.save_weights(network, tmp_path / "own/mine.safetensors", "halved", 0)
    (tmp_path / "own/cut.safetensors").write_bytes((SHIPPED / "missing.safetensors").read_bytes()[:9999])

    assert "mine.safetensors" in pack("nodes.files").LoadModels.define_schema().inputs[0].options
    mine = node("LoadModels", weights="mine.safetensors").models
    chained = node("LoadModels", weights="shipped", models=mine).models
    assert node("PredictObject", scene=scene, models=chained).guesses != node("PredictObject", scene=scene).guesses
    with pytest.raises(ValueError, match="cut off"):
        node("LoadModels", weights="cut.safetensors")


def test_offline_a_local_model_loads_and_a_missing_one_says_where_it_goes(node, scene, folders, tmp_path, monkeypatch):
    from huggingface_hub import constants, try_to_load_from_cache

    cached = Path(try_to_load_from_cache("facebook/dinov2-small", "config.json")).parent
    shutil.copytree(cached, tmp_path / "dinov2-small")
    monkeypatch.setitem(folders.folder_names_and_paths, "imcomplete", ([str(tmp_path)], set()))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "empty"))
    with pytest.raises(ValueError, match=r"facebook/detr-resnet-50 \(167 MB\).*huggingface\.co") as error:
        node("ReadScene", image=IMAGE, mask=MASK, models=node("LoadModels", weights="shipped").models)
    assert str(tmp_path / "detr-resnet-50") in str(error.value)


def test_the_host_loads_unloads_and_frees_our_models(node, pack, scene):
    import comfy.model_management as memory

    models = node("LoadModels", weights="shipped").models
    node("PredictObject", scene=scene, models=models)
    assert models.device == memory.get_torch_device()
    (network,) = map(weakref.ref, models._loaded.values())
    assert any(network() in patcher.model.children() for patcher in memory.loaded_models())
    memory.unload_all_models()
    assert not memory.loaded_models()
    del models
    gc.collect()
    assert network() is None
