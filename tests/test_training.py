import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file
from toy_coco import BALL, BUS, write_toy_data

from imcomplete_core.cli.main import main
from imcomplete_core.loading.weights import SHIPPED, load_weights, read_metadata, save_weights
from imcomplete_core.networks.depth import DepthHead
from imcomplete_core.networks.missing import Layout, MissingTransformer
from imcomplete_core.training.command import RECIPES
from imcomplete_core.training.labelling import load_bank
from imcomplete_core.training.provenance import data_note
from imcomplete_core.training.recipe import Source
from imcomplete_core.training.recipes.missing import _grouped, _uncrowded
from imcomplete_core.training.recipes.structure import StructureRecipe
from imcomplete_core.training.simulated_detector import _detected, _reframed, as_seen

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="module")
def arguments(tmp_path_factory):
    folder = tmp_path_factory.mktemp("training")
    data = write_toy_data(folder / "data")
    return ["--data", str(data), "--cache", str(folder / "cache"), "--preset", "tiny", "--batch", "2"]


def log(folder):
    return [json.loads(line) for line in (folder / "log.jsonl").read_text().splitlines()]


@pytest.mark.parametrize("network", RECIPES)
def test_every_recipe_trains_resumes_and_exports(network, arguments, tmp_path):
    brief = ["--set", "checked=8", "--set", "side=64"] if network in ("structure", "contour") else []
    brief += ["--limit", "20"] * (network == "leads")
    for steps in ("1", "2"):
        assert (
            main(["train", network, *arguments, *brief, "--out", str(tmp_path), "--steps", steps, "--checks", "1"]) == 0
        )
    assert [line["step"] for line in log(tmp_path)] == [1, 2]
    assert all(tensor.isfinite().all() for tensor in load_file(tmp_path / f"{network}.safetensors").values())


@pytest.mark.parametrize("positions", ["both", "abs4c", "rel4c", "abs2c", "rel2c", "learnable", "none"])
def test_the_guess_learns_that_a_ball_goes_with_a_bus(positions, arguments, tmp_path):
    options = ["--set", f"positions={positions}", "--set", "looks=0", "--batch", "32", "--rate", "0.03"]
    assert main(["train", "missing", *arguments, *options, "--out", str(tmp_path), "--steps", "60"]) == 0
    assert log(tmp_path)[-1]["first"] == 1


def test_the_bank_labels_objects_that_have_only_a_box(arguments):
    bank = load_bank(Source(Path(arguments[1]), Path(arguments[3]), torch.device("cpu")))
    assert sorted(bank.objects.category.tolist()) == [BUS] * 4 + [BALL] * 4
    buses = bank.objects.pick((bank.objects.category == BUS).nonzero()[:, 0])
    crops = bank.crop(buses.photo, (buses.box[:, :2] + buses.box[:, 2:]) / 2, torch.full((4,), 16.0), 8)
    assert (crops.labels == BUS).all() and (crops.instances == buses.number[:, None, None]).all()
    assert crops.photo[:, 0].min() > 0.6 > 0.3 > crops.photo[:, 1].max()


def test_training_never_sees_an_object_inside_the_hole():
    torch.manual_seed(0)
    boxes = torch.tensor([[0.4, 0.4, 0.6, 0.6], [0.0, 0.0, 0.25, 0.9]]).expand(500, 2, 4)
    hole = torch.tensor([0.3, 0.3, 0.7, 0.7]).expand(500, 4)
    seen = _detected(Layout(torch.full((500, 2), BUS), boxes, hole, torch.zeros(500))).categories > 0
    assert not seen[:, 0].any()
    assert 0.8 < seen[:, 1].float().mean() < 1


def random_layout(count):
    torch.manual_seed(0)
    corners = torch.rand(count, 32, 2) * 0.6
    boxes = torch.cat([corners, corners + 0.05 + torch.rand(count, 32, 2) * 0.35], 2)
    categories = torch.randint(1, 10, (count, 31)) * (torch.rand(count, 31).argsort(1) < torch.randint(4, (count, 1)))
    return Layout(categories, boxes[:, 1:], boxes[:, 0], torch.randn(count) * 0.3)


def test_a_training_crop_keeps_the_whole_hole_and_its_shape():
    whole = random_layout(300)
    cropped = _reframed(whole, 1.0)
    before, after = (each.hole[:, 2:] - each.hole[:, :2] for each in (whole, cropped))
    assert (after >= before - 1e-5).all() and after.prod(1).median() > 0.3
    shapes = [(sides[:, 0] / sides[:, 1]).log() + each.aspect for sides, each in ((before, whole), (after, cropped))]
    torch.testing.assert_close(*shapes, atol=1e-4, rtol=0)


@torch.no_grad()
def test_a_batch_in_groups_gives_the_same_answers(models):
    layout, network = as_seen(random_layout(50), 0.5), models.network(MissingTransformer)
    groups = list(_grouped(layout, (2, 4, 6)))
    assert sorted(torch.cat([rows for rows, _ in groups]).tolist()) == list(range(50))
    for rows, part in groups:
        torch.testing.assert_close(network.read(part), network.read(layout)[rows], atol=1e-3, rtol=0)


def test_a_herd_weighs_as_much_as_two():
    categories = torch.tensor([[BUS, BALL, BALL, BALL, BALL, BALL]])
    assert _uncrowded(categories, torch.arange(6)[None] < 5).tolist() == [[1, 0.5, 0.5, 0.5, 0.5, 0]]


def test_mistaken_options_are_named(arguments, tmp_path, capsys):
    assert main(["train", "depth", *arguments, "--set", "height=3"]) == 1
    assert main(["train", "silhouette", "--cache", str(tmp_path)]) == 1
    assert main(["train", "silhouette", "--cache", str(tmp_path), "--data", str(tmp_path)]) == 1
    errors = capsys.readouterr().err
    assert "no field height" in errors and "--data" in errors and "not a COCO-layout folder" in errors


def test_a_cache_refuses_other_data_and_the_weights_name_theirs(tmp_path, capsys):
    first, second = write_toy_data(tmp_path / "mine"), write_toy_data(tmp_path / "other")
    next((second / "coco/train2017").iterdir()).unlink()
    command = ["train", "silhouette", "--cache", str(tmp_path / "cache"), "--preset", "tiny", "--batch", "2"]
    assert main([*command, "--data", str(first), "--prepare"]) == 0
    assert main([*command, "--data", str(second), "--prepare"]) == 1
    assert "was filled from the folder 'mine'" in capsys.readouterr().err
    assert main([*command, "--steps", "1", "--out", str(tmp_path)]) == 0
    note = read_metadata(tmp_path / "silhouette.safetensors")["data"]
    assert note.startswith("Outlines from the folder 'mine'") and "COCO" not in note


def test_own_heads_label_the_bank_and_are_named(arguments, tmp_path):
    data, cpu = Path(arguments[1]), torch.device("cpu")
    head = load_weights(DepthHead, SHIPPED / "depth.safetensors")
    list(head.parameters())[-2].neg_()
    save_weights(head, tmp_path / "mine.safetensors", "toys", 1)
    assert len(load_bank(Source(data, tmp_path, cpu, 1)).planes) == 1
    shipped = load_bank(Source(data, tmp_path, cpu, 2))
    source = Source(data, tmp_path, cpu, 2, (tmp_path / "mine.safetensors",))
    assert len(shipped.planes) == 2 and not torch.equal(load_bank(source).planes[:, 3], shipped.planes[:, 3])
    assert "prepared with shipped scene, depth weights " in data_note(StructureRecipe, source, "toys", None)


def test_a_weight_decay_of_0_is_kept(arguments, tmp_path, monkeypatch):
    runs = []
    monkeypatch.setattr("imcomplete_core.training.fit.fit", lambda recipe, run, accelerator: runs.append(run))
    assert (
        main(["train", "missing", *arguments, "--set", "looks=0", "--weight-decay", "0", "--out", str(tmp_path)]) == 0
    )
    assert runs[0].schedule.weight_decay == 0


@pytest.mark.skipif(sys.platform != "linux", reason="process groups and the loopback's name")
def test_two_processes_resume_after_being_killed(arguments, tmp_path):
    import psutil

    def launch(steps, checks):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        command = [sys.executable, "-m", "accelerate.commands.launch", "--multi_gpu", "--num_processes", "2"]
        command += ["--main_process_ip", "127.0.0.1", "--main_process_port", str(port), "-m", "imcomplete_core"]
        command += ["train", "silhouette", *arguments, "--out", str(tmp_path), "--steps", steps, "--checks", checks]
        environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo", "CUDA_VISIBLE_DEVICES": "", "PYTHONPATH": str(ROOT)}
        return subprocess.Popen(command, env=environment, cwd=tmp_path, stdout=subprocess.PIPE, text=True)

    first, deadline = launch("3000", "1000"), time.monotonic() + 300
    while not (tmp_path / "checkpoint.pt").exists() and first.poll() is None and time.monotonic() < deadline:
        time.sleep(0.1)
    for process in [psutil.Process(first.pid), *psutil.Process(first.pid).children(recursive=True)]:
        process.kill()
    first.communicate()
    reached = torch.load(tmp_path / "checkpoint.pt")["_extra_state"][0]
    second = launch(str(reached + 3), "1")
    output = second.communicate(timeout=300)[0]
    assert second.returncode == 0
    assert output.count(f"Resuming silhouette at step {reached} in 2 processes") == 1
    assert read_metadata(tmp_path / "silhouette.safetensors")["steps"] == str(reached + 3)
