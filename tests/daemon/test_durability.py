"""An acknowledged image is never lost or learned twice."""

import contextlib
import itertools
import math
import random
import resource
import signal
import sqlite3
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import faults
from daemons import edit_state, state_files, wait_until
from partwise_clients import Conflict, StorageError
from partwise_daemon.wire.errors import InternalError
from partwise_learner import Failure, Learner
from partwise_learner.images import to_frame
from peers import learning, peer
from scenes import scenes

IMAGES = scenes(200)
needs_prlimit = pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")


def library_model(images):
    learner = Learner()
    learner.learn_many(images)
    return learner.to_bytes()


def limit_files(daemon, size):
    """Writes past this offset of any file fail, as on a full disk."""
    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))


def test_fifty_kills_during_learn_many_end_in_the_librarys_model(new_daemon):
    daemon = new_daemon().start(faults.checkpoint_often)
    rng, done, sent = random.Random(0), threading.Event(), []

    def source():
        for image in itertools.cycle(IMAGES):
            if done.is_set():
                return
            sent.append(image)
            yield image

    with daemon.client() as client, ThreadPoolExecutor(1) as pool:
        client.snapshot()
        learned = pool.submit(client.learn_many, source())
        try:
            for kill in range(50):
                if kill % 5 != 4:  # the others strike while the daemon starts or replays
                    wait_until(lambda goal=len(sent) + 20: len(sent) > goal or learned.done())  # noqa: B008
                time.sleep(rng.uniform(0, 0.08))
                daemon.kill()
                daemon.launch(faults.checkpoint_often)
        finally:
            done.set()
        assert learned.result() == len(sent) > 800
        assert client.export() == library_model(sent)
        counts = [row["images"] for row in client.history()]
        assert counts == sorted(set(counts))
        assert counts[:60] == list(range(0, 600, 10))


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_clean_exit_checkpoints_and_leaves_no_image_behind(daemon, client, number):
    client.learn_many(IMAGES[:50])
    assert daemon.stop(number) == 0
    row_of_pixels = to_frame(IMAGES[49]).pixels[50].tobytes()
    assert not any(row_of_pixels in file.read_bytes() for file in daemon.state.iterdir())
    assert "replaying" not in daemon.start().log
    assert client.export() == library_model(IMAGES[:50])


def test_an_outside_reader_stops_nothing_and_images_leave_once_it_has(daemon, client):
    row_of_pixels = to_frame(IMAGES[49]).pixels[50].tobytes()

    def traces():
        return any(row_of_pixels in content for content in state_files(daemon).values())

    client.learn_many(IMAGES[:50])
    with contextlib.closing(sqlite3.connect(daemon.state / "state.sqlite", isolation_level=None)) as reader:
        reader.execute("BEGIN")
        assert reader.execute("SELECT count(*) FROM journal").fetchall() == [(50,)]
        assert daemon.stop() == 0
        daemon.start(faults.wait_long_for_locks)  # starting shrinks the files, as being idle does
        assert client.snapshot().images == 50
        assert reader.execute("SELECT count(*) FROM journal").fetchall() == [(50,)]
    wait_until(lambda: not traces())


def test_the_state_is_for_its_owner_only(daemon, client):
    client.learn_one(IMAGES[0])
    assert {path.stat().st_mode & 0o077 for path in [daemon.state, *daemon.state.iterdir()]} == {0}


def test_a_resent_request_is_acknowledged_as_a_duplicate_even_after_a_crash(daemon, client):
    with peer(daemon.endpoint) as raw:
        assert not raw.ask(*learning(IMAGES[0], serial=["me", 1]))["duplicate"]
        assert raw.ask(*learning(IMAGES[1], serial=["me", 3]))["status"] == "out_of_order"
        assert raw.ask(learning(IMAGES[1], serial=["me", 2])[0], b"short")["status"] == "bad_image"
        assert raw.ask(*learning(IMAGES[1], serial=["me", 3]))["status"] == "ok"
    daemon.kill()
    with peer(daemon.start().endpoint) as raw:
        replies = [raw.ask(*learning(IMAGES[0], serial=["me", number])) for number in (1, 2, 3)]
    assert [(reply["status"], reply["duplicate"]) for reply in replies] == [
        ("ok", True),
        ("bad_image", True),
        ("ok", True),
    ]
    assert client.export() == library_model(IMAGES[:2])


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_a_refusal_by_the_model_is_repeated_after_a_restart(daemon, client, number):
    client.create("views", shape=IMAGES[0].shape)
    requests = [
        learning(IMAGES[0], serial=["me", 1], label="robot"),
        learning(IMAGES[1], serial=["me", 2], chained=True),
        learning(IMAGES[2], serial=["me", 3], chained=True, label="robot"),
    ]
    for _ in range(2):
        with peer(daemon.endpoint) as raw:
            for request in requests:
                raw.send(*request)
            assert [raw.receive()["status"] for _ in requests] == ["ok", "bad_input", "skipped"]
        assert client.snapshot().images == 1
        daemon.stop(number)
        daemon.start()


def test_a_client_that_has_expired_carries_on(daemon, client):
    client.learn_many(IMAGES[:10])
    daemon.stop()
    edit_state(daemon, "UPDATE clients SET seen = 0")
    daemon.start()
    client.snapshot()
    assert client.learn_many(IMAGES[10:90]) == 80
    assert client.export() == library_model(IMAGES[:90])
    assert client.status().rejections["out_of_order"]


def test_a_feed_resumes_where_it_stopped(daemon):
    inputs = [*IMAGES[:30], None, *IMAGES[30:]]
    with daemon.client() as client:
        stream = client.stream(inputs, feed=client.open_feed("robots"))
        assert isinstance(list(itertools.islice(stream, 50))[30], Failure)
        daemon.kill()
    with daemon.start().client() as client:
        feed = client.open_feed("robots")
        assert 50 <= feed.position < len(inputs)
        assert not feed.finished
        list(client.stream(inputs[feed.position :], feed=feed))
        assert client.export() == library_model(IMAGES)
        assert client.open_feed("robots").finished
        again = client.open_feed("robots", again=True)
        assert (again.position, again.finished) == (0, False)


def test_two_feeders_of_one_feed_learn_it_once(daemon):
    clients = [daemon.client(), daemon.client()]
    feeds = [client.open_feed("robots") for client in clients]
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda client, feed: list(client.stream(IMAGES, feed=feed)), clients, feeds))
    assert clients[0].export() == library_model(IMAGES)


def test_feeds_go_with_their_model(client):
    feed = client.open_feed("robots")
    list(client.stream(IMAGES[:5], feed=feed))
    client.delete(confirm=True)
    with pytest.raises(Conflict, match="deleted"):
        list(client.stream(IMAGES[:5], feed=feed))
    assert client.open_feed("robots") == feed


@needs_prlimit
def test_a_full_disk_gives_errors_and_no_false_acknowledgements(daemon, client):
    client.learn_many(IMAGES[:10])
    limit_files(daemon, (daemon.state / "state.sqlite-wal").stat().st_size + 700_000)
    acknowledged = []
    with pytest.raises(StorageError, match="disk"):
        acknowledged.extend(client.stream(itertools.cycle(IMAGES[10:])))
    count = 10 + len(acknowledged)
    limit_files(daemon, 1000)
    with pytest.raises(StorageError):
        client.freeze()
    assert (client.snapshot().images, client.info().frozen) == (count, False)
    assert "disk" in client.status().storage_error

    limit_files(daemon, resource.RLIM_INFINITY)
    client.learn_many(IMAGES[:20])
    wait_until(lambda: client.status().storage_error is None)
    daemon.kill()
    daemon.start()
    stream = [*IMAGES[:10], *itertools.islice(itertools.cycle(IMAGES[10:]), count - 10), *IMAGES[:20]]
    assert client.export() == library_model(stream)


@needs_prlimit
def test_a_live_feeder_waits_for_room(daemon, client):
    limit_files(daemon, 1000)
    with daemon.client(patience=math.inf) as feeder, ThreadPoolExecutor(1) as pool:
        learned = pool.submit(feeder.learn_many, IMAGES[:80])
        wait_until(lambda: client.status().storage_error)
        limit_files(daemon, resource.RLIM_INFINITY)
        assert learned.result(60) == 80
    assert client.export() == library_model(IMAGES[:80])


def overwrite(offset, data):
    def damage(daemon):
        with (daemon.state / "state.sqlite").open("r+b") as file:
            file.seek(offset)
            file.write(data)

    return damage


def cut_to(size):
    return lambda daemon: (file := daemon.state / "state.sqlite").write_bytes(file.read_bytes()[:size])


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (overwrite(0, b"something else entirely"), "damaged"),
        (overwrite(2 * 8192, b"\xff" * 4 * 8192), "damaged"),
        (cut_to(0), "damaged"),
        (cut_to(50_000), "damaged"),
        (
            lambda daemon: edit_state(daemon, "UPDATE models SET checkpoint = substr(checkpoint, 1, 99)"),
            "cut",
        ),
        (
            lambda daemon: edit_state(daemon, "INSERT INTO journal VALUES (1, 'default', x'0102030405')"),
            "sum",
        ),
        (lambda daemon: edit_state(daemon, "PRAGMA user_version = 99"), "newer"),
    ],
)
def test_a_damaged_or_newer_state_is_reported_and_left_alone(daemon, client, damage, message):
    client.learn_many(IMAGES[:20])
    daemon.stop()
    damage(daemon)
    before = state_files(daemon)
    assert daemon.launch().wait() == 1
    assert message in daemon.log
    assert "Traceback" not in daemon.log
    assert state_files(daemon) == before


def test_a_second_daemon_on_the_folder_or_the_port_is_refused(daemon, new_daemon, client):
    for second, message in [
        (new_daemon(state=daemon.state), "another daemon is using"),
        (new_daemon(bind=daemon.endpoint), "running already"),
    ]:
        assert second.launch().wait() == 1
        assert message in second.log
    assert client.learn_many(IMAGES[:3]) == 3


def test_a_frame_that_kills_replay_twice_is_set_aside(new_daemon):
    daemon = new_daemon().start(faults.die_on_poison)
    with daemon.client() as client, ThreadPoolExecutor(1) as pool:
        client.learn_many(IMAGES[:15])
        poisoned = pool.submit(client.learn_one, to_frame(IMAGES[15], source=faults.POISON))
        assert daemon.wait() == -signal.SIGKILL
        for _ in range(2):
            assert daemon.launch(faults.die_on_poison).wait() == -signal.SIGKILL
        daemon.start(faults.die_on_poison)
        with pytest.raises(InternalError, match="set aside"):
            poisoned.result(60)
        assert [image.source for image in client.status().set_aside] == [faults.POISON]
        assert client.export() == library_model(IMAGES[:15])


def test_a_fault_in_the_middle_of_an_update_is_undone(new_daemon):
    daemon = new_daemon().start(faults.raise_on_poison)
    with daemon.client() as client:
        client.learn_many(IMAGES[:19])
        with pytest.raises(InternalError, match="ZeroDivisionError"):
            client.learn_one(to_frame(IMAGES[-1], source=faults.POISON))
        client.learn_many(IMAGES[19:40])
        assert client.export() == library_model(IMAGES[:40])
        assert [row["images"] for row in client.history()] == [0, 10, 20, 30, 40]
