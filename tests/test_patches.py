import cv2
import numpy as np
import pytest
from plans import rectangle

from imcomplete_core.evaluation.appearance import texture
from imcomplete_core.image.canvas import band_width
from imcomplete_core.image.geometry import resize
from imcomplete_core.image.masks import grow
from imcomplete_core.image.pictures import rgb
from imcomplete_core.image.regions import Region
from imcomplete_core.painting.fill.patches import Guide, patched


def field(size=(600, 800), seed=0):
    """Smooth blue above grainy green, with its label map."""
    lower = rectangle(size, 0, size[0] // 2, size[1], size[0])
    grain = np.random.default_rng(seed).normal(0, 18, (*size, 1))
    return np.where(lower[..., None], np.array([70, 140, 60]) + grain, [110, 160, 230]).astype(np.uint8), lower.view(
        np.uint8
    )


def fill(picture, hole, guide, **options):
    return patched(picture, Region.of(hole), Guide(guide, **options), band_width(hole.shape))


def test_each_region_gets_its_own_texture_and_the_horizon_stays_straight():
    photo, labels = field()
    hole = rectangle(labels.shape, 300, 180, 520, 430)
    result = fill(photo, hole, rgb(photo, (60, 80)), labels=labels).picture
    assert 0.8 < texture(result, photo, rectangle(labels.shape, 300, 310, 520, 430)) < 1.2
    assert np.abs(result[180:285, 300:520].astype(int) - photo[0, 0]).max() <= 3
    horizon = (result[:, 300:520, 2] > 145).sum(0)
    assert np.abs(horizon - 300).max() <= 2


def test_texture_is_not_one_patch_repeated():
    photo, _ = field((1200, 800))
    photo, hole = photo[600:], rectangle((600, 800), 250, 150, 550, 450)
    inside = fill(photo, hole, rgb(photo, (30, 40))).picture[hole].reshape(300, 300, 3)[..., 1]
    probes = [inside[top : top + 12, left : left + 12] for top in range(5, 280, 40) for left in range(5, 280, 40)]
    copies = [(cv2.matchTemplate(inside, probe, cv2.TM_CCOEFF_NORMED) > 0.8).sum() for probe in probes]
    assert np.mean(copies) < 1.5


@pytest.mark.parametrize("seed", range(12))
def test_any_size_and_type_changes_only_the_band_and_never_reads_what_is_hidden(seed):
    random = np.random.default_rng(seed)
    height, width = size = tuple(random.integers(3, (40, 500)[seed % 2], 2).tolist())
    picture = random.random((*size, 1 + seed % 4), np.float32)
    if dtype := (None, np.uint8, np.uint16)[seed % 3]:
        picture = (picture * np.iinfo(dtype).max).astype(dtype)
    left, top = random.integers(width - 1), random.integers(height - 1)
    hole = rectangle(size, left, top, left + 1 + width // 3, top + 1 + height // 3)
    other = rectangle(size, 0, 0, width // 5, height) & ~grow(hole, band_width(size) + 1)
    guide = random.random((17, 23, 3), np.float32)
    first = fill(picture, hole, guide, unread=other)
    second = fill(np.where((hole | other)[..., None], 0, picture).astype(picture.dtype), hole, guide, unread=other)
    assert first.changed[hole].all() and not (first.changed & ~grow(hole, band_width(size) + 1)).any()
    assert np.array_equal(first.picture[~first.changed], picture[~first.changed])
    colours = 3 if picture.shape[2] >= 3 else 1
    assert np.array_equal(first.picture[hole][:, :colours], second.picture[hole][:, :colours])
    assert np.array_equal(first.picture[..., colours:], picture[..., colours:])


def test_a_label_with_no_source_shows_the_guide():
    photo, labels = field()
    hole = rectangle(labels.shape, 300, 350, 500, 550)
    guide = resize(np.where(hole[..., None], np.float32([1, 0, 0]), rgb(photo)), (150, 200))
    result = fill(photo, hole, guide, labels=np.where(hole, np.uint8(9), labels)).picture
    assert (result[grow(hole, -12)] == (255, 0, 0)).all()


@pytest.mark.parametrize("axis", [0, 1])
def test_suggested_sources_decide_between_textures_that_the_guide_cannot_tell_apart(axis):
    rows, columns = np.indices((448, 448))
    photo = (np.where(columns < 224, rows, columns) % 2 * 60 + 100).astype(np.uint8)[..., None]
    hole = rectangle((448, 448), 174, 150, 274, 300)
    start = np.indices((56, 56)).transpose(1, 2, 0) + np.array([0, (-16, 16)[axis]])
    inside = fill(photo, hole, rgb(photo, (56, 56)), sources=start).picture[160:290, 184:264, 0].astype(int)
    assert np.abs(np.diff(inside, axis=axis)).mean() > 4 * np.abs(np.diff(inside, axis=1 - axis)).mean()
