"""What users stored with a released format opens whole. Never regenerate the files in `stored`: add newer ones."""

from pathlib import Path

import numpy as np
import pytest
import torch

from imcomplete_core.loading.weights import load_weights
from imcomplete_core.networks.depth import DepthHead
from imcomplete_core.planning.storage import load_plan

STORED = Path(__file__).parent / "stored"


def test_a_version_1_plan():
    plan = load_plan(STORED / "version-1.plan.json")
    expected = np.full((6, 8), 187)
    expected[3:5, 2:6] = 38
    assert np.array_equal(plan.labels(), expected)
    assert plan.hidden().sum() == 16 and plan.avoid == ("person",)
    assert plan.holes[0].candidates == (("kite", 0.75), ("bird", 0.25))
    assert [(s.prompt, s.new) for s in plan.holes[0].segments] == [("stormy sky", False), ("cerf-volant doré", True)]


def test_version_1_weights():
    depth = load_weights(DepthHead, STORED / "version-1-depth.safetensors")(
        torch.linspace(-2, 2, 384).view(1, 384, 1, 1)
    )
    assert depth.flatten().tolist() == pytest.approx([-0.2568, -0.1393, 0.291, -0.0487], abs=2e-4)
