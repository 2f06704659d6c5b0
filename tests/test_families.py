"""ComfyUI's transformer families: each beside its blueprint, and what the artist sets."""

import dataclasses

import blueprints
import micro
import numpy as np
import pytest
import standins
import torch
from passes import GRASS, SKY, counted, job_of, painted
from plans import meadow

from imcomplete_core.painting.diffusion.families import Sampling
from imcomplete_core.painting.diffusion.inpainter import Prompts, Wording
from imcomplete_core.painting.diffusion.paint import paint_diffusion
from imcomplete_core.painting.prompts import Style

BLUEPRINTS = {
    "Image Inpainting (Flux.1 Fill Dev)": "Flux Fill",
    "Image Inpainting (Qwen-image)": "Qwen-Image",
    "Image Edit (Flux.2 Dev)": "Flux 2 dev",
    "Image Edit (Flux.2 Klein 4B)": "Flux 2 Klein base",
    "Image Edit (Qwen 2509)": "Qwen-Image-Edit",
    "Image Edit (Qwen 2511)": "Qwen-Image-Edit 2511",
    "Text to Image (Flux.1 Dev)": "Flux dev",
    "Text to Image (Qwen-Image)": "Qwen-Image",
    "Text to Image (Z-Image-Base)": "Z-Image base",
    "Text to Image (Z-Image-Turbo)": "Z-Image Turbo",
}
SAVED = {"steps": 20, "cfg": 6.0, "sampler": "dpmpp_2m", "scheduler": "karras", "denoise": 0.8, "object_denoise": 0.9}


@pytest.fixture(autouse=True)
def _no_gradients():
    with torch.no_grad():
        yield


@pytest.fixture
def build(pack):
    """The inpainter and style of a node with a micro model, whose other widgets are as it is dragged in."""
    options = pack("nodes.diffusion.options")
    inputs = [*options.checkpoint_inputs(optional=True), *options.later_inputs()]
    fresh = {each.id: each.default for each in inputs if getattr(each, "default", None) is not None}

    def built(name, **values):
        parts = dict(zip(("model", "clip", "vae"), micro.checkpoint(name), strict=True))
        return options.diffusion_from(fresh | parts | {"size": 64} | values)

    return built


def noise_levels(model):
    """A list that gets the noise level of each evaluation of a MODEL."""
    levels = []

    def noting(apply, given):
        levels.extend(given["timestep"].tolist())
        return apply(given["input"], given["timestep"], **given["c"])

    model.set_model_unet_function_wrapper(noting)
    return levels


@pytest.mark.parametrize("name", BLUEPRINTS)
def test_a_pass_with_one_prompt_equals_the_blueprint(build, name):
    lightning = name == "Image Inpainting (Qwen-image)"  # Its LoRA needs the artist's own steps and CFG.
    job = job_of(Prompts(Wording("a horse", " " * lightning)))
    pixels, mask = torch.from_numpy(job.pictures), torch.from_numpy(job.soft_mask)[None]
    expected, model = blueprints.latent(name, pixels, mask, "a horse", 7)
    own = {"steps": 4, "cfg": 1, "control_net": micro.inpainting_control_net()} if lightning else {}
    inpainter, _ = build(model, **own)
    assert inpainter.family.name == BLUEPRINTS[name]
    if not name.startswith("Text"):
        assert inpainter.family.denoise == inpainter.family.object_denoise == 1
    inpainter.encode([job.prompts])
    assert torch.equal(inpainter.sample(job, lambda *_: None), expected)


@pytest.mark.parametrize(
    ("name", "family", "evaluations", "noise"),
    [
        ("flux1-fill-dev", "Flux Fill", 20, 1),
        ("flux1-dev", "Flux dev", 18, 0.96),
        ("flux1-dev-kontext_fp8_scaled", "Flux Kontext", 20, 1),
        ("flux-2-klein-4b-fp8", "Flux 2 Klein", 4, 1),
        ("z_image_turbo_bf16", "Z-Image Turbo", 7, 0.95),
        ("sd3.5_medium", "SD 3", 36, 0.96),
    ],
)
def test_a_fresh_node_completes_in_one_pass_and_says_how(build, name, family, evaluations, noise):
    model, (photo, plan) = micro.model(name), meadow((64, 64), tall=True)
    levels = noise_levels(model)
    result = paint_diffusion(photo, plan, *build(name, model=model), start=photo)
    assert len(levels) == evaluations and levels[0] == pytest.approx(noise, abs=0.01)
    assert result.report.done[0].startswith(f"Painted with {family} in one pass") and not result.notes


def test_a_four_step_model_runs_the_tail_of_its_own_schedule(build):
    model = micro.model("flux1-schnell")
    levels = noise_levels(model)
    painted(build("flux1-schnell", model=model)[0], job_of(Prompts(SKY), strength=0.8))
    assert levels == pytest.approx([0.75, 0.5, 0.25])


def test_saved_values_are_kept_unless_they_cannot_work(build, pack):
    inpainter, style = build("flux1-fill-dev", **SAVED)
    family, (scheduler, cfg) = inpainter.family, inpainter.report.notes
    assert (family.sampler, family.scheduler, family.cfg, style.strength) == ("dpmpp_2m", "normal", 1, 0.8)
    assert "karras" in scheduler and "CFG 6" in cfg
    parts = dict(zip(("model", "clip", "vae"), standins.comfy_checkpoint(), strict=True))
    inpainter, _ = pack("nodes.diffusion.options").diffusion_from(SAVED | parts)
    assert (inpainter.family.scheduler, inpainter.family.cfg, inpainter.report.lines) == ("karras", 6, ())


def test_what_the_artist_sets_wins(build, pack):
    own = {"steps": 3, "cfg": 2.0, "guidance": 9.0, "sampler": "heun", "scheduler": "beta"}
    inpainter, _ = build("flux1-dev", family="Flux Kontext", **own)
    assert inpainter.family.edits and {name: getattr(inpainter.family, name) for name in own} == own
    assert "Flux Kontext" in build("flux1-dev")[0].report.found[0]
    assert "no such input" in build("flux1-schnell", guidance=9.0)[0].report.notes[0]
    with pytest.raises(pack("imcomplete_core.errors").ImCompleteError, match="but the model is Flux dev"):
        build("flux1-dev", family="Flux Fill")


def test_the_artists_own_shift_is_kept(build):
    from comfy_extras.nodes_model_advanced import ModelSamplingAuraFlow

    (model,) = ModelSamplingAuraFlow().patch_aura(micro.model("qwen_image_fp8_e4m3fn"), 1.0)
    levels = noise_levels(model)
    painted(build("qwen_image_fp8_e4m3fn", model=model, steps=2, cfg=1)[0], job_of(Prompts(SKY)))
    assert levels == pytest.approx([1, 0.5])


def test_a_wired_sampler_and_sigmas_are_used_whole(build):
    import comfy.samplers

    model, (photo, plan) = micro.model("flux1-dev"), meadow(prompts=("sky",))
    levels = noise_levels(model)
    wired = {"sigmas": torch.tensor([0.9, 0.4, 0]), "custom_sampler": comfy.samplers.sampler_object("heun")}
    result = paint_diffusion(photo, plan, *build("flux1-dev", model=model, **wired), start=photo)
    assert levels == pytest.approx([0.9, 0.4, 0.4]) and "wired sigmas" in result.report.done[0]


def test_an_unknown_family_goes_by_its_sampling_type_and_paints_in_turn(build):
    inpainter, style = build("lumina_2", steps=1)
    unknown, turns = sorted(paint_diffusion(*meadow(), inpainter, style).notes)
    assert (inpainter.family.sampler, inpainter.family.scheduler) == ("euler", "simple")
    assert "unknown" in unknown and "in turn" in turns


def test_regions_with_one_prompt_end_as_that_prompt_does_on_flux(build):
    inpainter, _ = build("flux1-fill-dev", steps=1, cfg=2.0)
    plain = painted(inpainter, job_of(Prompts(SKY), seeds=(1, 2)))
    assert np.abs(painted(inpainter, job_of(Prompts(SKY, (SKY, SKY)), seeds=(1, 2))) - plain).max() < 2e-3


@pytest.mark.parametrize("name", ["flux1-dev", "qwen_image_fp8_e4m3fn", "z_image_bf16", "sd3.5_medium"])
def test_a_prompt_reaches_only_its_own_tokens(build, name):
    """In one step through one joint layer, a prompt cannot reach the other region by way of the picture."""
    model = micro.model(name)
    del getattr(model.model.diffusion_model, "single_blocks", [])[:]
    inpainter, evaluations = build(name, model=model, steps=1, cfg=2.0)[0], counted(model.model.diffusion_model)
    latents = []
    for lower in (GRASS, Wording("sand", "cow")):
        job = dataclasses.replace(
            job_of(Prompts(SKY, (Wording("sky " * 30, ""), lower))), soft_mask=np.ones((64, 96), np.float32)
        )
        inpainter.encode([job.prompts])
        latents.append(inpainter.sample(job, lambda *_: None))
    change = (latents[0] - latents[1]).abs()
    assert change[..., :4, :].max() < 1e-5 < 1e-3 < change[..., 4:, :].max() and sum(evaluations) == 4


def test_a_model_that_bypasses_the_regions_is_reported(build):
    model = micro.model("flux1-dev")
    model.set_model_unet_function_wrapper(lambda _, given: given["input"])
    inpainter, _ = build("flux1-dev", model=model, steps=1)
    painted(inpainter, job_of(Prompts(SKY, (SKY, GRASS))))
    assert "not kept to their regions" in inpainter.report.notes[0]


def test_an_editing_model_gets_the_draft_as_its_reference_and_only_the_hole_comes_back(build):
    photo, plan = meadow()
    inpainter, style = build("flux-2-klein-4b-fp8", steps=1)
    other = np.where(plan.hidden()[..., None], 255 - photo, photo)
    first, hidden, drafted = (
        paint_diffusion(picture, plan, inpainter, style, start=start)
        for picture, start in ((photo, photo), (other, photo), (photo, other))
    )
    assert np.array_equal(first.picture, hidden.picture) and not np.array_equal(first.picture, drafted.picture)
    assert np.array_equal(first.picture[~plan.hidden()], photo[~plan.hidden()])


def test_conditioning_for_the_artists_sampler_suits_its_encoder(pack):
    family_for = pack("nodes.diffusion.text").family_for
    assert family_for(micro.clip("flux")).words == "sentences"
    assert family_for(standins.comfy_checkpoint(large=True)[1]).words == "tags"
    positive, _ = pack("nodes.diffusion.regions").regional_conditioning(micro.clip("lumina2"), meadow()[1], Style())
    assert len(positive) == 3


def test_bad_settings_are_refused():
    for settings in ({"family": "Flux 9"}, {"steps": -1}, {"cfg": float("nan")}):
        with pytest.raises(Exception, match=r"no family|above 0"):
            Sampling(**settings)
