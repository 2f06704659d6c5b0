import numpy as np
import pytest
import torch
from torch.nn import functional as F

from imcomplete_core.contour import filters
from imcomplete_core.contour.cues import complete_cues, visible_cues
from imcomplete_core.networks.contour import CELL, ContourNetwork
from imcomplete_core.networks.driven import DrivenConv, rank_neighbours
from imcomplete_core.networks.structure import StructureNetwork
from imcomplete_core.training.recipes.contour import ContourRecipe
from imcomplete_core.training.recipes.structure import StructureRecipe


@pytest.fixture(autouse=True)
def seeded():
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        yield


def box(rows, columns, size=48):
    mask = torch.zeros(1, 1, size, size, dtype=torch.bool)
    mask[..., rows[0] : rows[1], columns[0] : columns[1]] = True
    return mask


def edited(photo):
    """Cues of an object that grows on its right and shrinks on its left."""
    adjusted = box((12, 36), (8, 16)) | box((12, 36), (32, 40))
    cues = visible_cues(photo, adjusted, box((12, 36), (16, 40)).long(), photo[:, :1])
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(1)
        return complete_cues(cues, StructureNetwork(StructureRecipe.presets["tiny"]).eval())


def test_diffusion_equals_equation_3_computed_directly():
    values, known, area = torch.rand(1, 2, 48, 48), box((10, 30), (2, 14)), box((8, 34), (14, 40))
    steps = np.arange(15) - 7
    kernel = np.exp(-(steps[:, None] ** 2 + steps**2) / (2 * filters.SIGMA**2))
    state, reached, rounds = (values * known)[0].double().numpy(), known[0, 0].numpy().copy(), 0
    while not reached[area[0, 0]].all():
        planes, mask = np.pad(state, ((0, 0), (7, 7), (7, 7))), np.pad(reached, 7)
        for row, column in np.argwhere(area[0, 0].numpy()):
            window = np.s_[row : row + 15, column : column + 15]
            if mask[window].any():
                state[:, row, column] = (kernel * planes[:, window[0], window[1]]).sum((1, 2)) / kernel[
                    mask[window]
                ].sum()
                reached[row, column] = True
        rounds += 1
    expected = torch.where(area, torch.from_numpy(state).float(), values)
    assert rounds == 4  # 26 pixels, at 7 a round
    torch.testing.assert_close(filters.diffuse(values, known, area), expected)
    torch.testing.assert_close(filters.diffuse(values, known, area, rounds=9), expected)


def test_diffusion_fills_an_island_from_the_object_alone():
    known, island = box((2, 10), (2, 10)), box((36, 44), (36, 44))
    values = torch.where(known, 0.8, torch.rand(1, 3, 48, 48))
    assert (filters.diffuse(values, known, island) - 0.8)[island.expand_as(values)].abs().max() < 1e-4


@pytest.mark.parametrize("length", [2, 3, 17, 32])
def test_line_smoothing_solves_the_least_squares(length):
    values, links = torch.rand(1, 1, 1, length), torch.rand(1, 1, 1, length - 1) * 50
    steps = torch.eye(length).diff(dim=0)
    expected = torch.linalg.solve(torch.eye(length) + steps.T @ (links.view(-1, 1) * steps), values.flatten())
    torch.testing.assert_close(filters.smooth_lines(values, links, 3).flatten(), expected, atol=1e-4, rtol=0)


def test_structure_image_drops_texture_and_keeps_an_edge_of_the_same_contrast():
    edge = torch.where(box((0, 48), (24, 48)), 0.65, 0.35).expand(1, 3, -1, -1)
    checks = ((torch.arange(48)[:, None] // 2 + torch.arange(48) // 2) % 2 - 0.5) * 0.3
    structure = filters.relative_total_variation(edge + checks)
    assert structure[..., 4:-4, 4:18].std() < 0.1 * checks.std()
    assert (structure[..., 26] - structure[..., 21]).mean() > 0.24


@pytest.mark.parametrize("label", [0, 1])
def test_no_colour_reaches_a_labels_cues_from_the_other_label_or_the_hidden_pixels(label):
    photo = torch.rand(1, 3, 48, 48)
    masks = edited(photo)
    own = masks.inclusion == label
    dark, light = (
        edited(torch.where(masks.adjusted, torch.rand_like(photo), torch.where(own, photo, level))) for level in (0, 1)
    )
    torch.testing.assert_close(dark.planes * own, light.planes * own, atol=1e-3, rtol=0)
    assert (dark.planes - light.planes).abs().max() > 0.9


def test_sd_conv_samples_the_most_relevant_neighbours_and_never_crosses_a_label():
    places, labels = torch.rand(1, 4, 12, 12) * 30, box((0, 12), (6, 12), 12).long()
    rows = rank_neighbours(places, labels, 9).rows[0, 5, 5]
    cost = (places[0] - places[0, :, 5:6, 5:6]).square().sum(0)
    assert rows[0] == 5 * 12 + 5
    assert set(rows.tolist()) == set(
        cost.masked_fill(~box((2, 9), (2, 6), 12)[0, 0], 1e9).flatten().argsort()[:9].tolist()
    )


def test_sd_conv_renormalises_where_a_label_has_few_pixels():
    layer, labels = DrivenConv(1, 1, 9), box((4, 5), (4, 6), 12).long()
    torch.nn.init.constant_(layer.mix.weight, 1 / 9)
    features = labels * 2.0 + 1
    torch.testing.assert_close(layer(features, rank_neighbours(torch.zeros(1, 1, 12, 12), labels, 9)), features)


def test_sd_attn_matches_known_cells_of_the_same_label():
    cues = edited(torch.rand(1, 3, 48, 48))
    painted, matches = ContourNetwork(ContourRecipe.presets["tiny"]).eval()(cues)
    adjusted, labels = (F.max_pool2d(mask.float(), CELL).flatten() for mask in (cues.adjusted, cues.inclusion))
    assert not adjusted[matches.flatten()].any()
    assert torch.equal(labels[matches.flatten()], labels)
    assert torch.equal(painted * ~cues.adjusted, cues.photo)


def test_attention_gives_the_same_picture_in_training_and_in_use():
    cues, network = edited(torch.rand(1, 3, 48, 48)), ContourNetwork(ContourRecipe.presets["tiny"]).eval()
    used = network(cues)[0]
    network.attention.train()
    torch.testing.assert_close(network(cues)[0], used)


def test_the_papers_sizes_build_and_run():
    cues = edited(torch.rand(1, 3, 48, 48))
    with torch.no_grad():
        assert ContourNetwork(ContourRecipe.presets["paper"]).eval()(cues)[0].shape == (1, 3, 48, 48)
    with torch.device("meta"):
        planes = torch.empty(1, 4, 48, 48)
        network = StructureNetwork(StructureRecipe.presets["paper"])
        assert network(planes[:, :3], planes, planes[:, :1].bool()).shape == planes.shape
