"""The command line, as a user types it."""

import json
import runpy
import shutil

import numpy as np
import pytest
from host import ROOT
from PIL import Image, ImageCms
from standins import write_diffusers_folder

from imcomplete_core import Models
from imcomplete_core.cli import session
from imcomplete_core.cli.main import main
from imcomplete_core.image.files import write_photo
from imcomplete_core.image.masks import grow
from imcomplete_core.loading.weights import SHIPPED
from imcomplete_core.samples import read_sample
from imcomplete_core.vocabulary.classes import BY_ID, BY_NAME, UNKNOWN

LAKE, HOLE = read_sample("lake")


@pytest.fixture
def imcomplete(tmp_path, monkeypatch, models):
    """Runs a command line in a folder that holds lake.png and hole.png, with the models already loaded."""

    def loaded(choice, device, folders):
        return Models(choice, device, folders) if choice != models.choice or folders else models

    monkeypatch.setattr(session, "Models", loaded)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", Image.MAX_IMAGE_PIXELS)
    monkeypatch.chdir(tmp_path)
    write_photo(tmp_path / "lake.png", LAKE)
    write_photo(tmp_path / "hole.png", HOLE)
    return lambda line, *more: main([*line.split(), *more])


def read(path):
    return np.asarray(Image.open(path))


def changed_only_near(result, mask=HOLE):
    changed = (result[..., :3] != LAKE).any(axis=2)
    return changed[mask].mean() > 0.5 and not changed[~grow(mask, 0.01 * max(mask.shape))].any()


def test_plan_writes_its_four_files(imcomplete, tmp_path):
    assert imcomplete("plan lake.png hole.png -o out --why --object", "brass lantern") == 0
    report = json.loads((tmp_path / "out/lake.json").read_text())
    (hole,) = report["holes"]
    shares = [candidate["probability"] for candidate in hole["candidates"]]
    assert report["version"] == 1 and hole["object"] == "brass lantern"
    assert len(shares) >= 5 and shares == sorted(shares, reverse=True)
    assert all(candidate["name"] in BY_NAME for candidate in hole["candidates"])
    labels, silhouette = read("out/lake.labels.png"), read("out/lake.silhouette.png")
    assert labels.shape == silhouette.shape == HOLE.shape and set(labels[HOLE].tolist()) <= {UNKNOWN, *BY_ID}
    assert set(np.unique(silhouette)) == {0, 255} and not silhouette[~HOLE].any()
    assert read("out/lake.preview.png").shape == read("out/lake.why.png").shape == LAKE.shape


def test_each_variation_comes_again_from_its_seed(imcomplete):
    assert imcomplete("complete lake.png hole.png -o out --seed 4 --variations 2 --no-check") == 0
    assert imcomplete("complete lake.png hole.png -o again.png --seed 4 --paint-seed 5 --no-check") == 0
    assert changed_only_near(read("out/lake.png")) and not np.array_equal(read("out/lake.png"), read("again.png"))
    assert np.array_equal(read("out/lake.seed5.png"), read("again.png"))


@pytest.mark.parametrize(
    "job", ["complete lake.png hole.png", "remove lake.png hole.png", "reshape lake.png hole.png new.png"]
)
def test_a_checkpoint_paints_each_job(imcomplete, tmp_path, job):
    write_diffusers_folder(tmp_path / "checkpoint")
    new = np.roll(HOLE, -30, axis=1)
    write_photo(tmp_path / "new.png", new)
    assert imcomplete(f"{job} -o plain.png") == imcomplete(f"{job} -o sd.png --checkpoint checkpoint --steps 2") == 0
    edited = HOLE | new if "reshape" in job else HOLE
    assert changed_only_near(read("plain.png"), edited) and changed_only_near(read("sd.png"), edited)
    assert not np.array_equal(read("plain.png"), read("sd.png"))


def test_an_empty_mask_returns_the_picture_and_says_so(imcomplete, tmp_path, capsys):
    write_photo(tmp_path / "empty.png", np.zeros((64, 64), bool))
    for job in ("complete", "remove"):
        assert imcomplete(f"{job} lake.png empty.png -o out") == 0
        assert np.array_equal(read("out/lake.png"), LAKE) and "mask is empty" in capsys.readouterr().out


def test_every_file_form_gives_the_plain_result_with_profile_and_alpha(imcomplete, tmp_path):
    profile, exif = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes(), Image.Exif()
    exif[0x0112] = 6
    (tmp_path / "in").mkdir()
    shutil.copy("lake.png", "in/plain.png")
    Image.fromarray(np.rot90(LAKE)).save("in/湖 1.WEBP", lossless=True, exif=exif)
    alpha = np.where(grow(HOLE, 80), 255, LAKE[..., 0] | 1)
    Image.fromarray(np.dstack([LAKE, alpha])).save("in/alpha.png", icc_profile=profile)
    assert imcomplete("remove in hole.png -o out") == 0
    assert np.array_equal(read("out/湖 1.png"), read("out/plain.png"))
    assert np.array_equal(read("out/alpha.png"), np.dstack([read("out/plain.png"), alpha]))
    assert Image.open("out/alpha.png").info["icc_profile"] == profile


def test_a_folder_goes_on_past_broken_and_stray_files(imcomplete, tmp_path, capsys):
    for name in ("good", "broken", "twice", "z.1"):
        write_photo(tmp_path / f"masks/{name}.PNG", np.zeros_like(HOLE))
    for name in ("good.jpg", "unpaired.png", "twice.png", "twice.jpg", "z.1.png"):
        write_photo(tmp_path / "in" / name, LAKE)
    for name in ("broken.jpg", ".DS_Store", "._good.jpg", "Thumbs.db"):
        (tmp_path / "in" / name).write_bytes(b"not a picture")
    assert imcomplete("remove in masks -o out") == 1
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["good.png", "z.1.png"]
    assert "3 of 5 pictures failed: broken, twice, unpaired" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("remove lake.png hole.png -o lake.png", "would be overwritten"),
        ("complete lake.png hole.png -o .", "would be overwritten"),
        ("remove lake.png hole.png -o hole.png", "would be overwritten"),
        ("remove . hole.png -o one.png", "must be a folder"),
        ("remove lake.png hole.png -o x.gif", "Cannot write x.gif"),
        ("remove lake.png hole.png -o x.png --format jpg", "not a jpeg file"),
        ("remove lake.png hole.png -o wide.png", "--overwrite"),
        ("remove lake.png hole.png -o wide.png/inner/x.png", "wide.png is a file"),
        ("remove long.png hole.png -o x.webp", "WEBP holds at most 16,383 pixels a side"),
        (f"complete lake.png hole.png -o out --style {'word,' * 10_000}", "--style has 50,000 characters"),
        ("remove lake.png -o out", "--names"),
        ("remove lake.png missing.png -o out", "no file or folder missing.png"),
        ("complete lake.png wide.png -o out", "300x100 but the picture is 500x500"),
        ("complete lake.png full.png -o out", "no scene to read"),
        ("plan lake.png hole.png -o out --weights cut.safetensors", "cut off"),
        ("plan lake.png hole.png -o out --device nothing", "--device"),
    ],
    ids=lambda text: text[:60],
)
def test_a_mistake_is_named_and_writes_nothing(imcomplete, tmp_path, capsys, line, message):
    write_photo(tmp_path / "wide.png", np.ones((100, 300), bool))
    write_photo(tmp_path / "long.png", np.ones((2, 20_000), bool))
    write_photo(tmp_path / "full.png", np.ones_like(HOLE))
    (tmp_path / "cut.safetensors").write_bytes((SHIPPED / "missing.safetensors").read_bytes()[:5000])
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert imcomplete(line) == 1 and message in capsys.readouterr().err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_over_200_megapixels_is_refused_before_decoding(imcomplete, tmp_path, capsys):
    Image.new("1", (15_000, 14_000)).save("huge.png")
    (tmp_path / "huge.png").write_bytes((tmp_path / "huge.png").read_bytes()[:200])
    assert imcomplete("remove huge.png hole.png -o out") == 1 and "200 megapixels" in capsys.readouterr().err


def test_the_manuals_python_example_runs(imcomplete, tmp_path, models):
    example = (ROOT / "docs/headless.md").read_text(encoding="utf-8").split("```python")[1].split("```")[0]
    write_diffusers_folder(tmp_path / "checkpoint")
    local = {"photo.png": "lake.png", "mask.png": "hole.png", ".safetensors": "", "ic.Models()": "loaded"}
    local |= {"retries=2": "retries=0", "models), ic.Style": "models, steps=2), ic.Style"}
    for old, new in local.items():
        example = example.replace(old, new)
    (tmp_path / "example.py").write_text(example, encoding="utf-8")
    names = runpy.run_path("example.py", {"loaded": models})
    assert changed_only_near(read("draft.png")) and changed_only_near(names["result"].picture)
