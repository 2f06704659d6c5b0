"""The benchmarks run and count fairly. Nothing here asserts a speed."""

import argparse

import pytest
import standins
from bench_comfyui import comfy_backend
from plans import meadow

from imcomplete_core.cli.main import main
from imcomplete_core.evaluation.bench_painting import compare, diffusers_backend, evaluations
from imcomplete_core.evaluation.bench_timing import race
from imcomplete_core.image.files import write_photo
from imcomplete_core.planning.storage import SUFFIX, save_plan


@pytest.fixture
def options(tmp_path):
    """Three plans: one whose horse shares its pass, one whose horse needs its own, and one of sky alone."""
    plans = meadow((768, 1024), tall=True), meadow((768, 1024)), meadow((768, 1024), ("sky",))
    for name, (photo, plan) in zip("abc", plans, strict=True):
        save_plan(plan, tmp_path / f"{name}{SUFFIX}")
        write_photo(tmp_path / f"{name}.png", photo)
    return argparse.Namespace(plans=tmp_path, data=None, steps=1, size=64, segments=[3])


def rows_of(text):
    return [line.strip("| ").split(" | ") for line in text.splitlines() if "All" in line]


def test_evaluations_are_counted_at_each_familys_defaults(models, options):
    sd15, fill = ([float(cell) for cell in row[2:6]] for row in rows_of(evaluations(models, options)))
    assert sd15 == pytest.approx([3, 2 * (18 + 34 + 16) / 3, 40, 40 * 7 / 3], abs=0.1)
    assert fill == pytest.approx([3, 20 * 4 / 3, 20, 20 * 7 / 3], abs=0.1)


@pytest.mark.parametrize("host", ["comfyui", "diffusers"])
def test_the_chosen_plans_are_timed_on_either_back_end(host, request, models, options):
    if host == "comfyui":
        backend = comfy_backend(request.getfixturevalue("pack"), standins.comfy_checkpoint())
    else:
        parts = standins.diffusers_pipeline().components
        backend = diffusers_backend(models, {k: v for k, v in parts.items() if v is not None})
    ((_, plans, *seconds),) = rows_of(compare(backend, models, options))
    assert plans == "2" and min(map(float, seconds)) > 0


def test_contenders_take_turns_after_a_warm_up():
    calls = []
    assert race([[lambda: calls.append("a"), lambda: calls.append("b")]] * 2).shape == (2, 2)
    assert "".join(calls) == "ababab"


def test_an_unknown_suite_is_refused(capsys):
    assert main(["bench", "quickest"]) == 1
    assert "Choose from" in capsys.readouterr().err
