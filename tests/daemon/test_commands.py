"""The commands that talk to a daemon."""

import csv
import json
import os
import pty
import re
import subprocess
import sys
import urllib.request

import pytest
from PIL import Image
from prometheus_client.parser import text_string_to_metric_families

from daemons import wait_until
from partwise_clients.cli.main import COMMANDS, main
from partwise_learner import Learner
from scenes import KITE, scenes

IMAGES = scenes(125)
HOSTILE = "[red]\x1b[2J:smile:"


@pytest.fixture
def partwise(daemon, capsys, monkeypatch):
    """Runs a command, checks its exit status, and returns what it printed."""
    monkeypatch.setenv("PARTWISE_CONNECT", daemon.endpoint)

    def run(*arguments, status=0):
        assert main([str(argument) for argument in arguments]) == status
        return capsys.readouterr()

    return run


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(command, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([command, "--help"])
    assert f"usage: partwise {command}" in capsys.readouterr().out


def test_an_empty_model_can_be_shown_every_way(partwise, tmp_path):
    assert "empty" in partwise("model", "--plot", tmp_path / "model.png").out
    assert len(partwise("history", "--plot", tmp_path / "history.png").out.splitlines()) == 2
    assert "0 gained" in partwise("compare", 0).out


def test_model_prints_a_table_json_the_past_and_a_plot(partwise, client, tmp_path):
    client.learn_many(IMAGES)
    snapshot = client.snapshot()
    rows = partwise("model").out.splitlines()[2:]
    assert [int(row.split()[0]) for row in rows] == [part.id for part in snapshot.parts] != []
    assert json.loads(partwise("model", "--json").out) == json.loads(json.dumps(snapshot.to_dict()))
    past = partwise("model", "--json", "--at", 77, "--plot", tmp_path / "past.PNG")
    assert (json.loads(past.out)["images"], "image 70" in past.err) == (70, True)
    assert Image.open(tmp_path / "past.PNG").format == "PNG"
    assert ".png" in partwise("model", "--plot", tmp_path / "x.docx", status=1).err
    assert "no model is named 'fcae'" in partwise("model", "--model", "fcae", status=1).err


def test_history_and_compare(partwise, client, tmp_path):
    client.learn_many(IMAGES)
    rows = list(csv.DictReader(partwise("history", "--csv", "--plot", tmp_path / "h.svg").out.splitlines()))
    assert [float(row["match_rate"]) for row in rows] == [row["match_rate"] for row in client.history()]
    assert "<svg" in (tmp_path / "h.svg").read_text()
    changes = json.loads(partwise("compare", 0, "--json").out)
    assert [part["id"] for part in changes["gained"]] == [part.id for part in client.snapshot().parts]
    assert partwise("compare", 125, 0).out.count("\nlost") == len(changes["gained"])


def test_a_models_life(partwise, daemon, tmp_path):
    (config := tmp_path / "kites.toml").write_bytes(b'\xef\xbb\xbfseed = 1\r\npreset = "paper"\r\n')
    partwise("models", "create", "kites", "--config", config, "--seed", 2, "--shape", "64x48")
    [_, kites] = json.loads(partwise("models", "list", "--json").out)
    assert (kites["settings"]["seed"], kites["settings"]["preset"], kites["shape"]) == (2, "paper", [64, 48])
    daemon.client("kites").learn_many(scenes(12, parts=KITE))
    assert "frozen" in partwise("models", "freeze", "kites").out
    assert "frozen" not in partwise("models", "unfreeze", "kites").out

    partwise("models", "export", "kites", file := tmp_path / "kites.partwise")
    assert Learner.load(file).images == 12
    assert "--replace" in partwise("models", "export", "default", file, status=1).err
    assert "--replace" in partwise("models", "import", "kites", file, status=1).err
    assert "kites.toml: not a Partwise model" in partwise("models", "import", "x", config, status=1).err
    partwise("models", "import", "copy", file)
    assert "--yes" in partwise("models", "delete", "kites", status=1).err
    partwise("models", "delete", "kites", "--yes")
    assert [line.split()[0] for line in partwise("models").out.splitlines()] == ["name", "copy", "default"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"sede = 1", "sede"),
        (b"seed = ", "TOML"),
        ("seed = 1".encode("utf-16"), "UTF-8"),
        (b"seed = 2020-01-01", "seed"),
    ],
)
def test_a_bad_settings_file_makes_no_model(partwise, tmp_path, content, cause):
    (tmp_path / "bad.toml").write_bytes(content)
    assert cause in partwise("models", "create", "m", "--config", tmp_path / "bad.toml", status=1).err
    assert len(partwise("models").out.splitlines()) == 2


def test_labels_stay_text(partwise, client, tmp_path):
    client.learn_many((image, HOSTILE) for image in IMAGES[:12])
    assert r"[red]\x1b[2J:smile:" in partwise("model", "--plot", tmp_path / "views.png").out
    assert "keep rate" in partwise("history", "--plot", tmp_path / "history.png").out
    assert "only part models" in partwise("compare", 0, status=1).err


def test_keys_work_with_the_commands(new_daemon, partwise, tmp_path):
    assert "camera.key" in partwise("keys", tmp_path, "camera").out
    assert partwise("keys", tmp_path).out == "Allowed: camera\n"
    locked = new_daemon("--keys", tmp_path).start()
    options = ["--connect", locked.endpoint, "--key", tmp_path / "camera.key"]
    partwise("models", *options, "create", "before")
    partwise("models", "create", "after", *options)
    assert re.search(r"after.*\nbefore", partwise("status", *options).out)


def test_status_and_metrics_count_what_happened(new_daemon, partwise):
    daemon = new_daemon("--metrics", 0).start()
    with daemon.client() as client:
        client.learn_many(IMAGES[:20])
        client.match_many([*IMAGES[:2], 0 * IMAGES[0]])
    partwise("model", "--connect", daemon.endpoint, "--model", "typo", status=1)
    assert "1 no_such_model" in partwise("status", "--connect", daemon.endpoint).out
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(re.search(r"http://127\.0\.0\.1:\S+", daemon.log)[0], timeout=30) as page:
        families = text_string_to_metric_families(page.read().decode())
    samples = {sample.name: sample.value for family in families for sample in family.samples}
    expected = {
        "partwise_images_learned_total": 20,
        "partwise_images_matched_total": 3,
        "partwise_odd_verdicts_total": 1,
        "partwise_latency_seconds_count": 23,
        "partwise_rejections_total": 1,
        "partwise_queued_images": 0,
        "partwise_model_converged": 0,
    }
    assert {name: samples[name] for name in expected} == expected


def watching(daemon, *arguments, output=subprocess.PIPE):
    command = [sys.executable, "-m", "partwise_clients", "watch", "--connect", daemon.endpoint, *arguments]
    return subprocess.Popen(command, stdout=output, env=os.environ | {"TERM": "xterm"})


def test_watch_prints_json_lines_when_piped(daemon):
    with watching(daemon, "--count", "2") as watch:
        assert json.loads(watch.stdout.readline())["images"] == 0
        daemon.client().learn_one(IMAGES[0])
        assert json.loads(watch.stdout.readline())["images"] == 1
        assert watch.wait(60) == 0
    with watching(daemon, "--verdicts", "--count", "1") as watch, daemon.client(sender="belt") as client:
        wait_until(lambda: client.match_one(IMAGES[0]) and watch.poll() == 0)
        verdict = json.loads(watch.stdout.read())
    assert (verdict["sender"], verdict["learned"], verdict["match"]["images"]) == ("belt", False, 1)


def test_watch_draws_on_a_terminal(daemon):
    reader, terminal = pty.openpty()
    screen = b""
    with daemon.client(sender=HOSTILE) as client, watching(daemon, output=terminal) as watch:
        os.close(terminal)
        try:
            client.learn_many(IMAGES)
            while b"after 125 images" not in screen or rb"\x1b[2J" not in screen:
                client.match_one(IMAGES[0])
                screen += os.read(reader, 2**16)
        finally:
            watch.kill()
            os.close(reader)
    assert all(text in screen for text in (b"sender", b"images a second", b"salience"))
    assert b"\x1b[2J" not in screen
