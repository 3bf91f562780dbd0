import http.client
import socket
import sys
from urllib.parse import urlsplit

from daemons import free_port
from partwise_clients.cli.main import main

UPGRADE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "c2l4dGVlbiBieXRlcy4uLg==",
}


def test_only_its_own_host_and_origin_are_served(dashboard):
    own = urlsplit(dashboard).netloc

    def status(path, **headers):
        connection = http.client.HTTPConnection(own, timeout=60)
        connection.request("GET", path, headers=headers)
        with connection.getresponse() as response:
            connection.close()
            return response.status

    assert status("/") == status("/", Host="localhost:9000", Origin="http://localhost:9000") == 200
    for path in ("/", "/ws", "/autoload.js", "/static/js/bokeh.min.js"):
        for host in ("site.example", "localhost.site.example", "127.0.0.1.site.example:80"):
            assert status(path, Host=host, Origin=f"http://{host}") == status(path, Host=host) == 403
        for origin in ("http://site.example", "null", "http://127.0.0.1:1"):
            assert status(path, Origin=origin) == status(path, Origin=origin, **UPGRADE) == 403


def test_a_wrong_model_or_a_busy_port_is_explained(daemon, capsys):
    assert main(["dashboard", "--connect", daemon.endpoint, "--model", "typo"]) == 1
    assert "typo" in capsys.readouterr().err
    with socket.create_server(("127.0.0.1", 0)) as busy:
        assert main(["dashboard", "--connect", daemon.endpoint, "--port", str(busy.getsockname()[1])]) == 1
    assert "another --port" in capsys.readouterr().err


def test_without_a_daemon_it_says_how_to_start_one(capsys):
    assert main(["dashboard", "--connect", f"tcp://127.0.0.1:{free_port()}"]) == 1
    assert "partwise serve" in capsys.readouterr().err


def test_without_the_extra_it_says_how_to_install_it(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "bokeh", None)
    assert main(["dashboard"]) == 1
    assert "pip install '.[dashboard]'" in capsys.readouterr().err
