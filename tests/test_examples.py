"""Runs the code of the README and the manual's reference pages as it stands."""

import re
from pathlib import Path

import pytest
from PIL import Image

from partwise_daemon.wire.defaults import DEFAULT_ENDPOINT
from partwise_learner import Learner
from scenes import KITE, scenes

ROOT = Path(__file__).parents[1]
ROBOTS = scenes(205)


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / ".state"))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))


def python_in(page):
    return re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def save(folder, pictures):
    Path(folder).mkdir()
    for name, picture in pictures.items():
        Image.fromarray(picture).save(f"{folder}/{name}.png")


def test_the_verdicts_page(capsys):
    (program,) = python_in("docs/verdicts.md")
    Path("bottles/test").mkdir(parents=True)
    save("bottles/test/good", dict(enumerate(ROBOTS[200:])))
    save("bottles/test/cracked", dict(enumerate(scenes(3, parts=KITE))))
    learner = Learner()
    learner.learn_many(ROBOTS[:60])
    learner.save("bottles.partwise")
    exec(program, {})
    assert capsys.readouterr().out.startswith("1.0 1.0 ")


def test_the_readme(capsys):
    (program,) = python_in("README.md")
    save("faces", dict(enumerate(ROBOTS[:100])))
    Image.fromarray(ROBOTS[100]).save("new.jpg")
    exec(program, {})
    assert re.match(r"(True None|False \S+) \[\(", capsys.readouterr().out)


def test_the_library_page():
    first, for_researchers = python_in("docs/library.md")
    exec(first, {})
    assert Learner.load("faces.model").images == 90
    exec(for_researchers, names := {})
    assert names["learner"].images == 1 and len(names["nodes"].ids)


def test_the_client_page(daemon, capsys):
    first, resuming, looking, subscribing, saving = python_in("docs/client.md")
    save("faces", dict(enumerate(ROBOTS)))
    Image.fromarray(ROBOTS[0]).save("new.png")
    exec(first.replace(DEFAULT_ENDPOINT, daemon.endpoint), names := {})
    with daemon.client("faces") as names["client"]:
        for program in (resuming, resuming, looking):
            exec(program, names)
        assert names["client"].snapshot().images == 2 * len(ROBOTS)
        assert names["client"].snapshot().converged
        exec(subscribing, names)
        names["client"].match_many([0 * ROBOTS[0]] * 51)
        exec(saving, names)
    assert len(list(Path().glob("*.jpg"))) >= 51
    assert names["snapshot"].converged and Path("history.png").exists()
    assert capsys.readouterr().out.count("faces/7.png") == 1
