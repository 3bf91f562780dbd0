"""The real imagezmq sender against `partwise serve --imagezmq`."""

import contextlib
import io
import json
import os
import re
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import imagezmq
import numpy as np
import pytest
import zmq
from PIL import Image

from belts import belt
from daemons import free_port, wait_until
from partwise_daemon.net.allow_list import admit_only
from partwise_daemon.net.imagezmq_door import ImagezmqDoor
from partwise_daemon.wire.endpoints import Endpoint
from partwise_learner import BadSettings, Learner
from partwise_learner.images import Cropper, Cropping, LazyImage
from peers import peer
from scenes import scenes

COLOUR = [np.dstack([gray, gray // 2, 255 - gray]) for gray in scenes(6)]
ANY_PORT = "tcp://127.0.0.1:*"


def door_of(daemon):
    return re.search(r"imagezmq senders can connect to (\S+)", daemon.log)[1]


@contextlib.contextmanager
def sender_to(endpoint, timeout=30_000):
    with imagezmq.ImageSender(endpoint) as sender:
        sender.zmq_socket.rcvtimeo, sender.zmq_socket.linger = timeout, 0
        yield sender


def test_arrays_and_jpegs_are_learned_before_the_reply(new_daemon):
    daemon = new_daemon("--imagezmq", ANY_PORT, "--model", "line").start()
    learner = Learner()
    with sender_to(door_of(daemon)) as sender, daemon.client("line") as client:
        for picture in COLOUR:
            Image.fromarray(picture).save(jpeg := io.BytesIO(), "JPEG")
            assert sender.send_image("pi", picture[..., ::-1]) == b"OK"
            assert sender.send_jpg("pi", jpeg.getvalue()) == b"OK"
            learner.learn_many([picture, jpeg.getvalue()])
            assert client.info().images == learner.images
        assert client.export() == learner.to_bytes()


def test_a_frozen_model_matches_and_publishes_the_sender(new_daemon):
    daemon = new_daemon("--imagezmq", ANY_PORT, "--crop", "10,10,60,80").start()
    with sender_to(door_of(daemon)) as sender, daemon.client() as client:
        client.learn_many(COLOUR)
        client.freeze()
        with client.verdicts(frames=True) as verdicts:
            for _ in range(300):
                assert sender.send_image("gate", COLOUR[0]) == b"OK"
                if (verdict := verdicts.receive(0.2)) and verdict.sender == "gate":
                    break
        assert (verdict.sender, verdict.learned, verdict.frame.box) == ("gate", False, (10, 10, 60, 80))
        assert client.info().images == len(COLOUR)


def test_each_camera_has_its_own_background(new_daemon):
    daemon = new_daemon("--imagezmq", ANY_PORT, "--objects").start()
    with sender_to(door_of(daemon)) as one, sender_to(door_of(daemon)) as other, daemon.client() as client:
        for (frame, _), (mirrored, _) in zip(belt(2), belt(2, texture=25), strict=True):
            assert one.send_image("pi", frame) == other.send_image("pi", mirrored[:, ::-1]) == b"OK"
        assert client.info().images == 4


def test_every_bad_message_is_answered_and_changes_nothing(new_daemon):
    daemon = new_daemon("--imagezmq", ANY_PORT).start()

    def header(**fields):
        return json.dumps({"msg": "pi", **fields}).encode()

    messages = {
        b"header and an image": [b"hello"],
        b"not valid": [b"{", b""],
        b"dtype": [header(dtype="object", shape=[1, 1]), bytes(8)],
        b"not an array": [header(dtype="uint8", shape=[10**6, 10**6]), b"x"],
        b"empty": [header(dtype="uint8", shape=[0, 4]), b""],
        b"NaN": [header(dtype="float32", shape=[2, 2]), np.full(4, np.nan, np.float32).tobytes()],
        b"pi: damaged": [header(), b"not a JPEG"],
    }
    with peer(door_of(daemon), zmq.REQ) as sender, daemon.client() as client:
        for cause, message in messages.items():
            sender.send(*message)
            reply = sender.socket.recv()
            assert reply.startswith(b"ERROR: ") and cause in reply
        assert client.info().images == 0
        sender.send(header(dtype="uint8", shape=COLOUR[0].shape), COLOUR[0].tobytes())
        assert sender.socket.recv() == b"OK"
    assert daemon.stop() == 0
    assert "Traceback" not in daemon.log


@pytest.mark.parametrize(
    ("bind", "allow", "admitted"),
    [
        ("127.0.0.1", "127.0.0.0/30", True),
        ("127.0.0.1", "127.0.0.2", False),
        ("127.0.0.1", "::ffff:127.0.0.0/126", True),
        ("127.0.0.1", "::ffff:127.0.1.0/120", False),
        ("[::ffff:127.0.0.1]", "192.168.1.0/24", False),
        ("[::ffff:127.0.0.1]", "127.0.0.2", False),
        ("[::ffff:127.0.0.1]", "::1", False),
        ("[::ffff:127.0.0.1]", "192.168.1.0/24 127.0.0.0/30", True),
        ("[::ffff:127.0.0.1]", "", True),
        ("[::1]", "192.168.1.0/24", False),
        ("[::1]", "::1", True),
    ],
)
def test_only_allowed_addresses_get_in(bind, allow, admitted):
    taken = []
    door = ImagezmqDoor(lambda *call: taken.append(call), f"tcp://{bind}:*", "m", Cropping(), allow.split())
    address = door.endpoint.replace("[::ffff:127.0.0.1]", "127.0.0.1")
    with door, peer(address, zmq.REQ, ipv6=bind == "[::1]") as sender:
        sender.send(b"{}", b"picture")
        assert bool(sender.socket.poll(30_000 if admitted else 300)) == admitted
    assert len(taken) == admitted


@pytest.mark.parametrize(
    ("bind", "allow", "cause"),
    [
        ("0.0.0.0", "", "--imagezmq-allow"),
        ("[::]", "", "--imagezmq-allow"),
        ("[::ffff:0.0.0.0]", "", "--imagezmq-allow"),
        ("127.0.0.1", "0.0.0.0/0", "everyone"),
        ("127.0.0.1", "camera", "such as"),
        ("127.0.0.1", "fd00::/8", "cannot connect"),
        ("[::1]", "::ffff:0:0/96", "everyone"),
        ("[::1]", "::/64", "everyone"),
        ("[::1]", "fe80::1%eth0", "leave the % out"),
    ],
)
def test_the_door_does_not_open_to_all(bind, allow, cause):
    with (
        zmq.Context() as context,
        context.socket(zmq.ROUTER) as unbound,
        pytest.raises(BadSettings, match=cause),
    ):
        admit_only(unbound, Endpoint.parse(f"tcp://{bind}:*"), allow.split())


def test_unpaced_senders_carry_on_after_clean_restarts_and_lose_nothing(new_daemon):
    daemon = new_daemon("--imagezmq", f"tcp://127.0.0.1:{free_port()}").start()
    replies, done = [[] for _ in range(4)], threading.Event()

    def send(address, own):
        with sender_to(address) as sender:
            while not done.is_set():
                own.append(sender.send_image("pi", COLOUR[0]))

    def all_carry_on():
        before = [len(own) for own in replies]
        wait_until(lambda: all(len(own) > count + 2 for own, count in zip(replies, before, strict=True)), 20)

    with ThreadPoolExecutor(4) as threads:
        senders = [threads.submit(send, door_of(daemon), own) for own in replies]
        try:
            for _ in range(3):
                all_carry_on()
                assert daemon.stop() == 0
                daemon.start()
            all_carry_on()
        finally:
            done.set()
    assert [sender.exception() for sender in senders] == [None] * 4
    with daemon.client() as client:
        assert [reply for own in replies for reply in own] == [b"OK"] * client.info().images


def test_an_item_held_back_is_learned_before_a_clean_stop(new_daemon):
    frames = [frame for frame, _ in belt(1)]
    cropper = Cropper(Cropping(objects=True))
    held = next(n for n, frame in enumerate(frames) if cropper.crops(LazyImage("pi", frame)))
    daemon = new_daemon("--imagezmq", ANY_PORT, "--objects").start()
    with sender_to(door_of(daemon)) as sender, daemon.client() as client:
        assert {sender.send_image("pi", frame) for frame in frames[:held]} == {b"OK"}
        assert client.info().images == 0 and daemon.stop() == 0
        daemon.start()
        assert client.info().images == 1


def test_the_manuals_sender_survives_a_crash(new_daemon):
    page = (Path(__file__).parents[2] / "docs/imagezmq.md").read_text()
    manual = {"print": (printed := []).append}
    exec(re.findall(r"```python\n(.*?)```", page, re.DOTALL)[-1], manual)
    daemon = new_daemon("--imagezmq", f"tcp://127.0.0.1:{free_port()}").start()

    def crash_and_return():
        wait_until(lambda: printed)
        daemon.kill()
        daemon.start()

    def frames():
        yield from COLOUR
        os.kill(daemon.process.pid, signal.SIGSTOP)  # the next request is sent, and never answered
        yield from COLOUR

    with ThreadPoolExecutor(1) as thread:
        crash = thread.submit(crash_and_return)
        manual["send_all"](frames(), "gate", door_of(daemon), seconds=2)
    crash.result()
    with daemon.client() as client:
        assert 2 * len(COLOUR) <= client.info().images <= 2 * len(COLOUR) + len(printed)
