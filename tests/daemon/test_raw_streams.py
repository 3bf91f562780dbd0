"""Uncurated streams through the daemon: several kinds, scenes, useless frames, drift and a belt."""

import re
import urllib.request

import numpy as np
import pytest
from PIL import Image

from belts import loose_belt
from daemons import wait_until
from partwise_clients.cli.main import main
from partwise_learner import BadInput, Failure, Learner
from partwise_learner.images import Cropping, LazyImage
from scenes import KITE, scenes, smooth_noise

ROBOTS, KITES = scenes(100), scenes(60, 1, KITE)


def metric(daemon, name):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(re.search(r"http://127\.0\.0\.1:\S+", daemon.log)[0], timeout=30) as page:
        return float(re.search(rf"^partwise_{name}.* (\S+)$", page.read().decode(), re.MULTILINE)[1])


def test_a_mixed_stream_is_the_librarys_bit_for_bit_through_kills_and_stops(new_daemon):
    large = [np.asarray(Image.fromarray(kite).resize((460, 560)).convert("RGB")) for kite in KITES]
    deep = [robot.astype(np.uint16) * 16 for robot in ROBOTS[60:]]
    stream = [*ROBOTS[:60], *deep, *large, *(robot // 40 for robot in ROBOTS[:9]), *smooth_noise(12)]
    stream = [stream[index] for index in np.random.default_rng(0).permutation(len(stream))]
    daemon, library = new_daemon("--metrics", 0).start(), Learner()
    with daemon.client() as client:
        for start, stop, end in (
            (0, 7, daemon.stop),
            (7, 30, daemon.kill),
            (30, 90, daemon.kill),
            (90, None, daemon.kill),
        ):
            some = stream[start:stop]
            assert list(client.stream(some)) == [library.learn_one(image) for image in some]
            end()
            daemon.start()
            assert client.export() == library.to_bytes()
        assert client.snapshot() == library.snapshot()
        assert client.history()[-1]["categories"] == metric(daemon, 'model_measure{measure="categories"') == 2
        assert "too dark" in client.match_one(ROBOTS[0] // 40).reason


def test_objects_are_found_as_by_the_library_and_published(client):
    library = Learner()
    for model in (client, library):
        model.learn_many(ROBOTS)
    empty = np.random.default_rng(0).normal(100, 3, (700, 900)).astype(np.uint8)
    scene = empty.copy()
    scene[50:162, 100:192], scene[400:512, 600:692] = scenes(2, seed=5)
    with client.verdicts(frames=True) as verdicts:
        found = client.find(scene, masks=True)
        assert found == library.find(scene, masks=True)
        assert np.allclose(sorted((m.pose.x, m.pose.y) for m in found), [(146, 106), (646, 456)], atol=8)
        published = [verdicts.receive(30) for _ in found]
    assert [verdict.match for verdict in published] == found
    assert all(not verdict.learned and verdict.frame.pixels.size <= 256**2 for verdict in published)

    inputs = [LazyImage(None, image) for image in (scene, empty, b"torn", scene)]
    first, nothing, bad, last = client.stream(inputs, find=True)
    assert first == last == library.find(scene) and nothing == [] and isinstance(bad, Failure)
    assert client.export() == library.to_bytes()


def test_a_views_model_finds_nothing(client):
    client.create("views")
    with pytest.raises(BadInput, match="only a part model"):
        client.find(ROBOTS[0])


def test_a_frozen_models_drift_shows_everywhere_but_in_its_bytes(new_daemon):
    daemon = new_daemon("--metrics", 0).start()
    with daemon.client() as client:
        client.learn_many(ROBOTS)
        client.freeze()
        stored = client.export()
        with client.subscribe() as snapshots:
            assert not snapshots.receive(30).drifting
            for images, drifting in ((KITES[:20], True), (scenes(120, seed=3), False), (KITES[:20], True)):
                client.match_many(images)
                assert snapshots.receive(30).drifting == client.info().drifting == drifting
                assert metric(daemon, "model_drifting") == drifting
        assert client.status().models[0].status == "drifting"
        assert client.export() == stored
        assert not client.unfreeze().drifting


def test_advice_is_logged_once_and_shown_until_the_stream_teaches(daemon, client, capsys):
    dark = [robot // 40 for robot in ROBOTS[:25]]
    client.learn_many(dark)
    wait_until(lambda: "too dark" in daemon.log)
    client.learn_many(dark)
    with daemon.client("clock") as other:  # its advice shows that the daemon has looked again
        other.learn_many([np.zeros((50, 50))] * 20)
    wait_until(lambda: "are blank" in daemon.log)
    assert daemon.log.count("too dark") == 1
    assert main(["status", "--connect", daemon.endpoint]) == 0
    assert "default: Nothing is being learned" in capsys.readouterr().out
    client.learn_many(ROBOTS[:20])
    assert client.info().advice is None


def test_long_items_at_any_angle_on_a_belt_are_learned_and_judged_one_by_one(client):
    good = np.full((110, 24), 210, np.uint8)
    good[:25], good[75:90, 6:18] = 30, 20
    faulty = good.copy()
    good[40:48] = 60

    def crops(items, seed):
        return list(Cropping(objects=True).apply(loose_belt(items, seed)))

    assert client.learn_many(crops([good] * 70, 0)) == 70
    assert len(client.snapshot().categories) == 1
    assert [match.typical for match in client.match_many(crops([faulty] * 10, 1))] == [False] * 10
    assert sum(match.typical for match in client.match_many(crops([good] * 20, 2))) >= 17
