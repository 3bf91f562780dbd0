"""The record's odd verdicts are the owner's alone."""

import contextlib
import socket
import subprocess
import sys

import pytest
import zmq

from daemons import wait_until
from partwise_clients import AccessDenied, Client
from partwise_clients.cli.main import main
from partwise_daemon.net import peers
from partwise_daemon.net.owners import Owners
from partwise_daemon.net.router import Router
from partwise_daemon.wire.keys import KeyFolder
from partwise_daemon.wire.protocol import GetOddVerdicts, encode
from partwise_learner.images import LazyImage
from scenes import scenes
from strangers import as_root, strangers_endpoint

ASK_AS = """import os, sys, zmq
user, endpoint, header = sys.argv[1:]
os.setuid(int(user))
with zmq.Context() as context, context.socket(zmq.DEALER) as socket:
    socket.routing_id = b"the same"
    socket.connect(endpoint)
    socket.send(bytes.fromhex(header))
    sys.stdin.read()
    print(socket.recv_multipart()[-1].decode() if user == "0" else "")"""


def reject_one(client):
    client.create("views", threshold=0.999)
    client.learn_one(scenes(1)[0], "robot")
    assert client.predict_one(LazyImage("secret.png", scenes(1, seed=1)[0])) is None


def read_one(client):
    return client.odd_verdict(client.odd_verdicts().verdicts[0].id)


def tell_nothing():
    peers._TABLES.clear()


@as_root
def test_another_user_gets_the_counts_but_no_odd_verdict_even_of_their_own(daemon, client, capsys):
    with strangers_endpoint(daemon) as endpoint, Client(endpoint) as stranger:
        reject_one(stranger)
        kept = read_one(client)
        assert kept.picture and stranger.verdict_counts().odd == 1
        for question in (
            stranger.odd_verdicts,
            lambda: stranger.odd_verdicts(source="secret", limit=0),
            lambda: stranger.odd_verdict(kept.id),
        ):
            with pytest.raises(AccessDenied, match=r"--keys.*ipc://"):
                question()
        assert main(["verdicts", "--connect", endpoint]) == 0
        assert main(["verdicts", "--odd", "--connect", endpoint]) == 1
        assert "--keys" in capsys.readouterr().err
    assert client.status().rejections == {"denied": 4} and "this user alone" in daemon.log


@as_root
def test_a_key_counts_as_the_owners(new_daemon, tmp_path):
    [key] = KeyFolder(tmp_path).add_clients(["laptop"])
    daemon = new_daemon("--keys", tmp_path).start()
    with strangers_endpoint(daemon) as endpoint, Client(endpoint, key=key) as client:
        reject_one(client)
        assert read_one(client).picture


def test_where_the_system_does_not_tell_a_unix_socket_still_serves(new_daemon, tmp_path_factory):
    path = tmp_path_factory.mktemp("ipc") / "socket"
    with new_daemon(bind=f"ipc://{path}").start(tell_nothing).client() as client:
        reject_one(client)
        assert read_one(client).picture
    with new_daemon().start(tell_nothing).client() as client, pytest.raises(AccessDenied):
        client.odd_verdicts()


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux says whose a socket is")
@pytest.mark.parametrize("host", ["::1", "::ffff:127.0.0.1"])
def test_the_owner_is_known_over_ipv6(new_daemon, host):
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("this machine has no IPv6")
    with new_daemon(bind=f"tcp://[{host}]:*").start().client() as client:
        assert client.odd_verdicts().total == 0


@as_root
def test_a_request_that_outlives_its_connection_does_not_pass_for_the_next_ones():
    with zmq.Context() as context, context.socket(zmq.ROUTER) as listener:
        listener.zap_domain, listener.linger, listener.router_handover = b"test", 0, True
        with contextlib.closing(Owners(listener)) as owners:
            endpoint = f"tcp://127.0.0.1:{listener.bind_to_random_port('tcp://127.0.0.1')}"
            router = Router(listener, owners, lambda _: None)

            @contextlib.contextmanager
            def asking(user):
                command = [sys.executable, "-c", ASK_AS, str(user), endpoint, encode(GetOddVerdicts()).hex()]
                with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
                    assert listener.poll(60_000)
                    [call] = router.receive()
                    yield process, call, call.is_owners.args[0]

            with asking(65534) as (_, stale, first):
                assert not stale.is_owners()
            wait_until(lambda: not owners.is_open(first))
            with asking(0) as (process, fresh, second):
                try:
                    assert second.descriptor == first.descriptor
                    assert fresh.is_owners() and not stale.is_owners()
                finally:
                    stale.answer(b"stale", False)
                    fresh.answer(b"fresh", False)
                assert process.communicate()[0] == b"fresh\n"
