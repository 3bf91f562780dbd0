"""`partwise demo`."""

import re
import signal
import socket
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from daemons import wait_until
from partwise_clients.cli.demo_stream import SCENE
from scenes import scenes


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    """Where the demo's temporary files go, and where a daemon's would."""
    (tmp_path / "scratch").mkdir()
    for name in ("TMPDIR", "XDG_DATA_HOME"):
        monkeypatch.setenv(name, str(tmp_path / "scratch"))
    return tmp_path / "scratch"


def test_the_demo_sorts_finds_and_judges_rightly_and_leaves_only_its_figure(partwise, tmp_path):
    learned, scene, faulty = re.split("A new scene|A game pad that lacks", partwise("demo"))
    assert "3 categories after 536 images" in learned

    found = re.findall(r"category (\d+), box (-?\d+),(-?\d+),(\d+),(\d+)", scene)
    ids, corners, sides = np.split(np.array(found, int), [1, 3], axis=1)
    gaps = np.linalg.norm(np.array([place[:2] for _, place in SCENE])[:, None] - corners - sides / 2, axis=2)
    assert len(found) == len(SCENE) and gaps.min(axis=1).max() < 15
    kinds = {(name, int(id_)) for (name, _), id_ in zip(SCENE, ids[gaps.argmin(axis=1), 0], strict=True)}
    assert len(kinds) == len({id_ for _, id_ in kinds}) == 3

    assert "ODD" not in scene
    assert re.search(rf"ODD \(part \d+ is missing\).* category {dict(kinds)['game pad']},", faulty)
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
