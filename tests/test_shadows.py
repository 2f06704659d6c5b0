import cv2
import numpy as np
import pytest
from flat_scenes import GROUND, SIZE, FlatScene, drawn

from imcomplete_core.image.masks import grow
from imcomplete_core.jobs.remove import remove
from imcomplete_core.jobs.select import select

PERSON = ("person", (100, 40, 140, 170))
SHADOW = cv2.fillPoly(np.zeros(SIZE, np.uint8), [np.array([(100, 170), (140, 170), (300, 215), (240, 235)])], 1) > 0


def shaded(scene, mask, light=(0.45, 0.47, 0.55)):
    mask = mask & (scene.picture == GROUND).all(2)
    scene.picture[mask] = scene.picture[mask] * light
    return select(scene.picture, names="person", models=scene.models)


def test_a_shadow_at_the_feet_is_found_and_a_patch_elsewhere_is_not(monkeypatch):
    found = shaded(FlatScene(monkeypatch, PERSON), SHADOW | drawn(cv2.circle, (400, 120), 25, -1))
    assert found.shadow_mask[SHADOW].mean() > 0.95 and not found.shadow_mask[~grow(SHADOW, 3)].any()
    assert found.report.lines == ("Found 1 shadow.",)


def test_a_jump_has_its_shadow_some_way_below(monkeypatch):
    below = drawn(cv2.ellipse, (125, 240), (35, 12), 0, 0, 360, -1)
    assert shaded(FlatScene(monkeypatch, PERSON), below).shadow_mask[below].mean() > 0.95


@pytest.mark.parametrize(
    ("mask", "light"),
    [(SHADOW, (0.3, 0.75, 0.2)), (SHADOW, (0.95, 0.95, 0.95)), (drawn(cv2.line, (0, 175), (499, 175), 14), 0.5)],
    ids=["green", "faint", "a kerb"],
)
def test_other_dark_ground_is_no_shadow(monkeypatch, mask, light):
    assert not shaded(
        FlatScene(monkeypatch, ("person", (230, 40, 270, 170)) if light == 0.5 else PERSON), mask, light
    ).shadow_mask.any()


def test_a_shadow_that_a_neighbour_shares_is_left_and_reported(monkeypatch):
    found = shaded(FlatScene(monkeypatch, PERSON, ("horse", (230, 90, 290, 205))), SHADOW)
    assert not found.shadow_mask.any() and "Left a dark patch beside 1 person" in found.report.doubted[0]


def test_a_reflection_is_found(monkeypatch):
    scene = FlatScene(monkeypatch, PERSON)
    mirrored = np.zeros(SIZE, bool)
    mirrored[170:300, 100:140] = True
    scene.picture[mirrored] = 0.6 * np.array(GROUND) + 0.4 * np.array(scene.colours[0])
    found = select(scene.picture, names="person", models=scene.models)
    assert found.shadow_mask[mirrored].mean() > 0.95 and found.report.found == ("Found 1 reflection.",)


def test_a_broad_shadow_is_relit_and_keeps_the_grounds_texture(monkeypatch):
    scene = FlatScene(monkeypatch, PERSON)
    grain = np.random.default_rng(0).uniform(-6, 6, (*SIZE, 1)) * ~scene.masks[0][..., None]
    ground = scene.picture + grain
    picture = np.where(SHADOW[..., None], ground / 2, ground).astype(np.uint8)
    result, core = remove(picture, names="person", models=scene.models), grow(SHADOW, -8) & ~grow(scene.masks[0], 16)
    assert np.abs(result.picture - ground)[core].mean() < 1.5
    assert result.changed[SHADOW].all() and np.abs(result.picture[SHADOW].mean(0) - GROUND).max() < 6
    assert np.array_equal(result.picture[~result.changed], picture[~result.changed])
    assert not remove(picture, names="person", shadows=False, models=scene.models).changed[core].any()
