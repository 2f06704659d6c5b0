"""What artists bring to the nodes, and what must happen. Files and folders are in test_cli.py."""

import random

import cv2
import numpy as np
import pytest
import torch
from plans import rectangle
from standins import FlatInpainter, comfy_checkpoint
from torch.utils._python_dispatch import TorchDispatchMode

from imcomplete_core.image.masks import grow
from imcomplete_core.samples import read_sample


def image_of(pixels):
    return torch.from_numpy(pixels / np.float32(255))[None]


def mask_of(*masks):
    return torch.from_numpy(np.stack(masks)).float()


LAKE, HOLE = read_sample("lake")
IMAGE, MASK = image_of(LAKE), mask_of(HOLE)
SKY = rectangle(HOLE.shape, 260, 70, 400, 180)
PHOTOGRAPHER = image_of(read_sample("photographer")[0])
QUICK = {"steps": 2, "size": 64, "check": False}


@pytest.fixture
def complete(node):
    return lambda image=IMAGE, mask=MASK, **more: node("Complete", image=image, mask=mask, **{"check": False} | more)


@pytest.fixture(scope="module")
def plain(node):
    return node("Complete", image=IMAGE, mask=MASK, check=False)


@pytest.fixture(scope="module")
def checkpoint(pack):
    return dict(zip(("model", "clip", "vae"), comfy_checkpoint(), strict=True))


def assert_repainted(result, image, hole):
    """The hole is new, `changed` stays close to it, and every other pixel is the input's."""
    changed = result.changed[0].numpy() > 0
    assert result.image.shape == image.shape and torch.equal(result.image[0][~changed], image[0][~changed])
    assert changed[hole].all() and not changed[~grow(hole, 0.01 * max(hole.shape))].any()
    assert (result.image[0][hole] != image[0][hole]).any(1).float().mean() > 0.9


def segments(result):
    return [segment for hole in result.plan[0].holes for segment in hole.segments]


@pytest.mark.parametrize("name", ["Complete", "Remove"])
@pytest.mark.parametrize("shape", [(1, 64, 64), (64, 64), (0, 500, 500)])
def test_nothing_painted_samples_nothing(node, checkpoint, monkeypatch, name, shape):
    monkeypatch.setattr("comfy.sample.sample", None)
    result = node(name, image=IMAGE, mask=torch.zeros(shape), **checkpoint)
    assert torch.equal(result.image, IMAGE) and not result.changed.any()
    assert "mask is empty" in result.report and result.ui["text"] == (result.report,)


def test_a_batch_goes_on_past_an_empty_mask(complete, plain):
    result = complete(mask=mask_of(HOLE & False, HOLE))
    assert (
        torch.equal(result.image, torch.cat([IMAGE, plain.image]))
        and "Picture 1 of 2: The mask is empty" in result.report
    )


@pytest.mark.parametrize(
    "mask",
    [MASK.repeat_interleave(2, 1).repeat_interleave(2, 2), MASK * 0.98, MASK.clamp(min=1 / 255), MASK[0].bool()],
    ids=["twice the size", "0.98 inside", "1/255 outside", "flat boolean"],
)
def test_an_unclean_mask_gives_the_clean_result(complete, plain, mask):
    assert torch.equal(complete(mask=mask).image, plain.image)


def test_a_soft_scribble_is_one_solid_hole_with_a_blended_edge(complete):
    scribble = cv2.GaussianBlur(SKY.astype(np.float32), (0, 0), 5)
    scribble[90:160:9, 280:380:7] = 0
    result = complete(mask=mask_of(scribble), object="none")
    (hole,) = result.plan[0].holes
    assert result.plan[0].hidden()[grow(SKY, -4)].all() and result.changed.sum() > hole.region.area


def test_hidden_pixels_change_neither_plan_nor_picture(complete, plain):
    for size in (500, 1100):
        image, hole = image_of(cv2.resize(LAKE, (size, size))), cv2.resize(HOLE.view(np.uint8), (size, size)) > 0
        scrawled = image.clone()
        scrawled[0][hole] = torch.tensor([1.0, 0.0, 1.0])
        first, second = plain if size == 500 else complete(image, mask_of(hole)), complete(scrawled, mask_of(hole))
        assert first.plan[0].holes[0].candidates == second.plan[0].holes[0].candidates
        assert np.array_equal(first.plan[0].labels(), second.plan[0].labels())
        assert torch.equal(first.image, second.image)


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"mask": torch.ones(1, 100, 300)}, "mask is 300x100 but the picture is 500x500"),
        ({"mask": torch.ones(1, 500, 500)}, "no scene to read"),
        ({"image": IMAGE.expand(2, -1, -1, -1), "mask": MASK.expand(3, -1, -1)}, "2 pictures and 3 masks"),
        ({"image": IMAGE.masked_fill(MASK[..., None] > 0, torch.nan)}, "NaN"),
        ({"image": torch.zeros(1).expand(1, 15_000, 15_000, 3)}, "200 megapixels"),
        ({"vae": object()}, "Connect all three"),
    ],
)
def test_bad_input_is_refused_with_its_cause(complete, inputs, message):
    with pytest.raises(ValueError, match=message):
        complete(**inputs)


def test_alpha_comes_back_and_grey_stays_grey(complete, plain):
    alpha = IMAGE[..., :1].flip(1) / 2 + 0.5
    result = complete(torch.cat([IMAGE, alpha], 3)).image
    assert torch.equal(result[0, ~HOLE, 3:], alpha[0, ~HOLE])
    assert (result[..., :3] - plain.image).abs().mean() < 1e-3
    assert_repainted(complete(IMAGE[..., :1]), IMAGE[..., :1], HOLE)


@pytest.mark.parametrize("size", [(767, 1023), (40, 40)])
@pytest.mark.parametrize("diffusion", [False, True])
def test_any_size_comes_back_unshifted(complete, checkpoint, size, diffusion):
    image, hole = image_of(cv2.resize(LAKE, size[::-1])), cv2.resize(HOLE.view(np.uint8), size[::-1]) > 0
    assert_repainted(complete(image, mask_of(hole), **(checkpoint | QUICK if diffusion else {})), image, hole)


@pytest.mark.parametrize("size", [(16, 16), (12, 900)])
def test_an_icon_and_a_thin_strip_are_completed(complete, size):
    image = image_of(cv2.resize(read_sample("coffee")[0], size[::-1], interpolation=cv2.INTER_AREA))
    hole = rectangle(size, 5, 4, 10, 9)
    result = complete(image, mask_of(hole))
    assert result.changed[0][hole].all() and torch.equal(result.image[0, :, 15:], image[0, :, 15:])


def test_a_flat_wall_gets_no_patch(node, pack, monkeypatch):
    class Darkening(FlatInpainter):
        def paint(self, job, progress):
            return np.full_like(job.pictures, 0.64)

    wall = torch.full((1, 500, 500, 3), 0.7)
    assert (node("Remove", image=wall, mask=MASK, check=False).image - wall).abs().max() < 2 / 255
    monkeypatch.setattr(pack("nodes.diffusion.options"), "ComfyInpainter", lambda *_, **__: Darkening())
    assert (node("Remove", image=wall, mask=MASK, model="any", check=False).image - wall).abs().max() < 3 / 255


def test_a_padded_canvas_is_repainted_and_its_subject_continued(complete):
    import nodes

    padded, mask = nodes.ImagePadForOutpaint().expand_image(PHOTOGRAPHER, 64, 0, 0, 0, 0)
    padded[:, :, :64] = torch.tensor([1.0, 0.0, 1.0])
    result = complete(padded, mask, object="none")
    assert_repainted(result, padded, mask[0].numpy() > 0)
    assert (result.image[..., 0] - result.image[..., 1]).max() < 0.3
    assert "person" in [segment.prompt for segment in segments(result)]


def test_each_hole_has_its_own_object(complete):
    result = complete(mask=mask_of(HOLE | SKY), object="bird; boat")
    assert_repainted(result, IMAGE, HOLE | SKY)
    assert [hole.new_object.prompt for hole in result.plan[0].holes] == ["bird", "boat"]


def test_batches_pair(complete, plain):
    both = torch.cat([IMAGE.flip(2), IMAGE])
    for image, mask in ((IMAGE, mask_of(SKY, HOLE)), (both, MASK), (both, mask_of(SKY, HOLE))):
        result = complete(image, mask)
        assert len(result.image) == len(result.plan) == 2 and torch.equal(result.image[1:], plain.image)


def test_variations_share_the_plan_and_come_again_from_their_seeds(complete, plain):
    several, alone = complete(seed=2**64 - 1, variations=3), complete(seed=1)
    assert torch.equal(several.image[1:], torch.cat([plain.image, alone.image]))
    assert not torch.equal(alone.image, plain.image)
    assert np.array_equal(alone.plan[0].labels(), plain.plan[0].labels())


def test_specks_and_scratches_get_background(complete):
    marks = rectangle(HOLE.shape, 300, 100, 303, 103).view(np.uint8)
    marks = cv2.line(marks, (200, 30), (480, 170), 1) > 0
    scratched = IMAGE.masked_fill(mask_of(marks)[..., None] > 0, 0)
    result = complete(scratched, mask_of(marks))
    assert not any(segment.new for segment in segments(result)) and (result.image - IMAGE).abs().max() < 0.1


def test_24_megapixels_show_the_models_no_more_than_one_does(node):
    largest = []

    def note(module, inputs):
        if isinstance(module, torch.nn.Conv2d):
            largest[-1] = max(largest[-1], inputs[0].numel())

    with torch.nn.modules.module.register_module_forward_pre_hook(note):
        for side in (1000, 4900):
            largest.append(0)
            node("Remove", image=image_of(cv2.resize(LAKE, (side, side))), mask=MASK, check=False)
    assert 0 < largest[1] <= 1.1 * largest[0]


def test_a_cut_object_is_continued_beside_the_new_one(complete):
    mask = mask_of(rectangle((512, 512), 110, 250, 400, 400))
    beside, alone = (segments(complete(PHOTOGRAPHER, mask, object=name)) for name in ("dog", "none"))
    assert {("person", False), ("dog", True)} <= {(segment.prompt, segment.new) for segment in beside}
    assert "person" in [segment.prompt for segment in alone] and not any(segment.new for segment in alone)


def test_without_objects_the_guess_follows_the_background(complete):
    water, sky = (dict(complete(mask=mask_of(hole)).plan[0].holes[0].candidates) for hole in (HOLE, SKY))
    assert water["boat"] > sky["boat"] and sky["airplane"] > water["airplane"]
    assert sum(sky.values()) == pytest.approx(1, abs=1e-3) and max(sky.values()) < 0.99


def test_a_removed_person_takes_the_shadow_and_leaves_nobody(node):
    shadow = rectangle((512, 512), 420, 460, 500, 500)
    result = node("Remove", image=PHOTOGRAPHER, names="person", shadow=mask_of(shadow))
    assert result.changed[0][shadow].all() and result.changed[0, 300, 80] and result.plan[0].avoid[0] == "person"
    assert not any(segment.prompt == "person" for segment in segments(result))
    assert node("CheckResult", image=result.image, plan=result.plan).ui["passed"] == [True]
    assert "still seen" in node("CheckResult", image=PHOTOGRAPHER, plan=result.plan).report


def test_nothing_to_remove_is_said(node):
    result = node("Remove", image=IMAGE, names="dog")
    assert torch.equal(result.image, IMAGE) and "Found no dog" in result.report


def test_a_missing_object_is_reported_and_retried(complete, pack, monkeypatch):
    jobs = []
    for retries in (0, 2):
        flat = FlatInpainter()
        monkeypatch.setattr(pack("nodes.diffusion.options"), "ComfyInpainter", lambda *_, flat=flat, **__: flat)
        result = complete(object="zebra", model="any", check=True, retries=retries)
        assert "zebra at the right did not appear" in result.report and result.ui["doubted"] == [True]
        jobs.append(len(flat.jobs))
    assert jobs[1] >= jobs[0] + 2


def test_networks_use_no_float64_and_draw_noise_on_the_cpu(complete):
    offences = []

    class Watch(TorchDispatchMode):
        def __torch_dispatch__(self, operation, types, arguments=(), options=None):
            output = operation(*arguments, **options or {})
            unseeded = torch.Tag.nondeterministic_seeded in operation.tags and "rand" in str(operation)
            double = getattr(output, "dtype", None) == torch.float64 and "lift_fresh" not in str(operation)
            if double or (unseeded and not options.get("generator")):
                offences.append(operation)
            return output

    complete(check=True)
    with Watch():
        complete(check=True)
    assert not offences


def test_a_stock_graph_is_unchanged_after_ours(complete, checkpoint):
    import nodes

    def stock():
        (text,) = nodes.CLIPTextEncode().encode(checkpoint["clip"], "a lake")
        latent = {"samples": torch.zeros(1, 4, 8, 8)}
        return nodes.common_ksampler(checkpoint["model"], 1, 2, 6, "euler", "normal", text, text, latent)[0]["samples"]

    before = stock()
    torch.rand(1)
    states = torch.get_rng_state(), np.random.get_state()[1].copy(), random.getstate()
    complete(**checkpoint, **QUICK)
    assert torch.equal(torch.get_rng_state(), states[0]) and np.array_equal(np.random.get_state()[1], states[1])
    assert random.getstate() == states[2] and torch.equal(stock(), before)
