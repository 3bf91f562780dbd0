"""A client of protocol 1 as release 0.1.0 specified it, in msgpack and zmq alone. It must pass for ever.

Replies may gain keys, so these checks name the least that each holds.
"""

import struct

import msgpack
import pytest
import zmq

from scenes import scenes

PIXELS = [image.tobytes() for image in scenes(60)]
FRAME = {"type": "frame", "size": [112, 92], "shape": [112, 92]}

KEYS = {
    "reply": "v id status error duplicate",
    "description": "name kind images shape frozen status converged drifting measures settings "
    "learned matched",
    "status": "version uptime rate queued queued_bytes journalled disk_bytes storage_error rejections "
    "latency set_aside models",
    "snapshot": "kind images shape parts status converged drifting colour progress scales mean_image",
    "part": "id scale x y ellipse frequency salience variation parent neighbours",
    "match": "kind source source_shape images score typical pose parts missing displaced unexpected",
    "located": "id found x y ellipse",
    "row": "images converged drifting parts match_rate movement turnover nodes",
    "view snapshot": "kind images shape objects status converged drifting match_rate keep_rate threshold",
    "view match": "kind source images label score scores threshold",
}


def holding(kind, record):
    assert set(KEYS[kind].split()) <= record.keys()
    return record


class Version1:
    def __init__(self, context, endpoint, kind):
        self.context, self.endpoint = context, endpoint
        self.socket = self.connect(kind, endpoint)

    def connect(self, kind, endpoint):
        socket = self.context.socket(kind)
        socket.rcvtimeo = 60_000
        socket.connect(endpoint)
        return socket

    def ask(self, op, *payload, **keys):
        self.socket.send_multipart([msgpack.packb({"op": op, "v": 1, "id": 7, **keys}), *payload])
        header, *body = self.socket.recv_multipart()
        header = holding("reply", msgpack.unpackb(header))
        assert (header["v"], header["id"]) == (1, 7)
        return header, body[0] if body else None

    def __call__(self, op, *payload, **keys):
        header, body = self.ask(op, *payload, **keys)
        assert (header["status"], header["error"]) == ("ok", None)
        return body if op == "export" or body is None else msgpack.unpackb(body)

    def status(self, op, *payload, **keys):
        return self.ask(op, *payload, **keys)[0]["status"]

    def subscribe(self, prefix):
        host = self.endpoint.rpartition(":")[0]
        socket = self.connect(zmq.SUB, f"{host}:{self('hello')['publish_port']}")
        socket.subscribe(prefix)
        assert socket.recv_multipart() == [prefix]
        return socket


@pytest.fixture(params=[zmq.REQ, zmq.DEALER], ids=["req", "dealer"])
def call(request, daemon):
    context = zmq.Context()
    yield Version1(context, daemon.endpoint, request.param)
    context.destroy(0)


def test_learning_matching_and_the_past(call):
    assert call("hello")["version"]
    assert holding("description", call("describe"))["shape"] is None
    for count, pixels in enumerate(PIXELS):
        assert holding("match", call("learn", pixels, sample=FRAME))["images"] == count
    assert call("describe")["shape"] == [112, 92]

    placed = {**FRAME, "channels": 1, "source_shape": [500, 600], "box": [300, 200, 184, 224], "source": "a"}
    match = holding("match", call("match", PIXELS[0], sample=placed, masks=True, sender="me"))
    found = [holding("located", part) for part in match["parts"] if part["found"]]
    assert (match["kind"], match["source"], match["source_shape"]) == ("parts", "a", [500, 600])
    assert found and all(300 <= part["x"] <= 484 and "patch" in part for part in found)

    snapshot = holding("snapshot", call("snapshot"))
    assert snapshot["images"] == 60 and [holding("part", part) for part in snapshot["parts"]]
    height, width = snapshot["mean_image"]["shape"]
    assert len(snapshot["mean_image"]["data"]) == height * width
    assert call("snapshot", at=25)["images"] == 20
    assert [holding("row", row)["images"] for row in call("history")] == list(range(0, 61, 10))
    assert [model["learned"] for model in holding("status", call("status"))["models"]] == [60]


def test_managing_models(call):
    made = call("create", model="a", kind="parts", settings={"seed": 3, "shape": [112, 92]})
    assert holding("description", made)["settings"]["seed"] == 3
    assert call.status("create", model="a", settings={"seed": 4}) == "conflict"
    assert call.status("create", model="b", settings={"sed": 4}) == "bad_settings"
    assert call("learn", PIXELS[0] * 3, model="a", sample={**FRAME, "channels": 3}, result=False) is None
    call("create", model="v", kind="views")
    assert call.status("learn", PIXELS[0], model="v", sample=FRAME, label="robot") == "wrong_shape"
    assert call("freeze", model="a")["frozen"]
    assert call.status("learn", PIXELS[0], model="a", sample=FRAME) == "frozen"
    assert not call("freeze", model="a", frozen=False)["frozen"]

    file = call("export", model="a")
    parts = [file[start : start + 100_000] for start in range(0, len(file), 100_000)]
    assert call("import", *parts, model="b")["images"] == 1
    assert call.status("import", *parts, model="b") == "conflict"
    assert call.status("import", file[:999], model="b", replace=True) == "bad_model"
    assert call("import", *parts, model="b", replace=True)["images"] == 1
    assert call.status("delete", model="b") == "conflict"
    assert call("delete", model="b", confirm=True) is None
    assert call.status("describe", model="b") == "no_such_model"
    assert call.status("describe", unheard_of=1) == "bad_request"


def test_numbers_and_feeds(call):
    def learn(pixels, **keys):
        header, _ = call.ask("learn", pixels, sample=FRAME, **keys)
        return header["status"], header["duplicate"]

    assert learn(PIXELS[0], serial=["me", 1]) == ("ok", False)
    assert learn(PIXELS[0], serial=["me", 1]) == ("ok", True)
    assert learn(PIXELS[1], serial=["me", 3]) == ("out_of_order", False)
    assert learn(b"short", serial=["me", 2], fitted=True) == ("bad_image", False)
    assert learn(PIXELS[1], serial=["me", 3], chained=True) == ("skipped", False)

    assert learn(PIXELS[1], feed=["f", 1]) == ("conflict", False)
    assert call("open_feed", name="f").items() >= {"name": "f", "position": 0, "finished": False}.items()
    assert learn(PIXELS[1], feed=["f", 2]) == ("ok", False)
    assert learn(PIXELS[1], feed=["f", 1]) == ("ok", True)
    assert call("finish_feed", name="f") is None
    assert call("open_feed", name="f").items() >= {"position": 2, "finished": True}.items()
    assert call("open_feed", name="f", again=True)["position"] == 0
    assert call("describe")["images"] == 2


def test_views_of_points(call):
    brick, kite = struct.pack("<8d", 0, 0, 4, 0, 4, 1, 0, 1), struct.pack("<8d", 0, 0, 1, 2, 0, 3, -1, 2)
    points = {"model": "v", "sample": {"type": "points", "source": "p"}}
    call("create", model="v", kind="views")
    for label, xy in (("brick", brick), ("kite", kite)):
        call("learn", xy, label=label, **points)
    assert call.status("learn", kite, **points) == "bad_input"
    assert holding("view match", call("match", kite, **points))["label"] == "kite"
    objects = holding("view snapshot", call("snapshot", model="v"))["objects"]
    assert [(known["label"], known["seen"], known["kept"]) for known in objects] == [
        ("brick", 1, 1),
        ("kite", 1, 1),
    ]


def test_the_published_stream(call):
    def heard(socket):
        while len(parts := socket.recv_multipart()) == 1:  # another subscriber's confirmation
            pass
        return parts[0], msgpack.unpackb(parts[1]), msgpack.unpackb(parts[2]), *parts[3:]

    snapshots, verdicts, pictures = map(call.subscribe, (b"snapshot/default/", b"verdict/", b"picture/"))
    topic, first, snapshot = heard(snapshots)
    assert (topic, first["v"], first["model"], snapshot["images"]) == (b"snapshot/default/", 1, "default", 0)
    call("learn", PIXELS[0], sample=FRAME, sender="me")
    while not snapshot["images"]:
        _, header, snapshot = heard(snapshots)
    assert header["run"] == first["run"] and header["number"] > first["number"]

    topic, header, match = heard(verdicts)
    assert (topic, header["sender"], header["learned"]) == (b"verdict/default/", "me", True)
    assert header["time"] > 0 and holding("match", match)
    _, header, _, pixels = heard(pictures)
    assert (header["sample"]["size"], pixels) == ([112, 92], PIXELS[0])
