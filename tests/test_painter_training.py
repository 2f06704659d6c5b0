import numpy as np
import pytest
import torch

from imcomplete_core.errors import ImCompleteError
from imcomplete_core.networks.generator import Generator
from imcomplete_core.training.bank import SIDE, Bank, Objects
from imcomplete_core.training.painter_data import HoledCrops
from imcomplete_core.training.perceptual import VGG, FrozenFeatures, perceptual_loss
from imcomplete_core.training.recipe import Source
from imcomplete_core.training.recipes import painter

CPU = torch.device("cpu")
GRASS, HORSE = 193, 19


@pytest.fixture(scope="module")
def bank():
    """Four photos of a red square horse on green grass."""
    planes = torch.zeros(4, 6, SIDE, SIDE, dtype=torch.uint8)
    planes[:, 1], planes[:, 4] = 160, GRASS
    planes[:, :, 60:120, 80:140] = torch.tensor([220, 0, 0, 0, HORSE, 1], dtype=torch.uint8)[:, None, None]
    ones, boxes = torch.ones(4, dtype=torch.long), torch.tensor([[80.0, 60, 140, 120]] * 4)
    objects = Objects(torch.arange(4), ones, ones * HORSE, boxes, ones * 3600.0)
    return Bank(planes, torch.tensor([[320.0, 240]] * 4), torch.arange(4) == 3, objects)


@pytest.fixture(scope="module")
def resnet(tmp_path_factory):
    from transformers import ResNetConfig, ResNetModel

    folder = tmp_path_factory.mktemp("resnet")
    ResNetModel(ResNetConfig(embedding_size=8, hidden_sizes=[16, 16, 32], depths=[1, 1, 1])).save_pretrained(folder)
    return str(folder)


def test_crops_hide_the_whole_object(bank):
    crops = HoledCrops(bank, 64, 0.5).draw(16)
    assert crops.new[:8].flatten(1).any(1).all() and not crops.new[8:].any()
    assert crops.hole[crops.new].all() and (crops.labels[crops.new[:, 0]] == HORSE).all()
    assert crops.hole.flatten(1).any(1).all()


def test_a_bank_with_no_objects_is_refused(bank):
    with pytest.raises(ImCompleteError, match="Too few photos"):
        HoledCrops(Bank(bank.planes, bank.sizes, torch.zeros(4, dtype=torch.bool), bank.objects), 64, 0.5, True)


@pytest.mark.parametrize("recipe_type", [painter.OasisRecipe, painter.SpadeRecipe])
def test_each_recipe_trains_every_weight_and_learns_the_colour_of_a_class(recipe_type, bank, resnet, monkeypatch):
    monkeypatch.setattr(painter, "load_bank", lambda source: bank)
    torch.manual_seed(0)
    settings = recipe_type.settings | {"perceptual": resnet, "backbone": resnet, "critic_width": 8}
    recipe = recipe_type(Source(None, None, CPU), recipe_type.presets["tiny"], settings)
    optimiser = torch.optim.Adam(recipe.network.parameters(), 5e-3)
    validate = torch.no_grad()(recipe.validate)
    before = validate(recipe.network)["held_out_colour"]
    for _ in range(60):
        optimiser.zero_grad()
        losses = recipe.losses(4)
        ours = sum(loss for name, loss in losses.items() if not name.startswith("critic"))
        ours.backward(inputs=list(recipe.network.parameters()), retain_graph=True)
        optimiser.step()
    (sum(losses.values()) - ours).backward(inputs=list(recipe.critic.parameters()))
    assert all(w.grad.any() for w in [*recipe.network.parameters(), *recipe.critic.parameters()] if w.ndim > 1)
    assert validate(recipe.network)["held_out_colour"] < 0.8 * before


@pytest.mark.parametrize("preset", ["tiny", "paper"])
def test_the_generator_never_reads_hidden_pixels_but_heeds_labels_and_noise(preset):
    network = Generator(painter.OasisRecipe.presets[preset]).eval().requires_grad_(False)
    torch.nn.init.normal_(network.colours.weight)
    photo, labels, hole = torch.rand(1, 3, 64, 96), torch.full((1, 64, 96), GRASS), torch.zeros(1, 1, 64, 96) > 0
    hole[..., 11:40, 21:63] = True
    noise = network.draw_noise(1, (64, 96), CPU)
    painted = network(photo, hole, labels, hole, noise)
    assert torch.equal(painted, network(torch.where(hole, np.nan, photo), hole, labels, hole, noise))
    assert not torch.equal(painted, network(photo, hole, torch.where(hole[0], HORSE, labels), hole, noise))
    assert not torch.equal(painted, network(photo, hole, labels, hole, -noise))


def test_vgg_is_a_perceptual_network(monkeypatch):
    from torchvision.models import vgg

    untrained = torch.nn.ModuleDict({"features": vgg.make_layers(vgg.cfgs["E"])})
    monkeypatch.setattr("torchvision.models.vgg19", lambda weights: untrained)
    features, photo = FrozenFeatures(VGG, CPU), torch.rand(1, 3, 32, 32)
    maps, everywhere = features(photo), torch.ones(1, 1, 32, 32)
    assert [level.shape[1:3] for level in maps] == [(64, 32), (128, 16), (256, 8), (512, 4), (512, 2)]
    assert perceptual_loss(maps, maps, everywhere) == 0 < perceptual_loss(features(1 - photo), maps, everywhere)
