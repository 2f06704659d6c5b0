import cv2
import numpy as np
import pytest
import torch
from flat_scenes import SIZE, FlatScene, drawn
from PIL import Image
from plans import GRASS, HORSE, PERSON, rectangle

from imcomplete_core.cli.main import main
from imcomplete_core.errors import ImCompleteError
from imcomplete_core.image.geometry import Box
from imcomplete_core.image.masks import grow
from imcomplete_core.image.regions import Region
from imcomplete_core.jobs import remove
from imcomplete_core.jobs.paint import Painter
from imcomplete_core.jobs.select import select
from imcomplete_core.planning import removal
from imcomplete_core.selection.growth import removal_area
from imcomplete_core.values import Instance, Scene

PICTURE = np.zeros((*SIZE, 3), np.uint8)
BOXES = [(50, 100, 100, 250), (102, 150, 250, 250), (400, 100, 440, 200)]
RIDER, STEED, WALKER = (rectangle(SIZE, *box) for box in BOXES)
SHADOW = rectangle(SIZE, 10, 250, 100, 280)
QUICK = Painter(check=False)


@pytest.fixture
def stable(monkeypatch, models):
    """A person beside a horse, and another person far from them."""
    scene = FlatScene(monkeypatch, *zip(("person", "horse", "person"), BOXES, strict=True))
    scene.models._loaded = models._loaded
    return scene


def planned(scene, mask=None, **options):
    return remove.plan_removal(scene.picture, mask, models=scene.models, **options)


def test_objects_found_by_name_take_their_halo_but_no_pixel_of_a_neighbour(stable):
    result = remove.remove(stable.picture, names="People, dogs", painter=QUICK, models=stable.models)
    inner = grow(STEED, -2.5)
    assert result.changed[grow(RIDER | WALKER, 4) & ~STEED].all()
    assert not result.changed[inner | ~grow(RIDER | WALKER, 20)].any()
    assert np.array_equal(result.picture[inner], stable.picture[inner])
    assert result.report.lines[0] == "Removed 2 people." and result.notes == ("Found no dog.",)
    assert result.plan.avoid == ("person",) and result.plan.absent == ("person", "dog")


def test_a_person_takes_what_they_carry_and_nobody_elses(monkeypatch):
    scene = FlatScene(
        monkeypatch,
        ("umbrella", (0, 0, 400, 101)),
        ("person", (50, 100, 100, 250)),
        ("handbag", (98, 170, 125, 210)),
        ("suitcase", (200, 200, 240, 250)),
        ("person", (400, 100, 440, 200)),
        ("backpack", (438, 120, 470, 160)),
    )

    def taken(marks=None, pixels=None):
        chosen = select(scene.picture, marks, names="person", shadows=False, models=scene.models)
        return scene.taken(removal_area(scene.picture, chosen, pixels).mask)

    assert taken() == [1, 2, 4, 5]
    assert taken(RIDER) == [1, 2]
    assert taken(pixels=3) == [1, 4]


def test_a_mask_is_used_as_it_is_unless_it_is_said_to_point(stable):
    loop = drawn(cv2.ellipse, (420, 150), (45, 80), 0, 0, 360, 5)
    plain, pointed = planned(stable, loop), planned(stable, loop, select="object")
    assert np.array_equal(plain.hidden(), loop) and "its inside was kept" in plain.report.doubted[0]
    assert stable.taken(pointed.hidden()) == [2] and pointed.report.lines[0] == "Removed 1 person."
    assert not planned(stable, WALKER).report.notes and not pointed.absent


def test_a_given_mask_grows_only_on_request_and_around_neighbours(stable, monkeypatch):
    horse = Instance(HORSE, 0.9, Box(*BOXES[1]), np.ones((4, 4), np.float32))
    monkeypatch.setattr(remove, "read_scene", lambda *_: Scene(SIZE, None, (horse,), (), ()))
    assert np.array_equal(planned(stable, RIDER, grow=10).hidden(), grow(RIDER, 10) & ~STEED)


def test_keeping_takes_from_a_plain_mask_and_numbers_need_objects(stable):
    assert np.array_equal(planned(stable, RIDER | WALKER, keep=WALKER).hidden(), RIDER)
    with pytest.raises(ImCompleteError, match="removed as it is"):
        planned(stable, RIDER, keep="main")


def test_a_painted_shadow_goes_with_its_object_and_no_report_blames_the_mask(stable):
    assert np.array_equal(planned(stable, RIDER, shadow=SHADOW).hidden(), RIDER | SHADOW)
    alone, unfound = planned(stable, np.zeros(SIZE), shadow=SHADOW), planned(stable, names="dog", shadow=SHADOW)
    assert np.array_equal(alone.hidden(), SHADOW) and alone.report.lines == ("Removed only the painted shadow.",)
    assert not unfound.holes and unfound.report.notes == ("Found no dog.", "The painted shadow is left too.")


def test_an_unpainted_mask_among_painted_ones_leaves_its_picture_alone(node, pack, stable, monkeypatch):
    hosted = pack("imcomplete_core.selection.survey")
    monkeypatch.setattr(hosted, "detect", stable.detect)
    monkeypatch.setattr(hosted, "load_sam", lambda _: stable)
    image = torch.from_numpy(stable.picture / np.float32(255)).expand(3, -1, -1, -1)
    masks = torch.from_numpy(np.stack([RIDER, np.zeros(SIZE), WALKER])).float()
    result = node("Remove", image=image, mask=masks, names="person", check=False, shadows=False)
    assert [stable.taken(own.numpy()) for own in result.changed] == [[0], [], [2]]
    assert torch.equal(result.image[1], image[1])
    assert "Picture 2 of 3: Nothing is painted" in result.report and "mask is empty" not in result.report
    chosen = node("Select", image=image[:1], marks=torch.zeros(1, 64, 64), names="person", which="2", shadows=False)
    assert stable.taken(chosen.mask[0].numpy()) == stable.taken(chosen.matte[0].numpy()) == [2]
    assert chosen.report == "Selected 1 person." and chosen.preview.shape == image[:1].shape


def test_the_select_command_writes_the_objects_and_their_shadows(stable, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    shadow = drawn(cv2.line, (420, 205), (480, 230), 14) & ~WALKER
    Image.fromarray(np.where(shadow[..., None], stable.picture // 2, stable.picture)).save("yard.png")
    Image.fromarray(stable.stroke((70, 150), (80, 160))).save("us.png")
    assert main(["select", "yard.png", "--keep", "us.png", "--preview", "--matte", "-o", "out"]) == 0
    mask, shade, soft = (np.asarray(Image.open(f"out/yard{part}.png")) > 127 for part in ("", ".shadow", ".matte"))
    assert stable.taken(mask) == stable.taken(soft) == [2] and shade[shadow].mean() > 0.9
    assert Image.open("out/yard.preview.png").size == SIZE[::-1] and "Kept 1 person." in capsys.readouterr().out
    assert main(["select", "yard.png", "--names", "person, horse", "--keep", "main", "-o", "main.png"]) == 0
    assert stable.taken(np.asarray(Image.open("main.png")) > 0) == [2]


@pytest.mark.parametrize(("names", "prompts"), [(["person"], {"grass"}), (["dog"], {"grass", "person"})])
def test_a_cut_object_is_continued_unless_its_class_is_being_removed(monkeypatch, names, prompts):
    labels = np.where(rectangle(SIZE, 0, 100, 80, 250), np.uint8(PERSON), np.uint8(GRASS))
    scene = Scene(SIZE, labels * ~RIDER, (), (Region.of(RIDER),), ())
    monkeypatch.setattr(removal, "complete_background", lambda *_: labels)
    plan = removal.plan_background(PICTURE, [Region.of(RIDER)], None, names, scene)
    assert {segment.prompt for segment in plan.holes[0].segments} == prompts
    assert plan.avoid == tuple(names) and not plan.holes[0].new_object
