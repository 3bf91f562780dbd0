"""A views model through the real commands and a real daemon."""

import csv
import json
import subprocess
import sys
from pathlib import Path

from PIL import Image

from benchmarks.solids import solids, turntable
from partwise_learner import ViewRecognizer


def save(folder, pairs):
    for index, (image, label) in enumerate(pairs):
        (folder / label).mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(folder / label / f"{index:02}.png")
    return folder


def test_feed_match_history_and_restart(daemon, tmp_path):
    def partwise(*arguments):
        command = [Path(sys.executable).with_name("partwise"), *arguments, "--connect", daemon.endpoint]
        done = subprocess.run([*command, "--model", "things"], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def labels(folder):
        return [json.loads(line)["label"] for line in partwise("match", folder, "--json").splitlines()]

    objects = dict(zip(["cup", "thé, $1", "vase", "stranger"], solids(4, seed=5).values(), strict=True))
    stranger = {"stranger": objects.pop("stranger")}
    training, late = turntable(objects, range(0, 360, 30)), turntable(stranger, range(0, 360, 30))
    test = save(tmp_path / "test", turntable(objects | stranger, [100]))

    partwise("feed", save(tmp_path / "train", training), "--label-from-folder", "--in-order")
    assert labels(test) == ["cup", None, "thé, $1", "vase"]

    daemon.kill()
    daemon.start()
    partwise("feed", save(tmp_path / "late", late), "--label", "newcomer", "--in-order")
    assert labels(test) == ["cup", "newcomer", "thé, $1", "vase"]
    history = list(csv.DictReader(partwise("history", "--csv").splitlines()))
    assert [(row["images"], row["labels"]) for row in history[-3:]] == [("30", "3"), ("40", "4"), ("48", "4")]
    past = json.loads(partwise("model", "--at", "25", "--json", "--plot", tmp_path / "sheet.png"))
    assert [(known["label"], known["seen"]) for known in past["objects"]] == [("cup", 12), ("thé, $1", 8)]
    assert Image.open(tmp_path / "sheet.png").width >= 500

    expected = ViewRecognizer()
    expected.learn_many([*training, *((image, "newcomer") for image, _ in late)])
    with daemon.client("things") as client:
        assert ViewRecognizer.from_bytes(client.export()).to_bytes() == expected.to_bytes()
