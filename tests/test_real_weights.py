"""What only real weights can show. Each test is skipped unless its models are named:

    IMCOMPLETE_CHECKPOINT=sd-v1-5-inpainting.safetensors \\
    IMCOMPLETE_CONTROL_NET=control_v11p_sd15_seg_fp16.safetensors \\
    IMCOMPLETE_SEGMENTER=facebook/mask2former-swin-tiny-coco-panoptic pytest tests/test_real_weights.py

The checkpoint is anything that --checkpoint takes. With a segmentation ControlNet it must be one file, since ComfyUI
loads both. Each test writes a contact sheet to runs/real-weights before it judges.
"""

import os
from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch
from host import ROOT, import_host

from imcomplete_core import ModelChoice, Models, Painter, load_inpainter, paint, plan
from imcomplete_core.evaluation.report import contact_sheet
from imcomplete_core.image.canvas import band_width
from imcomplete_core.image.geometry import Box
from imcomplete_core.image.masks import grow
from imcomplete_core.jobs.remove import plan_removal
from imcomplete_core.perception.scene import read_scene
from imcomplete_core.planning.preview import draw_plan
from imcomplete_core.samples import read_sample
from imcomplete_core.vocabulary.classes import BY_NAME

CHECKPOINT, CONTROL_NET, SEGMENTER = (
    os.environ.get(f"IMCOMPLETE_{name}") for name in ("CHECKPOINT", "CONTROL_NET", "SEGMENTER")
)
SEEDS = (0, 1, 2)
LEAST_OVERLAP = 0.5
MOST_SEAM = 1.2


def seam(picture, hole):
    """The steepest mean gradient on a ring at the hole's edge, over that on the rings to either side. 1 is none."""
    soft = cv2.GaussianBlur(picture.astype(np.float32), (0, 0), 1)
    slope = np.hypot(*np.gradient(soft, axis=(0, 1))).mean(2) + 0.5  # Half a level: a flat sky has no seam either.
    band = band_width(hole.shape) + 2

    def ring(inner, outer):
        return slope[grow(hole, outer) & ~grow(hole, inner)].mean()

    return max(ring(at - 1, at + 1) for at in range(-2, band)) / max(ring(-14, -6), ring(band + 4, band + 12))


def overlap(picture, mask, name, models):
    """The best intersection over union between `mask` and any object called `name` that is seen in the picture."""
    seen = [each for each in read_scene(picture, (), models).instances if each.category == BY_NAME[name].id]
    shapes = (each.region().on(Box.of(mask.shape)) for each in seen)
    return max(((shape & mask).sum() / (shape | mask).sum() for shape in shapes), default=0)


def judge(title, painter, models):
    """Add a boat and remove a person. Most seeds must show the boat in its silhouette, no person and no seam."""
    (lake, hole), (field, _) = read_sample("lake"), read_sample("photographer")
    adding, removing = plan(lake, hole, name="boat", models=models), plan_removal(field, names="person", models=models)
    rows, captions, verdicts = [], [], []
    for photo, planned, name in ((lake, adding, "boat"), (field, removing, "person")):
        wanted = planned is adding
        for result in paint(photo, planned, SEEDS, painter=replace(painter, check=False), models=models):
            share = overlap(result.picture, planned.silhouettes() if wanted else planned.hidden(), name, models)
            edge = seam(result.picture, planned.hidden())
            rows.append([photo, draw_plan(photo, planned, 640), result.picture])
            captions.append(f"{'add' if wanted else 'remove'} a {name}: overlap {share:.2f}, seam {edge:.2f}")
            verdicts.append([share >= LEAST_OVERLAP if wanted else share < 0.05, edge <= MOST_SEAM])
    sheet = ROOT / "runs" / "real-weights" / f"{title}.png"
    sheet.parent.mkdir(parents=True, exist_ok=True)
    contact_sheet(rows, sheet, captions, (640, 480), across=1)
    passed = np.reshape(verdicts, (2, len(SEEDS), 2)).mean(1) > 0.5
    assert passed.all(), "\n".join([*captions, f"See {sheet}."])


@pytest.mark.skipif(not CHECKPOINT, reason="set IMCOMPLETE_CHECKPOINT")
def test_a_real_checkpoint():
    models = Models()
    judge("checkpoint", Painter(load_inpainter(CHECKPOINT, models)), models)


@pytest.mark.skipif(not (CHECKPOINT and CONTROL_NET), reason="set IMCOMPLETE_CHECKPOINT and IMCOMPLETE_CONTROL_NET")
def test_a_real_control_net(tmp_path):
    pack = import_host(tmp_path, cpu=not torch.cuda.is_available())
    import comfy.controlnet
    import comfy.sd

    with torch.inference_mode():
        model, clip, vae, _ = comfy.sd.load_checkpoint_guess_config(CHECKPOINT)
        wired = {"model": model, "clip": clip, "vae": vae, "control_net": comfy.controlnet.load_controlnet(CONTROL_NET)}
        judge("control-net", Painter(pack("nodes.diffusion.options").diffusion_from(wired)[0]), Models())


@pytest.mark.skipif(not SEGMENTER, reason="set IMCOMPLETE_SEGMENTER")
def test_a_real_panoptic_model():
    """It reads the scenes for the plans, and judges the results. Without a checkpoint, they are drafts."""
    models = Models(ModelChoice(segmenter=SEGMENTER))
    labels = read_scene(read_sample("photographer")[0], (), models).labels
    assert {BY_NAME[name].id for name in ("person", "sky-other-merged")} <= set(np.unique(labels).tolist())
    judge("panoptic", Painter(load_inpainter(CHECKPOINT, models) if CHECKPOINT else None), models)


def test_the_seam_measure_tells_a_pasted_patch_from_the_photo():
    photo, hole = read_sample("lake")
    hole = np.roll(hole, -hole.shape[0] // 8, 0)
    pasted = np.where(hole[..., None], photo * 0.8, photo)
    assert seam(photo, hole) < MOST_SEAM < seam(pasted, hole)
