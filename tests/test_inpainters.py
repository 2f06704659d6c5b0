"""One contract for both back ends, and each beside its host's own inpainting."""

import dataclasses

import numpy as np
import pytest
import standins
import stock
import torch
from passes import GRASS, SKY, counted, job_of, painted
from plans import meadow
from random_comfy import comfy_sd15

from imcomplete_core.painting.diffusion.diffusers_inpainter import DiffusersInpainter, load_inpainter
from imcomplete_core.painting.diffusion.families import SD15, Sampling
from imcomplete_core.painting.diffusion.inpainter import Prompts, Wording
from imcomplete_core.painting.diffusion.paint import paint_diffusion, paint_variations
from imcomplete_core.painting.prompts import Style

STEPS, CFG = 4, SD15.cfg
SMALL = Style(size=64, detail=False)
FAMILIES = {"sd15-inpainting": (9, False), "sd15": (4, False), "sdxl-inpainting": (9, True), "sdxl": (4, True)}
families = pytest.mark.parametrize("family", FAMILIES.values(), ids=FAMILIES)


@pytest.fixture(autouse=True)
def _no_gradients():
    with torch.no_grad():
        yield


@pytest.fixture
def comfy(pack):
    return pack("nodes.diffusion.inpainter")


@pytest.fixture(params=["comfyui", "diffusers"])
def build(request):
    """Makes an inpainter, and returns it with its UNet, text encoder and VAE encoder."""

    def built(family=(9, False), **options):
        if request.param == "diffusers":
            pipeline = standins.diffusers_pipeline(*family)
            parts = pipeline.unet, pipeline.text_encoder.final_layer_norm, pipeline.vae.encoder
            return DiffusersInpainter(pipeline, Sampling(steps=STEPS, **options)), *parts
        inpainter = request.getfixturevalue("comfy").ComfyInpainter
        model, clip, vae = standins.comfy_checkpoint(*family)
        parts = (
            model.model.diffusion_model,
            clip.cond_stage_model.clip_l.transformer.text_model.encoder,
            vae.first_stage_model.taesd_encoder,
        )
        return inpainter(model, clip, vae, Sampling(steps=STEPS, **options)), *parts

    return built


@families
def test_a_variation_is_what_its_seed_gives_alone(build, family):
    inpainter, *_ = build(family)
    photo, plan = meadow()
    photo = photo / np.float32(255)
    first, second = paint_variations(photo, plan, inpainter, SMALL, [5, 2**64 - 1], start=photo)
    alone = paint_diffusion(photo, plan, inpainter, SMALL, 2**64 - 1, start=photo)
    assert np.abs(second.picture - alone.picture).max() < 2e-3 < np.abs(first.picture - alone.picture).mean()
    assert np.array_equal(alone.picture[~alone.changed], photo[~alone.changed])


@families
@pytest.mark.parametrize("cfg", [CFG, 1])
def test_regions_with_one_prompt_paint_as_that_prompt_does(build, family, cfg):
    inpainter, *_ = build(family, cfg=cfg)
    plain = painted(inpainter, job_of(Prompts(SKY)))
    assert np.abs(painted(inpainter, job_of(Prompts(SKY, (SKY, SKY)))) - plain).max() < 2e-3
    assert np.abs(painted(inpainter, job_of(Prompts(SKY, (SKY, GRASS)))) - plain).max() > 2e-2


def test_a_regional_pass_runs_the_unet_twice_a_step_and_each_text_is_encoded_once(build):
    inpainter, unet, text_encoder, _ = build()
    evaluations, texts = counted(unet), counted(text_encoder)
    job = job_of(Prompts(Wording("sky, grass", "text"), (SKY, GRASS)), strength=0.75)
    for _ in range(2):
        painted(inpainter, job)
    assert sum(evaluations) == 2 * 2 * 3 and sum(texts) == 5


def test_an_ordinary_model_encodes_its_crop_once(build):
    inpainter, _, _, encoder = build((4, False))
    encoded = counted(encoder)
    painted(inpainter, job_of(Prompts(SKY), strength=0.8))
    assert encoded == [1]


def test_cancelling_stops_within_a_step_and_leaves_no_trace(build):
    inpainter, unet, *_ = build()
    before = painted(inpainter, job_of(Prompts(SKY)))
    evaluations, random_state = counted(unet), torch.get_rng_state()

    def cancel(done, total):
        assert (done, total) == (1, STEPS)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        painted(inpainter, job_of(Prompts(SKY, (SKY, GRASS))), cancel)
    assert sum(evaluations) == 2
    assert np.array_equal(painted(inpainter, job_of(Prompts(SKY))), before)
    assert torch.equal(torch.get_rng_state(), random_state)


@pytest.mark.parametrize("strength", [0.01, 0.3])
def test_a_low_strength_still_takes_a_step(build, strength):
    inpainter, unet, *_ = build()
    evaluations = counted(unet)
    assert np.isfinite(painted(inpainter, job_of(Prompts(SKY), strength=strength))).all() and sum(evaluations) == 2


@families
@pytest.mark.parametrize(("strength", "steps", "sampler"), [(1.0, 4, "dpmpp_2m"), (0.75, 3, "euler_ancestral")])
def test_comfyui_latent_equals_the_stock_nodes(comfy, family, strength, steps, sampler):
    model, clip, vae = standins.comfy_checkpoint(*family)
    inpainter, job = (
        comfy.ComfyInpainter(model, clip, vae, Sampling(steps=STEPS, sampler=sampler)),
        job_of(Prompts(SKY), strength=strength),
    )
    inpainter.encode([job.prompts])
    pixels, mask = torch.from_numpy(job.pictures), torch.from_numpy(job.soft_mask)[None]
    texts = (stock.text(clip, words) for words in SKY)
    expected = stock.latent(model, vae, pixels, mask, *texts, steps, 7, strength, sampler)["samples"]
    assert torch.equal(inpainter.sample(job, lambda *_: None), expected)


@families
def test_diffusers_picture_equals_the_stock_pipeline(family):
    from PIL import Image

    pipeline, job = standins.diffusers_pipeline(*family), job_of(Prompts(SKY), strength=0.75)
    arguments = {"image": job.pictures[0], "mask_image": Image.fromarray(job.mask), "height": 64, "width": 96}
    arguments |= {"strength": 0.75, "num_inference_steps": STEPS, "guidance_scale": CFG, "output_type": "np"}
    expected = pipeline("sky", negative_prompt="text", generator=torch.Generator().manual_seed(7), **arguments).images
    assert np.abs(painted(DiffusersInpainter(pipeline, Sampling(steps=STEPS)), job) - expected).max() < 1e-3


@pytest.mark.parametrize("sampler", ["euler_ancestral", "ddim", "uni_pc"])
def test_comfyui_variations_keep_their_seeds_under_any_sampler(comfy, sampler):
    inpainter = comfy.ComfyInpainter(*standins.comfy_checkpoint(), Sampling(steps=STEPS, sampler=sampler))
    together, alone = (painted(inpainter, job_of(Prompts(SKY), seeds)) for seeds in [(1, 2), (2,)])
    assert np.abs(together[1] - alone[0]).max() < 2e-3


@pytest.mark.parametrize("large", [False, True])
def test_comfyui_regions_take_long_and_weighted_prompts(comfy, large):
    inpainter = comfy.ComfyInpainter(*standins.comfy_checkpoint(large=large), Sampling(steps=STEPS))
    long = Wording("(tall:1.3) grass, " * 40, "")
    whole = dataclasses.replace(job_of(Prompts(SKY, (SKY, long))), owner=np.ones((64, 96), np.int16))
    if large:  # SDXL's pooled text comes from the whole prompt.
        whole = dataclasses.replace(whole, prompts=Prompts(long, (SKY, long)))
    assert np.abs(painted(inpainter, whole) - painted(inpainter, job_of(Prompts(long)))).max() < 2e-3


def test_diffusers_reads_a_long_prompt_to_its_end():
    inpainter = DiffusersInpainter(standins.diffusers_pipeline(), Sampling(steps=1))
    first, second = (painted(inpainter, job_of(Prompts(Wording("grass " * 40 + end, "")))) for end in ("cow", "sky"))
    assert np.abs(first - second).max() > 1e-3


def test_comfyui_keeps_the_latest_preview(comfy, monkeypatch):
    import latent_preview

    monkeypatch.setattr(latent_preview.args, "preview_method", latent_preview.LatentPreviewMethod.Latent2RGB)
    inpainter, shown = comfy.ComfyInpainter(*standins.comfy_checkpoint(), Sampling(steps=2)), []
    painted(inpainter, job_of(Prompts(SKY)), lambda *told: shown.append((*told, inpainter.preview[0])))
    assert shown == [(1, 2, "JPEG"), (2, 2, "JPEG")]


def test_comfyui_regional_conditioning_covers_the_frame_and_samples(pack):
    model, clip, vae = standins.comfy_checkpoint()
    photo, plan = meadow()
    positive, negative = pack("nodes.diffusion.regions").regional_conditioning(clip, plan, Style())
    masks = torch.cat([values["mask"] for _, values in positive])
    assert len(masks) == 3 and (masks.sum(0) == 1).all() and np.array_equal(masks[2].bool(), plan.silhouettes())
    pixels, mask = torch.from_numpy(photo)[None] / 255, torch.from_numpy(plan.hidden()).float()[None]
    assert stock.latent(model, vae, pixels, mask, positive, negative, 1)["samples"].isfinite().all()


def test_full_size_sd15_runs(comfy):
    model, clip, vae = comfy_sd15(torch.bfloat16)
    assert round(sum(each.numel() for each in model.model.diffusion_model.parameters()) / 1e6) == 860
    photo, plan = meadow()
    result = paint_diffusion(
        photo, plan, comfy.ComfyInpainter(model, clip, vae, Sampling(steps=1)), Style(grouping="single", size=64)
    )
    assert (result.picture != photo)[plan.hidden()].mean() > 0.9


def test_a_diffusers_folder_loads_with_a_quick_scheduler(tmp_path, models):
    from diffusers import PNDMScheduler

    pipeline = standins.diffusers_pipeline(4)
    pipeline.scheduler = PNDMScheduler(skip_prk_steps=True, steps_offset=1)
    pipeline.save_pretrained(tmp_path)
    inpainter = load_inpainter(str(tmp_path), models, steps=2)
    assert (inpainter.family.side, inpainter.family.attention) == (64, "cross")
    assert type(inpainter.pipeline.scheduler).__name__ == "DPMSolverMultistepScheduler"
    assert paint_diffusion(*meadow(), inpainter).changed.any()
