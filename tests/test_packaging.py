"""The registry's zip, a wheel and an install from git each do the main job outside the checkout."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from host import COMFY_CLI, ROOT, serving
from PIL import Image
from test_workflows import graph_of

from imcomplete_core.image.files import write_photo
from imcomplete_core.samples import read_sample

PIP = [sys.executable, "-m", "pip", "--quiet"]
ALONE = ["--no-deps", "--no-build-isolation", "--no-index"]


def shell(command, folder, **variables):
    done = subprocess.run(command, cwd=folder, env=os.environ | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """A new repository that holds the files of the working tree."""
    folder = tmp_path_factory.mktemp("clone")
    for name in shell(["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"], ROOT).split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    for step in ("init", "add .", "-c user.name=test -c user.email=test@example.com commit -m test"):
        shell(["git", *step.split()], folder)
    return folder


def test_the_packed_zip_runs_in_a_clean_comfyui(clone, tmp_path):
    tools = Path(sys.executable).parent
    variables = COMFY_CLI | {"HOME": str(tmp_path), "PATH": f"{tools}{os.pathsep}{os.environ['PATH']}"}
    for step in ("validate", "pack"):
        shell([tools / "comfy", "--skip-prompt", "node", step], clone, **variables)
    with zipfile.ZipFile(clone / "node.zip") as packed:
        assert not any(name.startswith("tests/") for name in packed.namelist())
        packed.extractall(tmp_path / "custom_nodes" / "imcomplete")
    with serving(tmp_path, pack=None) as server:
        assert "fill-a-gap" in server.request("/workflow_templates")["imcomplete"]
        assert b"Inputs" in server.request("/extensions/imcomplete/docs/ImCompleteRemove.md")
        outputs = server.run(graph_of("complete-without-a-checkpoint", check=False))
        assert "Guesses" in outputs["2"]["text"][0] and server.pictures(outputs["3"])[0].shape == (500, 500, 3)


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_install_completes_a_photo(clone, tmp_path, source):
    package, site = f"git+{clone.as_uri()}", tmp_path / "site"
    if source == "wheel":
        shell([*PIP, "wheel", *ALONE, clone], tmp_path)
        (package,) = tmp_path.glob("*.whl")
    shell([*PIP, "install", *ALONE, "--target", site, package], tmp_path)
    assert {path.name for path in site.iterdir() if "dist-info" not in path.name} == {"bin", "imcomplete_core"}
    where = [sys.executable, "-c", "import imcomplete_core; print(imcomplete_core.__file__)"]
    assert shell(where, tmp_path, PYTHONPATH=str(site)).startswith(str(site))

    lake, hole = read_sample("lake")
    write_photo(tmp_path / "lake.png", lake)
    write_photo(tmp_path / "hole.png", hole)
    job = "demo" if source == "wheel" else "complete lake.png hole.png -o out/complete.png"
    shell([site / "bin/imcomplete", *job.split()], tmp_path, PYTHONPATH=str(site))
    assert (np.asarray(Image.open(tmp_path / "out/complete.png")) != lake).any(2)[hole].mean() > 0.9


def test_requirements_have_no_upper_limit_and_the_pack_starts_no_process():
    assert not any(sign in (ROOT / "requirements.txt").read_text() for sign in ("<", "==", "~="))
    assert not any("subprocess" in path.read_text(encoding="utf-8") for path in (ROOT / "nodes").glob("*.py"))
