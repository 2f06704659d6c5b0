"""The command line on folders: which files it takes, which it replaces, and how it shares and resumes the work."""

import os
import re
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from host import ROOT
from PIL import Image, PngImagePlugin
from test_cli import HOLE, LAKE, changed_only_near, imcomplete, read  # noqa: F401

from imcomplete_core.cli.tasks import find_tasks
from imcomplete_core.errors import ModelError
from imcomplete_core.image.files import write_photo
from imcomplete_core.values import Report, Result

SMALL = Image.fromarray(LAKE[:64, :64])


@pytest.fixture
def run(imcomplete, capsys):  # noqa: F811
    """Runs a command line beside a folder `in` and a mask `none.png`, with which no model has work."""
    Path("in").mkdir()
    write_photo("none.png", np.zeros((64, 64), bool))
    return lambda line: (imcomplete(line), *capsys.readouterr())


def names(folder):
    return sorted(path.name for path in Path(folder).iterdir())


def test_heic_jfif_and_gif_are_done_and_other_pictures_are_named(run):
    for name in ("a.HEIC", "b.jfif", "c.gif"):
        SMALL.save(f"in/{name}")
    for name in ("b.NEF", "e.psd", "b.xmp", "notes.txt"):
        Path("in", name).write_bytes(b"other")
    SMALL.save("in/download", "JPEG")
    write_photo("in/more/f.png", LAKE)
    status, out, err = run("remove in none.png -o out")
    assert status == 1 and names("out") == ["a.png", "b.png", "c.png"] and f"Picture 2 of 3: {Path('out/b.png')}" in out
    assert re.findall(r"Skipped in.(\S+):", err) == ["b.NEF", "download", "e.psd"] and str(Path("in/more")) in err


def test_results_come_in_a_chosen_format_or_as_the_input(run):
    for name in ("a.JPG", "b.webp", "c.gif"):
        SMALL.save(f"in/{name}")
    assert run("remove in none.png -o same --format input")[0] == run("remove in none.png -o web --format jpg")[0] == 0
    assert names("same") == ["a.JPG", "b.webp", "c.png"] and Image.open("same/a.JPG").format == "JPEG"
    assert names("web") == ["a.jpg", "b.jpg", "c.jpg"]


def test_only_our_own_untouched_results_are_replaced(run):
    SMALL.save("in/p.jpg")
    Path("in/p.png").write_bytes(b"unrelated")
    line = "remove in/p.jpg none.png -o in"
    assert run(line)[0] == 1 and Path("in/p.png").read_bytes() == b"unrelated"
    assert run(f"{line} --overwrite")[0] == run(line)[0] == run("remove in none.png -o in")[0] == 0
    SMALL.rotate(90).save("in/p.png")
    status, _, err = run(line)
    assert status == 1 and "--overwrite" in err and np.array_equal(read("in/p.png"), SMALL.rotate(90))
    assert "is an input" in run(f"{line} --format input --overwrite")[2]


def test_one_pictures_result_never_replaces_anothers(run):
    for name in ("a.png", "a.seed1.png"):
        SMALL.save(f"in/{name}")
    status, _, err = run("remove in none.png -o out --variations 2")
    assert status == 1 and "result of another picture" in err


def test_a_huge_xmp_is_kept_and_a_long_name_or_a_fault_does_not_stop_the_rest(run, monkeypatch):
    chunks, xmp = PngImagePlugin.PngInfo(), f"<x>{'history ' * 200_000}</x>"
    chunks.add_itxt("XML:com.adobe.xmp", xmp, zip=True)
    for name in ("a" * 248, "fault", "xmp"):
        SMALL.save(f"in/{name}.png", pnginfo=chunks)
    write = "imcomplete_core.cli.session.write_photo"
    monkeypatch.setattr(write, lambda path, *rest: 1 / 0 if "fault" in path.name else write_photo(path, *rest))
    status, _, err = run("remove in none.png -o out --variations 2")
    assert (
        status == 1
        and names("out") == ["xmp.png", "xmp.seed1.png"]
        and Image.open("out/xmp.png").info["xmp"] == xmp.encode()
    )
    assert "Picture 1 of 3" in err and "Rename the input" in err and "2 of 3 pictures failed" in err


def test_three_masks_give_one_picture_with_merge_however_each_was_saved(run):
    spots = np.zeros((3, *HOLE.shape), bool)
    for index in range(3):
        spots[index, 300:304, 50 + 150 * index : 120 + 150 * index] = True
    write_photo("in/plain.png", spots[0])
    write_photo("in/clipspace.png", np.dstack([LAKE, ~spots[1] * np.uint8(255)]))
    write_photo("in/red.png", np.where(spots[2, ..., None], np.uint8([255, 0, 0]), LAKE))
    status, out, _ = run("remove lake.png in -o all.png --merge")
    assert status == 0 and "Merged 3 masks" in out and changed_only_near(read("all.png"), spots.any(0))
    assert all((read("all.png") != LAKE)[spot].mean() > 0.5 for spot in spots)


def test_merged_masks_go_to_the_picture_that_they_are_named_after(tmp_path):
    for name in ("in/a", "in/a_1", "in/b", "masks/a", "masks/a.shadow", "masks/a_1", "masks/a_1 left", "masks/ab"):
        write_photo(tmp_path / f"{name}.png", HOLE[:2, :2])
    tasks = find_tasks({"image": tmp_path / "in", "mask": tmp_path / "masks"}, ["mask"])
    paired = {task.stem: {path.stem for path in task.sources["mask"]} for task in tasks}
    assert paired == {"a": {"a", "a.shadow"}, "a_1": {"a_1", "a_1 left"}, "b": set()}


def test_resuming_does_only_what_is_missing_or_out_of_date(run):
    for name in "abcd":
        SMALL.save(f"in/{name}.png")
    line = "remove in none.png -o out --variations 2 --resume"
    assert "done already" not in run(line)[1]
    Path("out/b.seed1.png").unlink()
    SMALL.crop((0, 0, 32, 32)).save("in/c.png")
    assert re.findall(r"(\w) is done already", run(line)[1]) == ["a", "d"]
    assert read("out/c.png").shape[0] == 32 and len(names("out")) == 8
    assert "done already" not in run(f"{line} --seed 1")[1]


def test_a_doubted_result_is_named_at_the_end_and_fails_a_strict_run(run, monkeypatch):
    def doubting(picture, *_, **__):
        return [Result(picture, picture[..., 0] < 0, Report(doubted=("Still seen.",) * (len(picture) == 32)))]

    monkeypatch.setattr("imcomplete_core.cli.session.paint", doubting)
    SMALL.save("in/a.png")
    SMALL.crop((0, 0, 32, 32)).save("in/b.png")
    status, _, err = run("remove in none.png -o out")
    assert status == 0 and "1 of 2 pictures need a look: b" in err
    assert [run("remove in none.png -o out --strict --resume")[0] for _ in range(2)] == [3, 3]


def test_a_model_that_cannot_be_had_stops_the_folder_at_once(run, monkeypatch):
    def failing(*_, **__):
        raise ModelError("No answer from the hub.")

    monkeypatch.setattr("imcomplete_core.cli.session.paint", failing)
    for name in "ab":
        SMALL.save(f"in/{name}.png")
    assert run("remove in none.png -o out") == (1, "", "imcomplete: No answer from the hub.\n")


def test_the_processes_of_accelerate_share_a_folder_and_outlast_a_broken_picture(run):
    for name in "bcde":
        SMALL.save(f"in/{name}.png")
    Path("in/a.png").write_bytes(b"broken")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    launch = f"-m accelerate.commands.launch --multi_gpu --num_processes 2 --main_process_port {port}"
    command = f"{launch} -m imcomplete_core remove in none.png -o out --device cpu".split()
    places = {"PYTHONPATH": str(ROOT)}
    done = subprocess.run([sys.executable, *command], env=os.environ | places, capture_output=True, text=True)
    assert done.returncode and sorted(re.findall(r"Picture (\d) of 5", done.stdout)) == list("2345")
    assert len(names("out")) == 4 and done.stderr.count("1 of 5 pictures failed: a") == 1
