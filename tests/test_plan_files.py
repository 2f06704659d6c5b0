"""Plan files as people edit them."""

import json
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from plans import meadow

from imcomplete_core.errors import ImCompleteError
from imcomplete_core.image.canvas import Layer
from imcomplete_core.image.geometry import Box
from imcomplete_core.image.regions import Region
from imcomplete_core.planning import storage
from imcomplete_core.planning.storage import load_plan, save_plan
from imcomplete_core.values import HolePlan

PLAN = meadow(prompts=("ciel doré", "green", "red"))[1]
PLAN = replace(PLAN, fingerprint=bytes(range(256)), absent=("person",), spared=(Box(1, 2, 3, 4),), erases=True)
SHADOW, GROUND = (
    Region(Box(40, 30, 44, 34), np.tri(4, dtype=bool)),
    np.random.default_rng(0).random((96, 128, 3), np.float32),
)
PLAN = replace(PLAN, protected=(SHADOW,), relit=(Layer(Box.of(PLAN.size), GROUND, SHADOW),))


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("plans") / "meadow.plan.json"
    save_plan(PLAN, path)
    return path


def refusal(saved, content):
    path = saved.with_name("edited.plan.json")
    path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
    with pytest.raises(ImCompleteError, match=r"edited\.plan\.json") as refused:
        load_plan(path)
    assert len(str(refused.value)) < 250
    return str(refused.value)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_plan_comes_back_whole(saved, encoding):
    saved.with_name("again.json").write_text(saved.read_text("utf-8"), encoding, newline="\r\n")
    plan = load_plan(saved.with_name("again.json"))
    assert all(getattr(plan, name) == getattr(PLAN, name) for name in ("fingerprint", "absent", "spared", "erases"))
    assert np.array_equal(plan.labels(), PLAN.labels()) and plan.holes[0].segments[0].prompt == "ciel doré"
    assert not plan.report.notes and np.array_equal(plan.protected[0].mask, SHADOW.mask)
    (relit,) = plan.relit
    assert relit.view == SHADOW.box and np.allclose(
        relit.colours, GROUND[30:34, 40:44] * SHADOW.mask[..., None], atol=1e-5
    )


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"category": 19,', '"category": null,', "holes.0.segments.2.category: Input should be a valid integer"),
        ('"category": 19,', '"category": 999,', "category 999"),
        ('"avoid": []', '"avoid": "person"', "avoid: Input should be a valid list"),
        ('"new": true', '"new": "false"', "new: Input should be a valid boolean"),
        ('"absent"', '"absnet"', "absnet"),
        ('"red"', f'"{"word " * 10_000}"', "at most 4000 characters"),
        ('"version": 1', '"version": 2', "version 2"),
        ('"width": 128', '"width": 64', "does not fit"),
        ('"green",', '"green"', "line"),
    ],
    ids=lambda text: text[:30],
)
def test_a_slip_is_named_in_a_line(saved, old, new, cause):
    assert cause in refusal(saved, saved.read_text("utf-8").replace(old, new).encode())


def test_ansi_a_deleted_segment_and_a_huge_file_are_named(saved, monkeypatch):
    assert "is not UTF-8" in refusal(saved, saved.read_text("utf-8").encode("cp1252"))
    stored = json.loads(saved.read_bytes())
    del stored["holes"][0]["segments"][0]
    assert "do not cover" in refusal(saved, stored)
    monkeypatch.setattr(storage, "MOST_MEGABYTES", 1)
    assert "over 1 MB" in refusal(saved, saved.read_bytes() + b" " * 10**6)


def test_eighty_huge_holes_are_refused_before_they_are_unpacked_and_never_saved(saved):
    stored, box = json.loads(saved.read_bytes()), Box(0, 0, 9000, 9000)
    stored |= {"height": 9000, "width": 9000, "holes": [stored["holes"][0] | {"box": box}] * 80}
    tracemalloc.start()
    message, peak = refusal(saved, stored), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert "6,480 megapixels, and a file holds 1,000" in message and peak < 10**7
    hole = HolePlan(Region(box, np.broadcast_to(True, box.size)), (), ())
    with pytest.raises(ImCompleteError, match="6,480 megapixels"):
        save_plan(replace(PLAN, holes=(hole,) * 80), saved.with_name("huge.json"))


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


VALUES = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8)


@settings(derandomize=True, max_examples=80, deadline=None)
@given(st.integers(0, 999), VALUES | st.lists(VALUES, max_size=4))
def test_any_value_in_any_place_opens_or_is_refused(saved, place, value):
    stored = json.loads(saved.read_bytes())
    every = list(places(stored))
    holder, key = every[place % len(every)]
    holder[key] = value
    saved.with_name("edited.plan.json").write_text(json.dumps(stored))
    try:
        plan = load_plan(saved.with_name("edited.plan.json"))
    except ImCompleteError as error:
        assert len(str(error)) < 300
    else:
        assert plan.labels(size=(8, 8)).shape == (8, 8)
