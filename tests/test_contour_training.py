import dataclasses

import pytest
import torch
from test_painter_training import CPU, bank, resnet  # noqa: F401

from imcomplete_core.training.edits import EditSampler
from imcomplete_core.training.recipe import Source
from imcomplete_core.training.recipes import contour, structure

ABLATIONS = ["driven_conv", "driven_attention", "use_inclusion", "use_structure", "use_depth"]


@pytest.fixture
def build(bank, resnet, monkeypatch):  # noqa: F811
    def recipe(recipe_type, **changes):
        settings = recipe_type.settings | {"side": 64, "checked": 4, "critic_widths": (4, 4), "perceptual": resnet}
        return recipe_type(
            Source(None, None, CPU), dataclasses.replace(recipe_type.presets["tiny"], **changes), settings
        )

    for module in (contour, structure):
        monkeypatch.setattr(module, "load_bank", lambda source: bank)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        yield recipe


def test_edits_grow_into_the_object_and_shrink_to_the_background(bank):  # noqa: F811
    edits = EditSampler(bank, 64).fixed(32, pasted_share=1)
    grown, shrunk = edits.adjusted & (edits.inclusion == 1), edits.adjusted & (edits.inclusion == 0)
    assert grown.sum() > 1000 and shrunk.sum() > 1000
    assert edits.photo[:, :1][grown].mean() > 0.8
    assert torch.equal(edits.photo * shrunk, edits.ground.photo * shrunk)


@pytest.mark.parametrize(
    ("recipe_type", "changes"),
    [(structure.StructureRecipe, {}), (contour.ContourRecipe, {})]
    + [(contour.ContourRecipe, {flag: False}) for flag in ABLATIONS],
)
def test_each_recipe_and_ablation_trains_every_weight(build, recipe_type, changes):
    recipe = build(recipe_type, **changes)
    losses = recipe.losses(4)
    for module, is_critic in ((recipe.network, False), (recipe.critic, True)):
        total = sum(loss for name, loss in losses.items() if name.startswith("critic") == is_critic)
        total.backward(inputs=list(module.parameters()), retain_graph=True)
        assert all(weight.grad.isfinite().all() and weight.grad.any() for weight in module.parameters())
    with torch.no_grad():
        assert recipe.samples(recipe.network.eval()).shape == (16, 3, 64, 64)


@torch.no_grad()
def test_validation_measures_the_error_in_each_area(build):
    recipe = build(contour.ContourRecipe)
    cues, real = recipe.checked
    wrong = torch.where(cues.inclusion > 0, real + torch.where(real > 0.5, -0.25, 0.25), real)
    figures = recipe.validate(lambda _: (wrong,))
    assert figures["grown_colour"] == pytest.approx(0.25, abs=0.01) and figures["shrunk_colour"] == 0
    recipe = build(structure.StructureRecipe)
    figures = recipe.validate(lambda *_: recipe.checked[1] + torch.tensor([0, 0, 0, 0.5])[:, None, None])
    assert figures["held_out_structure"] == 0 and figures["held_out_depth"] == pytest.approx(0.5, abs=0.01)
