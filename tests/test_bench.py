"""The benchmarks run and count fairly. Nothing here asserts a speed."""

import argparse

import pytest
import standins
from bench_comfyui import comfy_backend
from plans import meadow

from imcomplete_core.cli.main import main
from imcomplete_core.evaluation.bench_painting import compare, diffusers_backend
from imcomplete_core.evaluation.bench_timing import race
from imcomplete_core.image.files import write_photo
from imcomplete_core.planning.storage import SUFFIX, save_plan


@pytest.mark.parametrize("host", ["comfyui", "diffusers"])
def test_painting_is_compared_step_for_step(host, request, models, tmp_path):
    for name, prompts in {"a": ("sky", "grass", "horse"), "b": ("sky", "grass", "cow"), "c": ("sky",)}.items():
        photo, plan = meadow(prompts=prompts)
        save_plan(plan, tmp_path / f"{name}{SUFFIX}")
        write_photo(tmp_path / f"{name}.png", photo)
    if host == "comfyui":
        backend = comfy_backend(request.getfixturevalue("pack"), standins.comfy_checkpoint())
    else:
        parts = standins.diffusers_pipeline().components
        backend = diffusers_backend(models, {k: v for k, v in parts.items() if v is not None})
    options = argparse.Namespace(plans=tmp_path, data=None, steps=1, size=64, segments=None)
    rows = {
        cells[0]: cells[1:]
        for line in compare(backend, models, options).splitlines()
        if (cells := line.strip("| ").split(" | "))
    }
    assert [rows[label][0] for label in ("1", "3", "All")] == ["1", "2", "3"]
    steps = [float(rows[name][-1]) for name in ("Paper's scheme", "Default", "One stock inpainting", "`single`")]
    assert steps == pytest.approx([(20 + 2 * 60) / 3, (16 + 2 * 34) / 3, 20, 20], abs=0.1)


def test_contenders_take_turns_after_a_warm_up():
    calls = []
    assert race([[lambda: calls.append("a"), lambda: calls.append("b")]] * 2).shape == (2, 2)
    assert "".join(calls) == "ababab"


def test_an_unknown_suite_is_refused(capsys):
    assert main(["bench", "quickest"]) == 1
    assert "Choose from" in capsys.readouterr().err
