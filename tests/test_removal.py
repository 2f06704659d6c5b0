import numpy as np
import pytest
from plans import GRASS, HORSE, PERSON, rectangle

from imcomplete_core.errors import ImCompleteError
from imcomplete_core.image.geometry import Box
from imcomplete_core.image.masks import grow
from imcomplete_core.image.regions import Region
from imcomplete_core.jobs import remove
from imcomplete_core.planning import removal
from imcomplete_core.selection import objects
from imcomplete_core.values import Instance, Scene
from imcomplete_core.vocabulary.classes import BY_NAME

SIZE = (300, 500)
PICTURE = np.zeros((*SIZE, 3), np.uint8)
BOXES = [(50, 100, 100, 250), (102, 150, 250, 250), (400, 100, 440, 200)]
RIDER, STEED, WALKER = (rectangle(SIZE, *box) for box in BOXES)


def show(monkeypatch, things):
    for module in (objects, remove):
        monkeypatch.setattr(module, "read_scene", lambda *_, **__: Scene(SIZE, None, things, (), ()))


def selected(mask=None, names="", grow=None):
    return remove.select_removal(PICTURE, np.zeros(SIZE, bool) if mask is None else mask, names, grow, None)


@pytest.fixture
def stable(monkeypatch):
    """A scene with a person beside a horse, and another person far from them."""
    things = zip((PERSON, HORSE, PERSON), BOXES, strict=True)
    instances = tuple(Instance(category, 0.9, Box(*box), np.ones((4, 4), np.float32)) for category, box in things)
    show(monkeypatch, instances)


def test_objects_found_by_name_take_their_halo_but_not_a_neighbour(stable):
    chosen = selected(names="People, cars")
    assert objects.class_words(chosen.objects) == ("person",)
    assert chosen.mask[grow(RIDER | WALKER, 4) & ~STEED].all()
    assert not chosen.mask[STEED | ~grow(RIDER | WALKER, 20)].any()


def test_a_person_takes_what_they_carry_and_nobody_elses(monkeypatch):
    boxes = [
        ("person", (50, 100, 100, 250)),
        ("handbag", (98, 170, 125, 210)),
        ("umbrella", (0, 0, 400, 101)),
        ("suitcase", (200, 200, 240, 250)),
        ("person", (400, 100, 440, 200)),
        ("backpack", (438, 120, 460, 160)),
    ]
    things = tuple(Instance(BY_NAME[name].id, 0.9, Box(*box), np.ones((4, 4), np.float32)) for name, box in boxes)
    show(monkeypatch, things)

    def taken(mask=None, **options):
        chosen = selected(mask, "person", **options).mask
        return [name for name, box in boxes if chosen[Box(*box).slices].mean() > 0.5]

    assert taken() == ["person", "handbag", "person", "backpack"]
    assert taken(RIDER) == ["person", "handbag"]
    assert taken(grow=3) == ["person", "person"]


def test_a_doubtful_foot_goes_with_the_person_and_not_with_the_horse(monkeypatch):
    rider, steed = np.ones((2, 100, 100), np.float32)
    rider[50:], steed[:, :50] = 0.4, 0.6
    things = (Instance(PERSON, 0.9, Box(50, 0, 150, 200), rider), Instance(HORSE, 0.9, Box(50, 100, 450, 300), steed))
    show(monkeypatch, things)
    chosen = selected(names="person").mask
    assert chosen[:205, 50:150].all() and not chosen[:, 170:].any()


def test_a_mask_narrows_the_names_to_the_objects_under_it(stable):
    chosen = selected(rectangle(SIZE, 0, 0, 300, 300), "person", grow=0)
    assert np.array_equal(chosen.mask, RIDER)


def test_a_given_mask_grows_only_on_request_and_around_neighbours(stable):
    assert np.array_equal(selected(RIDER).mask, RIDER)
    assert np.array_equal(selected(RIDER, grow=10).mask, grow(RIDER, 10) & ~STEED)


def test_a_shadow_goes_with_its_object(stable, models):
    shadow = rectangle(SIZE, 10, 250, 100, 280)
    assert np.array_equal(remove.plan_removal(PICTURE, RIDER, shadow=shadow, models=models).hidden(), RIDER | shadow)
    assert not remove.plan_removal(PICTURE, names="dog", shadow=shadow, models=models).holes


def test_an_unknown_name_says_what_to_do():
    with pytest.raises(ImCompleteError, match=r"'lamp post'.*paint a mask"):
        selected(names="person, lamp post")


@pytest.mark.parametrize(("names", "prompts"), [(["person"], {"grass"}), (["dog"], {"grass", "person"})])
def test_a_cut_object_is_continued_unless_its_class_is_being_removed(monkeypatch, names, prompts):
    labels = np.where(rectangle(SIZE, 0, 100, 80, 250), np.uint8(PERSON), np.uint8(GRASS))
    scene = Scene(SIZE, labels * ~RIDER, (), (Region.of(RIDER),), ())
    monkeypatch.setattr(removal, "read_scene", lambda *_, **__: scene)
    monkeypatch.setattr(removal, "complete_background", lambda *_: labels)
    plan = removal.plan_background(PICTURE, [Region.of(RIDER)], None, names)
    assert {segment.prompt for segment in plan.holes[0].segments} == prompts
    assert plan.avoid == tuple(names) and not plan.holes[0].new_object
