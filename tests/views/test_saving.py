import json
import os

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.solids import solids, turntable
from partwise_learner import BadInput, BadModel, ViewRecognizer

STREAM = [
    *turntable(solids(3), range(0, 360, 12), side=48, colour=True),
    *turntable(solids(2), range(5, 360, 24), side=48),
]
SMALL = {"max_views": 6, "reservoir": 3}


def trained(pairs, **settings):
    recognizer = ViewRecognizer(**SMALL, **settings)
    recognizer.learn_many(pairs)
    return recognizer


@pytest.fixture(scope="module")
def whole():
    return trained(STREAM)


@pytest.mark.parametrize("stop", [0, 1, 31, 100])
def test_resuming_equals_never_having_stopped(whole, stop, tmp_path):
    trained(STREAM[:stop]).save(tmp_path / "model")
    resumed = ViewRecognizer.load(tmp_path / "model")
    resumed.learn_many(STREAM[stop:])
    assert resumed.to_bytes() == whole.to_bytes()
    assert resumed.snapshot() == whole.snapshot()
    assert resumed.match_one(STREAM[7][0]) == whole.match_one(STREAM[7][0])


def test_queries_change_nothing(whole):
    asked = ViewRecognizer(**SMALL)
    for image, label in STREAM:
        asked.match_one(STREAM[0][0])
        asked.snapshot()
        asked.learn_one(image, label)
    assert asked.to_bytes() == whole.to_bytes()


def test_the_seed_picks_the_reservoir(whole):
    assert not np.array_equal(trained(STREAM, seed=1).to_arrays()["vectors"], whole.to_arrays()["vectors"])


def test_a_frozen_model_is_saved_frozen():
    recognizer = trained(STREAM[:3])
    recognizer.frozen = True
    loaded = ViewRecognizer.from_bytes(recognizer.to_bytes())
    with pytest.raises(BadInput, match="frozen"):
        loaded.learn_one(*STREAM[3])
    assert loaded.predict_one(STREAM[0][0]) == "solid 0"


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("owners", lambda owners: owners + 1),
        ("owners", np.zeros_like),
        ("vectors", lambda vectors: vectors[:, :-1]),
        ("vectors", lambda vectors: vectors * 1e30),
        ("kept", np.ones_like),
        ("thumbnails", lambda pictures: pictures[1:]),
        ("counts", np.negative),
        ("state", lambda state: state[:-1]),
    ],
)
def test_damaged_arrays_are_refused(whole, name, damage):
    arrays = whole.to_arrays()
    with pytest.raises(BadModel):
        ViewRecognizer.from_arrays(arrays | {name: damage(arrays[name])})


@pytest.mark.parametrize(
    "change",
    [
        {"labels": ["a", "a", "b"]},
        {"labels": ["a", "", "b"]},
        {"labels": ["a"]},
        {"form": None},
        {"form": "ordered points"},
        {"trend": {}},
        {"calibration": {"width": 0}},
        {"settings": {"max_views": 2}},
    ],
)
def test_a_state_that_disagrees_with_the_views_is_refused(whole, change):
    arrays = whole.to_arrays()
    state = json.dumps(json.loads(arrays["state"].tobytes()) | change).encode()
    with pytest.raises(BadModel):
        ViewRecognizer.from_arrays(arrays | {"state": np.frombuffer(state, np.uint8)})


@given(st.data())
def test_a_changed_byte_is_refused_or_leaves_a_working_model(whole, data):
    arrays = whole.to_arrays()
    name = data.draw(st.sampled_from(sorted(arrays)))
    arrays[name] = arrays[name].copy()
    raw = arrays[name].reshape(-1).view(np.uint8)
    raw[data.draw(st.integers(0, len(raw) - 1))] = data.draw(st.integers(0, 255))
    try:
        model = ViewRecognizer.from_arrays(arrays)
    except BadModel:
        return
    assert 0 <= model.learn_one(*STREAM[0]).score <= 1
    assert model.snapshot().images == model.images


def test_saving_names_a_missing_folder_and_spares_what_is_no_file(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"no such folder.*missing'$"):
        ViewRecognizer().save(tmp_path / "missing" / "model")
    os.mkfifo(pipe := tmp_path / "pipe")
    with pytest.raises(FileExistsError, match="regular file"):
        ViewRecognizer().save(pipe)
    assert pipe.is_fifo()


def with_settings(recognizer, change):
    arrays = recognizer.to_arrays()
    state = json.loads(arrays["state"].tobytes())
    state["settings"] = change(state["settings"])
    return ViewRecognizer.from_arrays(arrays | {"state": np.frombuffer(json.dumps(state).encode(), np.uint8)})


def test_a_setting_added_since_takes_its_default_and_one_yet_to_come_asks_for_an_upgrade(whole):
    assert with_settings(whole, lambda _: SMALL).to_bytes() == whole.to_bytes()
    with pytest.raises(BadModel, match="lacks the model's setting 'later'; upgrade"):
        with_settings(whole, lambda settings: settings | {"later": 1})
