"""Seeing, measuring and correcting flaws from the command line."""

import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from cartons import SHAPE, SPOT, carton_model, cartons, date, spot, window
from partwise_clients.cli.main import main
from partwise_learner import BadInput, Learner
from partwise_learner.evaluation import auroc, evaluate, pixel_figures


@pytest.fixture
def run(tmp_path, monkeypatch, save, capsys):
    """Runs a command on a model of cartons, beside a labelled set, and returns what it printed."""
    monkeypatch.chdir(tmp_path)
    model = carton_model()
    model.save("cartons.model")
    save(
        tmp_path / "set/test/good",
        sorted(cartons(6, seed=1), key=lambda each: -model.match_one(each).score)[:3],
    )
    save(tmp_path / "set/test/spot", cartons(3, spot, seed=2, shift=(0, 0)))

    def command(*words, status=0):
        assert main([*words, "--file", "cartons.model"]) == status
        return "".join(capsys.readouterr()[: 2 if status else 1])

    return command


def write_masks(pattern, shape=SHAPE):
    mask = np.zeros(shape, np.uint8)
    mask[window(SPOT)] = 255
    for path in (Path(pattern.format(number)) for number in range(3)):
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(mask).save(path)


def test_each_input_gets_a_picture_that_is_calm_where_it_is_good(run):
    lines = run(
        "match", "set/test/good", "set/test/spot", "--pictures", "out", "--plot", "all.png"
    ).splitlines()
    assert ["flaws at" in line for line in lines] == [False] * 3 + [True] * 3
    drawn, given = sorted(Path("out").iterdir()), sorted(Path("set/test").glob("*/*.png"))
    changes = [
        abs(np.asarray(Image.open(a), int) - Image.open(b)).max(axis=2)
        for a, b in zip(drawn, given, strict=True)
    ]
    assert [change[window(SPOT)].mean() > 50 for change in changes] == [False] * 3 + [True] * 3
    assert max(change[60:].mean() for change in changes[:3]) < 2
    assert "empty folder" in run("match", "set/test/good", "--pictures", "out", status=1)


def test_json_has_the_map_only_on_request(run):
    plain, full = (
        json.loads(run("match", "set/test/spot/0.png", "--json", more))
        for more in ("--plot=a.png", "--anomaly-map")
    )
    assert plain["anomaly_map"] is None and full["anomaly_map"]["source_shape"] == list(SHAPE)
    assert plain["flaws"] == full["flaws"] != []


@pytest.mark.parametrize(
    "pattern",
    [
        "set/ground_truth/spot/{}_mask.png",
        "set/ground_truth/spot/{}/000.png",
        "set/masks/{}.bmp",
        "set/test/spot/{}_mask.png",
        "set/test/spot/masks/{}.jpg",
    ],
)
def test_evaluate_finds_the_masks(run, pattern):
    assert json.loads(run("evaluate", "set", "--json"))["pixels"] is None
    write_masks(pattern)
    pixels = json.loads(run("evaluate", "set/test", "--json"))["pixels"]
    assert pixels["images"] == 3 and pixels["auroc"] > 0.99 and pixels["pointed"] == 1
    assert "Pixel AUROC" in run("evaluate", "set")


def test_a_mask_of_another_size_is_named(run):
    write_masks("set/masks/{}.png", (300, 300))
    assert "its mask is (300, 300)" in run("evaluate", "set", status=1)


def test_pixel_auroc_is_that_of_all_pixels():
    rng = np.random.default_rng(0)
    masks = rng.random((4, 20, 30)) < 0.2
    heats = (rng.random(masks.shape) + 0.4 * masks).astype(np.float16)
    assert pixel_figures(zip(heats, masks, strict=True)).auroc == pytest.approx(
        auroc(heats[masks], heats[~masks])
    )
    matches = carton_model().match_many(cartons(2))
    with pytest.raises(BadInput, match="anomaly_map"):
        evaluate(matches[:1], {"spot": matches[1:]}, {"spot": [np.ones(SHAPE, bool)]})


def test_accept_and_ignore_change_a_frozen_models_file(run):
    Image.fromarray(cartons(1, date, seed=1)[0]).save("dated.png")

    def verdicts():
        return [
            each.typical
            for each in Learner.load("cartons.model").match_many(["set/test/spot/0.png", "dated.png"])
        ]

    assert verdicts() == [False, False]
    run("accept", "set/test/spot/0.png")
    assert verdicts() == [True, False]
    run("ignore", "set/test/spot/0.png", "66,138", "106,150")
    assert verdicts() == [True, True]
    run("ignore", "dated.png", "--clear")
    assert "corners" in run("ignore", "dated.png", status=1)
    assert verdicts() == [True, False] and Learner.load("cartons.model").frozen
