import cv2
import numpy as np
import pytest
from flat_scenes import SIZE, FlatScene, drawn

from imcomplete_core.errors import ImCompleteError
from imcomplete_core.evaluation.hand import loop_around, scratch, stroke_on
from imcomplete_core.image.geometry import Box, resize
from imcomplete_core.image.masks import grow
from imcomplete_core.image.regions import Region
from imcomplete_core.jobs.select import described, select
from imcomplete_core.samples import read_sample
from imcomplete_core.selection import selector, survey
from imcomplete_core.selection.edges import crisp, matte
from imcomplete_core.selection.marks import read_marks
from imcomplete_core.values import Instance, Scene
from imcomplete_core.vocabulary.classes import BY_NAME
from imcomplete_core.vocabulary.names import counted

BOXES = [(200, 40, 290, 280), (295, 60, 370, 280), (40, 100, 60, 160), (440, 110, 455, 150), (90, 200, 150, 250)]


@pytest.fixture
def square(monkeypatch):
    """A couple, two distant people, a dog, and a lamp that the detector does not know."""
    things = zip(["person"] * 4 + ["dog", "lamp"], [*BOXES, (120, 30, 150, 130)], strict=True)
    return FlatScene(monkeypatch, *things)


def chosen(scene, marks=None, **options):
    return select(scene.picture, marks, shadows=False, models=scene.models, **options)


def taken(scene, marks=None, **options):
    return scene.taken(chosen(scene, marks, **options).mask)


def iou(first, second):
    return (first & second).sum() / (first | second).sum()


@pytest.mark.parametrize(
    ("mark", "inside"),
    [
        (drawn(cv2.circle, (200, 100), 4, -1), None),
        (drawn(cv2.line, (50, 0), (60, 299), 9), None),
        (drawn(cv2.polylines, [np.array([(50, 50), (150, 70), (50, 90), (150, 110), (50, 130)])], False, 6), None),
        (drawn(cv2.ellipse, (200, 150), (60, 90), 0, 0, 170, 6), None),
        (drawn(cv2.circle, (200, 150), 60, 6), (150, 200)),
        (drawn(cv2.ellipse, (200, 150), (60, 90), 0, 0, 300, 6), (150, 200)),
        (drawn(cv2.ellipse, (200, 150), (100, 14), 0, 0, 360, 8), (150, 200)),
        (drawn(cv2.ellipse, (200, 150), (70, 200), 0, 0, 360, 6), (150, 200)),
        (drawn(cv2.circle, (10, 10), 120, 6), (20, 20)),
        (drawn(cv2.rectangle, (100, 100), (130, 160), -1), (130, 115)),
    ],
    ids=["click", "stroke", "scribble", "arc", "loop", "open", "thin", "off both edges", "off a corner", "box"],
)
def test_a_mark_is_on_something_or_around_it(mark, inside):
    (read,) = read_marks(mark)
    assert read.encloses == bool(inside)
    if inside:
        assert read.spans.on(Box.of(SIZE))[inside]
    else:
        assert all(mark[int(y), int(x)] for x, y in read.points(3))


@pytest.mark.parametrize("seed", range(5))
def test_a_click_a_stroke_or_a_loop_picks_any_object(square, seed):
    random = np.random.default_rng(seed)
    for index in (0, 4, 5):
        outline = square.masks[index]
        for mark in (stroke_on(outline, random, 0), stroke_on(outline, random), loop_around(outline, random)):
            assert iou(chosen(square, mark).mask, outline) > 0.9
    assert square.encoded == 1


def test_another_picture_is_looked_at_afresh(square):
    mark = square.stroke((100, 210), (140, 240))
    assert described(chosen(square, mark)) == ("Selected 1 dog.",)
    square.picture[Box(*BOXES[4]).slices] = 0
    assert described(chosen(square, mark)) == ("Selected 1 object.",)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"names": "People and dogs"}, [0, 1, 2, 3, 4]),
        ({"names": "the largest person, dog"}, [0, 4]),
        ({"names": "the person on the right"}, [3]),
        ({"names": "the left one"}, [2]),
        ({"names": "ＤＯＧ、person 2"}, [1, 4]),  # noqa: RUF001
        ({"names": "person 2"}, [1]),
        ({"names": "person", "which": "1, 3"}, [0, 2]),
        ({"names": "person", "which": "the smallest one"}, [3]),
        ({"names": "person", "which": 9}, []),
        ({"keep": "main"}, [2, 3]),
        ({"keep": drawn(cv2.line, (240, 100), (240, 120), 5)}, [1, 2, 3]),
        ({"names": "person", "keep": drawn(cv2.circle, (285, 160), 135, 5)}, [2, 3]),
        ({"names": "person", "marks": drawn(cv2.line, (330, 50), (330, 295), 5)}, [1]),
        ({"names": "dog", "marks": drawn(cv2.line, (330, 50), (330, 295), 5)}, []),
        ({"names": "boy"}, []),
        ({"names": "boy", "which": "left"}, [2]),
        ({"names": "puppy"}, [4]),
    ],
)
def test_choosing_among_several(square, options, expected):
    assert taken(square, **options) == expected
    assert expected or chosen(square, **options).report.notes


def test_a_narrower_word_says_what_could_not_be_told(square):
    assert "Found 4 people, but cannot tell which 'boy' means" in chosen(square, names="boy").report.skipped[0]
    assert chosen(square, names="puppy").report.doubted == ("Took the only dog for 'puppy'.",)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"names": "persn"}, "Did you mean 'person'.*holds 4 people and 1 dog"),
        ({"names": "glasses"}, "Cannot find 'glasses'"),
        ({"names": "red car"}, "Cannot find 'red car'.*'car'"),
        ({"names": "2 people"}, "Cannot find '2 people'"),
        ({"names": "dog", "which": "best"}, "Cannot choose 'best'"),
        ({"keep": "us"}, "Cannot keep 'us'"),
        ({}, "Name the object"),
        ({"marks": np.tile(np.eye(10, dtype=bool) * np.arange(10) == 5, (30, 50))}, "1500 separate marks"),
    ],
)
def test_what_cannot_be_chosen_is_refused(square, options, message):
    with pytest.raises(ImCompleteError, match=message):
        chosen(square, **options)


def test_what_stands_in_front_is_not_chosen(monkeypatch):
    things = ("bench", (50, 150, 450, 250)), ("person", (200, 100, 260, 240)), ("vase", (100, 130, 130, 200))
    scene = FlatScene(monkeypatch, *things, hidden=True)
    assert taken(scene, names="bench") == [0]
    scene.names[2], scene.models = "lamp", type(scene.models)()
    assert taken(scene, names="bench") == [0, 2]
    assert taken(scene, names="bench", keep=scene.stroke((115, 135), (115, 140))) == [0]


def test_a_loop_takes_its_object_even_where_the_detector_sees_other_things_in_it(monkeypatch):
    things = ("basket", (100, 100, 300, 200)), ("apple", (105, 105, 195, 195)), ("orange", (205, 105, 295, 195))
    scene = FlatScene(monkeypatch, *things, hidden=True)
    assert taken(scene, drawn(cv2.rectangle, (100, 100), (300, 200), -1)) == [0, 1, 2]


def test_a_distant_person_in_a_large_photo_is_found_in_a_tile(monkeypatch):
    things = ("person", (300, 200, 700, 1500)), ("person", (2600, 900, 2612, 920))
    scene = FlatScene(monkeypatch, *things, size=(2000, 3600))
    found = chosen(scene, names="person")
    assert len(found.objects) == 2 and iou(found.objects[1].region.on(Box.of(scene.size)), scene.masks[1]) > 0.8


def test_a_scene_alone_gives_the_same_choices():
    boxes = {"couch": (50, 90, 350, 240), "cat": (150, 120, 250, 165)}
    things = tuple(
        Instance(BY_NAME[name].id, 0.9, Box(*box), np.ones((4, 4), np.float32)) for name, box in boxes.items()
    )
    scene, on_cat = Scene(SIZE, None, things, (), ()), drawn(cv2.line, (170, 140), (230, 140), 5)
    for arguments, name in ((("sofa",), "couch"), (("", on_cat), "cat"), (("sofa", on_cat), "couch")):
        assert [each.name for each in selector.select_in_scene(scene, *arguments).objects] == [name]
    assert selector.select_in_scene(scene, "horse").report.notes == ("Found no horse.",)


def test_an_edge_is_placed_at_full_resolution_and_hair_is_soft():
    star = np.array(
        [(400 + (300 - 60 * (n % 2)) * np.cos(n * np.pi / 9), 400 + 280 * np.sin(n * np.pi / 9)) for n in range(18)]
    )
    shape = cv2.fillPoly(np.zeros((800, 800), np.uint8), [star.astype(np.int32)], 1).view(bool)
    picture = np.where(shape[..., None], (200, 60, 30), (30, 90, 160)).astype(np.uint8)
    logits = resize(shape.astype(np.float32), (40, 40)) - 0.6
    rough, sharp = (crisp(picture, Box.of(shape.shape), logits, cell).on(Box.of(shape.shape)) for cell in (1, 20))
    assert (sharp ^ shape).sum() < 0.1 * (rough ^ shape).sum()
    hair = grow(shape, 3) & ~shape
    picture[hair] = (115, 75, 95)
    view, opacity = matte(picture, Region.of(shape))
    assert np.median(opacity[hair[view.slices]]) == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize("colour", [250, 5])
def test_a_loose_stroke_is_narrowed_to_the_scratch(colour):
    photo = read_sample("lake")[0]
    opacity, brush = scratch(photo.shape[:2], np.random.default_rng(colour), 2, 18)
    found = select(
        (photo + opacity[..., None] * (colour - photo.astype(int))).astype(np.uint8), brush, select="blemish"
    )
    assert found.mask[opacity > 0.5].mean() > 0.9 and found.mask.sum() < 0.45 * brush.sum()
    assert not found.mask[~brush].any()


def test_an_eye_beside_a_scratch_stays_and_lettering_and_dust_go():
    picture = np.full((*SIZE, 3), 180, np.uint8)
    wire, eye = drawn(cv2.line, (20, 50), (480, 50), 1), drawn(cv2.circle, (250, 58), 3, -1)
    words, dust = drawn(cv2.putText, "Sample", (50, 160), 0, 1, 2), drawn(cv2.circle, (400, 200), 3, -1)
    picture[wire | eye | words | dust] = 20
    strokes = (
        grow(wire, 13)
        | drawn(cv2.line, (50, 150), (180, 150), 50)
        | grow(dust, 9)
        | drawn(cv2.circle, (300, 250), 12, -1)
    )
    found = select(picture, strokes, select="blemish")
    assert (
        found.mask[dust].all()
        and found.mask[wire].mean() > 0.95
        and found.mask[words].mean() > 0.98
        and not found.mask[eye].any()
    )
    assert found.report.notes == ("Found no blemish under 1 stroke.",)


def test_sam_outlines_the_moose_from_a_loop(models):
    photo, rough = read_sample("moose")
    body = select(photo, loop_around(rough, np.random.default_rng(0), 0.05), shadows=False, models=models).mask
    assert body[rough].mean() > 0.4 and rough[body].mean() > 0.9
    assert iou(selector.outline_in(photo, Region.of(body), models).on(Box.of(body.shape)), body) > 0.8


def test_names_still_work_on_a_transformers_without_sam(monkeypatch, models):
    import transformers

    monkeypatch.setattr(type(transformers), "__getattr__", _without_sam(type(transformers).__getattr__))
    monkeypatch.delitem(vars(transformers), "Sam2Model", raising=False)
    monkeypatch.setattr(survey, "load_sam", None)
    monkeypatch.setattr(survey, "_memories", {})
    found = select(read_sample("coffee")[0], names="cup", models=models)
    assert found.mask[100, 290] and "transformers 4.56" in found.report.doubted[0]


def _without_sam(get):
    def older(module, name):
        if name == "Sam2Model":
            raise AttributeError(name)
        return get(module, name)

    return older


def test_counting():
    assert counted(["bus", "person", "person", "dog", "bus", "person"]) == "3 people, 2 buses and 1 dog"
