"""No strangers."""

import pytest
import zmq

from partwise_clients import AccessDenied
from partwise_daemon.wire.endpoints import Endpoint
from partwise_daemon.wire.keys import KeyFolder, read_client_key
from partwise_learner import BadSettings, Learner
from peers import peer
from scenes import scenes

IMAGES = scenes(5)


@pytest.fixture
def keys(tmp_path):
    KeyFolder(tmp_path / "keys").add_clients(["camera", "laptop"])
    return tmp_path / "keys"


@pytest.fixture
def locked(new_daemon, keys):
    return new_daemon("--keys", keys).start()


@pytest.mark.parametrize("host", ["0.0.0.0", "*", "[::]", "eth0", "127.0.0.1.example"])
def test_beyond_loopback_the_daemon_will_not_start_without_keys(new_daemon, host):
    daemon = new_daemon(bind=f"tcp://{host}:*")
    assert daemon.launch().wait() == 1
    assert "partwise keys" in daemon.log
    assert not daemon.state.exists()


@pytest.mark.parametrize(
    "text", ["127.0.0.1", "http://127.0.0.1:1", "tcp://127.0.0.1:99999", "tcp://a;b:1", ""]
)
def test_a_bad_endpoint_is_refused_with_an_example(text):
    with pytest.raises(BadSettings, match="such as"):
        Endpoint.parse(text)


def test_a_publish_port_out_of_range_is_refused(new_daemon):
    daemon = new_daemon("--publish-port", 99999)
    assert daemon.launch().wait() == 1
    assert "65535" in daemon.log


def test_an_empty_allow_list_is_refused(new_daemon, keys):
    for file in (keys / "allowed").iterdir():
        file.unlink()
    daemon = new_daemon("--keys", keys)
    assert daemon.launch().wait() == 1
    assert "no client is allowed" in daemon.log


def test_an_allowed_key_learns_subscribes_and_imports(locked, keys):
    with locked.client(key=keys / "camera.key") as client, client.verdicts() as verdicts:
        assert client.learn_one(IMAGES[0]) == verdicts.receive(30).match
        large = Learner(shape=(1024, 1024))
        large.learn_one(IMAGES[0])
        client.import_model(large.to_bytes(), replace=True)
        assert client.export() == large.to_bytes()


def test_strangers_are_told_why_they_are_refused(locked, keys, tmp_path):
    [foreign] = KeyFolder(tmp_path / "other").add_clients(["camera"])
    (keys / "allowed" / "laptop.pub").unlink()
    for key, cause in {None: "needs a key", foreign: "not for it", keys / "laptop.key": "not allow"}.items():
        with locked.client(key=key, patience=1) as client, pytest.raises(AccessDenied, match=cause):
            client.learn_one(IMAGES[0])
    [added] = KeyFolder(keys).add_clients(["newcomer"])
    assert locked.client(key=added).snapshot().images == 0


def test_the_published_stream_is_locked_too(locked, keys):
    def curve(name):
        key = read_client_key(keys / f"{name}.key")
        halves = {"secret": key.secret, "public": key.public(), "server": key.daemon}
        return {f"curve_{half}key": value.encode() for half, value in halves.items()}

    (keys / "allowed" / "laptop.pub").unlink()
    with peer(locked.endpoint, **curve("camera")) as raw:
        stream = f"tcp://127.0.0.1:{raw.ask({'op': 'hello'})['body']['publish_port']}"
    with (
        peer(stream, zmq.SUB, subscribe=b"") as keyless,
        peer(stream, zmq.SUB, subscribe=b"", **curve("laptop")) as revoked,
        peer(stream, zmq.SUB, subscribe=b"", **curve("camera")) as allowed,
    ):
        assert [
            bool(it.socket.poll(wait)) for it, wait in [(allowed, 30_000), (keyless, 500), (revoked, 0)]
        ] == [
            True,
            False,
            False,
        ]


def test_keys_are_private_and_never_overwritten(keys):
    before = {file: file.read_bytes() for file in keys.rglob("*.*")}
    assert {file.stat().st_mode & 0o077 for file in before} == {0}
    for names in (["new", "camera"], ["daemon"], ["../outside"]):
        with pytest.raises(BadSettings):
            KeyFolder(keys).add_clients(names)
    assert {file: file.read_bytes() for file in keys.parent.rglob("*.*")} == before


def test_a_key_file_may_come_from_windows_but_not_be_another_file(keys):
    file = keys / "camera.key"
    key = read_client_key(file)
    file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n"))
    assert read_client_key(file) == key
    for other in ("daemon.key", "allowed/camera.pub"):
        with pytest.raises(BadSettings, match=r"NAME\.key"):
            read_client_key(keys / other)


def test_a_unix_socket_serves_and_is_not_stolen(new_daemon, tmp_path_factory):
    folder = tmp_path_factory.mktemp("ipc")
    (folder / "notes").write_text("precious")
    daemon = new_daemon(bind=f"ipc://{folder}/socket").start()
    for name, cause in {"socket": "in use", "notes": "in the way"}.items():
        second = new_daemon(bind=f"ipc://{folder}/{name}")
        assert second.launch().wait() == 1
        assert cause in second.log
    assert (folder / "notes").read_text() == "precious"
    daemon.kill()
    with daemon.start().client() as client, client.verdicts() as verdicts:
        assert client.learn_one(IMAGES[0]) == verdicts.receive(30).match
