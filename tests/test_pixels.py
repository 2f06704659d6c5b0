"""Transparency, toned photos, bright floats and fences, through the nodes."""

import subprocess
import sys

import cv2
import numpy as np
import pytest
import torch
from host import ROOT
from plans import rectangle

from imcomplete_core.image.masks import grow
from imcomplete_core.samples import read_sample

LAKE = read_sample("lake")[0][250:442, 300:492] / np.float32(255)
SIZE = LAKE.shape[:2]
HOLE = rectangle(SIZE, 60, 70, 130, 130)
DISC = np.hypot(*(np.indices(SIZE) - 96)) < 50


def tensor(array):
    return torch.from_numpy(np.float32(array))[None]


def cut_out(opaque):
    return tensor(np.dstack([LAKE * opaque[..., None], opaque]))


@pytest.fixture
def job(node):
    """The picture that a node gives, as an array."""
    return lambda name, image, mask, **more: (
        node(name, image=image, mask=tensor(mask), check=False, **more).image[0].numpy()
    )


def test_lettering_beside_a_cut_out_leaves_transparency_and_the_cut_out_whole(job):
    letters = cv2.putText(np.zeros(SIZE, np.uint8), "SALE", (55, 40), 0, 1, 255, 3) > 0
    alpha = job("Remove", cut_out(DISC | letters), rectangle(SIZE, 40, 5, 160, 60))[..., 3]
    assert not alpha[letters].any() and np.abs(alpha - DISC).sum() < 150


@pytest.mark.parametrize("gap", [HOLE, rectangle(SIZE, 150, 0, 192, 192)], ids=["gap", "margin"])
def test_a_completed_gap_or_margin_is_opaque_and_not_black(job, gap):
    result = job("Complete", cut_out(~gap), gap, object="none")
    assert (result[..., 3] == 1).all() and result[gap, :3].mean() == pytest.approx(LAKE[gap].mean(), abs=0.15)


@pytest.mark.parametrize("offset", [8, -8])
def test_a_reshaped_cut_out_is_opaque_within_its_new_outline(node, offset):
    result = node("Reshape", image=cut_out(DISC), old_outline=tensor(DISC), offset=offset).image[0].numpy()
    inside, outside = grow(DISC, offset - 3), ~grow(DISC, offset + 3)
    assert result[inside, 3].min() > 0.95 and result[outside, 3].max() < 0.05
    assert result[inside & ~grow(DISC, offset - 7), :3].mean() > 0.7 * LAKE[DISC].mean()


@pytest.mark.parametrize("tint", [(1, 1, 1), (1, 0.9, 0.7)], ids=["black and white", "sepia"])
def test_a_bus_in_a_toned_photo_has_its_tones(node, tint):
    photo = cv2.resize(read_sample("lake")[0], SIZE, interpolation=cv2.INTER_AREA).mean(2, keepdims=True) / 255 * tint
    done = node("Complete", image=tensor(photo), mask=tensor(HOLE), object="bus", check=False)
    result = done.image[0].numpy()
    assert np.abs(result - result[..., :1] * tint).max() < 0.02 and "its tones" in done.report


def test_a_patch_is_as_bright_as_floats_above_one_around_it(job):
    result = job("Remove", tensor(LAKE * 4), HOLE)
    assert result[HOLE].mean() == pytest.approx(4 * job("Remove", tensor(LAKE), HOLE)[HOLE].mean(), rel=0.05)
    assert result[HOLE].mean() > 2


def test_only_the_wires_of_a_fence_change(job):
    fence = (np.indices(SIZE) % 28 < 3).any(0)
    result = job("Remove", tensor(LAKE * ~fence[..., None]), fence)
    assert np.array_equal(result[~fence], LAKE[~fence]) and np.abs(result - LAKE)[fence].mean() < 0.08


def test_the_jobs_and_samples_need_none_of_the_file_libraries():
    imports = "import pkgutil, sys, importlib, imcomplete_core.jobs as jobs, imcomplete_core.samples as samples"
    every = "[importlib.import_module(m.name) for m in pkgutil.iter_modules(jobs.__path__, jobs.__name__ + '.')]"
    absent = "sys.modules |= dict.fromkeys(['tifffile', 'imagecodecs', 'pillow_heif'])"
    script = f"import sys; {absent}; {imports}; {every}; samples.read_sample('lake')"
    subprocess.run([sys.executable, "-c", script], cwd=ROOT, check=True)
