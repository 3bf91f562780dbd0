import contextlib
import http.client
import socket
import sys

from daemons import free_port
from partwise_clients.cli.main import main
from scenes import scenes

PAGE = "/?model=default"


def ask(dashboard, path, method="GET", **headers):
    with contextlib.closing(
        http.client.HTTPConnection("127.0.0.1", dashboard.port, timeout=60)
    ) as connection:
        connection.request(method, path, headers=headers)
        response = connection.getresponse()
        response.text = response.read().decode()
        return response


def test_only_its_own_host_and_origin_are_served_and_only_to_read(dashboard):
    def status(*request, **headers):
        return ask(dashboard, *request, **headers).status

    assert status(PAGE) == status(PAGE, Host="localhost:9000", Origin="http://localhost:9000") == 200
    assert status("/static/page.js") == status("/static/page.css") == 200
    for path in ("/", PAGE, "/reject.svg?model=default&reject=1", "/static/page.js", "/nothing"):
        for host in ("site.example", "localhost.site.example", "127.0.0.1.site.example:80"):
            assert status(path, Host=host, Origin=f"http://{host}") == status(path, Host=host) == 403
        for origin in ("http://site.example", "null", "http://127.0.0.1:1"):
            assert status(path, Origin=origin) == 403
        assert ask(dashboard, path).headers["Cross-Origin-Resource-Policy"] == "same-origin"
    assert {status(PAGE, method) for method in ("POST", "PUT", "DELETE")} == {405}


def test_an_unchanged_page_is_not_sent_again(dashboard, client):
    known = {"If-None-Match": ask(dashboard, PAGE).headers["ETag"]}
    assert ask(dashboard, PAGE, **known).status == 304
    client.learn_many(scenes(1))
    assert ask(dashboard, PAGE, **known).status == 200


def test_a_mistyped_address_is_explained_and_an_extreme_one_is_served(dashboard, client):
    client.learn_many(scenes(5))
    for wrong in ("at=soon", "at=-1", f"at={10**30}", "page=0", "last=year", "newest=nan", f"since={10**12}"):
        response = ask(dashboard, f"{PAGE}&{wrong}")
        assert response.status == 400 and wrong.partition("=")[0] in response.text
    response = ask(dashboard, "/?model=%3Cb%3E")
    assert response.status == 400 and "&lt;b&gt;" in response.text
    for missing in ("/?model=typo", f"{PAGE}&reject=7", f"{PAGE}&recent=7", "/reject.svg?model=default"):
        assert ask(dashboard, missing).status == 404
    for extreme in ("at=0", f"at={10**15}", "page=99999999", "since=9&until=1", "newest=0", "until=0"):
        assert ask(dashboard, f"{PAGE}&{extreme}").status == 200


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
    monkeypatch.setitem(sys.modules, "flask", None)
    assert main(["dashboard"]) == 1
    assert "pip install '.[dashboard]'" in capsys.readouterr().err
