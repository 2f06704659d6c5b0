"""Masked cross-attention: exact against its definition, and landing prompts in their regions on a trained toy."""

import dataclasses
import functools
import os

import cv2
import numpy as np
import pytest
import torch
import toy
import toy_flow
from hypothesis import given, settings
from hypothesis import strategies as st
from plans import GRASS, HORSE, ROAD, SAND, SKY, TREES, hole_of, plan_of
from standins import COLOURS
from torch.nn.functional import scaled_dot_product_attention as attend

from imcomplete_core.image.geometry import Box
from imcomplete_core.image.masks import grow
from imcomplete_core.painting.diffusion.diffusers_inpainter import DiffusersInpainter
from imcomplete_core.painting.diffusion.families import Sampling
from imcomplete_core.painting.diffusion.paint import paint_diffusion
from imcomplete_core.painting.diffusion.regional import RegionalAttention, region_shares
from imcomplete_core.painting.prompts import GROUPINGS, Style

STEPS = 10
CASES = int(os.environ.get("TOY_CASES", 2))


def patchwork(random, size, count):
    """A map of `count` ragged patches."""
    fields = [cv2.resize(random.normal(size=(5, 5)), size[::-1], interpolation=cv2.INTER_CUBIC) for _ in range(count)]
    return np.argmax(fields, 0)


@settings(max_examples=30, deadline=None, derandomize=True, database=None)
@given(st.integers(0, 999), st.integers(1, 12), st.sampled_from([(16, 24), (8, 12), (2, 3), (1, 1)]))
def test_slots_give_what_attending_to_every_prompt_would(seed, count, grid):
    random = np.random.default_rng(seed)
    owner = patchwork(random, (16, 24), count).repeat(8, 0).repeat(8, 1)
    texts = [[torch.tensor(random.normal(size=(1, random.choice([3, 6]), 8))) for _ in range(count)] for _ in range(2)]
    hidden = torch.tensor(random.normal(size=(4, grid[0] * grid[1], 8)))
    slots, keys, routing = RegionalAttention(owner, *texts).spread(hidden, (1, 0))
    shares = torch.tensor(region_shares([np.float32(owner == index) for index in range(count)], grid))[..., None]
    expected = [
        sum(share * attend(half, text, text) for share, text in zip(shares, own, strict=True))
        for half, own in zip(hidden.chunk(2), reversed(texts), strict=True)
    ]
    assert torch.allclose(shares.sum(0), torch.tensor(1.0))
    assert torch.allclose(routing.gather(attend(slots, keys, keys)), torch.cat(expected))


def test_a_small_region_keeps_a_voice_deep_in_the_unet():
    small = np.zeros((512, 512), np.float32)
    small[64:96, 64:96] = 1
    assert region_shares([1 - small, small], (8, 8))[1].max() > 0.5


def test_the_work_hardly_grows_with_the_regions():
    texts = [torch.zeros(1, 77, 768)] * 12
    attention = RegionalAttention(patchwork(np.random.default_rng(0), (512, 512), 12), texts, texts)
    assert attention.spread(torch.zeros(1, 4096, 320), (0,))[0].numel() < 2 * 4096 * 320


def toy_case(seed):
    """A flat photo with a ragged hole: three ragged patches, a disc four latent cells across, and a ragged object."""
    random, size = np.random.default_rng(seed), (toy.SIDE, toy.SIDE)
    down, across = np.indices(size)

    def blob(x, y, radius, ragged):
        angle = np.arctan2(down - y, across - x)
        return np.hypot(down - y, across - x) < radius * (1 + ragged * np.sin(7 * angle + random.uniform(0, 7)))

    hole = blob(128, 128, 96, 0.1)
    lower = down > 120 + 14 * np.sin(across / 9 + random.uniform(0, 7))
    right = across > 150 + 10 * np.sin(down / 7)
    masks = [
        hole,
        hole & lower,
        hole & right & ~lower,
        blob(*random.integers(84, 100, 2) - (0, 12), 16, 0),
        blob(124, 160, 32, 0.25),
    ]
    *names, ground = random.permutation(list(COLOURS))[:6].tolist()
    layers = zip((SKY, GRASS, TREES, random.choice([ROAD, SAND]), HORSE), names, masks, strict=True)
    return np.full((*size, 3), COLOURS[ground], np.float32), plan_of(size, hole_of(*layers))


def right_shares(picture, plan):
    """For each segment, the share of its pixels whose nearest colour is the one it names, half a cell from its edge."""
    names, palette = list(COLOURS), np.array(list(COLOURS.values()))
    nearest = np.linalg.norm(picture[:, :, None] - palette, axis=3).argmin(2)
    return [
        (nearest[grow(segment.region.on(Box.of(plan.size)), -4)] == names.index(segment.prompt)).mean()
        for segment in plan.holes[0].segments
    ]


@pytest.fixture(scope="module", params=["comfyui", "diffusers"])
def build(request):
    """Makes the inpainter of a toy."""

    @functools.cache
    def built(model):
        if request.param == "diffusers":
            return DiffusersInpainter(model.pipeline(), Sampling(steps=STEPS))
        inpainter = request.getfixturevalue("pack")("nodes.diffusion.inpainter").ComfyInpainter
        return inpainter(*model.checkpoint(), Sampling(steps=STEPS))

    return torch.no_grad()(built)


@torch.no_grad()
def mean_shares(inpainter, model, grouping):
    """Each segment's mean share of right pixels. `TOY_CASES=20 pytest -s` prints the figures of docs/painting.md."""
    shares = []
    for seed in range(CASES):
        photo, plan = toy_case(seed)
        result = paint_diffusion(photo, plan, inpainter, Style(grouping=grouping, size=model.SIDE, feather=0), seed)
        shares.append(right_shares(result.picture, plan))
    print(
        type(inpainter).__name__,
        model.__name__,
        grouping,
        np.mean(shares, 0).round(3),
        "worst",
        np.min(shares, 0).round(2),
    )
    return np.mean(shares, 0)


@pytest.mark.parametrize("grouping", GROUPINGS[1:])
def test_the_toy_unet_paints_each_region_its_own_colour(build, grouping):
    assert mean_shares(build(toy), toy, grouping).min() > 0.9


def test_the_toy_transformer_paints_each_region_its_own_colour_in_one_pass(build):
    assert mean_shares(build(toy_flow), toy_flow, "single").min() >= 0.95


@pytest.mark.parametrize("model", [toy, toy_flow], ids=["unet", "transformer"])
def test_a_toy_cannot_place_colours_without_the_masks(build, model, monkeypatch):
    inpainter = build(model)

    def unconfined(job, progress, paint=inpainter.paint):
        return paint(dataclasses.replace(job, prompts=job.prompts._replace(regions=())), progress)

    monkeypatch.setattr(inpainter, "paint", unconfined)
    assert mean_shares(inpainter, model, "single").mean() < 0.5
