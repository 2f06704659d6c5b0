"""Artists' machines: Apple's operators, cards without sound half precision, little memory, and a bad network."""

import shutil
import socket
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
import transformers
from huggingface_hub import constants, try_to_load_from_cache
from torch import nn
from torch.nn import functional as F
from torch.overrides import TorchFunctionMode

import imcomplete_core as ic
from imcomplete_core.image.masks import grow
from imcomplete_core.loading import pretrained
from imcomplete_core.networks.depth import DepthHead
from imcomplete_core.networks.scene import SceneHead, cut_boxes
from imcomplete_core.perception import encoder
from imcomplete_core.samples import read_sample


class Apple(TorchFunctionMode):
    """Fails on what MPS rejects."""

    def __torch_function__(self, function, types, arguments=(), options=None):
        output = function(*arguments, **options or {})
        if function is F.grid_sample:
            assert "border" not in (*arguments[2:], *(options or {}).values())
        if function is F.adaptive_avg_pool2d:
            assert not any(old % new for old, new in zip(arguments[0].shape[2:], output.shape[2:], strict=True))
        return output


def test_the_jobs_use_no_operator_that_mps_rejects(models):
    photo, outline = read_sample("moose")
    lobe = outline.copy()
    lobe[200:240, 100:400] = True
    with Apple():
        assert ic.reshape(photo, outline, grow(lobe, -3), models=models).changed.any()
        assert ic.remove(read_sample("coffee")[0], names="cup", models=models).changed.any()
        assert ic.move(photo, outline, by=(40, 0), models=models).changed.any()
        assert ic.complete(*read_sample("lake"), models=models).changed.any()


def test_a_box_at_the_frame_repeats_the_border():
    planes = torch.rand(1, 2, 5, 7, generator=torch.Generator().manual_seed(0)) + 1
    with Apple():
        cut = cut_boxes(planes, torch.tensor([[0.0, 0.0, 1.0, 1.0]]), 64)
    torch.testing.assert_close(cut[..., [0, -1], [0, -1]], planes[..., [0, -1], [0, -1]])


@pytest.mark.parametrize(
    ("name", "major", "half"),
    [("GeForce GTX 1660 Ti", 7, False), ("GTX 1080", 6, False), ("GeForce RTX 3060", 8, True)],
)
def test_half_precision_is_used_only_on_cards_that_take_it(name, major, half, monkeypatch):
    monkeypatch.delenv("IMCOMPLETE_FLOAT32", raising=False)
    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda _: SimpleNamespace(name=name, major=major))
    assert (ic.Models(device="cuda").fast_dtype == torch.float16) == half
    monkeypatch.setenv("IMCOMPLETE_FLOAT32", "1")
    assert ic.Models(device="cuda").fast_dtype == torch.float32


def test_nan_in_half_precision_is_refused(monkeypatch):
    monkeypatch.setattr(ic.Models, "fast_dtype", torch.float16)
    layer = ic.Models(device="cpu").get("layer", nn.Identity)
    assert layer(torch.ones(1)) == 1
    with pytest.raises(ic.ImCompleteError, match="IMCOMPLETE_FLOAT32"):
        layer((torch.ones(1), torch.tensor([torch.nan])))


def test_comfyui_decides_the_precision_and_loads_only_what_is_asked_for(pack, monkeypatch):
    import comfy.model_management as memory

    models, loads, load = pack("nodes.models").ComfyModels(ic.ModelChoice()), [], memory.load_models_gpu
    monkeypatch.setattr(memory, "load_models_gpu", lambda some, **more: (loads.append(len(some)), load(some, **more)))
    for network in (DepthHead, SceneHead, DepthHead, SceneHead):
        models.network(network)
    memory.unload_all_models()
    models.network(DepthHead)
    assert loads == [1, 1, 1]
    monkeypatch.delenv("IMCOMPLETE_FLOAT32", raising=False)
    models.device = torch.device("cuda")
    for answer in (False, True):
        monkeypatch.setattr(memory, "should_use_fp16", lambda _, answer=answer: answer)
        assert (models.fast_dtype == torch.float16) == answer


@pytest.mark.parametrize(("padding", "cause"), [(0, "are cut off"), (1, "is damaged")])
def test_a_damaged_download_is_named(models, tmp_path, padding, cause):
    encoder.load_encoder(models)
    shutil.copytree(Path(try_to_load_from_cache(encoder.NAME, "config.json")).parent, tmp_path / "dinov2-small")
    file = tmp_path / "dinov2-small/model.safetensors"
    half = file.stat().st_size // 2
    file.write_bytes(file.read_bytes()[:-half] + bytes(half * padding))
    with pytest.raises(ic.ImCompleteError, match=rf"dinov2-small/model.safetensors {cause}"):
        encoder.load_encoder(ic.Models(device="cpu", folders=[tmp_path]))


def test_a_hub_that_never_answers_is_given_up(tmp_path, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"http://127.0.0.1:{silent.getsockname()[1]}/config.json"
        monkeypatch.setattr("huggingface_hub.hf_hub_url", lambda *_: address)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
        monkeypatch.setattr(pretrained, "_PATIENCE", 0.2)
        with pytest.raises(ic.ImCompleteError, match=r"download https://huggingface.co/.* did not answer"):
            ic.Models(device="cpu").pretrained(transformers.Dinov2Model, encoder.NAME)
