"""Follows each tutorial as it stands, and checks what it says will happen."""

import csv
import json
import math
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import av
import nbclient
import nbformat
import numpy as np
import pytest
from PIL import Image

from daemons import free_port
from partwise_daemon.wire.defaults import DEFAULT_ENDPOINT
from partwise_learner import Learner
from scenes import scenes
from streams import Camera

DOCS = Path(__file__).parents[1] / "docs"


@pytest.fixture(autouse=True)
def project_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / ".state"))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    shutil.copytree(DOCS / "tutorials", "docs/tutorials")


def blocks_of(page):
    """The (language, code) of each block."""
    return re.findall(r"```(\w+)\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)


def shell(script):
    return subprocess.check_output(["sh", "-ec", script], text=True, timeout=300)


def follow(blocks, daemon):
    """What each block prints. The daemon stands for the reader's `partwise serve`."""
    printed = []
    for language, code in blocks:
        if language == "python":
            Path("program.py").write_text(code.replace(DEFAULT_ENDPOINT, daemon.endpoint))
            code = "python program.py"
        if code != "partwise serve\n":
            printed.append(shell(f"export PARTWISE_CONNECT={daemon.endpoint}\n{code}"))
    return printed


def in_a_fresh_notebook(codes):
    """Each cell's last output."""
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code) for code in codes])
    nbclient.NotebookClient(notebook, timeout=300, kernel_name="python3").execute()
    return [cell.outputs[-1] for cell in notebook.cells]


def check_figures(page):
    """Each picture of the page has just been drawn. `make figures` keeps them."""
    names = re.findall(r"figures/([\w-]+\.png)\)", (DOCS / page).read_text("utf-8"))
    assert names
    for name in names:
        with Image.open(name) as picture:
            assert np.ptp(picture.convert("L")) > 200
            if folder := os.environ.get("PARTWISE_FIGURES"):
                picture.convert("RGB").quantize(method=Image.Quantize.FASTOCTREE).save(Path(folder, name))


def test_a_folder_is_labelled_from_one_picture():
    drawing, *cells, exporting = (code for _, code in blocks_of("tutorials/folder.md"))
    shell(drawing)
    parts, marks, spans = in_a_fresh_notebook(cells)
    assert "image/png" in parts.data and "image/png" in marks.data
    assert re.fullmatch(r"moths/\d+.png is the widest of 120, at 1[5-7]\d pixels\n", spans.text)
    shell(exporting)
    annotations = json.loads(Path("dataset/annotations.json").read_text())["annotations"]
    points = [np.reshape(each["keypoints"], (4, 3))[:, :2] for each in annotations if each.get("keypoints")]
    assert len(points) == 120
    # A moth's head is midway between the tips of its wings.
    lopsided = [abs(math.dist(head, left) - math.dist(head, right)) for head, _, left, right in points]
    assert np.percentile(lopsided, 95) < 4
    check_figures("tutorials/folder.md")


def test_items_are_inspected(daemon):
    _, _, judged, _, program, record, _ = follow(blocks_of("tutorials/inspection.md"), daemon)
    faulty = ["new/missing.png", "new/scratched.png", "new/spotted.png"]
    assert re.findall(r"(\S+): ODD", judged) == re.findall(r"reject: (\S+)", program) == faulty
    assert (
        re.findall(r"new/\w+\.png", record) == 2 * faulty[::-1] and len(list(Path("rejects").iterdir())) == 6
    )
    with Path("verdicts.csv").open() as file:
        assert [row["source"] for row in csv.DictReader(file) if row["typical"] != "True"] == faulty[:2]
    check_figures("tutorials/inspection.md")


def test_inspection_rejects_nothing_while_there_is_no_verdict(daemon):
    Path("new").mkdir()
    np.save("new/robots.npy", scenes(5, seed=1))
    with daemon.client("line") as client:
        client.learn_many(scenes(20))
    (printed,) = follow(
        [each for each in blocks_of("tutorials/inspection.md") if each[0] == "python"], daemon
    )
    assert [line.split(":")[0] for line in printed.splitlines()] == ["no verdict"] * 5


def test_a_belt_is_watched(daemon):
    _, learned, judged, program = follow(blocks_of("tutorials/camera.md")[:-2], daemon)
    assert re.search(r"[1-9]\d* parts after 60 images", learned)
    assert ["ODD" in line for line in judged.splitlines() if "#" in line] == [n == 5 for n in range(8)]
    assert re.fullmatch(r"reject: afternoon.mp4#\d+ part \d+ is missing.*\n", program)
    check_figures("tutorials/camera.md")


def test_a_camera_on_another_machine():
    drawing, *_, on_the_server, at_the_camera = (code for _, code in blocks_of("tutorials/camera.md"))
    shell(drawing)
    with av.open("morning.mp4") as clip:
        frames = [frame.to_ndarray(format="gray") for frame in clip.decode(video=0)]
    address = f"127.0.0.1:{free_port()}"
    on_the_server, at_the_camera = (
        re.sub(r"tcp://\S+", f"tcp://{address}", code) for code in (on_the_server, at_the_camera)
    )
    *preparation, serve = on_the_server.splitlines()
    shell("\n".join(preparation))
    with (
        Camera("http", lambda number: frames[number % len(frames)]) as camera,
        subprocess.Popen(["sh", "-c", f"exec {serve}"], stdout=subprocess.PIPE, text=True) as daemon,
    ):
        try:
            assert "ready" in daemon.stdout.readline()
            Path("keys/gate.key").rename("gate.key")
            printed = shell(re.sub(r"camera:\d", shlex.quote(camera.url), at_the_camera))
        finally:
            daemon.send_signal(signal.SIGTERM)
    assert re.search(r"gate +parts +60 .*frozen", printed)
    assert len(re.findall(r": (typical|ODD)", printed)) == 5


def test_the_way_of_an_image_is_drawn():
    assert re.match(r"2 categories; part \d+ is missing", shell("python docs/tutorials/way.py"))
    check_figures("overview.md")


def test_results_and_figures_show_as_images_in_a_notebook():
    learner = Learner()
    learner.learn_many(scenes(50))
    learner.save("robots.model")
    np.save("robots.npy", scenes(2, seed=1))
    setting_up = """
import numpy as np
from partwise_learner import Learner, ViewRecognizer
from partwise_learner.evaluation import evaluate
from partwise_learner.figures import evaluation, history, matches, paper, views
learner, (robot, other) = Learner.load("robots.model"), np.load("robots.npy")
match, recognizer = learner.match_one(robot), ViewRecognizer()
recognizer.learn_one(robot, "robot")
"""
    cells = [
        "learner.snapshot()",
        "match",
        "recognizer.snapshot()",
        "recognizer.match_one(other)",
        "views.draw_view_match(recognizer.match_one(other), other)",
        "matches.draw_scenes([matches.Scene('robot', robot, learner.find(robot))])",
        "evaluation.draw_evaluation(evaluate([match], {'turned': [learner.match_one(other[::-1])]}))",
        "history.draw_history([dict(learner.snapshot().measures(), images=50, converged=0, drifting=0)])",
        *(
            f"paper.draw_{it}(learner)"
            for it in ("parts", "segmentation", "frequencies", "shapes", "histogram")
        ),
    ]
    _, *outputs = in_a_fresh_notebook([setting_up, *cells])
    assert [cell for cell, output in zip(cells, outputs, strict=True) if "image/png" not in output.data] == []
