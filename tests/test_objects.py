"""Move, Add, Place and Replace."""

import cv2
import numpy as np
import pytest
from test_cli import imcomplete  # noqa: F401
from test_reshape_nodes import tensor
from test_warp import COLUMNS, FIGURE, FRAME, GROUND, PICTURE, ROWS, SKIN, sampled

from imcomplete_core.compositing.cutout import Cutout, lift
from imcomplete_core.compositing.given import read_given
from imcomplete_core.compositing.matching import light_of, relit, resampled_like
from imcomplete_core.compositing.warp import Warp
from imcomplete_core.errors import ImCompleteError
from imcomplete_core.image.canvas import Canvas
from imcomplete_core.image.files import read_photo, write_photo
from imcomplete_core.image.geometry import Box
from imcomplete_core.image.masks import distance_to, grow
from imcomplete_core.image.regions import Region
from imcomplete_core.jobs import carry
from imcomplete_core.jobs.add import add, paint_addition, plan_addition
from imcomplete_core.jobs.move import move
from imcomplete_core.jobs.paint import Painter
from imcomplete_core.jobs.place import place
from imcomplete_core.jobs.replace import replace
from imcomplete_core.painting.grounding import contact_shadow, stands
from imcomplete_core.samples import read_sample
from imcomplete_core.values import Instance, Scene
from imcomplete_core.vocabulary.classes import BY_NAME

CUTOUT = np.dstack([SKIN * FIGURE[..., None], FIGURE * np.uint8(255)])
SPOT = (abs(ROWS - 150) < 60) & (abs(COLUMNS - 250) < 55)
GRASS, SKY = (np.full(FRAME, BY_NAME[name].id, np.uint8) for name in ("grass-merged", "sky-other-merged"))


def red(picture):
    return picture[..., 0].astype(int) - picture[..., 1] > 40


def keeps_the_rest(result, picture, allowed):
    """Whether only `changed` differs, and that lies within 1% of the frame of what is allowed."""
    reach = distance_to(allowed)[result.changed].max()
    return np.array_equal(result.picture[~result.changed], picture[~result.changed]) and reach <= 0.01 * max(FRAME)


@pytest.fixture
def lawn(monkeypatch):
    """Has Move see grass, and whichever objects are put in this list."""
    instances = []

    def read(picture, holes, *_):
        return Scene(FRAME, GRASS.copy(), tuple(instances), tuple(holes), (np.zeros((6, 384)),) * len(holes))

    monkeypatch.setattr(carry, "read_scene", read)
    monkeypatch.setattr(carry, "read_behind", lambda *given: (read(*given), []))
    return instances


def test_a_moved_object_is_its_own_pixels_and_leaves_background(models):
    result, new = move(PICTURE, FIGURE, by=(-100, 10), models=models), sampled(FIGURE, COLUMNS + 100, ROWS - 10)
    assert np.array_equal(result.picture[grow(new, -3)], PICTURE[grow(FIGURE, -3)])
    assert not red(result.picture)[~grow(new, 1)].any()
    assert keeps_the_rest(result, PICTURE, FIGURE | new)
    assert result.report.done == ("Moved 1 object: by -100, 10 pixels.",) and not result.notes


@pytest.mark.parametrize(
    ("motion", "across", "down"),
    [
        ({"scale": 0.5}, 161.5 + (COLUMNS + 90 - 161.5) * 2, 204.5 + (ROWS - 204.5) * 2),
        ({"mirror": True}, 323 - (COLUMNS + 90), ROWS),
        ({"rotate": 90}, 161.5 + (ROWS - 123.5), 123.5 - (COLUMNS + 90 - 161.5)),
    ],
)
def test_a_copy_is_scaled_mirrored_or_turned_and_the_original_stays(motion, across, down, lawn, models):
    result = move(PICTURE, FIGURE, by=(-90, 0), copy=True, models=models, **motion)
    new = sampled(FIGURE, across, down)
    assert red(result.picture)[grow(new, -1.5)].all() and not red(result.picture)[~grow(new | FIGURE, 1.5)].any()
    assert not result.changed[FIGURE & ~grow(new, 4)].any()


def test_a_soft_edge_brings_no_fringe_of_its_old_background():
    alpha = cv2.GaussianBlur(FIGURE.astype(np.float32), (0, 0), 1)[..., None]
    on_green = np.float32(alpha * (0.8, 0.2, 0.2) + (1 - alpha) * (0, 1, 0))
    canvas = Canvas(np.full((*FRAME, 3), (0.8, 0.2, 0.2), np.float32))
    canvas.put(lift(on_green, Region.of(FIGURE), 3).warped(Warp.about((0, 0), shift=(20.5, 0)), FRAME).layer())
    assert canvas.changed.sum() > FIGURE.sum() and canvas.picture[..., 1].max() < 0.32


def test_a_shadow_goes_along_and_darkens_the_new_ground(lawn, models):
    shadow = (np.hypot((ROWS - 212) / 14, (COLUMNS - 175) / 45) < 1) & ~FIGURE
    picture = np.where(shadow[..., None], PICTURE // 2, PICTURE)
    result = move(picture, FIGURE, by=(-110, 0), shadow=shadow, models=models)
    old = grow(shadow, -5) & (COLUMNS > 185)
    new = sampled(old, COLUMNS + 110, ROWS)
    assert result.picture[old].mean() > 0.8 * GROUND[old].mean()
    assert 0.4 < result.picture[new].mean() / GROUND[new].mean() < 0.7


def test_it_passes_behind_what_stands_nearer_and_before_what_stands_further(lawn, models):
    for bottom, hidden in ((235, True), (180, False)):
        post = Box(40, 90, 64, bottom)
        lawn[:] = [Instance(BY_NAME["fire hydrant"].id, 1, post, np.ones((4, 4), np.float32))]
        picture = PICTURE.copy()
        picture[(Box(40, 90, 64, bottom)).slices] = (30, 40, 230)
        result = move(picture, FIGURE, by=(-100, 0), copy=True, models=models)
        assert red(result.picture)[100:150, 46:58].all() != hidden
        assert np.array_equal(result.picture[100:150, 46:58], picture[100:150, 46:58]) == hidden
        assert ("It passes behind 1 fire hydrant." in result.report.found) == hidden


def test_parts_that_the_photo_never_showed_are_reported(lawn, models):
    cut = sampled(FIGURE, COLUMNS + 150, ROWS)
    picture = np.where(cut[..., None], SKIN, GROUND)
    assert "The frame cut it off" in move(picture, cut, by=(80, 0), copy=True, models=models).notes[0]
    assert not move(picture, cut, by=(0, 15), copy=True, models=models).notes
    assert "outside the frame" in move(PICTURE, FIGURE, by=(-150, 0), copy=True, models=models).notes[0]
    lawn.append(Instance(BY_NAME["dog"].id, 1, Box(172, 150, 230, 235), np.ones((4, 4), np.float32)))
    assert "partly hidden by 1 dog" in move(PICTURE, FIGURE, by=(-90, 0), copy=True, models=models).notes[0]


@pytest.mark.parametrize(
    ("mask", "by", "note"), [(FIGURE, (0, 0), "not shifted"), (FIGURE, (900, 0), "leave"), (None, (9, 0), "empty")]
)
def test_a_move_that_cannot_be_made_changes_nothing_and_says_why(mask, by, note):
    result = move(PICTURE, mask, by=by, models="none to load")
    assert not result.changed.any() and note in result.notes[0]


@pytest.mark.parametrize("motion", [{"scale": 0}, {"scale": float("nan")}, {"rotate": float("inf")}])
def test_senseless_numbers_are_refused(motion):
    with pytest.raises(ImCompleteError, match="must be"):
        move(PICTURE, FIGURE, **motion)


def test_a_loose_mask_or_a_stroke_takes_only_the_object(models):
    stroke = (abs(COLUMNS - 150) < 3) & (abs(ROWS - 115) < 45)
    new = sampled(FIGURE, COLUMNS + 105, ROWS)
    for given in ({"mask": grow(FIGURE, 9)}, {"marks": stroke}):
        result = move(PICTURE, by=(-105, 0), models=models, **given)
        around = grow(new, 9) & ~grow(new, 4) & (ROWS < 150) & (COLUMNS < 95)
        assert red(result.picture)[new].mean() > 0.9 and (result.picture == GROUND)[around].mean() > 0.95


def test_a_loose_mask_takes_the_gear_that_it_covers_and_leaves_its_margin_real(models):
    board = (abs(ROWS - 212) < 7) & (abs(COLUMNS - 165) < 60)
    picture = np.where(board[..., None], np.uint8([30, 40, 230]), PICTURE)
    mask = Region.of(grow(FIGURE | board, 9))
    reading = read_given(picture, mask, models)
    assert reading.outline.on(Box.of(FRAME))[FIGURE | board].mean() > 0.9 and reading.goes.area < 0.85 * mask.area


def test_a_contact_shadow_is_darkest_at_the_feet_and_is_not_added_twice():
    canvas, outline = Canvas(np.full((*FRAME, 1), 200, np.uint8)), Region.of(FIGURE)
    canvas.put(contact_shadow(canvas.picture, outline))
    once = canvas.picture[..., 0].copy()
    assert once[205, 135] < 120 and once[205, 135] < once[212, 135] < once[205, 210] and (once[:140] == 200).all()
    canvas.put(contact_shadow(canvas.picture, outline))
    assert np.abs(canvas.picture[..., 0] - once.astype(int)).max() < 8
    assert stands(outline.box, GRASS, FRAME) and not stands(outline.box, SKY, FRAME)


def test_a_placed_cut_out_stands_in_its_spot_in_its_own_proportions_on_a_shadow(models):
    result = place(GROUND, SPOT, CUTOUT, mirror=True, models=models)
    box, own = Box.around(placed := red(result.picture)), Box.around(FIGURE)
    assert box.height > 105 and 200 <= box.bottom <= 209 and abs(box.width - own.width * box.height / own.height) < 3
    assert placed[:, box.left : box.left + 5].sum() < placed[:, box.right - 5 : box.right].sum()
    under = np.s_[box.bottom : box.bottom + 2, box.right - 30 : box.right - 8]
    assert result.picture[under].mean() < 0.85 * GROUND[under].mean()
    assert keeps_the_rest(result, GROUND, SPOT) and result.changed[SPOT].mean() < 0.6


def test_a_click_is_no_spot_to_place_an_object_in(models):
    assert "It is tiny" in place(GROUND, np.hypot(ROWS - 150, COLUMNS - 90) < 3, CUTOUT, models=models).notes[0]


def test_an_object_is_placed_from_another_photo(models):
    result = place(GROUND, SPOT, read_sample("photographer")[0], pick="person", models=models)
    assert result.report.done[0].startswith("Placed the object") and keeps_the_rest(result, GROUND, SPOT)
    product = place(GROUND, SPOT, np.where(FIGURE[..., None], SKIN, np.uint8(245)), match=False, models=models)
    assert red(product.picture).sum() > 2000 and (product.picture.min(2) > 200).sum() < 50
    for source, options in ((CUTOUT * 0, {}), (GROUND, {"pick": "zebra"})):
        with pytest.raises(ImCompleteError, match="source"):
            place(GROUND, SPOT, source, models=models, **options)


def test_a_cut_out_takes_the_scenes_light_blur_and_grain():
    checks = np.float32(0.3 + 0.4 * ((ROWS // 24 + COLUMNS // 24) % 2))[..., None].repeat(3, 2)
    cutout, inside = Cutout(Box.of(FRAME), checks, FIGURE.astype(np.float32)), grow(FIGURE, -4)
    evening = relit(cutout, light_of(checks * np.float32([0.6, 0.5, 0.4]), Box.around(FIGURE))).colours[inside].mean(0)
    assert evening[0] > 1.15 * evening[2] and evening.mean() < 0.8 * checks[inside].mean()

    def steepest(colours):
        return np.abs(np.diff(colours[..., 0], append=0))[inside].max()

    assert np.allclose(resampled_like(cutout, checks).colours, checks, atol=0.02)
    assert steepest(resampled_like(cutout, cv2.GaussianBlur(checks, (0, 0), 2)).colours) < 0.4 * steepest(checks)
    noisy = checks + np.random.default_rng(0).normal(0, 0.02, (*FRAME, 1)).astype(np.float32)
    assert 0.014 < (resampled_like(cutout, noisy).colours - checks)[inside].std() < 0.026


@pytest.fixture
def checkpoint():
    """A painter that repaints its whole mask, with a red ball in the upper part, whatever was planned."""
    from standins import FlatInpainter

    class Ball(FlatInpainter):
        def paint(self, request, progress):
            self.jobs.append(request)
            box, (rows, columns) = Box.around(request.mask), np.indices(request.mask.shape)
            ball = np.hypot(rows - box.top - 0.4 * box.height, columns - box.left - box.width / 2) < 0.25 * box.width
            smeared = np.stack([cv2.blur(each, (15, 15)) for each in request.pictures])
            smeared[:, request.mask] = np.array((70, 140, 90)) / 255
            return np.where(ball[..., None], np.float32([0.9, 0.1, 0.1]), smeared)

    return Painter(Ball(), check=False)


@pytest.mark.parametrize("name", ["brass lantern", "dog"])
def test_add_paints_once_and_keeps_only_what_was_painted_as_the_object(name, checkpoint, models):
    result = add(GROUND, SPOT, name=name, painter=checkpoint, models=models)
    ball = red(result.picture)
    assert len(checkpoint.inpainter.jobs) == 1 and ball.sum() > 1500
    assert not result.changed[SPOT & ~grow(ball, 4) & (np.nonzero(ball)[0].mean() > ROWS)].any()
    assert keeps_the_rest(result, GROUND, SPOT) and f"Added {name}." in result.report.done


def test_add_without_a_checkpoint_drafts_four_different_objects_on_the_real_ground(models):
    plan = plan_addition(GROUND, SPOT, name="red car", models=models)
    results = paint_addition(GROUND, plan, range(4), painter=Painter(check=False), models=models)
    assert len({each.picture.tobytes() for each in results}) == 4
    assert not results[0].changed[: Box.around(plan.silhouettes()).top - 3].any()
    assert any('"red car"' in note for note in results[0].notes) and any("draft" in note for note in results[0].notes)
    with pytest.raises(ImCompleteError, match="checkpoint"):
        add(GROUND, SPOT, name="lighthouse", models=models)
    nothing = add(GROUND, SPOT, name="nothing", models=models)
    assert not nothing.changed.any() and "no object to add" in nothing.notes[0]


def test_a_checkpoint_finishes_a_placed_object_lightly(checkpoint, models):
    result = place(GROUND, SPOT, CUTOUT, painter=checkpoint, models=models)
    assert [each.strength for each in checkpoint.inpainter.jobs] == [0.3] and "Finished" in result.report.done[-1]


def test_replace_removes_one_object_and_stands_another_there(models):
    blue = CUTOUT[..., [2, 1, 0, 3]]
    result = replace(PICTURE, grow(FIGURE, 1), source=blue, models=models)
    assert not red(result.picture).any() and red(result.picture[..., ::-1]).sum() > 0.5 * FIGURE.sum()
    assert [line.split()[0] for line in result.report.done] == ["Removed", "Placed"]
    assert np.array_equal(result.picture[~result.changed], PICTURE[~result.changed])
    assert (
        replace(PICTURE, FIGURE, name="dog", painter=Painter(check=False), models=models).report.done[1] == "Added dog."
    )
    with pytest.raises(ImCompleteError, match="not both"):
        replace(PICTURE, FIGURE, name="dog", source=blue)


def test_each_job_is_a_command(imcomplete, tmp_path, capsys):  # noqa: F811
    for name, picture in {"p": PICTURE, "m": FIGURE, "spot": SPOT, "cut": CUTOUT}.items():
        write_photo(tmp_path / f"{name}.png", picture)
    lines = {
        "move p.png m.png --by -90,5 --scale 0.8 --copy": "Copied 1 object: by -90, 5 pixels, at 0.8 times its size.",
        "add p.png spot.png --from cut.png": "Placed the object",
        "add p.png spot.png --object dog --no-check": "Added dog.",
        "replace p.png m.png --from cut.png": "Removed 1 object.",
        "reshape p.png m.png --scale 1.1": "Warped",
    }
    for line, says in lines.items():
        assert imcomplete(f"{line} -o out") == 0 and says in capsys.readouterr().out
        assert 0.005 < (read_photo(tmp_path / "out/p.png").picture != PICTURE).mean() < 0.25
    for line in ("move p.png", "add p.png spot.png --from cut.png --object dog", "add p.png spot.png --pick dog"):
        assert imcomplete(f"{line} -o out") == 1


def test_each_job_is_a_node_and_they_chain(node):
    image, clear = tensor(PICTURE / 255, PICTURE / 255), {"transparency": tensor(~FIGURE), "source": tensor(SKIN / 255)}
    moved = node("Move", image=image, mask=tensor(FIGURE, FIGURE & False), right=-90)
    assert moved.changed[0].any() and "Picture 2 of 2: The mask is empty" in moved.report
    placed = node("Place", image=moved.image[:1], mask=tensor(SPOT), **clear)
    miswired = node(
        "Place", image=moved.image[:1], mask=tensor(SPOT), source=clear["source"], source_mask=tensor(~FIGURE)
    )
    assert miswired.image.equal(placed.image)
    assert (placed.image != moved.image[:1]).any(3).le(placed.changed).all()
    assert 0.15 < red(placed.image[0].numpy() * 255)[SPOT].mean() < 0.5
    assert len(node("Add", image=image[:1], mask=tensor(SPOT), object="dog", variations=2, check=False).image) == 2
    assert node("Replace", image=image[:1], mask=tensor(FIGURE), **clear).report.startswith("Removed 1 object.\nPlaced")
