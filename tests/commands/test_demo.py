"""`partwise demo`."""

import re
import signal
import socket
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from daemons import wait_until
from scenes import scenes


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    """Where the demo's temporary files go, and where a daemon's would."""
    (tmp_path / "scratch").mkdir()
    for name in ("TMPDIR", "XDG_DATA_HOME"):
        monkeypatch.setenv(name, str(tmp_path / "scratch"))
    return tmp_path / "scratch"


def test_the_demo_finds_both_eyes_and_leaves_only_its_figure(partwise, tmp_path):
    printed = partwise("demo")
    assert "Learned 200 images" in printed
    places = np.array(re.findall(r"^ *\d+ +\d+ +\d +([\d.]+) +([\d.]+) ", printed, re.MULTILINE), float) / 102
    for eye in ((0.3, 0.34), (0.7, 0.34)):
        assert np.linalg.norm(places - eye, axis=1).min() < 0.06
    assert Image.open("partwise-demo.png").format == "PNG"
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["partwise-demo.png", "scratch"]


def test_a_folder_is_learned_and_its_bad_image_named(partwise, save):
    (save(Path("mine"), scenes(40)) / "torn.png").write_bytes(b"\x89PNG")
    printed = partwise("demo", "mine", "--plot", "mine.svg", status=1)
    assert "Learned 40 images" in printed and "1 failed" in printed and "mine/torn.png" in printed
    assert "<svg" in Path("mine.svg").read_text()


def test_ctrl_c_stops_the_daemon_and_removes_its_state(partwise, scratch):
    np.save("long.npy", np.tile(scenes(20, shape=(32, 32)), (500, 1, 1)))
    demo = partwise.start("demo", "long.npy")
    port = int(demo.stdout.readline().rsplit(":", 1)[1])
    socket.create_connection(("127.0.0.1", port)).close()
    assert list(scratch.iterdir())
    partwise.press_ctrl_c(demo)
    partwise.finish(demo, status=130)
    assert not list(scratch.iterdir()) and not Path("partwise-demo.png").exists()


def test_ctrl_c_during_the_first_compilation_is_quiet(partwise, scratch, tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    demo = partwise.start("demo")
    wait_until(lambda: any(tmp_path.glob("cache/*/*.nbi")))
    partwise.press_ctrl_c(demo)
    partwise.finish(demo, status=-signal.SIGINT)
    assert not list(scratch.iterdir())
