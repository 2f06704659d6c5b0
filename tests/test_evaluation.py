import json

import numpy as np
import pytest
import torch
import torchvision
import transformers as T
from PIL import Image
from toy_coco import GRASS, SKY, write_toy_data

from imcomplete_core.cli.main import main
from imcomplete_core.evaluation import layouts, metrics, objects
from imcomplete_core.evaluation.cases import make_cases
from imcomplete_core.evaluation.objects import calibration_error
from imcomplete_core.evaluation.report import mean_interval, ratio_interval
from imcomplete_core.evaluation.silhouettes import intricacy
from imcomplete_core.image.geometry import Box
from imcomplete_core.image.regions import union
from imcomplete_core.planning import planner
from imcomplete_core.samples import read_sample
from imcomplete_core.values import Candidate, Guess, Scene


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return write_toy_data(tmp_path_factory.mktemp("data"))


def measured(task, data, out, *options):
    assert main(["evaluate", task, "--data", str(data), "-o", str(out), "--limit", "2", *options]) == 0
    return json.loads((out / f"{task}.json").read_text())


def test_intervals_match_the_binomials():
    figure = mean_interval([1] * 300 + [0] * 200)
    assert figure == pytest.approx((0.6, 0.557, 0.643, 500), abs=0.006)
    assert ratio_interval([1, 2, 3], [2, 4, 6])[:3] == pytest.approx((0.5, 0.5, 0.5))


def test_calibration_error():
    assert calibration_error(np.array([(0.75, 1), (0.75, 1), (0.75, 1), (0.75, 0)])) == 0
    assert calibration_error(np.array([(1.0, 0), (0.25, 1)])) == pytest.approx(0.875)


def test_a_disc_has_the_least_intricate_outline():
    disc = np.hypot(*np.mgrid[-100:100, -100:100]) < 100
    assert intricacy(disc) == pytest.approx(2 * np.pi**0.5, rel=0.07)


@pytest.mark.parametrize("protocol", ["all", "paper"])
def test_a_case_hides_its_whole_object(protocol, data, models):
    cases = list(make_cases(data, protocol, "val", None, models))
    assert len(cases) == 4
    for case in cases:
        assert (case.masked()[case.box.slices] == 128).all() and not case.hidden().all()
        assert protocol == "all" or 0.09 <= case.box.area / Box.of(case.photo.shape).area <= 0.52


def test_unlabelled_photos_are_labelled_by_the_detector(tmp_path, models):
    Image.fromarray(read_sample("coffee")[0]).save(tmp_path / "cup.JPG")
    assert 47 in [case.category for case in make_cases(tmp_path, "unlabelled", "val", None, models)]


def test_the_planning_tasks_report_figures_and_sheets(data, tmp_path):
    assert measured("objects", data, tmp_path)['always "person"'] == {"value": 0, "low": 0, "high": 0, "cases": 2}
    assert measured("silhouettes", data, tmp_path)["looks like its class, real outline"]["value"] == 1
    assert {path.name for path in tmp_path.glob("*.png")} == {"silhouettes.png"}


def test_the_papers_protocol_is_also_scored_among_its_own_classes(data, tmp_path, monkeypatch):
    ranked = tuple(Candidate(name, 0.3) for name in ("zebra", "bus", "sports ball"))
    monkeypatch.setattr(objects, "read_scene", lambda *_: None)
    monkeypatch.setattr(objects, "guess_objects", lambda *_: [Guess(ranked, 0, "")])
    figures = measured("objects", data, tmp_path, "--protocol", "paper", "--limit", "4")
    assert figures["right first"]["value"] == 0 and figures["right first, of the 30 classes alone"]["value"] == 0.5


def test_layouts_are_scored_beside_the_nearest_label(tmp_path, monkeypatch):
    data = write_toy_data(tmp_path / "data")
    truth = np.repeat(np.uint8([[0], [3]]), 48, 0).repeat(128, 1)
    for path in (data / "stanford/val").glob("*.png"):
        Image.fromarray(truth).save(path)

    def read(picture, holes, *_, **__):
        labels = np.where(truth, np.uint8(GRASS), np.uint8(SKY)) * ~union(holes, Box.of(truth.shape))
        return Scene(truth.shape, labels, (), tuple(holes), (np.zeros((6, 384)),))

    monkeypatch.setattr(layouts, "read_scene", read)
    figures = measured("layouts", data, tmp_path)
    assert figures["wrong in the hole"]["value"] < 0.1 and figures["wrong in the hole, nearest label"]["value"] < 0.1
    monkeypatch.setattr(planner, "complete_background", lambda scene, _: np.full_like(scene.labels, 155))  # Sea.
    figures = measured("layouts", data, tmp_path)
    assert figures["wrong in the hole"]["value"] == 1 and figures["wrong in the hole, nearest label"]["value"] < 0.1


def test_completion_compares_methods_and_says_what_it_cannot_measure(data, tmp_path, pack):
    from standins import write_diffusers_folder

    write_diffusers_folder(tmp_path / "checkpoint")
    options = ["--checkpoint", str(tmp_path / "checkpoint"), "--metrics", "clip", "feature-distance", "dino-frechet"]
    figures = measured("completion", data, tmp_path, *options, "--methods", "stable", "unprompted", "oasis", "truth")
    assert figures["clip"].startswith("not measured: give --captions")
    assert figures["truth: feature-distance"]["value"] == pytest.approx(0, abs=1e-6)
    assert figures["truth: dino-frechet"] == pytest.approx(0, abs=0.1)
    for method in ("stable", "unprompted", "oasis"):
        assert figures[f"{method}: feature-distance"]["value"] > 0.05 and figures[f"{method}: dino-frechet"] > 1


def test_lpips_runs_on_a_random_vgg(data, models, monkeypatch):
    vgg16 = torchvision.models.vgg16
    monkeypatch.setattr(torchvision.models, "vgg16", lambda **options: vgg16(weights=None, init_weights=False))
    case, metric = next(make_cases(data, "all", "val", 1, models)), metrics.lpips(models)
    metric.add(case, case.photo)
    metric.add(case, case.masked())
    assert metric.values[0] == 0 < metric.values[1]


def tokenizer(kind, folder):
    (folder / "vocab.txt").write_text("\n".join(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "red", "bus"]))
    return kind(str(folder / "vocab.txt"))


def test_clip_scores_a_region_against_a_models_caption(data, models, tmp_path):
    torch.manual_seed(0)
    small = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2}
    vision = small | {"image_size": 32, "patch_size": 16}
    text = small | {"vocab_size": 7, "bos_token_id": 2, "eos_token_id": 3, "pad_token_id": 0}
    words = tokenizer(T.BertTokenizer, tmp_path)
    T.CLIPModel(T.CLIPConfig(text_config=text, vision_config=vision)).save_pretrained(tmp_path / "clip")
    pictures = T.CLIPImageProcessor(size={"shortest_edge": 32}, crop_size=32)
    T.CLIPProcessor(pictures, words).save_pretrained(tmp_path / "clip")
    blip = T.BlipConfig(text_config=text | {"sep_token_id": 3}, vision_config=vision)
    T.BlipForConditionalGeneration(blip).save_pretrained(tmp_path / "blip")
    T.BlipProcessor(T.BlipImageProcessor(size={"height": 32, "width": 32}), words).save_pretrained(tmp_path / "blip")

    case, caption = next(make_cases(data, "all", "val", 1, models)), metrics.captioner(models, str(tmp_path / "blip"))
    assert set(caption(case).split()) <= {"red", "bus"}
    metric = metrics.clip_score(models, caption, str(tmp_path / "clip"))
    model = models.get(str(tmp_path / "clip"), None)
    for sign in (1, -1):
        model.text_projection.weight.mul_(sign)
        metric.add(case, case.photo)
    assert min(metric.values) == 0 < max(metric.values) <= 2.5
