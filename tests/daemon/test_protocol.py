"""The wire format, spoken by bare sockets, well and badly."""

import contextlib
import socket

import msgpack
import numpy as np
import pytest
import zmq
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from partwise_daemon.wire import limits
from partwise_daemon.wire.errors import ERRORS
from partwise_learner import BadModel, Learner, PartwiseError
from partwise_learner.storage import pack, unpack
from peers import learning, peer
from scenes import scenes

IMAGES = scenes(30)
HEADER, PIXELS = learning(IMAGES[0], id=7)
on_one_daemon = settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=300)


def with_sample(**fields):
    return HEADER | {"sample": HEADER["sample"] | fields}


def bundled(*messages):
    return msgpack.packb([[msgpack.packb(header), data] for header, data in messages])


def test_a_bundle_is_answered_once_with_the_reply_to_each_request(daemon, client):
    matching = {"op": "match", "id": 3, "sample": HEADER["sample"]}
    requests = (HEADER | {"id": 1, "result": False}, PIXELS), (HEADER, PIXELS[:-1]), (matching, PIXELS)
    with peer(daemon.endpoint, zmq.REQ) as raw:
        reply = raw.ask({"op": "bundle", "id": 9}, bundled(*requests))
    members = [[msgpack.unpackb(part) for part in member] for member in reply["body"]]
    told = {header["id"]: (header["status"], len(body)) for header, *body in members}
    assert (reply["id"], told) == (9, {1: ("ok", 0), 7: ("bad_image", 0), 3: ("ok", 1)})
    assert client.snapshot().images == 1


def test_a_request_that_spoils_its_bundle_fails_as_it_would_alone(daemon):
    def outcome(model, kind):
        labels = ["a"] * 20 + ["x" * 5000] + ["a"] * 9
        with daemon.client(model) as client:
            with pytest.raises(PartwiseError) as raised:
                client.learn_many(kind(IMAGES), labels)
            return raised.type, str(raised.value), client.snapshot().images

    assert outcome("bundled", list) == outcome("single", iter)


def test_a_minimal_req_client_can_learn_and_ask(daemon):
    with peer(daemon.endpoint, zmq.REQ) as raw:
        reply = raw.ask(HEADER, PIXELS)
        assert (reply["v"], reply["id"], reply["status"], reply["body"]["kind"]) == (1, 7, "ok", "parts")
        assert raw.ask({"op": "snapshot"})["body"]["images"] == 1


BAD_MESSAGES = [
    ([b""], "bad_request", "valid"),
    ([b"\xc1 not msgpack"], "bad_request", "valid"),
    ([{"op": "dance", "id": 7}], "bad_request", "dance"),
    ([{"op": "snapshot", "v": 2, "novelty": 1}], "bad_request", "protocol 1, not 2"),
    ([{"op": "snapshot", "at": -1}], "bad_request", "at"),
    ([{"op": "snapshot", "path": "x"}], "bad_request", "path"),
    ([{"op": "snapshot", "model": "m" * 65}], "bad_request", "64"),
    ([{"op": "create", "model": "../escape"}], "bad_settings", "letters"),
    ([{"op": "create", "model": "m", "kind": "os"}], "bad_settings", "kind"),
    ([{"op": "create", "model": "m", "settings": {"self": 1}}], "bad_settings", "self"),
    ([{"op": "create", "settings": {"seed": "x" * limits.MAX_HEADER_BYTES}}], "bad_request", "at most"),
    ([{"op": "import", "model": "m"}, b"PK\x03\x04"], "bad_model", "not a Partwise model"),
    ([{"op": "bundle"}], "bad_request", "parts"),
    ([{"op": "bundle"}, b"\xc1"], "bad_request", "bundle"),
    ([{"op": "bundle"}, bundled()], "bad_request", "bundle"),
    ([{"op": "bundle"}, bundled(*[(HEADER, b"")] * (limits.WINDOW + 1))], "bad_request", "64"),
    ([{"op": "bundle"}, bundled((HEADER, PIXELS), ({"op": "bundle"}, b""))], "bad_request", "holds only"),
    ([HEADER], "bad_request", "parts"),
    ([HEADER, PIXELS, PIXELS], "bad_request", "parts"),
    ([HEADER, PIXELS[:-1]], "bad_image", "bytes"),
    ([HEADER | {"model": "nobody"}, PIXELS], "no_such_model", "nobody"),
    ([HEADER | {"feed": ["unopened", 1]}, PIXELS], "conflict", "not open"),
    ([with_sample(size=[10**9, 10**9], shape=[10**9, 10**9]), PIXELS], "bad_image", "1024"),
    ([with_sample(size=[-112, -92]), PIXELS], "bad_image", "fit"),
    ([with_sample(channels=4), PIXELS * 4], "bad_image", "channels"),
    ([with_sample(box=[0, 0, float("nan"), 5]), PIXELS], "bad_image", "box"),
    ([with_sample(source_shape=[0, 0]), PIXELS], "bad_image", "source"),
    ([with_sample(exposure=[0, 1e300, 255, True]), PIXELS], "bad_image", "exposure"),
    ([with_sample(exposure=[9, 3, 255, True]), PIXELS], "bad_image", "exposure"),
    ([with_sample(exposure=[0, 1, float("nan"), False]), PIXELS], "bad_image", "exposure"),
    ([HEADER | {"kind": "views"}, PIXELS], "wrong_shape", "learns parts"),
    ([{"op": "find", "sample": {"type": "points"}}, np.arange(12.0).tobytes()], "bad_input", "image"),
    ([{"op": "set_false_alarm_rate", "rate": 0.9}], "bad_settings", "false_alarm_rate"),
    ([HEADER | {"sample": {"type": "points"}}, np.full(12, np.nan).tobytes()], "bad_input", "NaN"),
    ([HEADER | {"sample": {"type": "points"}}, np.arange(12.0).tobytes()], "bad_input", "oints"),
]


def test_bad_messages_name_their_cause_and_change_nothing(daemon, client):
    client.learn_many(IMAGES)
    before = client.export()
    with peer(daemon.endpoint) as raw:
        for message, status, cause in BAD_MESSAGES:
            reply = raw.ask(*message)
            assert (reply["status"], cause in reply["error"]) == (status, True), reply
        assert raw.ask({"op": "dance", "id": 7})["id"] == 7
    assert client.export() == before
    assert len(client.models()) == 1
    assert sum(client.status().rejections.values()) == len(BAD_MESSAGES) + 1


def test_an_oversized_part_or_another_protocol_costs_only_that_connection(daemon, client):
    with peer(daemon.endpoint, rcvtimeo=500) as raw, pytest.raises(zmq.Again):
        raw.ask(HEADER, bytes(2 * limits.MAX_PART_BYTES))
    # What a web page can make a browser send. ZMTP 1.0 would take "P" as the length of an identity.
    request = msgpack.packb({"op": "create", "model": "from-a-page"})
    post = b"POST / HTTP/1.1\r\n".ljust(1 + ord("P"), b"x") + bytes([len(request) + 1, 0]) + request
    address = ("127.0.0.1", int(daemon.endpoint.rpartition(":")[2]))
    with socket.create_connection(address, timeout=10) as browser, contextlib.suppress(ConnectionError):
        browser.sendall(post)
        while browser.recv(1000):
            pass
    assert [(model.name, model.images) for model in client.models()] == [("default", 0)]


values = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-3, 200)
    | st.integers(-(2**63), 2**64 - 1)
    | st.floats()
    | st.text(max_size=8)
    | st.binary(max_size=8),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(max_size=5), inner, max_size=3),
    max_leaves=6,
)
FIELDS = ["v", "id", "model", "label", "serial", "feed", "chained", "result", "sender", "sample"]
SETTINGS = st.dictionaries(st.sampled_from(type(Learner().settings).__struct_fields__), values, max_size=2)
headers = (
    st.binary(max_size=40)
    | st.dictionaries(st.sampled_from(FIELDS), values, max_size=2).map(lambda fields: HEADER | fields)
    | st.dictionaries(
        st.sampled_from(["size", "shape", "channels", "box", "source_shape", "source", "exposure"]), values
    ).map(lambda fields: with_sample(**fields))
    | st.builds(
        lambda at, byte: (packed := msgpack.packb(HEADER))[:at] + byte + packed[at + 1 :],
        st.integers(0, 60),
        st.binary(min_size=1, max_size=1),
    )
)


@on_one_daemon
@given(header=headers.filter(bool), cut=st.sampled_from([None, None, 0, 48]))
def test_every_message_gets_a_reply_with_a_known_status(daemon, header, cut):
    with peer(daemon.endpoint) as raw:
        assert raw.ask(header, PIXELS[:cut])["status"] in {"ok", *ERRORS} - {"internal"}


@on_one_daemon
@given(chosen=SETTINGS)
def test_any_settings_are_refused_or_give_a_model_that_learns(daemon, chosen):
    with peer(daemon.endpoint) as raw:
        status = raw.ask({"op": "create", "model": "m", "settings": chosen})["status"]
    assert status in ("ok", "bad_settings")
    if status == "ok":
        with daemon.client("m") as client:
            assert client.learn_many(IMAGES[:2]) == 2
            client.delete(confirm=True)


@pytest.fixture(scope="module")
def model_file():
    learner = Learner()
    learner.learn_many(IMAGES)
    return learner.to_bytes()


@settings(on_one_daemon, max_examples=100)
@given(choice=st.data())
def test_a_tampered_model_is_refused_or_harmless(client, model_file, choice):
    kind, _, arrays = unpack(model_file)
    name = choice.draw(st.sampled_from(sorted(name for name in arrays if arrays[name].size)))
    array = arrays[name]
    if array.ndim and choice.draw(st.integers(0, 3)) == 0:
        arrays[name] = array[:-1]
    else:
        place = choice.draw(st.integers(0, min(array.size, 40) - 1))
        array.flat[place] = np.array(choice.draw(st.sampled_from([-1, 0, 255, 10**9, -(10**9)]))).astype(
            array.dtype
        )
    try:
        images = client.import_model(pack(kind, arrays), replace=True).images
    except BadModel:
        return
    client.learn_many(IMAGES[:3])
    assert client.snapshot().images == images + 3
