"""Models, keys and the daemon's state are for their owner alone. Other outputs follow the umask."""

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


def test_no_model_key_or_state_is_open_to_others(new_daemon, partwise, save, tmp_path_factory):
    pictures = save(tmp_path_factory.mktemp("pictures"), scenes(12))
    Path("state").mkdir(0o777)
    daemon = new_daemon(state=Path("state").absolute()).start(open_the_umask)
    with daemon.client() as client:
        client.learn_many(scenes(12))
    for command in [
        f"models export default exported --connect {daemon.endpoint}",
        f"fit {pictures} -o fitted",
        "merge exported fitted -o merged",
        "keys keys camera",
    ]:
        partwise(*command.split())
    ViewRecognizer().save("saved")
    files = [file for file in Path().rglob("*") if file.is_file()]
    expected = {"exported", "fitted", "merged", "camera.key", "state.sqlite-wal"}
    assert {file.name for file in files} > expected
    assert [file for file in files if file.stat().st_mode & 0o077] == []


@pytest.mark.parametrize("umask", [0o022, 0o077], ids=oct)
def test_plots_pictures_and_data_sets_follow_the_umask(daemon, partwise, save, tmp_path_factory, umask):
    pictures = save(tmp_path_factory.mktemp("pictures"), [*scenes(1, seed=1), 0 * scenes(1)[0]])
    with daemon.client() as client:
        client.learn_many(scenes(50))
    os.umask(umask)
    Path("out").mkdir()
    for command in [
        f"match {pictures} --plot out/match.png --pictures out/heat",
        "verdicts --pictures out/rejects",
        f"export {pictures} --output out/set",
    ]:
        partwise(*command.split(), "--connect", daemon.endpoint)
    written = list(Path("out").rglob("*"))
    assert {path.name for path in written} > {"match.png", "heat", "rejects", "annotations.json"}
    for path in written:
        assert path.stat().st_mode & 0o777 == (0o777 if path.is_dir() else 0o666) & ~umask, path


def open_the_umask():
    os.umask(0)


def test_a_file_that_its_owner_has_shared_stays_shared(partwise):
    ViewRecognizer().save("model")
    Path("sheet.png").touch(0o640)
    assert main(["model", "--file", "model", "--plot", "sheet.png"]) == 0
    assert Path("sheet.png").stat().st_size and Path("sheet.png").stat().st_mode & 0o777 == 0o640
