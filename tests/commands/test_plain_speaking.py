"""What the commands say of a model's state and of a mistake, and what a mistake leaves behind."""

import json
import os
import pty
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

from partwise_learner import Learner
from scenes import scenes

ROBOTS = scenes(60)


@pytest.fixture(autouse=True)
def connected(daemon, monkeypatch):
    monkeypatch.setenv("PARTWISE_CONNECT", daemon.endpoint)


def test_a_frozen_model_is_not_called_learning(partwise, client):
    client.learn_many(ROBOTS)
    assert "learning" in partwise("model")
    listed = partwise("models", "freeze", "default")
    partwise("models", "export", "default", "saved")
    shown = partwise("model", "--plot", "model.svg")
    for text in (listed, shown, Path("model.svg").read_text(), partwise("model", "--file", "saved")):
        assert "frozen" in text and "learning" not in text
    assert json.loads(partwise("model", "--json"))["status"] == "learning"


def test_watch_notices_that_a_model_is_frozen(client):
    client.learn_many(ROBOTS)
    reader, terminal = pty.openpty()

    def shows(word):
        return any(word in os.read(reader, 2**16) for _ in range(400))

    command, environment = [sys.executable, "-m", "partwise_clients", "watch"], {"TERM": "xterm"}
    with subprocess.Popen(command, stdout=terminal, env=os.environ | environment) as watch:
        os.close(terminal)
        try:
            assert shows(b"learning")
            client.freeze()
            assert shows(b"frozen")
            client.unfreeze()
            assert shows(b"learning")
        finally:
            watch.kill()
            os.close(reader)


def test_parts_that_no_verdict_rests_on_are_explained(partwise, save, data):
    partwise("fit", data / "lfpw/train", "--preset", "paper", "--limit", 120, "-o", "faces")
    judged = partwise("match", data / "lfpw/test", "--limit", 1, "--file", "faces")
    assert "no parts to judge by" in judged and "may be chance" in judged
    assert "may be chance" in partwise("model", "--file", "faces")
    partwise("fit", save(Path("robots"), ROBOTS), "-o", "robots.model")
    assert "chance" not in partwise("match", "robots/0.png", "--file", "robots.model")


@pytest.mark.parametrize("where", [[], ["--file", "saved"]], ids=["daemon", "file"])
def test_accept_says_whether_it_changed_anything(partwise, client, where):
    client.learn_many(ROBOTS)
    Path("saved").write_bytes(client.export())
    good = max(scenes(5, seed=1), key=lambda each: client.match_one(each).score)
    blotted = good.copy()
    blotted[40:60, 30:50] = 255
    Image.fromarray(good).save("good.png")
    Image.fromarray(blotted).save("blotted.png")
    recorded = client.odd_verdicts().total
    assert "passes already" in partwise("accept", "good.png", *where)
    assert "now passes" in partwise("accept", "blotted.png", *where)
    assert "passes already" in partwise("accept", "blotted.png", *where)
    assert client.odd_verdicts().total == recorded


@pytest.mark.parametrize("options", [["--model", "new"], ["--label", "robot"]])
def test_a_feed_that_reads_nothing_leaves_the_models_as_they_were(partwise, client, save, options):
    before = client.models()
    Path("torn.png").write_bytes(b"\x89PNG")
    assert "2 failed" in partwise("feed", "absent", "torn.png", *options, status=1)
    assert client.models() == before
    printed = partwise("feed", "torn.png", save(Path("good"), ROBOTS[:3]), "--in-order", *options, status=1)
    assert "Learned 3 images" in printed and "1 failed" in printed
    assert "3 already learned" in partwise("feed", "good", *options)


def test_the_false_alarm_rate_has_a_flag(partwise, daemon, save):
    partwise("models", "create", "strict", "--false-alarm-rate", 0.01)
    with daemon.client("strict") as client:
        assert client.info().settings["false_alarm_rate"] == 0.01
    partwise("fit", save(Path("robots"), ROBOTS[:2]), "-o", "fitted", "--false-alarm-rate", 0.02)
    assert Learner.load("fitted").settings.false_alarm_rate == 0.02


def test_a_bad_settings_error_says_what_is_allowed(partwise):
    for command, message in {
        "set default --false-alarm-rate 5": "false_alarm_rate must be a number from 0.002 to 0.5, not 5.0",
        "create a --starts 0": "starts must be a whole number from 1 to 64, not 0",
        "create a --shape 3x3": "shape must be 2 values, each a whole number from 16 to 1,024",
        "create a --set rho=2": "rho must be a number above 0 and at most 1, or a list with one such",
        "create a --set pose=no": "pose must be true or false, not 'no'",
        "create a --kind views --set method=x": "method must be one of nearest, rbf, not 'x'",
        "create a --kind views --starts 2": "unknown setting 'starts' for a views model",
    }.items():
        assert message in partwise("models", *command.split(), status=1)


@pytest.mark.parametrize(
    "command",
    [
        "match inbox --follow --pictures inbox/out",
        "export inbox --follow -o inbox/out",
        "export inbox/**/*.png --follow -o inbox/out",
        "export inbox/* --follow -o inbox/out",
        "export inbox/*.png -o inbox --replace",
    ],
)
def test_no_command_reads_its_own_output(partwise, save, command):
    save(Path("inbox"), ROBOTS[:1])
    assert "overlap" in partwise(*command.split(), status=1)
    assert len(list(Path("inbox").iterdir())) == 1


def test_a_tilde_that_names_no_user_is_part_of_a_name(partwise, client, save):
    client.learn_many(ROBOTS)
    save(Path("~no-one"), ROBOTS[:1])
    partwise("match", "~no-one", "--pictures", "~no-two")
    assert len(list(Path("~no-two").iterdir())) == 1
    assert "no such folder" in partwise("feed", "--follow", "~no-three", status=1)


def test_a_model_that_never_forgets_is_made_from_the_command_line(partwise, daemon):
    partwise("models", "create", "m", "--set", "half_life=none")
    with daemon.client("m") as client:
        assert client.info().settings["half_life"] is None
