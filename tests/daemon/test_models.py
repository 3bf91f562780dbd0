"""Named models and their past."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import faults
from partwise_clients import Conflict, NoSuchModel
from partwise_daemon.store.history import is_due, is_kept
from partwise_daemon.wire.limits import MAX_MODELS
from partwise_learner import BadInput, BadModel, BadSettings, Learner
from peers import peer
from scenes import KITE, scenes

IMAGES = scenes(130)


def test_models_have_their_own_settings_and_images_across_restarts(daemon):
    streams = {"robots": ({"seed": 3}, IMAGES[:40]), "kites": ({"preset": "paper"}, scenes(30, 1, KITE))}
    for name, (settings, images) in streams.items():
        daemon.client(name).create(**settings)
        daemon.client(name).learn_many(images)
    daemon.client("kites").freeze()
    daemon.kill()
    daemon.start()
    for name, (settings, images) in streams.items():
        learner = Learner(**settings)
        learner.learn_many(images)
        learner.frozen = name == "kites"
        assert daemon.client(name).export() == learner.to_bytes()
    assert [(it.name, it.images) for it in daemon.client().models()] == [
        ("default", 0),
        ("kites", 30),
        ("robots", 40),
    ]


def test_settings_that_conflict_are_refused_and_those_that_agree_are_not(daemon):
    with daemon.client("robots") as client:
        client.create(seed=np.int64(3), preset="paper")
        client.learn_one(IMAGES[0])
        for agreeing in ({}, {"seed": 3}, {"kind": "parts", "preset": "paper"}, {"shape": client.shape}):
            assert client.create(**agreeing).images == 1
        for conflicting in (
            {"seed": 0},
            {"preset": "default"},
            {"kind": "views"},
            {"half_life": 99},
            {"shape": (64, 64)},
        ):
            with pytest.raises(Conflict, match=next(iter(conflicting))):
                client.create(**conflicting)
        with pytest.raises(BadSettings, match="sed"):
            client.create(sed=3)


def test_the_default_model_takes_settings_until_it_has_some(new_daemon):
    daemon = new_daemon("--seed", 5).start()
    assert daemon.client().info().settings["seed"] == 5
    daemon.stop()
    daemon.arguments = ["--seed", "6"]
    assert daemon.launch().wait() == 1
    assert "seed = 5, not 6" in daemon.log


def test_deleting_and_replacing_take_a_confirmation(daemon):
    learner = Learner()
    learner.learn_many(IMAGES[:25])
    with daemon.client("robots") as client:
        client.learn_many(IMAGES[:5])
        for unconfirmed in (client.delete, lambda: client.import_model(learner.to_bytes())):
            with pytest.raises(Conflict):
                unconfirmed()
        with pytest.raises(BadModel, match="damaged"):
            client.import_model(learner.to_bytes()[:-1], replace=True)
        assert client.snapshot().images == 5

        client.import_model(learner.to_bytes(), replace=True)
        assert client.learn_many(IMAGES[25:50]) == learner.learn_many(IMAGES[25:50])
        daemon.kill()
        daemon.start()
        assert client.export() == learner.to_bytes()
        assert [row["images"] for row in client.history()] == [25, 30, 40, 50]
        with pytest.raises(BadInput, match="imported at image 25"):
            client.snapshot(at=10)

        client.delete(confirm=True)
        daemon.kill()
        daemon.start()
        with pytest.raises(NoSuchModel):
            client.snapshot()


def test_a_client_follows_a_model_replaced_by_one_of_another_shape(daemon, client):
    client.learn_many(IMAGES[:5])
    learner = Learner(shape=(64, 64))
    daemon.client().import_model(learner.to_bytes(), replace=True)
    assert client.learn_many(IMAGES[:20]) == learner.learn_many(IMAGES[:20])
    assert client.export() == learner.to_bytes()


def test_an_emptied_model_takes_its_shape_from_its_next_image(daemon, client):
    client.learn_many(IMAGES[:5])
    daemon.client().delete(confirm=True)
    learner, wide = Learner(), scenes(5, shape=(120, 300))
    assert client.learn_many(wide) == learner.learn_many(wide)
    assert client.export() == learner.to_bytes()


def test_named_prototypes_are_read_by_the_client_and_never_by_the_daemon(daemon, client, tmp_path):
    Image.fromarray(IMAGES[0]).save(path := tmp_path / "prototype.png")
    with peer(daemon.endpoint) as raw:
        assert raw.ask({"op": "create", "settings": {"prototypes": [str(path)]}})["status"] == "bad_settings"
    learner = Learner("paper", prototypes=[path, IMAGES[1]])
    client.create(preset="paper", prototypes=[path, IMAGES[1]])
    assert client.learn_many(IMAGES[:20]) == learner.learn_many(IMAGES[:20])
    assert client.export() == learner.to_bytes()


def test_the_number_of_models_is_limited(daemon):
    for number in range(MAX_MODELS - 1):
        daemon.client(f"m{number}").create("views")
    with pytest.raises(Conflict, match=str(MAX_MODELS)):
        daemon.client("one-more").create("views")


def test_any_point_in_time_survives_a_crash(new_daemon):
    daemon = new_daemon().start(faults.checkpoint_often)
    learner, past = Learner(), {}
    for image in IMAGES:
        past[learner.images] = learner.snapshot()
        learner.learn_one(image)
    with daemon.client() as client:
        client.learn_many(IMAGES[:127])
        for _ in range(2):
            for asked, kept in {0: 0, 9: 0, 50: 50, 78: 70, 126: 120, 127: 127, 9999: 127}.items():
                assert client.snapshot(at=np.int64(asked)) == past[kept]
            history = client.history()
            assert [row["images"] for row in history] == [*range(0, 130, 10), 127]
            assert history[7].items() >= past[70].measures().items()
            daemon.kill()
            daemon.start()


def test_stored_history_is_thinned(daemon, client):
    client.create("views")
    points = np.random.default_rng(0).normal(size=(6, 2))
    client.learn_many((points, "solid") for _ in range(5000))
    daemon.stop()
    daemon.start()
    counts = [row["images"] for row in client.history()]
    assert counts == [
        *range(0, 1000, 10),
        *range(1000, 2000, 50),
        *range(2000, 3000, 100),
        *range(3000, 5001, 50),
    ]


@given(st.integers(0, 10**6).map(lambda n: 10 * n), st.integers(0, 10**7), st.integers(0, 10**7))
def test_what_thinning_drops_is_never_wanted_later(images, age, later):
    assert is_kept(images, images + age) or not is_kept(images, images + age + later)


def test_history_grows_only_with_the_logarithm_of_the_stream():
    now = 1_000_000
    kept = [images for images in range(0, now, 10) if is_due(images) and is_kept(images, now)]
    assert len(kept) < 700
    assert all(b - a <= max(50, min(b, now - a) / 20) for a, b in zip(kept, kept[1:], strict=False))  # noqa: RUF007


def test_a_new_feed_past_the_limit_replaces_the_longest_unused(new_daemon):
    with new_daemon().start(faults.remember_three_feeds).client() as client:
        for name in "abc":
            list(client.stream(IMAGES[:2], feed=client.open_feed(name)))
        client.open_feed("a")
        client.open_feed("d")
        assert [client.open_feed(name).position for name in "acb"] == [2, 2, 0]
