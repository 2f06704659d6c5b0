"""ControlNets and model patches on our crop, and other packs' attention patches in a regional pass."""

import dataclasses

import micro
import numpy as np
import pytest
import standins
import torch
from passes import GRASS, SKY, job_of, painted
from plans import HORSE, meadow

from imcomplete_core.painting.diffusion.families import Sampling
from imcomplete_core.painting.diffusion.inpainter import Prompts
from imcomplete_core.painting.diffusion.paint import paint_diffusion
from imcomplete_core.painting.prompts import Style
from imcomplete_core.vocabulary.classes import PALETTE

QUICK = Sampling(steps=2)
RIGHT_HALF = (0.5, 0, 1, 1)


@pytest.fixture(autouse=True)
def _no_gradients():
    with torch.no_grad():
        yield


@pytest.fixture(scope="module")
def parts(pack):
    return standins.comfy_checkpoint()


@pytest.fixture
def build(pack, parts):
    return lambda model=parts[0], **more: pack("nodes.diffusion.inpainter").ComfyInpainter(
        model, *parts[1:], QUICK, **more
    )


@pytest.fixture
def control(pack):
    """Makes a `Control`, and a list that gets each of its hints as [H,W,3]."""

    def made(image="", **extra_args):
        net, hints = standins.comfy_control_net(), []
        net.extra_args = extra_args
        net.control_model.register_forward_pre_hook(
            lambda _, __, named: hints.append(named["hint"][0].movedim(0, -1)), with_kwargs=True
        )
        return pack("nodes.diffusion.addons").Control(net, image=image), hints

    return made


@pytest.mark.parametrize(("image", "colour"), [("", (255, 0, 122)), ("COCO", PALETTE[HORSE])])
def test_a_segmentation_control_net_gets_the_map_of_each_crop(build, control, image, colour):
    own, hints = control(image)
    plain, guided = (paint_diffusion(*meadow(), build(control=each), Style(size=64)) for each in (None, own))
    horse = [(hint * 255).round().eq(torch.tensor(colour)).all(2) for hint in hints]
    assert not horse[0].any() and horse[-1][32, 32] and 0.2 < horse[-1].float().mean() < 0.4
    assert not np.array_equal(plain.picture, guided.picture) and own.net.cond_hint_original is None
    assert (image or "ADE20K") in guided.report.done[-1]


@pytest.mark.parametrize(("setting", "erased"), [({"image": "picture and mask"}, -1), ({"control_type": [7]}, 0)])
def test_an_inpainting_control_net_gets_the_crop_without_its_hole(build, control, setting, erased):
    (own, hints), job = control(**setting), job_of(Prompts(SKY))
    inpainter = build(control=own)
    painted(inpainter, job)
    assert np.array_equal(hints[0], np.where(job.mask[..., None], erased, job.pictures[0]))
    assert inpainter.family.denoise == 1


@pytest.mark.parametrize("inpaints", [False, True])
def test_z_images_patch_is_moved_onto_the_crop(pack, inpaints):
    from comfy_extras.nodes_model_patch import QwenImageDiffsynthControlnet

    model, clip, vae = micro.checkpoint("z_image_turbo_bf16")
    job, weights = job_of(Prompts(SKY)), micro.model_patch(inpaints)
    frame = torch.rand(1, 64, 192, 3, generator=torch.Generator().manual_seed(0))

    def patched(guide, picture, mask):
        inpainting = {"inpaint_image": picture, "mask": mask} if inpaints else {}
        return QwenImageDiffsynthControlnet().diffsynth_controlnet(model, weights, vae, guide, 1.0, **inpainting)[0]

    whole = patched(frame, frame, torch.zeros(1, 64, 192))
    inpainter = pack("nodes.diffusion.inpainter").ComfyInpainter(whole, clip, vae, QUICK)
    inpainter.encode([job.prompts])
    ours = inpainter.sample(dataclasses.replace(job, view=RIGHT_HALF), lambda *_: None)

    import nodes

    pixels, mask = torch.from_numpy(job.pictures), torch.from_numpy(job.soft_mask)[None]
    text, start = nodes.CLIPTextEncode().encode(clip, "sky")[0], {"samples": vae.encode(pixels), "noise_mask": mask}
    by_hand = patched(frame[:, :, 96:], pixels, mask)
    with torch.random.fork_rng(devices=[]):
        (expected,) = nodes.KSampler().sample(by_hand, 7, 2, 1, "res_multistep", "simple", text, text, start)
    assert torch.allclose(ours, expected["samples"], atol=1e-4)
    assert whole.model_options["transformer_options"]["patches"]["double_block"][0].image.shape == frame.shape


def test_the_fooocus_patch_is_refused(build, parts, pack):
    class InpaintBlockPatch:
        inpaint_head_feature = torch.zeros(1, 32, 100, 100)

    model = parts[0].clone()
    model.set_model_input_block_patch(InpaintBlockPatch())
    with pytest.raises(pack("imcomplete_core.errors").ImCompleteError, match="Fooocus"):
        build(model)


class MaskedAdapter:
    """Behaves as IP-Adapter's patch does: it adds to the places under its mask, taking them in the picture's order."""

    def __init__(self, mask):
        self.kwargs = [{"mask": mask}]

    def __call__(self, query, key, value, options):
        from comfy.ldm.modules.attention import optimized_attention

        mask = torch.nn.functional.interpolate(self.kwargs[0]["mask"][None], tuple(options["activations_shape"][2:]))
        return optimized_attention(query, key, value, options["n_heads"]) + mask.view(1, -1, 1)


def test_an_adapters_mask_lands_on_its_place_in_a_regional_crop(build, parts):
    def adapted(mask):
        model = parts[0].clone()
        model.set_model_attn2_replace(MaskedAdapter(mask), "input", 1)
        return build(model)

    frame = torch.zeros(1, 64, 192)
    frame[:, 16:40, 120:160] = 1
    expected = painted(adapted(frame[..., 96:]), job_of(Prompts(SKY)))
    regional = dataclasses.replace(job_of(Prompts(SKY, (SKY, SKY))), view=RIGHT_HALF)
    assert np.abs(painted(adapted(frame), regional) - expected).max() < 2e-3
    assert np.abs(painted(build(), regional) - expected).max() > 2e-2


def test_self_attention_guidance_gets_the_negative_in_a_regional_pass(build, parts):
    from comfy_extras.nodes_sag import SelfAttentionGuidance

    inpainter = build(SelfAttentionGuidance.execute(parts[0], 1.0, 2.0)[0])
    plain = painted(inpainter, job_of(Prompts(GRASS)))
    assert np.abs(painted(inpainter, job_of(Prompts(GRASS, (GRASS, GRASS)))) - plain).max() < 2e-3


def test_differential_diffusion_acts_on_the_soft_mask(build, parts):
    from comfy_extras.nodes_differential_diffusion import DifferentialDiffusion

    model, freed = DifferentialDiffusion.execute(parts[0])[0], []
    threshold = model.model_options["denoise_mask_function"]
    model.set_model_denoise_mask_function(lambda *args, **more: freed.append(threshold(*args, **more)) or freed[-1])
    inpainter = build(model)
    inpainter.family = dataclasses.replace(inpainter.family, steps=6, scheduler="normal")
    paint_diffusion(*meadow(prompts=("sky",)), inpainter, Style(size=128))
    areas = [mask.sum().item() for mask in freed]
    assert areas == sorted(areas) and len(set(areas)) > 3
