"""Spellings of one label, and renaming, joining and forgetting labels."""

import json
import lzma
import struct
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.solids import solids, turntable
from partwise_learner import BadInput, BadModel, ViewRecognizer, storage
from partwise_learner.views.labels import standard_spelling
from scenes import KITE, scenes

STORED = Path(__file__).parents[1] / "stored"
PAIRS = turntable(solids(3), range(0, 360, 20), side=48)
SQUARE = [(0, 0), (1, 0), (1, 1), (0, 1)]


def trained(pairs=PAIRS, **settings):
    recognizer = ViewRecognizer(**settings)
    recognizer.learn_many(pairs)
    return recognizer


def seen(recognizer):
    return {known.label: known.seen for known in recognizer.snapshot().objects}


def stored(name):
    return lzma.decompress((STORED / f"{name}.model.xz").read_bytes())


def format_1_with(**changes):
    arrays = storage.unpack(stored("labels-1")).arrays
    state = json.dumps(json.loads(arrays["state"].tobytes()) | changes).encode()
    packed = storage.pack("views", arrays | {"state": np.frombuffer(state, np.uint8)})
    return packed[:8] + struct.pack("<I", 1) + packed[12:]


@pytest.mark.parametrize(
    "spelling",
    [" thé vert\r\n", "the\u0301 vert", "thé\u00a0vert", "thé \t vert", "\ufeffthé vert", "thé vert \u200b"],
)
def test_spellings_that_look_alike_are_one_label(spelling):
    recognizer = trained([(SQUARE, spelling), (SQUARE, "thé vert")])
    assert seen(recognizer) == {"thé vert": 2}
    recognizer.rename_label(spelling, spelling + "s")
    recognizer.forget_label(spelling + "s")
    assert seen(recognizer) == {}


def test_labels_that_look_different_stay_apart():
    labels = ["x2", "X2", "x²", "x 2", "می\u200cرود", "میرود"]
    assert list(seen(trained([(SQUARE, label) for label in labels]))) == labels


@given(st.text() | st.text(" \u2000\u200b\u0301\u0344e\u00a8\u0958"))
def test_the_standard_spelling_is_its_own(text):
    assert standard_spelling(standard_spelling(text)) == standard_spelling(text)


def test_renaming_changes_only_the_name():
    recognizer = trained()
    recognizer.rename_label("solid 1", "duck")
    recognizer.rename_label("duck", "duck")
    expected = trained([(image, label.replace("solid 1", "duck")) for image, label in PAIRS])
    assert recognizer.to_bytes() == expected.to_bytes()


def test_joining_mends_an_object_taught_under_two_names():
    recognizer = trained(PAIRS + [(image, label.upper()) for image, label in PAIRS])
    tests = turntable(solids(3), range(10, 360, 40), side=48)
    images, labels = map(list, zip(*tests, strict=True))
    assert set(recognizer.predict_many(images)) == {None}
    for label in set(labels):
        recognizer.rename_label(label.upper(), label)
    assert recognizer.predict_many(images) == labels
    assert seen(recognizer) == dict.fromkeys(labels, 36)


def test_a_full_label_keeps_the_most_different_views():
    kite, nudged = [(0, 0), (1, 2), (0, 3), (-1, 2)], [(0, 0.01), *SQUARE[1:]]
    recognizer = trained([(SQUARE, "a"), (nudged, "b"), (kite, "b")], max_views=2, reservoir=0)
    recognizer.rename_label("b", "a")
    assert min(recognizer.score_one(view)["a"] for view in (SQUARE, kite)) > 0.95
    expected = trained([(SQUARE, "a"), (kite, "a")])
    assert recognizer.snapshot().objects[0].views == expected.snapshot().objects[0].views


def test_forgetting_leaves_nothing_of_the_object_and_makes_room():
    recognizer = trained(max_labels=3)
    before, others = recognizer.snapshot().objects, recognizer.to_arrays()
    recognizer.forget_label("solid 1")
    assert recognizer.snapshot().objects == [before[0], before[2]] and recognizer.images == len(PAIRS)
    assert np.array_equal(recognizer.to_arrays()["vectors"], others["vectors"][others["owners"] != 1])
    assert recognizer.predict_many([image for image, _ in PAIRS[::18]]) == ["solid 0", None, "solid 2"]
    recognizer.learn_one(PAIRS[18][0], "duck")
    assert recognizer.predict_one(PAIRS[18][0]) == "duck"


@pytest.mark.parametrize(
    ("call", "labels", "cause"),
    [
        ("forget_label", ["squar"], "no label 'squar'; did you mean 'square'"),
        ("rename_label", ["kite", "square"], "no label 'kite'$"),
        ("rename_label", ["square", " "], "1 to 200"),
        ("rename_label", ["square", None], "label is text"),
        ("forget_label", [3], "label is text"),
        ("forget_label", ["square"], "frozen"),
        ("rename_label", ["square", "box"], "frozen"),
    ],
)
def test_a_bad_change_names_its_cause_and_changes_nothing(call, labels, cause):
    recognizer = trained([(SQUARE, "square")])
    recognizer.frozen = cause == "frozen"
    before = recognizer.to_bytes()
    with pytest.raises(BadInput, match=cause):
        getattr(recognizer, call)(*labels)
    assert recognizer.to_bytes() == before


names = st.sampled_from("abc")


@given(
    st.lists(st.tuples(st.sampled_from(["learn", "learn", "rename", "forget"]), names, names), max_size=12),
    st.integers(0, 4),
)
def test_counts_add_up_and_resuming_equals_never_having_stopped(steps, reservoir):
    rng = np.random.default_rng(0)
    steady, resumed = (ViewRecognizer(max_views=3, reservoir=reservoir) for _ in range(2))
    expected, images = {}, 0
    for action, label, other in steps:
        if action == "learn":
            views = rng.normal(SQUARE, 0.3, (rng.integers(1, 9), 4, 2))
            images += steady.learn_many(views, label)
            expected[label] = expected.get(label, 0) + resumed.learn_many(views, label)
        elif label in expected:
            count = expected.pop(label)
            for model in (steady, resumed):
                model.forget_label(label) if action == "forget" else model.rename_label(label, other)
            if action == "rename":
                expected[other] = expected.get(other, 0) + count
        resumed = ViewRecognizer.from_bytes(resumed.to_bytes())
        assert resumed.to_bytes() == steady.to_bytes()
        assert seen(steady) == expected and resumed.images == resumed.match_one(SQUARE).images == images


def test_a_stored_models_spellings_are_joined_with_all_their_views():
    before = storage.unpack(stored("labels-1")).arrays
    recognizer = ViewRecognizer.from_bytes(stored("labels-1"))
    assert seen(recognizer) == {"robot": 8, "cerf-volant é": 8} and recognizer.images == 16
    for name in ("vectors", "kept", "thumbnails"):
        assert np.array_equal(recognizer.to_arrays()[name], before[name])
    assert recognizer.predict_many(scenes(1, seed=9) + scenes(1, seed=9, parts=KITE)) == list(
        seen(recognizer)
    )
    assert recognizer.threshold < json.loads(before["state"].tobytes())["calibration"]["threshold"]


def test_stored_labels_that_are_no_longer_valid_keep_their_views():
    model = format_1_with(labels=[" ", "unnamed 1", "\u0958" * 200, "\t"], frozen=True)
    recognizer = ViewRecognizer.from_bytes(model)
    assert seen(recognizer) == {"unnamed 2": 8, "unnamed 1": 4, "\u0915\u093c" * 100: 4} and recognizer.frozen


@pytest.mark.parametrize(
    "change", [{"labels": ["a"]}, {"labels": [1, 2, 3, 4]}, {"trend": {}}, {"settings": {"reservoir": 0}}]
)
def test_a_damaged_model_of_format_1_is_refused(change):
    with pytest.raises(BadModel):
        ViewRecognizer.from_bytes(format_1_with(**change))
