"""One set of checks for every kind of learner."""

from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from partwise_learner import BadInput, BadModel, Learner, ViewRecognizer, storage
from partwise_learner.images import to_frame
from partwise_learner.online import OnlineModel
from scenes import KITE, scenes

KINDS = {
    "default": Learner,
    "starts": partial(Learner, starts=2),
    "paper": partial(Learner, "paper", starts=2),
    "views": ViewRecognizer,
}
IMAGES = [image for pair in zip(scenes(22), scenes(22, parts=KITE), strict=True) for image in pair]


@pytest.fixture(params=KINDS, scope="module")
def make(request):
    return KINDS[request.param]


def teach(model, numbers):
    for number in numbers:
        label = "ab"[number % 2] if model.kind == "views" else None
        model.learn(model.prepare(to_frame(IMAGES[number], model.shape), label))
    return model


@pytest.fixture(scope="module")
def taught(make):
    return teach(make(), range(44)).to_bytes()


def test_an_empty_model_answers_and_survives_saving(make):
    model = make()
    assert model.snapshot().images == 0 and model.match_one(IMAGES[0]).images == 0
    assert OnlineModel.from_bytes(model.to_bytes()).to_bytes() == make().to_bytes()


@pytest.mark.parametrize("stop", [1, 13, 20])
def test_resuming_and_querying_equal_never_having_stopped(make, taught, stop, tmp_path):
    teach(make(), range(stop)).save(tmp_path / "model")
    model = OnlineModel.load(tmp_path / "model")
    model.snapshot(), model.match_one(IMAGES[-1])
    assert teach(model, range(stop, 44)).to_bytes() == taught


def test_a_frozen_model_only_matches(taught):
    model = OnlineModel.from_bytes(taught)
    model.freeze()
    model = OnlineModel.from_bytes(model.to_bytes())
    with pytest.raises(BadInput, match="frozen"):
        teach(model, [0])
    assert model.match_one(IMAGES[0]).images == model.images == 44
    model.unfreeze()
    assert teach(model, [0]).images == 45


def test_results_draw_themselves(taught):
    model = OnlineModel.from_bytes(taught)
    for result in (model.snapshot(), model.match_one(IMAGES[0])):
        assert result._repr_png_().startswith(b"\x89PNG")


def test_a_damaged_or_newer_file_is_refused(taught):
    for data, cause in (
        (taught[:-9], "damaged"),
        (b"", "not a Partwise"),
        (taught[:8] + b"\x09" + taught[9:], "newer"),
    ):
        with pytest.raises(BadModel, match=cause):
            OnlineModel.from_bytes(data)


@given(st.data())
def test_a_tampered_array_is_refused_or_harmless(taught, data):
    """The bounds-checked run of the tests makes any stray index an error here."""
    kind, _, arrays = storage.unpack(taught)
    name = data.draw(st.sampled_from(sorted(name for name, array in arrays.items() if array.size)))
    value = data.draw(st.sampled_from([-2, -1, 0, 1, 200, 2**31 - 1, -(2**31), "shorter"]))
    if value == "shorter":
        arrays[name] = arrays[name][1:]
    else:
        arrays[name].flat[data.draw(st.sampled_from([0, -1, slice(None)]))] = np.array(value).astype(
            arrays[name].dtype
        )
    try:
        model = OnlineModel.from_bytes(storage.pack(kind, arrays))
    except BadModel:
        return
    before = model.images
    with np.errstate(all="ignore"):
        assert teach(model, range(6)).snapshot().images == before + 6
