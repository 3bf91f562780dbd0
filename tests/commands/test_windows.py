"""Every command, in a Python from which we have taken what Windows lacks."""

import os
import re
import sys
import urllib.request
from pathlib import Path

import pytest

from partwise_clients.cli.main import main
from scenes import scenes


@pytest.fixture
def windows(partwise, warm_processes, monkeypatch):
    """Like `partwise`. The `daemon` fixture stays as it is."""
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[1] / "windows"), prepend=os.pathsep)
    return partwise


def test_a_daemons_clients(windows, daemon, save, monkeypatch):
    monkeypatch.setenv("PARTWISE_CONNECT", daemon.endpoint)
    save(Path("写真"), scenes(20))
    for command, expected in [
        ("feed 写真", "20"),
        ("match 写真 --csv", "写真/0.png,"),
        ("model --plot parts.png", "after 20 images"),
        ("history", "20"),
        ("compare 10 20", "10"),
        ("watch --count 1", "20"),
        ("models export default model", "Wrote model"),
        ("models import copy model", "copy"),
        ("status", "copy"),
        ("keys keys camera", "camera.key"),
    ]:
        assert expected in windows(*command.split())

    dashboard = windows.start("dashboard", "--port", 0)
    address = re.search(r"http://\S+", dashboard.stdout.readline() or windows.finish(dashboard))[0]
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(address, timeout=30) as page:
        assert page.status == 200
    windows.press_ctrl_c(dashboard)
    windows.finish(dashboard)


def test_workers_give_the_same_model(windows, robots, monkeypatch):
    windows("fit", robots, "--limit", 40, "--workers", 2, "-o", "spawned")
    windows("fit", robots, "--limit", 20, "-o", "alone")
    assert "60 images" in windows("merge", "spawned", "alone", "-o", "merged")
    monkeypatch.setenv("PYTHONPATH", os.environ["PYTHONPATH"].partition(os.pathsep)[2])
    windows("fit", robots, "--limit", 40, "--workers", 2, "-o", "forked")
    assert Path("spawned").read_bytes() == Path("forked").read_bytes()


def test_more_workers_than_windows_can_wait_for_are_refused(partwise, robots, monkeypatch, capsys):
    monkeypatch.setattr(sys, "platform", "win32")
    assert main(["fit", str(robots), "--workers", "61", "-o", "model"]) == 1
    assert "at most 60" in capsys.readouterr().err


@pytest.mark.parametrize("command", ["serve --state state --bind tcp://127.0.0.1:*", "demo"])
def test_the_daemon_is_refused_with_the_reason(windows, command):
    assert "WSL" in windows(*command.split(), status=1) and not list(Path().iterdir())
