"""The page is its owner's. Another user is a real one, so those tests need root."""

import http.client
import socket
import sys
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from partwise_clients.dashboard.access import Door
from partwise_daemon.net import peers
from partwise_learner.images import LazyImage
from scenes import KITE, scenes
from strangers import as_root, strangers_endpoint, strangers_socket

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux says whose a socket is")


def ask(through, port, path, host="127.0.0.1", **headers):
    with through:
        through.connect((host, port))
        connection = http.client.HTTPConnection("127.0.0.1", port)
        connection.sock = through
        connection.request("GET", path, headers=headers)
        response = connection.getresponse()
        response.text = response.read().decode()
        return response


@as_root
@pytest.mark.parametrize("options", [[], ["--share"]])
def test_another_user_is_told_what_to_do_and_sees_nothing(
    daemon, client, robot_model, new_dashboard, options
):
    client.import_model(robot_model)
    client.match_one(LazyImage("secret.png", scenes(1, parts=KITE)[0]))
    reject = f"model=default&reject={client.odd_verdicts().verdicts[0].id}"
    dashboard = new_dashboard(daemon, *options)
    assert ("?key=" in dashboard.address) == bool(options)
    for path in ("/?model=default", f"/?{reject}", f"/reject.svg?{reject}"):
        own = ask(socket.socket(), dashboard.port, path)
        assert own.status == 200 and "Set-Cookie" not in own.headers
        for key in ("", "&key=", "&key=None", "&key=%C3%A9", f"&key={'0' * 48}"):
            refusal = ask(strangers_socket(), dashboard.port, path + key)
            assert refusal.status == 403 and ("?key=…" if options else "--share") in refusal.text
            assert "secret" not in refusal.text and "default" not in refusal.text


@as_root
def test_a_colleagues_tab_outlives_a_restart_but_not_the_key_or_the_sharing(
    daemon, new_dashboard, open_tab, forwarded, tmp_path
):
    dashboard = new_dashboard(daemon, "--share")
    kept = tmp_path / "user/partwise/dashboard.key"
    assert kept.stat().st_mode & 0o777 == 0o600
    with forwarded(dashboard.port, strangers_socket) as port:
        plain = f"http://localhost:{port}/"
        page = open_tab(f"{plain}?{urlsplit(dashboard.address).query}&model=default&last=day")
        expect(page).to_have_url(f"{plain}?model=default&last=day")

        def restart(heading):
            dashboard.stop()
            expect(page.get_by_role("alert")).to_be_visible()
            dashboard.start()
            expect(page.get_by_role("alert")).to_have_count(0)
            expect(page.get_by_role("heading", name=heading)).to_be_visible()

        restart("Nothing learned yet")
        kept.unlink()
        restart("needs its key")
        page.goto(f"{plain}?{urlsplit(dashboard.address).query}")
        expect(page.get_by_text("Nothing learned yet")).to_be_visible()
        dashboard.command.remove("--share")
        restart("for the user who runs it")


@as_root
def test_another_users_dashboard_shows_the_counts_and_says_why_not_the_rejects(
    daemon, client, robot_model, new_dashboard
):
    client.import_model(robot_model)
    client.match_one(LazyImage("secret.png", scenes(1, parts=KITE)[0]))
    reject = client.odd_verdicts().verdicts[0].id
    with strangers_endpoint(daemon) as endpoint:
        port = new_dashboard(SimpleNamespace(endpoint=endpoint)).port
        overview, opened = (
            ask(socket.socket(), port, f"/?model=default{it}") for it in ("", f"&reject={reject}")
        )
    assert (overview.status, opened.status) == (200, 403) and "Reject rate" in overview.text
    for page in (overview.text, opened.text):
        assert "--keys" in page and "secret" not in page and "Not live: the daemon" not in page


@as_root
def test_a_closed_socket_does_not_pass_for_roots():
    with socket.create_server(("127.0.0.1", 0)) as listener, strangers_socket() as stranger:
        stranger.connect(listener.getsockname())
        accepted, peer = listener.accept()
        with accepted:
            stranger.close()
            assert accepted.recv(1) == b""
        assert not peers.is_ours(peer, listener.getsockname())


def test_the_owners_browser_is_not_given_a_key_that_it_does_not_need(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        door = Door(listener.getsockname(), share=True)
    assert door.address.startswith(f"{door.own_address}?key=")


def test_the_owner_is_known_through_an_ipv6_socket(dashboard):
    try:
        through = socket.socket(socket.AF_INET6)
    except OSError:
        pytest.skip("this machine has no IPv6")
    assert ask(through, dashboard.port, "/?model=default", "::ffff:127.0.0.1").status == 200


@pytest.mark.parametrize("content", [b"", b"short", b"\xff" * 48])
def test_a_system_that_does_not_tell_gets_a_key_and_a_damaged_one_is_replaced(monkeypatch, tmp_path, content):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    monkeypatch.setattr(peers, "_TABLES", {tmp_path / "absent": b""})
    kept = tmp_path / "partwise/dashboard.key"
    kept.parent.mkdir()
    kept.write_bytes(content)
    first, second = (Door(("127.0.0.1", 5580), share=False).own_address for _ in range(2))
    key = kept.read_text().strip()
    assert first == second == f"http://127.0.0.1:5580/?key={key}" and len(key) == 48
    assert kept.stat().st_mode & 0o777 == 0o600
