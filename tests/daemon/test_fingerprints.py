"""A model learns an image with a fingerprint once, whoever sends it and whatever befalls the daemon."""

import signal
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import faults
from daemons import wait_until
from partwise_clients import AlreadyLearned
from partwise_daemon.wire.errors import InternalError
from partwise_learner import BadModel, Failure, Learner, storage
from partwise_learner.images import to_frame
from peers import learning, peer
from scenes import scenes

IMAGES = scenes(100)
NUMBERS = [0, 2**64 - 1, 2**64 - 2, *np.random.default_rng(0).integers(0, 2**64, 97, np.uint64).tolist()]


def teach(client, count, **options):
    """How many of the first images were learned."""
    results = client.stream(IMAGES[:count], fingerprints=NUMBERS, **options)
    return sum(not isinstance(result, Failure) for result in results)


def known(client, count):
    return client.known((number, None) for number in NUMBERS[:count])


def test_racing_senders_teach_each_image_once_and_each_knows_its_share(new_daemon):
    daemon = new_daemon().start(faults.checkpoint_often)
    with daemon.client() as first, daemon.client() as second, ThreadPoolExecutor(2) as pool:
        assert sum(pool.map(teach, (first, second), (100, 100))) == first.info().images == 100
        model = first.export()
        daemon.kill()
        daemon.start()
        assert first.export() == model


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_fingerprints_outlast_the_daemon(daemon, client, number):
    assert teach(client, 2) == 2
    daemon.stop(number)
    daemon.start()
    assert known(client, 3) == [True, True, False]
    old, new = client.stream(IMAGES[1:3], fingerprints=NUMBERS[1:])
    assert isinstance(old, AlreadyLearned) and new.images == 2
    assert teach(client, 3, again=True) == 3


def test_a_resent_request_is_told_what_it_did_the_first_time(daemon):
    requests = [
        learning(IMAGES[0], serial=["me", number], fingerprint=fingerprint, chained=True)
        for number, fingerprint in enumerate([5, 5, 6], 1)
    ]
    for _ in range(2):
        with peer(daemon.endpoint) as raw:
            assert [raw.ask(*request)["status"] for request in requests] == ["ok", "known", "ok"]
        daemon.kill()
        daemon.start()


def test_a_refused_image_is_not_known(client):
    client.create("views")
    assert teach(client, 1) == 0  # it has no label
    assert known(client, 1) == [False]


def test_an_image_that_was_set_aside_does_not_come_back(new_daemon):
    with new_daemon().start(faults.raise_on_poison).client() as client:
        teach(client, 3)
        poison = to_frame(IMAGES[3], source=faults.POISON)
        with pytest.raises(InternalError):
            list(client.stream([poison], fingerprints=NUMBERS[3:]))
        assert known(client, 5) == [True] * 4 + [False]


def test_they_travel_with_an_export_and_go_with_the_model(daemon, client):
    teach(client, 3)
    client.remember([(NUMBERS[3], None), (7, "other")])
    backup = client.export()
    assert Learner.from_bytes(backup).images == 3
    teach(client, 6)
    client.import_model(backup, replace=True)
    assert known(client, 6) == [True] * 4 + [False] * 2
    daemon.kill()
    daemon.start()
    assert client.export() == backup

    kind, _, arrays = storage.unpack(backup)
    with pytest.raises(BadModel, match="fingerprints"):
        cut = arrays | {"fingerprints": arrays["fingerprints"][1:]}
        client.import_model(storage.pack(kind, cut), replace=True)
    client.delete(confirm=True)
    assert not any(known(client, 6))


def test_any_number_can_be_asked_about(client):
    images = [(number, "é" * 4096 if number % 999 == 0 else None) for number in range(20_000)]
    client.remember(images[::3])
    assert client.known(images) == [number % 3 == 0 for number in range(20_000)]


def test_past_the_limit_the_oldest_are_forgotten(new_daemon):
    daemon = new_daemon().start()
    with daemon.client() as client:
        teach(client, 40)
        daemon.kill()
        daemon.start(faults.remember_twenty_fingerprints)
        wait_until(lambda: not known(client, 1)[0])
        assert known(client, 40) == [False] * 24 + [True] * 16
