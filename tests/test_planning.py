import dataclasses

import numpy as np
import pytest

from imcomplete_core.errors import ImCompleteError
from imcomplete_core.image.geometry import Box
from imcomplete_core.image.inputs import find_holes
from imcomplete_core.image.regions import Region
from imcomplete_core.networks.missing import VIEWS
from imcomplete_core.perception.scene import read_scene
from imcomplete_core.planning.assemble import assemble_plan, with_prompts
from imcomplete_core.planning.background import complete_background
from imcomplete_core.planning.missing import guess_objects
from imcomplete_core.planning.naming import subject_class
from imcomplete_core.planning.planner import make_plan
from imcomplete_core.planning.preview import draw_attention, draw_plan, draw_scene
from imcomplete_core.planning.silhouette import draw_silhouette
from imcomplete_core.samples import read_sample
from imcomplete_core.values import Guess, Instance, Scene
from imcomplete_core.vocabulary.classes import BY_ID, BY_NAME, LAST_THING, STUFF_IDS, THING_IDS, UNKNOWN
from imcomplete_core.vocabulary.names import known_class

SKY, GRASS, FRAME = 187, 193, (240, 320)


def block(*edges):
    return Region(Box(*edges), np.ones(Box(*edges).size, bool))


def meadow(holes, **objects):
    """Sky over grass with block-shaped objects, and surroundings that say nothing."""
    labels = np.full(FRAME, GRASS, np.uint8)
    labels[:100] = SKY
    instances = [Instance(BY_NAME[n].id, 1.0, Box(*box), np.ones((4, 4), np.float32)) for n, box in objects.items()]
    for instance in instances:
        labels[instance.box.slices] = instance.category
    for hole in holes:
        labels[hole.box.slices] = UNKNOWN
    nothing = np.resize(np.float32([1, -1]), (VIEWS, 384))
    return Scene(FRAME, labels, tuple(instances), tuple(holes), (nothing,) * len(holes))


@pytest.fixture(scope="module")
def lake(models):
    photo, mask = read_sample("lake")
    return photo, mask, read_scene(photo, find_holes(mask), models)


def test_the_scene_finds_the_photographer_and_the_sky(models):
    scene = read_scene(read_sample("photographer")[0], [], models)
    assert scene.instances[0].category == BY_NAME["person"].id
    assert 0.3 < scene.instances[0].region().mask.mean() < 0.9
    assert (scene.labels[:40] == SKY).mean() > 0.9


@pytest.mark.parametrize("zoom", [1, 3])
def test_hidden_pixels_do_not_change_the_plan(lake, models, zoom):
    photo, mask = (np.repeat(np.repeat(x, zoom, 0), zoom, 1)[1:, 2:] for x in lake[:2])
    noisy = np.where(mask[..., None], np.random.default_rng(0).integers(0, 256, photo.shape, np.uint8), photo)
    first, second = (make_plan(read_scene(p, find_holes(mask), models), models) for p in (photo, noisy))
    assert first.holes[0].candidates == second.holes[0].candidates
    assert np.array_equal(first.labels(), second.labels())


def test_a_plan_ranks_all_classes_and_covers_its_hole_once(lake, models):
    hole = make_plan(lake[2], models).holes[0]
    chances = [candidate.probability for candidate in hole.candidates]
    assert len({c.name for c in hole.candidates}) == 80
    assert chances == sorted(chances, reverse=True) and sum(chances) == pytest.approx(1, abs=1e-4)
    assert np.array_equal(sum(s.region.on(hole.region.box).astype(int) for s in hole.segments), hole.region.mask)
    assert hole.segments[-1].new and hole.segments[-1].category == BY_NAME[hole.candidates[0].name].id
    assert not any("merged" in s.prompt or "-" in s.prompt for s in hole.segments)
    assert make_plan(lake[2], models, rank=2).holes[0].new_object.category == BY_NAME[hole.candidates[2].name].id


def test_previews_have_the_asked_size_and_hide_the_hole(lake, models):
    photo, mask, scene = lake
    other = np.where(mask[..., None], 255 - photo, photo)
    plan, guesses = make_plan(scene, models), guess_objects(scene, models)
    for draw, what in ((draw_plan, [plan]), (draw_scene, [scene]), (draw_attention, [scene, guesses])):
        assert np.array_equal(draw(photo, *what), draw(other, *what))
        assert draw(photo, *what).shape == photo.shape and max(draw(photo, *what, 200).shape) == 200


def test_the_guess_follows_the_visible_objects_and_attends_to_them(models):
    hole = [block(150, 90, 250, 170)]
    for name in ("zebra", "sheep", "elephant"):
        guess = guess_objects(meadow(hole, **{name: (20, 95, 120, 175)}), models)[0]
        assert guess.candidates[0].name == name
        assert len(guess.attention) == 1 and 0 < guess.attention[0] < 1


def test_holes_are_aware_of_each_other(models):
    scene = meadow([block(20, 90, 130, 175), block(170, 95, 270, 170)])
    for name in ("zebra", "cow"):
        first, second = guess_objects(scene, models, f"{name};")
        assert (first.words, second.words) == (name, name)
    assert [guess.category for guess in guess_objects(scene, models, "NONE; a red bus")] == [0, 6]
    with pytest.raises(ImCompleteError, match="3 objects are named"):
        guess_objects(scene, models, "cat; dog; cow")


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("an orange cat on a chair", "cat"),
        ("a ripe orange", "orange"),
        ("Hot Dog", "hot dog"),
        ("two teddy bears", "teddy bear"),
        ("a herd of cattle", "cow"),
        ("puppies running", "dog"),
        ("man reading a book", "person"),
        ("woman eating pizza", "person"),
        ("cat chasing a mouse", "cat"),
        ("a cat chases a mouse", "cat"),
        ("picture of a dog", "dog"),
        ("close-up of a slice of pizza", "pizza"),
        ("a cup of coffee", "cup"),
        ("a big sleeping cat", "cat"),
        ("black and white cat, studio light", "cat"),
        ("small, fluffy, spotted dog", "dog"),
        ("tree", "tree-merged"),
        ("house", "house"),
        ("dog house", "house"),
        ("a mossy rock", "rock-merged"),
        ("grass", "grass-merged"),
        ("red brick building", "building-other-merged"),
        ("lighthouse", None),
        ("lighthouse, sunset sky", None),
        ("brass lantern", None),
        ("car key", None),
        ("wizard reading a book", None),
        ("statue of a horse", None),
        ("", None),
    ],
)
def test_words_find_the_class_of_their_subject_and_borrow_none(text, name):
    assert subject_class(text) == BY_NAME.get(name)


def test_every_class_is_found_by_its_prompt():
    for category in map(BY_ID.get, THING_IDS):
        assert subject_class(category.name) == subject_class(category.words) == category
    assert [each.words for each in map(BY_ID.get, STUFF_IDS) if subject_class(each.words) != each] == ["table"]


@pytest.mark.parametrize("words", ["nothing", "No object", "background", "just the background", "none."])
def test_words_for_nothing_plan_no_object(words, models):
    assert not make_plan(meadow([block(100, 60, 220, 200)]), models, words).silhouettes().any()


def test_a_background_word_fills_the_hole_and_an_unknown_one_gets_no_class(models):
    scene = meadow([block(100, 60, 220, 200)])
    (tree,), (tower,) = (make_plan(scene, models, words).holes[0].segments for words in ("an old tree", "lighthouse"))
    assert (BY_ID[tree.category].words, tree.prompt, tree.new) == ("trees", "an old tree", False)
    assert (tower.category, tower.prompt, tower.new, tower.region.area) == (UNKNOWN, "lighthouse", True, 120 * 140)


def test_a_stray_click_gets_no_object_unless_it_is_given_one(models):
    scene = meadow([block(100, 60, 220, 200), block(20, 200, 44, 224)])
    for choice, words in (("dog", "none"), ("", "none"), ("dog; ball", "ball")):
        assert guess_objects(scene, models, choice)[1].words == words
    assert guess_objects(meadow([block(20, 200, 32, 212)]), models)[0].words == "none"


@pytest.mark.parametrize(("name", "widest"), [("person", 0.75), ("bottle", 0.6), ("dog", 1.9)])
def test_a_silhouette_keeps_its_proportions_in_a_wide_hole(name, widest, models):
    drawn = draw_silhouette(block(10, 100, 310, 190), BY_NAME[name].id, FRAME, models, np.random.default_rng(0))
    assert drawn.box.width < widest * drawn.box.height


def test_only_true_names_are_known():
    assert [known_class(text).name for text in ("People", "the sofa", "buses")] == ["person", "couch", "bus"]
    assert known_class("lantern") is None


def test_the_artists_words_outline_and_prompts_are_kept(models):
    scene, outline = meadow([block(100, 60, 220, 200)]), block(130, 80, 170, 190).on(Box.of(FRAME))
    plan = make_plan(scene, models, "brass lantern", silhouette=outline, prompts={"Sky": "stormy sky"})
    assert [s.prompt for s in plan.holes[0].segments] == ["grass", "stormy sky", "brass lantern"]
    assert np.array_equal(plan.silhouettes(), outline)
    assert with_prompts(plan, {"object": "a kettle"}).holes[0].new_object.prompt == "a kettle"
    with pytest.raises(ImCompleteError, match="outside the hole"):
        make_plan(scene, models, silhouette=block(0, 0, 20, 20).on(Box.of(FRAME)))


@pytest.mark.parametrize("name", ["person", "horse", "bottle", "bus", "chair"])
def test_a_silhouette_stands_inside_its_hole_and_varies_with_the_seed(name, models):
    rows, columns = np.indices(FRAME)
    hole = Region.of(np.hypot(rows - 130, columns - 160) < 80)
    first, again, other = (
        draw_silhouette(hole, BY_NAME[name].id, FRAME, models, np.random.default_rng(seed)).on(Box.of(FRAME))
        for seed in (0, 0, 1)
    )
    assert np.array_equal(first, again) and not np.array_equal(first, other)
    assert not first[np.hypot(rows - 130, columns - 160) > 79].any()
    assert first.sum() > 0.12 * hole.area and Box.around(first).bottom > 160


def test_a_horizon_runs_on_through_the_hole(models):
    layout = complete_background(meadow([block(100, 50, 220, 170)]), models)
    assert (layout[:88] == SKY).all() and (layout[112:] == GRASS).all()


def test_a_cut_object_is_continued_and_nothing_new_appears(models):
    plan = make_plan(meadow([block(150, 60, 260, 220)], bus=(40, 80, 190, 180)), models, "none")
    labels = plan.labels()
    assert (labels[95:165, 150:158] == BY_NAME["bus"].id).mean() > 0.9
    assert set(np.unique(labels[labels <= LAST_THING])) == {BY_NAME["bus"].id}
    assert plan.holes[0].new_object is None and len(plan.holes[0].candidates) == 80


def test_a_new_object_passes_behind_a_nearer_one():
    scene, horse = meadow([block(100, 60, 220, 200)], dog=(60, 150, 130, 235)), BY_NAME["horse"].id
    layout = meadow([], dog=(60, 150, 130, 235)).labels
    parts = ([Guess((), horse, "horse")], [block(110, 80, 210, 190)])
    assert assemble_plan(scene, layout, *parts).labels()[170, 120] == BY_NAME["dog"].id
    assert assemble_plan(scene, layout, *parts, behind=False).labels()[170, 120] == horse
    farther = dataclasses.replace(scene, instances=meadow([], dog=(60, 150, 130, 180)).instances)
    assert assemble_plan(farther, layout, *parts).labels()[170, 120] == horse
