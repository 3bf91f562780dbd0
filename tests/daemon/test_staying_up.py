"""Failed name lookups, and scrapes that ask for some metrics only."""

import re
import urllib.request

import pytest
import zmq
from prometheus_client.parser import text_string_to_metric_families

from partwise_clients import NoDaemon, connection
from scenes import scenes


@pytest.fixture
def failing_lookups(monkeypatch):
    """Fails the next `count` lookups inside ZeroMQ, by an unknown interface, for which no server is asked."""
    connect = zmq.Socket.connect

    def failing(socket, address):
        if address.startswith("tcp:") and failing.count > 0:
            failing.count -= 1
            socket.ipv6, address = True, f"tcp://[::1%nosuch0]:{address.rpartition(':')[2]}"
        return connect(socket, address)

    failing.count = 0
    monkeypatch.setattr(zmq.Socket, "connect", failing)
    monkeypatch.setattr(connection, "_SILENCE_SECONDS", 1e9)
    return failing


def test_a_client_dials_again_after_each_failed_lookup(daemon, failing_lookups):
    with daemon.client(patience=20) as client, client.subscribe() as snapshots:
        assert client.learn_many(scenes(1)) == 1
        daemon.stop()
        daemon.start()
        failing_lookups.count = 10
        assert client.learn_many(scenes(1)) == 1 and failing_lookups.count == 0
        failing_lookups.count = 10
        assert next(snapshot for snapshot in snapshots if snapshot.images == 2) and failing_lookups.count == 0


def test_a_name_that_is_never_found_is_blamed(daemon, failing_lookups):
    failing_lookups.count = 10**6
    with daemon.client(patience=0.5) as client, pytest.raises(NoDaemon, match="cannot be looked up"):
        client.status()
    failing_lookups.count = 0
    daemon.stop()
    with daemon.client(patience=0.5) as client, pytest.raises(NoDaemon, match="start one"):
        client.status()


def test_a_scrape_may_name_its_metrics(new_daemon):
    daemon = new_daemon("--metrics", 0).start()
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def scrape(*names):
        address = re.search(r"http://127\.0\.0\.1:\S+", daemon.log)[0]
        with direct.open(f"{address}?{'&'.join(f'name[]={name}' for name in names)}", timeout=30) as page:
            families = text_string_to_metric_families(page.read().decode())
        return {sample.name for family in families for sample in family.samples}

    names = scrape()
    assert names > {"partwise_images_learned_total", "partwise_latency_seconds_bucket", "process_open_fds"}
    assert [name for name in names if scrape(name) != {name}] == []
    assert scrape(*names, "nonsense") == names
