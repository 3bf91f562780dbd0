"""`partwise feed` and `partwise match`, against a real daemon."""

import csv
import io
import json
import os
import pty
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from daemons import free_port, wait_until
from partwise_clients.sources import Source
from partwise_learner import Learner
from scenes import KITE, scene, scenes
from streams import PASSWORD, Camera

ROBOTS = scenes(80)
PARTWISE = [sys.executable, "-m", "partwise_clients"]


def save(folder, pictures, first=0):
    Path(folder).mkdir(parents=True, exist_ok=True)
    for number, picture in enumerate(pictures, first):
        Image.fromarray(picture).save(f"{folder}/{number}.png")


def learned_from(source):
    learner = Learner()
    learner.learn_many(source)
    return learner.to_bytes()


def model_of(client):
    """Without the fingerprints that an export holds."""
    return Learner.from_bytes(client.export()).to_bytes()


def rows(text):
    return list(csv.DictReader(io.StringIO(text, newline="")))


@pytest.mark.parametrize(
    ("flags", "options"), [([], {}), (["--in-order"], {"shuffle": False}), (["--seed", 4], {"seed": 4})]
)
def test_feed_learns_what_the_library_learns(partwise, client, flags, options):
    save("robots", ROBOTS[:30])
    assert "Learned 30 images" in partwise("feed", "robots", *flags).out
    assert model_of(client) == learned_from(Source("robots", **options))


def test_a_file_is_learned_once_unless_asked_again(partwise, client):
    save("robots", ROBOTS[:10])
    partwise("feed", "robots", "--limit", 4)
    assert "Learned 6 images" in partwise("feed", "robots").out
    assert "--again" in partwise("feed", Path("robots").absolute(), "--in-order").out
    save("robots", ROBOTS[10:13], first=10)
    Path("robots/0.png").unlink()
    assert "9 already learned" in partwise("feed", "robots").out
    assert client.info().images == 13
    partwise("feed", "robots", "--again")
    assert client.info().images == 25


def test_other_models_and_other_crops_learn_a_file_afresh(partwise, client):
    save("robots", ROBOTS[:5])
    for flags in ([], ["--model", "other"], ["--crop", "5,5,80,100"]):
        assert "Learned 5 images" in partwise("feed", "robots", *flags).out
    client.delete(confirm=True)
    assert "Learned 5 images" in partwise("feed", "robots", "--in-order").out


def test_a_killed_feed_resumes_to_the_very_same_model(partwise, client):
    np.save("robots.npy", ROBOTS * 15)
    with subprocess.Popen([*PARTWISE, "feed", "robots.npy"]) as feeder:
        wait_until(lambda: client.info().images > 50)
        feeder.kill()
    assert client.info().images < 1200
    partwise("feed", "robots.npy")
    assert model_of(client) == learned_from(Source("robots.npy"))


def test_bad_files_are_named_counted_and_tried_again(partwise, client):
    save("robots", ROBOTS[:6])
    os.truncate("robots/2.png", 200)
    Path("robots/\x1b[2J.png").write_text("text")
    for learned in (5, 0):
        printed = partwise("feed", "robots", "missing.png", status=1)
        assert f"Learned {learned} images" in printed.out and "3 failed" in printed.out
        assert "2.png: image file is truncated" in printed.err and "missing.png: No such" in printed.err
        assert "\x1b" not in printed.err
    assert client.info().images == 5


def test_following_resumes_and_ends_with_a_count(partwise, client):
    save("robots", ROBOTS[:3])
    partwise("feed", "robots")
    with subprocess.Popen(
        [*PARTWISE, "feed", "robots", "--follow"], stdout=subprocess.PIPE, text=True
    ) as feeder:
        try:
            for number in (3, 4):
                save("robots", [ROBOTS[number]], first=number)
                wait_until(lambda number=number: client.info().images > number)
        finally:
            feeder.send_signal(signal.SIGTERM)
        assert "3 already learned" in feeder.communicate(timeout=30)[0]
    assert client.info().images == 5


def test_a_live_feeder_outlasts_the_daemon(partwise, daemon):
    with Camera("rtsp") as camera, daemon.client() as client:
        command = [*PARTWISE, "feed", camera.url]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as feeder:
            try:
                wait_until(lambda: client.info().images > 3)
                daemon.kill()
                daemon.start()
                before = client.info().images
                wait_until(lambda: client.info().images > before + 3)
            finally:
                feeder.terminate()
            printed = feeder.communicate(timeout=30)[0]
    assert "dropped for newer frames" in printed
    assert PASSWORD not in printed
    assert all(PASSWORD.encode() not in file.read_bytes() for file in daemon.state.iterdir())
    daemon.stop()
    with closing(sqlite3.connect(daemon.state / "state.sqlite")) as state:
        assert state.execute("SELECT * FROM feeds").fetchall() == []


def test_feed_draws_a_bar_on_a_terminal_and_loads_nothing_heavy(partwise):
    save("robots", ROBOTS[:5])
    script = "from partwise_clients.cli.main import *; main(['feed', 'robots']); print(*sys.modules)"
    screen, terminal = pty.openpty()
    options = {"stderr": terminal, "text": True, "timeout": 60, "env": os.environ | {"TERM": "xterm"}}
    modules = subprocess.check_output([sys.executable, "-c", script], **options).split()
    os.close(terminal)
    with os.fdopen(screen, "rb") as drawn:
        assert b"100%" in drawn.read1(2**16)
    assert not {"numba", "matplotlib", "scipy", "av"} & set(modules)


def test_feed_says_why_it_cannot_start(partwise, client):
    save("robots", ROBOTS[:2])
    partwise("feed", "robots")
    assert "views" in partwise("feed", "robots", "--label", "robot", status=1).err
    client.freeze()
    assert "frozen" in partwise("feed", "robots", "--again", status=1).err
    nobody = f"tcp://127.0.0.1:{free_port()}"
    assert "partwise serve" in partwise("feed", "robots", "--connect", nobody, status=1).err
    assert "typo" in partwise("match", "robots", "--model", "typo", status=1).err


def test_match_gives_one_result_an_input_in_each_format(partwise, client):
    client.learn_many(ROBOTS)
    save(".", ROBOTS[:1])
    Image.fromarray(ROBOTS[1]).save('=1+1,"é".png')
    inputs = ["0.png", "missing.png", '=1+1,"é".png']
    expected = client.match_one("0.png")
    assert expected.parts

    lines = partwise("match", *inputs, "--json", status=1).out.splitlines()
    assert [json.loads(line)["kind"] for line in lines] == ["parts", "failure", "parts"]
    assert json.loads(lines[0]) == json.loads(json.dumps(expected.to_dict()))

    first, failed, formula = rows(partwise("match", *inputs, "--csv", status=1).out)
    for part in expected.parts:
        assert float(first[f"part{part.id}_x"]) == pytest.approx(part.x, abs=0.01)
        assert first[f"part{part.id}_found"] == str(part.found)
    assert "No such file" in failed["error"] and not failed["score"]
    assert formula["source"] == "'" + inputs[2]

    assert "parts found" in partwise("match", "0.png", "--plot", "match.png").out
    assert np.ptp(Image.open("match.png").convert("L")) > 200
    assert client.info().images == len(ROBOTS)


def test_a_saved_model_matches_as_the_daemon_does(partwise, daemon, client):
    client.learn_many(ROBOTS)
    Path("robots.model").write_bytes(client.export())
    save("robots", ROBOTS[:3])

    def rows(*options):
        table = list(csv.reader(io.StringIO(partwise("match", "robots", "--csv", *options).out)))
        assert len(table) == 4 and table[0][-1] == "time"  # last, so that it moves no other column
        return [row[:-1] for row in table]

    through_daemon = rows()
    daemon.kill()
    assert rows("--file", "robots.model") == through_daemon


def test_results_of_a_crop_are_in_the_whole_pictures_pixels(partwise, client):
    client.learn_many(ROBOTS)
    robot, places = scene(np.random.default_rng(1))
    save(".", [np.pad(robot.repeat(2, 0).repeat(2, 1), ((50, 70), (300, 20)))])
    match = json.loads(partwise("match", "0.png", "--crop", "300,50,184,224", "--json").out)
    lamp = np.multiply(places["lamp"], 2) + np.array([300, 50])
    assert min(np.linalg.norm(lamp - (part["x"], part["y"])) for part in match["parts"]) < 4


def test_views_are_fed_by_label_and_named(partwise):
    save("train/robot", ROBOTS[:8])
    save("kites", scenes(8, parts=KITE))
    save("test", [ROBOTS[20], scenes(1, seed=5, parts=KITE)[0]])
    partwise("feed", "train", "--label-from-folder", "--model", "toys")
    partwise("feed", "kites", "--label", "kite", "--model", "toys")
    assert "--label" in partwise("feed", "kites", "--model", "toys", status=1).err
    assert "0.png: robot" in partwise("match", "test", "--model", "toys", "--plot", "views.png").out
    robot, kite = rows(partwise("match", "test", "--model", "toys", "--csv").out)
    assert (robot["label"], kite["label"]) == ("robot", "kite")
    assert float(kite["score_kite"]) > float(kite["score_robot"])
    assert np.ptp(Image.open("views.png").convert("L")) > 200
