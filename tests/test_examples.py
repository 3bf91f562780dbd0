"""Runs the code of the README and the manual as it stands."""

import csv
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import nbclient
import nbformat
import numpy as np
import pytest
from PIL import Image

from daemons import free_port
from partwise_daemon.wire.defaults import DEFAULT_ENDPOINT
from partwise_learner import Learner
from scenes import KITE, ROBOT, scene, scenes
from streams import Camera

ROOT = Path(__file__).parents[1]
PAGE = (ROOT / "docs" / "examples.md").read_text()
ROBOTS = scenes(205)


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / ".state"))
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))


def code_under(heading):
    section = PAGE.split(f"## {heading}")[1].split("\n## ")[0]
    return re.findall(r"```\w+\n(.*?)```", section, re.DOTALL)


def python_in(page):
    return re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def save(folder, pictures):
    Path(folder).mkdir()
    for name, picture in pictures.items():
        Image.fromarray(picture).save(f"{folder}/{name}.png")


def shell(script):
    return subprocess.check_output(["sh", "-ec", script], text=True, timeout=120)


def test_a_data_set_in_a_notebook():
    save("photos", dict(enumerate(ROBOTS[:100])) | {"kite": scenes(1, parts=KITE)[0]})
    cells = [nbformat.v4.new_code_cell(code) for code in code_under("A data set")]
    notebook = nbformat.v4.new_notebook(cells=cells)
    nbclient.NotebookClient(notebook, timeout=300, kernel_name="python3").execute()
    model, oddest, table = (cell.outputs for cell in notebook.cells)
    assert "image/png" in model[-1].data and "image/png" in oddest[-1].data
    assert oddest[0].text == "photos/kite.png\n"
    assert table[-1].data["text/plain"] == "(101, 4, 2)"
    assert Learner.load("photos.partwise").images == 101


def test_a_camera_and_a_daemon_with_keys(monkeypatch):
    on_the_server, at_the_camera = code_under("A camera")
    monkeypatch.setenv("ADDRESS", f"127.0.0.1:{free_port()}")
    *preparation, serve = on_the_server.splitlines()
    shell("\n".join(preparation))
    with (
        Camera("http", lambda number: ROBOTS[number % len(ROBOTS)]) as camera,
        subprocess.Popen(["sh", "-c", f"exec {serve}"], stdout=subprocess.PIPE, text=True) as daemon,
    ):
        try:
            assert "ready" in daemon.stdout.readline()
            Path("keys/gate.key").rename("gate.key")
            monkeypatch.setenv("CAMERA", camera.url)
            printed = shell(at_the_camera)
        finally:
            daemon.send_signal(signal.SIGTERM)
    assert re.search(r"[1-9]\d* parts after 60 images", printed)


def test_inspection(daemon, monkeypatch, capsys):
    commands, program = code_under("Inspection")
    no_slot = {name: part for name, part in ROBOT.items() if name != "slot"}
    save("good", dict(enumerate(ROBOTS[:200])))
    save("new", dict(enumerate(ROBOTS[200:])) | {"faulty": scene(np.random.default_rng(1), no_slot)[0]})
    monkeypatch.setenv("PARTWISE_CONNECT", daemon.endpoint)
    shell(commands)
    with Path("verdicts.csv").open() as file:
        *good, faulty = csv.DictReader(file)
    assert faulty["typical"] == "False" and faulty["missing"]
    assert [row["typical"] for row in good].count("True") >= 4
    assert np.ptp(Image.open("verdicts.png").convert("L")) > 200

    exec(program.replace(DEFAULT_ENDPOINT, daemon.endpoint), {})
    assert f"reject: new/faulty.png {faulty['reason']}" in capsys.readouterr().out


def test_inspection_rejects_nothing_while_there_is_no_verdict(daemon, capsys):
    save("new", dict(enumerate(ROBOTS[200:])))
    with daemon.client("line") as client:
        client.learn_many(ROBOTS[:20])
    exec(code_under("Inspection")[1].replace(DEFAULT_ENDPOINT, daemon.endpoint), {})
    assert [line.split(":")[0] for line in capsys.readouterr().out.splitlines()] == ["no verdict"] * 5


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
    first, resuming, looking, subscribing = python_in("docs/client.md")
    save("faces", dict(enumerate(ROBOTS)))
    Image.fromarray(ROBOTS[0]).save("new.png")
    exec(first.replace(DEFAULT_ENDPOINT, daemon.endpoint), names := {})
    with daemon.client("faces") as names["client"]:
        for program in (resuming, resuming, looking):
            exec(program, names)
        assert names["client"].snapshot().images == 2 * len(ROBOTS)
        assert names["client"].snapshot().converged
        exec(subscribing, names)
    assert names["snapshot"].converged and Path("history.png").exists()
    assert capsys.readouterr().out.count("faces/7.png") == 1
