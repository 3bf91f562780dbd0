"""Files that hold pictures or secrets are for their owner alone, whatever the umask."""

import os
from pathlib import Path

import pytest

from partwise_clients.cli.main import main
from partwise_learner import ViewRecognizer
from scenes import scenes


@pytest.fixture(autouse=True)
def open_umask():
    before = os.umask(0)
    yield
    os.umask(before)


def test_no_file_that_a_command_writes_is_open_to_others(new_daemon, partwise, save, tmp_path_factory):
    pictures = save(tmp_path_factory.mktemp("pictures"), scenes(12))
    Path("state").mkdir(0o777)
    daemon = new_daemon(state=Path("state").absolute()).start(open_the_umask)
    with daemon.client() as client:
        client.learn_many(scenes(12))
    for command in [
        f"models export default exported --connect {daemon.endpoint}",
        f"fit {pictures} -o fitted --plot fitted.svg",
        "merge exported fitted -o merged",
        f"match {pictures}/0.png --file fitted --plot match.png",
        "keys keys camera",
    ]:
        partwise(*command.split())
    ViewRecognizer().save("saved")
    files = [file for file in Path().rglob("*") if file.is_file()]
    expected = {"exported", "fitted", "fitted.svg", "merged", "match.png", "camera.key", "state.sqlite-wal"}
    assert {file.name for file in files} > expected
    assert [file for file in files if file.stat().st_mode & 0o077] == []


def open_the_umask():
    os.umask(0)


def test_a_file_that_its_owner_has_shared_stays_shared(partwise):
    ViewRecognizer().save("model")
    Path("sheet.png").touch(0o640)
    assert main(["model", "--file", "model", "--plot", "sheet.png"]) == 0
    assert Path("sheet.png").stat().st_size and Path("sheet.png").stat().st_mode & 0o777 == 0o640
