"""A first session, short enough for `.ci/installs` to repeat on other Pythons and dependencies."""

import json
import shutil
from pathlib import Path

import numpy as np
import tifffile
from distributed import LocalCluster
from PIL import Image

from scenes import KITE, scenes
from streams import write_video

ENDINGS = ("jpg", "png", "tif", "webp", "avif", "jp2", "gif", "bmp", "pgm", "tga")


def test_serve_feed_model_and_match(partwise, daemon):
    robots = scenes(100)
    write_video(Path("robots.mp4"), robots[:60])
    (folder := Path("robots")).mkdir()
    for number, robot in enumerate(robots[60:90]):
        Image.fromarray(robot).save(folder / f"{number}.{ENDINGS[number % len(ENDINGS)]}")
    tifffile.imwrite(folder / "stack.tif", np.array(robots[90:99], np.uint16) * 16, compression="lzw")
    Image.fromarray(robots[99]).save("robot.png")
    Image.fromarray(scenes(1, parts=KITE)[0]).save("kite.png")
    shutil.copy(Path(__file__).parents[1] / "images" / "heic" / "plain.heic", "ramps.heic")
    Path("notes.jpg").write_text("not a picture")
    connect = "--connect", daemon.endpoint

    partwise("feed", "robots.mp4", *connect)
    partwise("feed", folder, *connect)
    assert "not in a format that Partwise reads" in partwise("feed", "notes.jpg", *connect, status=1)

    partwise("model", "--plot", "model.png", *connect)
    printed = partwise(
        "match", "robot.png", "kite.png", "ramps.heic", "--json", "--plot", "match.png", *connect
    )
    matches = [json.loads(line) for line in printed.splitlines() if line.startswith("{")]
    assert [(match["images"], match["typical"]) for match in matches] == [
        (99, True),
        (99, False),
        (99, False),
    ]
    assert any(part["found"] for part in matches[0]["parts"])
    for plot in ("model.png", "match.png"):
        with Image.open(plot) as picture:
            assert np.asarray(picture).std() > 10
    assert daemon.stop() == 0 and "Traceback" not in daemon.log


def test_fit_on_a_cluster(partwise, robots):
    options = {"host": "127.0.0.1", "protocol": "tcp", "processes": True, "dashboard_address": None}
    with LocalCluster(n_workers=1, threads_per_worker=1, **options) as cluster:
        printed = partwise("fit", robots, "--scheduler", cluster.scheduler_address, "--workers", 2, "-o", "m")
    assert "Learned 120 images" in printed
