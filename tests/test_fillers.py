"""The artist's own filler: LaMa's network with random weights, Acly's socket, and a picture as the draft."""

import numpy as np
import pytest
import spandrel
import torch
from plans import meadow, rectangle
from safetensors.torch import save_file
from spandrel.architectures import LaMa as architecture
from test_builtin import background
from test_cli import HOLE, LAKE, imcomplete, read  # noqa: F401
from test_patches import field

from imcomplete_core.errors import ImCompleteError
from imcomplete_core.evaluation.appearance import texture
from imcomplete_core.image.geometry import resize
from imcomplete_core.image.pictures import rgb, to_array, to_tensor
from imcomplete_core.painting.fill.own import NetworkFiller, chosen_filler
from imcomplete_core.painting.fill.paint import paint_filled


@pytest.fixture(scope="module")
def lama(tmp_path_factory):
    """A LaMa file, and spandrel's own model of it. The network is the real one, with one block of its eighteen."""
    whole = architecture.LaMa

    def shortened(**channels):
        network = whole(**channels)
        for index in range(6, 23):
            network.model.model[index] = torch.nn.Identity()
        return network

    with pytest.MonkeyPatch.context() as patch, torch.random.fork_rng(devices=[]):
        patch.setattr(architecture, "LaMa", shortened)
        path, weights = tmp_path_factory.mktemp("lama") / "lama.safetensors", shortened(in_nc=4).state_dict()
        for name in weights:  # Or its output would hardly depend on its input.
            weights[name] = weights[name] * (3 if weights[name].ndim == 4 else 1)
        save_file(weights, path)
        yield path, spandrel.ModelLoader().load_from_file(path).eval()


class Tinting(torch.nn.Module):
    """Stands for Acly's MAT: a bare module, which takes only 512 by 512."""

    def __init__(self):
        super().__init__()
        self.level, self.calls = torch.nn.Parameter(torch.tensor(0.4)), 0

    def forward(self, image, mask):
        assert image.shape == (1, 3, 512, 512) and mask.shape == (1, 1, 512, 512) and not (image * mask).any()
        self.calls += 1
        return image + mask * self.level


def scripted(weights, path):
    """A TorchScript file that holds these weights."""
    root = torch.nn.Module()
    for key, value in weights.items():
        *parents, name = key.split(".")
        module = root
        for parent in parents:
            if not hasattr(module, parent):
                module.add_module(parent, torch.nn.Module())
            module = getattr(module, parent)
        module.register_buffer(name, value)
    torch.jit.script(root).save(str(path))


@pytest.mark.filterwarnings("ignore:.*jit")
@pytest.mark.parametrize("form", ["lama.safetensors", "big-lama.pt", "wrapped.pth", "best.ckpt", "Acly's"])
def test_lama_paints_exactly_what_spandrel_does(models, lama, tmp_path, form):
    path, own = lama
    weights = {key.replace("model.model", "generator.model"): value for key, value in own.model.state_dict().items()}
    if form == "big-lama.pt":
        scripted(weights, path := tmp_path / form)
    elif form == "wrapped.pth":
        torch.save({f"model.{key}": value for key, value in weights.items()}, path := tmp_path / form)
    elif form == "best.ckpt":
        torch.save(
            {"state_dict": weights | {"discriminator.bias": torch.zeros(1)}, "epoch": 3}, path := tmp_path / form
        )
    photo, hole = rgb(meadow((61, 83))[0]), rectangle((61, 83), 20, 15, 55, 40)
    with torch.no_grad():
        expected = to_array(own(to_tensor(photo), to_tensor(hole)))
    result = paint_filled(photo, background(hole), NetworkFiller(own if form == "Acly's" else path, models)).picture
    assert expected[hole].std() > 0.02 and np.allclose(result[hole], expected[hole], atol=1e-5)


def test_a_wrong_filler_is_refused_by_name(models, tmp_path):
    (tmp_path / "cut.pt").write_bytes(b"PK\3\4")
    save_file({"weight": torch.zeros(1)}, tmp_path / "other.safetensors")
    for name in ("cut.pt", "other.safetensors", "missing.pt"):
        with pytest.raises(ImCompleteError, match=name):
            NetworkFiller(tmp_path / name, models)
    upscaler = spandrel.ModelLoader().load_from_state_dict(spandrel.architectures.Compact.Compact().state_dict())
    with pytest.raises(ImCompleteError, match="not an inpainting network"):
        NetworkFiller(upscaler, models)
    with pytest.raises(ImCompleteError, match="not both"):
        chosen_filler(models, network=Tinting(), draft=LAKE)


def test_a_network_leaves_new_objects_to_the_generator_and_takes_spots_together(models):
    photo, plan = meadow()
    network, horse = Tinting(), plan.silhouettes()
    result = paint_filled(photo, plan, NetworkFiller(network, models)).picture
    assert network.calls == 1 and np.median(result[plan.hidden() & ~horse]) == 102 and result[horse].std() > 10
    spots = [background(rectangle((300, 300), x, x, x + 6, x + 6)).holes[0] for x in range(20, 280, 20)]
    plan = background(rectangle((300, 300), 0, 0, 1, 1))
    paint_filled(
        meadow((300, 300))[0], type(plan)(plan.size, plan.layout, tuple(spots)), NetworkFiller(network, models)
    )
    assert network.calls == 2


def test_a_draft_is_kept_and_a_small_one_gets_the_photos_detail(models):
    photo, hole = field()[0], rectangle((600, 800), 300, 350, 500, 550)
    marked, plan = np.where(hole[..., None], np.uint8(0), photo), background(hole)
    assert np.array_equal(paint_filled(marked, plan, chosen_filler(models, draft=photo)).picture, photo)
    small = chosen_filler(models, draft=resize(photo, (150, 200)))
    soft, sharp = (paint_filled(marked, plan, small, detail=detail).picture for detail in (False, True))
    assert texture(soft, photo, hole) < 0.1 and 0.5 < texture(sharp, photo, hole) < 1.3
    with pytest.raises(ImCompleteError, match="600x600 but the picture is 800x600"):
        paint_filled(marked, plan, chosen_filler(models, draft=photo[:, :600]))


def test_the_command_line_takes_a_filler(imcomplete, lama, models):  # noqa: F811
    assert imcomplete("remove lake.png hole.png -o out.png --filler", str(lama[0])) == 0
    expected = paint_filled(LAKE, background(HOLE), NetworkFiller(lama[1], models), detail=False).picture
    assert np.abs(read("out.png").astype(int) - expected)[HOLE].mean() < 8


def test_the_nodes_list_models_inpaint_and_take_aclys_model_or_a_draft_for_each_picture(pack, node, lama):
    import folder_paths

    folder_paths.add_model_folder_path("inpaint", str(lama[0].parent))
    assert pack("nodes.filler").later_inputs()[0].options == ["built-in", lama[0].name]
    image, hole = torch.rand(2, 64, 80, 3), torch.from_numpy(rectangle((64, 80), 20, 15, 55, 40))
    plans = (background(hole.numpy()),) * 2

    def painted(**inputs):
        return node("PaintBuiltin", image=image, plan=plans, check=False, **inputs).image[:, hole]

    assert torch.equal(painted(filler=lama[0].name), painted(inpaint_model=lama[1]))
    assert torch.allclose(painted(draft=image.flip(0)), image.flip(0)[:, hole])
