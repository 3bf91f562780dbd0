"""From one labelled picture to a labelled data set."""

import base64
import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from pycocotools.coco import COCO

from partwise_clients.cli.main import main
from partwise_learner import Learner
from scenes import scene
from trays import id_at, middle, tray, trays


@pytest.fixture(scope="module")
def tray_bytes():
    learner = Learner()
    learner.learn_many(trays(60))
    return learner.to_bytes()


@pytest.fixture
def truths(tray_bytes, tmp_path, monkeypatch, save):
    """The items' masks in each picture of in/, in a folder that also has trays.model."""
    monkeypatch.chdir(tmp_path)
    Path("trays.model").write_bytes(tray_bytes)
    rng = np.random.default_rng(3)
    images, masks = zip(*(tray(rng) for _ in range(3)), strict=True)
    save(tmp_path / "in", images)
    return masks


def run(*words):
    return main([*words, "--file", "trays.model"])


def labelme(masks, **fields):
    shapes = [
        {"label": name, "points": [middle(masks[name])], "shape_type": "point"} for name in ("disc", "bar")
    ]
    shapes.append({"label": "zone", "points": [[0, 0], [9, 9]], "shape_type": "rectangle"})
    return json.dumps(
        {"shapes": shapes, "imagePath": "in\\0.png", "imageWidth": 184, "imageHeight": 128} | fields
    )


def test_an_export_loads_in_pycocotools_with_the_true_points_and_masks(truths):
    Path("0.json").write_text(labelme(truths[0]), encoding="utf-8-sig")
    wedge = id_at(Learner.load("trays.model").match_one("in/0.png"), middle(truths[0]["wedge"]))
    assert run("mark", "0.json", "--part", f"{wedge}=../wedge") == 0
    Image.new("L", (184, 128)).save("in/blank.png")
    assert run("export", "in", "--output", "out") == 0
    coco = COCO("out/annotations.json")
    assert len(coco.imgs) == 4 and not coco.getAnnIds(4)
    assert coco.cats[1]["keypoints"] == ["disc", "bar"]
    for number, masks in enumerate(truths, 1):
        assert np.array_equal(
            Image.open(Path("out", coco.imgs[number]["file_name"])), Image.open(f"in/{number - 1}.png")
        )
        whole, *parts = coco.loadAnns(coco.getAnnIds(number))
        assert whole["keypoints"] == pytest.approx(
            [*middle(masks["disc"]), 2, *middle(masks["bar"]), 2], abs=1.5
        )
        assert len(parts) == 5
        [mask] = [
            coco.annToMask(each) > 0
            for each in coco.loadAnns(coco.getAnnIds(number, coco.getCatIds(["../wedge"])))
        ]
        assert (mask & masks["wedge"]).sum() / (mask | masks["wedge"]).sum() > 0.75
    assert len(list(Path(f"out/parts/{wedge}-_wedge").iterdir())) == 3
    assert len({Image.open(path).size for path in Path("out/aligned/1").iterdir()}) == 1


def test_aligned_crops_undo_a_shift_and_a_tilt(robots, tmp_path, monkeypatch, save):
    monkeypatch.chdir(tmp_path)
    assert main(["fit", str(robots), "-o", "trays.model"]) == 0
    rng = np.random.default_rng(0)
    save(
        tmp_path / "in",
        [scene(rng, jitter=0)[0], scene(rng, shift=(0.06, 0.04), scale=0.9, angle=14, jitter=0)[0]],
    )
    assert run("export", "in", "-o", "out") == 0
    one, other = (
        np.asarray(Image.open(path))[50:170, 45:140].ravel() for path in Path("out/aligned/1").iterdir()
    )
    assert np.corrcoef(one, other)[0, 1] > 0.9


def test_an_export_overwrites_only_when_asked_and_never_its_source(truths, capsys):
    assert run("export", "in", "-o", "out", "--limit", "1") == 0
    before = Path("out/annotations.json").read_bytes()
    assert run("export", "in", "-o", "out") == run("export", "out/images", "-o", "out", "--replace") == 1
    assert "--replace" in capsys.readouterr().err
    assert Path("out/annotations.json").read_bytes() == before
    Path("in/bad.png").write_bytes(b"no picture")
    assert run("export", "in", "-o", "out", "--replace") == 1
    assert len(COCO("out/annotations.json").imgs) == 3


def test_marks_reach_the_csv_and_a_picture_may_be_inside_its_labelme_file(truths, capsys):
    inside = base64.b64encode(Path("in/0.png").read_bytes()).decode()
    Path("0.json").write_text(labelme(truths[0], imagePath="gone.png", imageData=inside))
    assert run("mark", "0.json") == run("mark", "in/0.png", "bar=", "a=b=9.5,8") == 0
    capsys.readouterr()
    assert run("match", "in/0.png", "--csv") == 0
    header, row = (line.split(",") for line in capsys.readouterr().out.splitlines())
    assert header[-5:-1] == ["mark_disc_x", "mark_disc_y", "mark_a=b_x", "mark_a=b_y"]
    assert [*map(float, row[-5:-1])] == pytest.approx([*middle(truths[0]["disc"]), 9.5, 8], abs=0.5)


@pytest.mark.parametrize(
    ("words", "fields", "reason"),
    [
        (["0.json"], {"imageWidth": 368}, "368×128"),
        (["0.json"], {"shapes": []}, "no points"),
        (["0.json"], {"shapes": 3}, "not a LabelMe file"),
        (["0.json", "disc=1,1"], {}, "two points"),
        (["0.json", "--part", "99999=x"], {}, "no part 99999"),
        (["in/0.png", "far=900,1"], {}, "outside"),
        (["in/0.png"], {}, "give some points"),
    ],
)
def test_a_mistake_leaves_the_model_as_it_was(truths, tray_bytes, capsys, words, fields, reason):
    Path("0.json").write_text(labelme(truths[0], **fields))
    assert run("mark", *words) == 1
    assert reason in capsys.readouterr().err
    assert Path("trays.model").read_bytes() == tray_bytes
