"""The script that cleans a folder through ComfyUI's API."""

import socket
import sys

import numpy as np
import pytest
from PIL import Image, ImageCms
from templates import WORKFLOWS

from imcomplete_core.image.files import read_photo, write_photo
from imcomplete_core.samples import read_sample


@pytest.fixture
def script(monkeypatch, tmp_path):
    """The script's module, set to clean `in` to `out`."""
    monkeypatch.syspath_prepend(WORKFLOWS / "api")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setattr(sys, "argv", ["clean_folder.py", "in", "out"])
    (tmp_path / "in").mkdir()
    import clean_folder

    return clean_folder


def test_it_cleans_keeps_the_rest_goes_on_and_leaves_no_picture_on_the_server(script, server, tmp_path, capsys):
    def stored():
        return {path for kind in ("input", "output", "temp") for path in (server.base / kind).rglob("*.png")}

    cup = read_sample("coffee")[0][::2, ::2] * np.uint16(256) + np.uint16(77)
    write_photo(tmp_path / "in/cup é.png", cup)
    profile, exif = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes(), Image.Exif()
    exif[0x8298] = "Mine"
    Image.fromarray(read_sample("lake")[0][::2, :301:2]).save(tmp_path / "in/odd.webp", icc_profile=profile, exif=exif)
    (tmp_path / "in/broken.jpg").write_bytes(b"not a picture")
    before = stored()
    sys.argv += ["--server", f"{server.url}/", "--names", "cup", "--retries", "0"]
    assert script.main() == 1
    said = capsys.readouterr()
    assert "broken.jpg failed" in said.err and "cup é.png: Removed" in said.out and "Found no cup" in said.out
    cleaned, odd = read_photo(tmp_path / "out/cup é.png").picture, Image.open(tmp_path / "out/odd.png")
    assert 0.02 < (cleaned != cup).any(2).mean() < 0.9
    assert np.array_equal(odd, Image.open(tmp_path / "in/odd.webp"))
    assert odd.info["icc_profile"] == profile and odd.getexif()[0x8298] == "Mine"
    assert {Image.open(path).size for path in stored() - before} == {(1, 1)}


@pytest.mark.parametrize(
    ("rounds", "status"),
    [([(1, False)], 0), ([(1, True), (1, False)], 0), ([(1, True)] * 2, 1), ([(1, True), (0, False)], 1)],
    ids=["clean", "clean at the second go", "hopeless", "nothing more found"],
)
def test_a_flagged_result_is_cleaned_again_and_sets_the_status(script, tmp_path, monkeypatch, capsys, rounds, status):
    def remove(server, pixels, settings):
        change, flagged = left.pop(0)
        return pixels + np.uint8(change), "Done.", flagged

    left = list(rounds)
    write_photo(tmp_path / "in/a.png", np.zeros((8, 8, 3), np.uint8))
    monkeypatch.setattr(script, "remove", remove)
    assert script.main() == status and not left
    assert capsys.readouterr().out.endswith(f"Still flagged: {'a.png' if status else 'none'}\n")
    assert (read_photo(tmp_path / "out/a.png").picture == sum(change for change, _ in rounds)).all()


def test_it_replaces_no_file_of_others_and_says_when_no_server_answers(script, tmp_path, capsys):
    for folder in ("in", "out"):
        (tmp_path / folder).mkdir(exist_ok=True)
        Image.new("RGB", (8, 8)).save(tmp_path / folder / "a.png")
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        sys.argv += ["--server", f"http://127.0.0.1:{unused.getsockname()[1]}"]
        assert script.main() == 1 and "--overwrite" in capsys.readouterr().err
        sys.argv.append("--overwrite")
        with pytest.raises(SystemExit, match="No ComfyUI answers"):
            script.main()
