"""The painting loop, above the seam: order, prompts, crops, what the model sees, and what changes."""

import dataclasses

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from plans import GRASS, HORSE, PERSON, ROAD, SKY, hole_of, meadow, plan_of, rectangle
from standins import COLOURS, FlatInpainter

from imcomplete_core.errors import ImCompleteError
from imcomplete_core.image.canvas import band_width
from imcomplete_core.image.geometry import Box, resize, resize_mask
from imcomplete_core.image.masks import grow
from imcomplete_core.painting.diffusion.families import FAMILIES, SD15
from imcomplete_core.painting.diffusion.paint import paint_diffusion, paint_variations
from imcomplete_core.painting.diffusion.passes import make_passes
from imcomplete_core.painting.prompts import GROUPINGS, Style, wording
from imcomplete_core.samples import read_sample

groupings = pytest.mark.parametrize("grouping", GROUPINGS)


def jobs_of(photo, plan, start=None, **style):
    inpainter = FlatInpainter()
    paint_diffusion(photo, plan, inpainter, Style(**style), start=start)
    return inpainter.jobs


def positives(job):
    return [words.positive for words in job.prompts.regions or [job.prompts.whole]]


@pytest.mark.parametrize(
    ("grouping", "expected"),
    [
        ("auto", [["blue, oil", "green, oil", "red, oil"]]),
        ("grouped", [["blue, oil", "green, oil"], ["red, oil"]]),
        ("single", [["blue, oil", "green, oil", "red, oil"]]),
        ("sequential", [["blue, oil"], ["green, oil"], ["red, oil"]]),
    ],
)
def test_background_goes_first_and_the_object_last(grouping, expected):
    assert [positives(job) for job in jobs_of(*meadow(tall=True), grouping=grouping, text="oil")] == expected


@groupings
def test_each_segment_gets_its_own_paint(grouping):
    photo, plan = meadow((192, 256))
    photo[:] = 128
    result = paint_diffusion(photo, plan, FlatInpainter(256), Style(grouping=grouping, feather=0))
    for segment in plan.holes[0].segments:
        inner = grow(segment.region.on(Box.of(plan.size)), -6)
        assert np.abs(result.picture[inner] / 255 - COLOURS[segment.prompt]).max() < 0.02


def test_the_object_is_zoomed_but_the_zoom_is_capped():
    photo, plan = meadow((600, 800))
    background, close = make_passes(plan, Style(), SD15)
    assert close.size == (512, 512) and close.view.area < background.view.area / 4
    speck = rectangle(plan.size, 10, 10, 13, 13)
    tiny = plan_of(plan.size, hole_of((HORSE, "red", speck)))
    assert make_passes(tiny, Style(), SD15)[0].view == Box(0, 0, 128, 128)
    assert paint_diffusion(photo, tiny, FlatInpainter()).changed[speck].all()


@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(
    size=st.tuples(st.integers(40, 420), st.integers(40, 420)),
    channels=st.sampled_from([1, 3, 4]),
    dtype=st.sampled_from([np.uint8, np.uint16, np.float32]),
    grouping=st.sampled_from(GROUPINGS),
    seed=st.integers(0, 999),
)
def test_hidden_pixels_are_never_read_and_far_ones_never_change(size, channels, dtype, grouping, seed):
    random = np.random.default_rng(seed)
    holes, taken = [], np.zeros(size, bool)
    for _ in range(3):
        left, top = random.integers(0, size[1] - 3), random.integers(0, size[0] - 3)
        mask = rectangle(
            size, left, top, left + random.integers(2, size[1] // 2), top + random.integers(1, size[0] // 2)
        )
        if (mask := mask & ~taken).any():
            layers = [(SKY, "blue", mask), (GRASS, "green", mask & (np.indices(size).sum(0) % 23 < 9))]
            core = grow(mask, -4)
            layers = [layer for layer in [*layers, (HORSE, "red", core)] if layer[2].any()]
            holes.append(hole_of(*layers, new=core.any()))
            taken |= mask
    plan = plan_of(size, *holes)
    top = 1 if dtype == np.float32 else np.iinfo(dtype).max
    photo = (random.random((*size, channels)) * top).astype(dtype)
    other = photo.copy()
    other[taken, :3] = 0
    seen = [FlatInpainter(64), FlatInpainter(64)]
    first, second = (
        paint_diffusion(p, plan, m, Style(grouping=grouping)) for p, m in zip((photo, other), seen, strict=True)
    )
    assert all(np.array_equal(a.pictures, b.pictures) for a, b in zip(seen[0].jobs, seen[1].jobs, strict=True))
    assert np.array_equal(first.picture, second.picture)
    assert first.picture.dtype == dtype and first.picture.shape == photo.shape
    assert first.changed[taken].all() and not (first.changed & ~grow(taken, band_width(size) + 1)).any()
    assert np.array_equal(first.picture[~first.changed], photo[~first.changed])
    assert np.array_equal(first.picture[..., 3:], photo[..., 3:])


@groupings
def test_what_is_not_painted_yet_is_always_masked(grouping):
    photo, plan = meadow()
    neighbour = hole_of(
        (ROAD, "white", rectangle(plan.size, 100, 30, 124, 60)),
        (PERSON, "black", rectangle(plan.size, 106, 36, 116, 54)),
    )
    plan = dataclasses.replace(plan, holes=(*plan.holes, neighbour))
    unpainted = plan.hidden()
    passes = make_passes(plan, Style(grouping=grouping, size=128), SD15)
    for step, job in zip(passes, jobs_of(photo, plan, photo, grouping=grouping), strict=True):
        assert job.mask[resize_mask(unpainted[step.view.slices], step.size, cover=0)].all()
        for region in step.keep:
            unpainted &= ~region.on(Box.of(plan.size))
    assert not unpainted.any()


def test_the_background_starts_from_the_draft_without_its_object():
    photo, plan = meadow()
    photo[:] = 0
    start = photo.copy()
    start[plan.hidden()] = (0, 0, 255)
    start[plan.silhouettes()] = (255, 0, 0)
    background, close = jobs_of(photo, plan, start, grouping="grouped")
    assert (background.strength, close.strength) == (0.8, 0.9)
    assert background.pictures[..., 0].max() == 0 and background.pictures[..., 2].max() == 1
    assert close.pictures[0, 64, 64].tolist() == pytest.approx([1, 0, 0], abs=1e-4)
    assert [job.strength for job in jobs_of(photo, plan, grouping="grouped")] == [1, 1]


def test_negatives_keep_objects_out_of_the_background_only():
    _, plan = meadow(prompts=("sky", "grass", "brass lantern"))
    size = plan.size
    hole = hole_of(
        (GRASS, "grass", rectangle(size, 0, 0, 60, 60)),
        (PERSON, "person", rectangle(size, 0, 0, 20, 60)),
        (HORSE, "brass lantern", rectangle(size, 30, 30, 50, 50)),
        candidates=[("tv", 0.6), ("cow", 0.3)],
    )
    plan = plan_of(size, hole, avoid=("person",))
    negatives = [wording(segment, hole, plan, Style(negative="blurry"))[1] for segment in hole.segments]
    assert negatives == ["blurry, person, television, brass lantern", "blurry", "blurry, person"]


def test_slivers_and_equal_prompts_cost_no_pass():
    size = (256, 256)
    hole = hole_of(
        (SKY, "blue", rectangle(size, 64, 64, 192, 192)),
        (GRASS, "green", rectangle(size, 64, 128, 192, 192)),
        (ROAD, "blue", rectangle(size, 64, 64, 100, 100)),
        (ROAD, "white", rectangle(size, 150, 186, 156, 192)),
        new=False,
    )
    inpainter = FlatInpainter()
    result = paint_diffusion(
        np.full((*size, 3), 0.5, np.float32), plan_of(size, hole), inpainter, Style(grouping="sequential", feather=0)
    )
    assert [positives(job) for job in inpainter.jobs] == [["blue"], ["green"]]
    assert result.picture[189, 153].tolist() == pytest.approx(COLOURS["green"], abs=0.02)


def test_far_holes_get_their_own_crops_and_near_specks_share_one():
    size = (400, 900)
    corners = [(100, 100), (130, 120), (90, 130), (800, 300)]
    holes = [hole_of((SKY, "blue", rectangle(size, x, y, x + 9, y + 9)), new=False) for x, y in corners]
    assert [len(step.keep) for step in make_passes(plan_of(size, *holes), Style(size=128), SD15)] == [3, 1]


@pytest.mark.parametrize("drafted", [False, True])
def test_a_scratch_that_the_model_cannot_see_is_filled_without_it(drafted):
    wall = np.full((600, 800, 3), 90, np.uint8)
    scratch = np.abs(np.subtract(*np.indices((600, 800)))) < 5
    plan, inpainter = plan_of((600, 800), hole_of((SKY, "blue", scratch), new=False)), FlatInpainter()
    result = paint_diffusion(wall * ~scratch[..., None], plan, inpainter, start=wall if drafted else None)
    assert np.array_equal(result.picture, wall) and np.array_equal(result.changed, scratch)
    assert not inpainter.jobs and "too thin" in result.notes[0]


def test_context_takes_the_prompt_of_its_class_and_never_the_objects():
    photo, plan = meadow()
    (job,) = jobs_of(photo, plan, grouping="single")
    assert (job.owner[job.labels == SKY] != 1).mean() > 0.98 and (job.owner[job.labels == GRASS] != 0).mean() > 0.98
    assert not (job.owner == 2)[~grow(job.labels == HORSE, 3)].any()
    background, close = jobs_of(photo, plan, grouping="grouped")
    assert HORSE not in background.labels and HORSE in close.labels


def test_a_darker_patch_in_a_flat_wall_is_removed():
    class Darker(FlatInpainter):
        def paint(self, job, progress):
            return job.pictures - 0.02 - 0.06 * job.mask[..., None].astype(np.float32)

    _, plan = meadow((512, 512), ("wall",))
    wall = np.full((512, 512, 3), 180, np.uint8)
    assert np.abs(paint_diffusion(wall, plan, Darker(512)).picture.astype(int) - 180).max() <= 2


def test_enlarged_background_gets_the_photos_fine_texture():
    class Smooth(FlatInpainter):
        def paint(self, job, progress):
            return job.pictures

    _, plan = meadow((512, 512), ("wall",))
    sand = np.random.default_rng(0).integers(100, 160, (512, 512, 3), np.uint8)
    inner = grow(plan.hidden(), -8)
    soft, sharp = (
        paint_diffusion(sand, plan, Smooth(64), Style(detail=detail), start=sand) for detail in (False, True)
    )
    assert soft.picture[inner].std() < 3 and "enlarged" in soft.notes[0]
    assert sharp.picture[inner].std() > 0.6 * sand.std() and not sharp.notes


def test_a_family_without_regions_paints_in_turn_and_says_so():
    inpainter = FlatInpainter(regional=False)
    (note,) = paint_diffusion(*meadow(), inpainter).notes
    assert "in turn" in note and [positives(job) for job in inpainter.jobs] == [["blue"], ["green"], ["red"]]


def test_variations_are_batched_and_no_two_passes_share_noise():
    inpainter, told = FlatInpainter(), []
    results = paint_variations(
        *meadow(), inpainter, Style(grouping="grouped"), [1, 2, 3, 4, 2**64 - 1], progress=lambda *n: told.append(n)
    )
    seeds = [seed for job in inpainter.jobs for seed in job.seeds]
    assert len(results) == 5 and [len(job.seeds) for job in inpainter.jobs] == [4, 4, 1, 1]
    assert len(set(seeds)) == 10 and max(seeds) < 2**64
    assert told == [(10, 40), (20, 40), (30, 40), (40, 40)]


def test_no_hole_samples_nothing():
    photo, plan = meadow()
    inpainter = FlatInpainter()
    result = paint_diffusion(photo, plan_of(plan.size), inpainter)
    assert np.array_equal(result.picture, photo) and not result.changed.any() and not inpainter.jobs


def test_bad_input_is_refused():
    class Broken(FlatInpainter):
        def paint(self, job, progress):
            return job.pictures * np.nan

    photo, plan = meadow()
    with pytest.raises(ImCompleteError, match="starting picture is 128x50 but the plan is 128x96"):
        paint_diffusion(photo, plan, FlatInpainter(), start=photo[:50])
    with pytest.raises(ImCompleteError, match="NaN"):
        paint_diffusion(photo, plan, Broken())
    for settings_ in (
        {"grouping": "all"},
        {"strength": 0},
        {"object_strength": 1.5},
        {"context": 0.5},
        {"size": 8},
        {"feather": 1},
        {"text": "word " * 10_000},
    ):
        with pytest.raises(ImCompleteError):
            Style(**settings_)


def with_family(name, side=128):
    inpainter = FlatInpainter()
    inpainter.family = dataclasses.replace(FAMILIES[name], side=side)
    return inpainter


def test_only_a_small_object_or_a_gentler_background_costs_a_second_pass():
    photo, plan = meadow(tall=True)
    assert [job.strength for job in jobs_of(photo, plan, photo)] == [0.9]
    assert [job.strength for job in jobs_of(photo, plan, photo, strength=1)] == [1]
    assert [job.strength for job in jobs_of(photo, plan, photo, strength=0.5)] == [0.5, 0.9]
    assert [job.strength for job in jobs_of(*meadow(), photo)] == [0.8, 0.9]


@groupings
def test_an_unknown_object_alone_in_its_hole_is_one_pass_from_noise(grouping):
    photo, plan = meadow()
    plan = plan_of(plan.size, hole_of((0, "red", plan.hidden())))
    assert [job.strength for job in jobs_of(photo, plan, photo, grouping=grouping)] == [1]


def test_prompts_suit_the_encoder_and_never_name_what_was_removed():
    def whole(name, prompts):
        (photo, plan), inpainter = meadow(prompts=prompts, tall=True), with_family(name)
        paint_diffusion(photo, dataclasses.replace(plan, avoid=("person",)), inpainter, Style("oil painting"))
        assert not any("person" in text for job in inpainter.jobs for text in positives(job))
        return positives(inpainter.jobs[0])

    sky, grass, horse = whole("Flux Fill", ("sky", "grass", "horse"))
    assert sky.startswith("Sky at the top") and grass.startswith("Grass at the bottom") and "empty" in grass
    assert horse.startswith("A horse in the centre") and horse.endswith("Oil painting.") and "empty" not in horse
    (added,), (removed,) = (whole("Flux Kontext", ("sky", "grass", "horse")[:count]) for count in (3, 2))
    assert "Put a horse in the centre" in added and "sky at the top" in added and "empty" in removed
    turbo = FlatInpainter()
    turbo.family = dataclasses.replace(turbo.family, cfg=1)
    paint_diffusion(*meadow(prompts=("sky",)), turbo)
    assert positives(turbo.jobs[0]) == ["sky, empty scenery, plain background"]


@pytest.mark.parametrize("side", [256, 512])
def test_the_feather_lies_inside_the_hole_and_grows_with_it(side):
    _, plan = meadow((side, side), ("white",))
    photo = np.where(plan.hidden()[..., None], np.float32((1, 0, 0)), np.float32(0.05))
    inpainter = FlatInpainter(side)
    row = paint_diffusion(photo, plan, inpainter).picture[side // 2, : side // 2]
    fading = np.flatnonzero((row[:, 0] > 0.06) & (row[:, 0] < 0.94))
    assert fading[0] >= side // 4 and len(fading) == pytest.approx(0.12 * side / 2, rel=0.2)
    assert np.abs(np.diff(row[:, 0])).max() < 25 / side and np.ptp(row, axis=1).max() < 1e-3
    soft = inpainter.jobs[0].soft_mask
    assert soft[soft.shape[0] // 2, soft.shape[1] // 2] == 1 and soft.min() == 0 and len(np.unique(soft.round(1))) == 11


def test_an_editing_models_shift_and_tint_are_undone():
    photo = resize(read_sample("lake")[0], (256, 256))

    class Drifting(FlatInpainter):
        def paint(self, job, progress):
            moved = np.float32([[1.03, 0, -7], [0, 1.02, 3]])
            size = job.mask.shape[::-1]
            return cv2.warpAffine(job.pictures[0], moved, size, borderMode=cv2.BORDER_REPLICATE)[
                None
            ] * 0.85 + np.float32((0.1, 0.05, 0))

    _, plan = meadow((256, 256), ("wall",))
    errors = []
    for name in ("Flux Kontext", "Flux Fill"):
        inpainter = Drifting()
        inpainter.family = dataclasses.replace(FAMILIES[name], side=256)
        result = paint_diffusion(photo, plan, inpainter, start=photo)
        errors.append(np.abs(result.picture.astype(int) - photo)[plan.hidden()].mean())
    assert errors[0] < 0.35 * errors[1]
