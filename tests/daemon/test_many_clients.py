"""Feeders and subscribers share a daemon, and a bad one harms nobody."""

import contextlib
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import zmq

import faults
from daemons import wait_until
from partwise_daemon.server import Daemon
from partwise_daemon.wire import limits
from partwise_learner import BadImage, Learner, PartwiseError
from partwise_learner.images import to_frame
from peers import learning, peer
from scenes import scenes

IMAGES = scenes(100)


def until_images(snapshots, images):
    while (snapshot := snapshots.receive(30)).images != images:
        pass
    return snapshot


def test_32_feeders_each_get_their_images_learned_once_and_in_order(daemon, client):
    def feed(index):
        with daemon.client() as feeder:
            return [match.images for match in feeder.stream(IMAGES[index : index + 20])]

    with ThreadPoolExecutor(32) as pool:
        turns = list(pool.map(feed, range(32)))
    assert all(mine == sorted(mine) for mine in turns)
    stream = {
        turn: IMAGES[index + step] for index, mine in enumerate(turns) for step, turn in enumerate(mine)
    }
    learner = Learner()
    learner.learn_many(stream[turn] for turn in range(640))
    assert client.export() == learner.to_bytes()


def test_backlogged_feeders_take_turns_and_a_query_goes_first(daemon, client):
    client.learn_one(IMAGES[0])
    with contextlib.ExitStack() as stack:
        feeders = [stack.enter_context(peer(daemon.endpoint)) for _ in range(32)]
        request = learning(IMAGES[0])
        for feeder in feeders:
            for _ in range(30):
                feeder.send(*request)
        answered_at = client.snapshot().images
        turns = [[feeder.receive()["body"]["images"] for _ in range(30)] for feeder in feeders]
    assert answered_at < 600
    # The feeder that came last does not wait for the others' backlogs.
    assert turns[-1][0] < 600
    assert Counter(np.diff(turns[-1])).most_common(1)[0][0] >= 16


def test_a_flood_is_pushed_back_and_its_queue_stays_bounded(daemon, client):
    header, pixels = learning(IMAGES[0], result=False)
    with peer(daemon.endpoint, sndhwm=0, rcvhwm=0) as flooder:
        for _ in range(2000):
            flooder.send(header, pixels)
        assert (
            wait_until(lambda: (status := client.status()).rejections and status).queued <= 3 * limits.WINDOW
        )
        assert Counter(flooder.receive()["status"] for _ in range(200)).keys() <= {"ok", "busy"}
    assert client.learn_many(IMAGES) == 100


def test_stalled_and_vanished_peers_harm_nobody(daemon, client):
    client.learn_many(IMAGES[:30])
    with peer(daemon.endpoint) as raw:
        stream = f"tcp://127.0.0.1:{raw.ask({'op': 'hello'})['body']['publish_port']}"
        raw.send(*learning(IMAGES[0], op="match"))  # and vanishes
    with (
        peer(stream, zmq.SUB, rcvhwm=1, rcvbuf=1024, subscribe=b"") as _subscriber,
        peer(daemon.endpoint, rcvhwm=1, rcvbuf=1024) as asker,
        client.subscribe() as snapshots,
    ):
        for _ in range(600):
            asker.send({"op": "snapshot"})
        for _ in range(50):
            asker.send({"op": "export"})
        assert client.learn_many(IMAGES * 6) == 600
        assert until_images(snapshots, 630) == client.snapshot()


def test_a_late_subscriber_is_greeted_and_hears_only_changes_of_its_own_model(daemon, client):
    client.learn_many(IMAGES[:33])
    with client.subscribe() as first, client.subscribe() as second:
        assert next(first) == next(second) == client.snapshot()
        daemon.client("default2").learn_many(IMAGES[:5])
        assert first.receive(0.3) is None
        client.learn_many(IMAGES[:17])
        assert until_images(first, 50) == until_images(second, 50) == client.snapshot()


def test_subscriptions_survive_a_restart(daemon, client):
    with client.subscribe() as snapshots, client.verdicts() as verdicts:
        next(snapshots)
        daemon.kill()
        for subscription in (snapshots, verdicts):
            wait_until(lambda it=subscription: it.receive(0.1) is None and not it.connected)
        daemon.start()
        wait_until(lambda: verdicts.receive(0.1) is None and verdicts.connected)
        client.learn_many(IMAGES[:7])
        until_images(snapshots, 7)
        assert [verdicts.receive(30).match.images for _ in range(7)] == list(range(7))


def test_verdicts_carry_sender_time_match_and_picture(daemon):
    with (
        daemon.client(sender="belt 2") as client,
        client.verdicts() as plain,
        client.verdicts(frames=True) as full,
    ):
        matches = [client.learn_one(IMAGES[0]), client.match_one(IMAGES[1])]
        for subscription in (plain, full):
            verdicts = [subscription.receive(30) for _ in matches]
            assert [(it.model, it.sender, it.learned, it.match) for it in verdicts] == [
                ("default", "belt 2", True, matches[0]),
                ("default", "belt 2", False, matches[1]),
            ]
            assert (
                verdicts[0].time <= verdicts[1].time == pytest.approx(daemon.state.stat().st_mtime, abs=600)
            )
            assert (verdicts[1].frame is None) == (subscription is plain)
        assert np.array_equal(verdicts[1].frame.pixels, to_frame(IMAGES[1]).pixels)


def test_other_threads_can_submit_to_an_embedded_daemon(tmp_path):
    from partwise_clients import Client

    learner = Learner()
    with Daemon(tmp_path / "state", "tcp://127.0.0.1:*") as daemon:
        (thread := threading.Thread(target=daemon.run)).start()
        try:
            assert daemon.info().shape is None
            assert daemon.submit("default", IMAGES[0], "door") == learner.learn_one(IMAGES[0])
            assert daemon.info().shape == learner.shape
            with pytest.raises(BadImage):
                daemon.submit("default", None)
            with Client(daemon.endpoint) as client:
                client.freeze()
            assert daemon.submit("default", IMAGES[1]) == learner.match_one(IMAGES[1])
            assert daemon.info().images == 1
        finally:
            daemon.stop()
            thread.join(60)
        with pytest.raises(PartwiseError, match="stopping"):
            daemon.submit("default", IMAGES[2])


def test_a_long_search_holds_up_only_its_own_model(new_daemon, tmp_path):
    daemon, searching = new_daemon().start(faults.search_while_the_source_exists), tmp_path / "searching"
    header, pixels = learning(IMAGES[0])
    with daemon.client() as client, daemon.client("other") as other, peer(daemon.endpoint) as raw:
        client.learn_many(IMAGES[:50]), other.create()
        raw.send({"op": "find", "id": 1, "sample": header["sample"] | {"source": str(searching)}}, pixels)
        raw.send(header | {"id": 2}, pixels)
        wait_until(searching.exists)
        assert other.learn_many(IMAGES[:5]) == 5
        assert (client.snapshot().images, client.status().queued) == (50, 2)
        searching.unlink()
        found, learned = raw.receive(), raw.receive()
        assert (found["id"], found["body"][0]["images"], learned["id"]) == (1, 50, 2)
        assert client.info().images == 51
