"""What `match`, `evaluate` and the commands that show a model say of verdicts, objects and categories."""

import csv
import json
import re
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from matplotlib.colors import same_color
from PIL import Image
from rich.console import Console

from partwise_clients.cli.finding import objects_in
from partwise_clients.cli.live_view import _View
from partwise_clients.cli.main import main
from partwise_clients.cli.match_plot import PLOTTED, Oddest
from partwise_learner import Learner, ViewRecognizer
from partwise_learner.evaluation import evaluate
from partwise_learner.figures.heat import FLAW_COLOUR
from partwise_learner.figures.history import draw_history
from partwise_learner.figures.parts import draw_snapshot
from partwise_learner.images import LazyImage
from scenes import KITE, ROBOT, scenes, smooth_noise

ROBOTS, KITES = scenes(130), scenes(90, seed=1, parts=KITE)
BOTH = ROBOTS[:120] + KITES[:80]
NO_SLOT = scenes(4, seed=2, parts={name: part for name, part in ROBOT.items() if name != "slot"})


def learned(images):
    learner = Learner()
    learner.learn_many(images)
    return learner


@pytest.fixture(scope="module")
def models():
    return {"robots": learned(ROBOTS[:120]), "both": learned(BOTH), "young": learned(ROBOTS[:20])}


@pytest.fixture(autouse=True)
def run(models, tmp_path, monkeypatch, capsys):
    """Runs a command in this process, in a folder that holds the models."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PARTWISE_CONNECT", f"ipc://{tmp_path}/nobody")
    for name, model in models.items():
        model.save(name)

    def command(*arguments, status=0):
        outcome, printed = main(list(map(str, arguments))), capsys.readouterr()
        assert outcome == status, printed.err
        return printed

    return command


def rows(printed):
    return list(csv.DictReader(printed.out.splitlines()))


def lines(printed):
    return [json.loads(line) for line in printed.out.splitlines()]


def ground(*placed, shape=(200, 420)):
    """Pictures on a plain ground, each with its top left corner at (x, y), and cut off at the sides."""
    picture = Image.new("L", shape[::-1], 102)
    for image, x, y in placed:
        picture.paste(Image.fromarray(image), (x, y))
    noise = np.random.default_rng([abs(x) for _, x, _ in placed]).normal(0, 2, shape)
    return (np.asarray(picture) + noise).clip(0, 255).astype(np.uint8)


def centres(matches):
    return np.array(sorted((match["pose"]["x"], match["pose"]["y"]) for match in matches))


def test_every_format_shows_the_whole_verdict(run, models, save):
    save(Path("new"), [ROBOTS[125], KITES[85], NO_SLOT[0]])
    expected = models["both"].match_many(sorted(Path("new").iterdir()))
    assert {match.category for match in expected} == {1, 2} and expected[2].typical is False
    text, table = run("match", "new", "--file", "both"), rows(run("match", "new", "--file", "both", "--csv"))
    for match, line, row in zip(expected, text.out.splitlines(), table, strict=True):
        assert (
            f"threshold {match.threshold:.3f}; category {match.category}, box {round(match.box[0])}," in line
        )
        assert f"confidence {match.confidence:.2f}" in line and (match.reason or "typical") in line
        assert (row["reason"], row["category"]) == (match.reason or "", str(match.category))
        numbers = ["threshold", "confidence", "box_x", "box_y", "box_width", "box_height"]
        assert [float(row[name]) for name in numbers] == pytest.approx(
            [match.threshold, match.confidence, *match.box], abs=1e-3
        )
        filled = {name for name, value in row.items() if name.endswith("_found") and value}
        assert filled == {f"part{part.id}_found" for part in match.parts} != set()


def test_unexpected_regions_are_listed_like_the_other_faults(run, save):
    save(Path("new"), [ROBOTS[125], *scenes(1, parts=ROBOT | {"blot": (0.68, 0.56, 0.08, 0.06, 0.0)})])
    good, blotted = rows(run("match", "new", "--file", "robots", "--csv"))
    assert (good["unexpected"], good["unexpected_count"]) == ("", "0")
    places = np.array(re.findall(r"\((\d+), (\d+)\)", blotted["unexpected"]), int)
    assert len(places) == int(blotted["unexpected_count"])
    assert np.linalg.norm(places - (0.68 * 92, 0.56 * 112), axis=1).min() < 6


def test_no_verdict_is_not_called_odd(run, save):
    printed = run("match", save(Path("new"), KITES[:2]), "--file", "young")
    assert printed.out.count("no verdict (a verdict needs 36") == 2 and "ODD" not in printed.out
    assert printed.err == "Matched 2 images; 2 with no verdict.\n"


def test_find_gives_each_object_and_says_when_there_is_none(run, save, client, daemon):
    save(Path("new"), [ground((ROBOTS[125], 30, 20), (ROBOTS[126], 280, 70)), ground()])
    find = "match", "new", "--find", "--file", "robots"
    *found, nothing = lines(run(*find, "--json", "--plot", "found.png"))
    assert centres(found) == pytest.approx(np.array([(76, 76), (326, 126)]), abs=6)
    assert nothing == {"kind": "nothing", "source": "new/1.png", "reason": "no object is found"}
    assert run(*find).out.endswith("new/1.png: no object is found\n")
    assert run(*find).err.startswith("Found 2 objects in 2 images")
    assert [bool(row["score"]) for row in rows(run(*find, "--csv"))] == [True, True, False]
    right, _ = lines(run(*find, "--json", "--crop", "220,30,200,170"))
    assert centres([right]) == pytest.approx(np.array([(326, 126)]), abs=6)

    client.learn_many(ROBOTS[:120])
    assert lines(run("match", "new", "--find", "--json", "--connect", daemon.endpoint)) == [*found, nothing]


def test_find_on_a_belt_answers_once_for_each_item_even_a_foreign_one(run, save):
    items = [ROBOTS[125], KITES[0], ROBOTS[126]]
    frames = [
        ground(*((item, x - 170 * n, 44) for n, item in enumerate(items))) for x in range(-120, 780, 15)
    ]
    matches = lines(
        run("match", save(Path("belt"), frames), "--find", "--objects", "--file", "robots", "--json")
    )
    assert [match["category"] for match in matches] == [1, None, 1] and matches[1]["typical"] is False
    for n in (0, 2):
        left = -120 + 15 * int(Path(matches[n]["source"]).stem) - 170 * n
        assert centres([matches[n]]) == pytest.approx(np.array([(left + 46, 100)]), abs=6)


def test_an_items_crop_answers_for_those_that_touch_it_but_not_for_a_neighbour(models):
    pair, learner = ground((ROBOTS[125], 100, 40), (ROBOTS[126], 192, 40)), models["robots"]
    assert len(objects_in(LazyImage(None, pair, box=(85, 25, 214, 142)), learner, True)) == 2
    crop = LazyImage(None, pair, box=(35, 25, 220, 142))
    assert len(learner.find(crop)) == 2
    assert [match.pose.x for match in objects_in(crop, learner, True)] == [pytest.approx(146, abs=6)]


def test_find_needs_a_kind_of_object(run):
    ViewRecognizer().save("views")
    learned(smooth_noise(3)).save("noise")
    assert "views model" in run("match", "a.png", "--find", "--file", "views", status=1).err
    assert "nothing to find" in run("match", "a.png", "--find", "--file", "noise", status=1).err


def test_the_plot_keeps_the_oddest_pictures_with_all_their_crops_on_one_panel(models):
    oddest, learner = Oddest(), models["robots"]
    pair = ground((NO_SLOT[0], 30, 20), (ROBOTS[126], 280, 70))
    for box in (30, 20, 92, 112), (280, 70, 92, 112):
        oddest.add(crop := LazyImage("pair", pair, box=box), [learner.match_one(crop)])
    for image in ROBOTS[:20]:
        oddest.add(LazyImage("good", image), [learner.match_one(image)])
    panels = oddest.draw().axes
    assert [panel.get_title() for panel in panels] == ["pair"] + ["good"] * (PLOTTED - 1)
    boxes = [patch for patch in panels[0].patches if type(patch).__name__ == "Rectangle"]
    assert sum(not same_color(box.get_edgecolor(), FLAW_COLOUR) for box in boxes) == 2
    assert "1. odd: part" in panels[0].texts[-1].get_text()


def labelled(save, root, good="good"):
    save(root / "train" / "good", ROBOTS[:2])
    save(root / "test" / good, ROBOTS[120:])
    save(root / "test" / "no slot", NO_SLOT)
    save(root / "test" / "kite", [*KITES[:29], ROBOTS[0]])
    for masks in "ground_truth/kite", "test/masks", "test/kite/masks", "test/.thumbnails":
        save(root / masks, KITES[:1])
    Image.fromarray(KITES[0]).save(root / "test" / "kite" / "0_mask.png")
    return root


@pytest.mark.parametrize(("good", "folder"), [("good", "set"), ("Normal", "set/test")])
def test_evaluate_gives_the_librarys_figures_in_either_layout(run, models, save, good, folder):
    labelled(save, Path("set"), good)
    match = models["robots"].match_many
    expected = evaluate(
        match(ROBOTS[120:]), {"kite": match([*KITES[:29], ROBOTS[0]]), "no slot": match(NO_SLOT)}
    )
    [result] = lines(run("evaluate", folder, "--file", "robots", "--json"))
    for name in "auroc", "hits", "false_alarms", "good", "faults", "rates":
        assert result[name] == expected.to_dict()[name]
    assert [miss["match"]["source"] for miss in result["worst_misses"]] == ["set/test/kite/29.png"]
    text = run("evaluate", folder, "--file", "robots", "--plot", "out.png").out
    assert "Hits: 33 of 34 odd images" in text and "set/test/kite/29.png" in text
    assert np.ptp(Image.open("out.png").convert("L")) > 200


def test_evaluate_leaves_no_trace_in_a_frozen_daemon(run, save, client, daemon):
    client.learn_many(ROBOTS[:120])
    client.freeze()
    with client.verdicts() as verdicts:
        assert (
            "Hits: 33 of 34" in run("evaluate", labelled(save, Path("set")), "--connect", daemon.endpoint).out
        )
        assert verdicts.receive(0.3) is None and not client.snapshot().drifting
        client.match_many(KITES[:29])  # as the line would
        assert verdicts.receive(30) and client.snapshot().drifting


def test_evaluate_owns_up_to_what_it_could_not_judge(run, save):
    (labelled(save, Path("set")) / "test" / "kite" / "cut.png").write_bytes(b"\x89PNG")
    printed = run("evaluate", "set", "--file", "young", "--plot", "out.png", status=1)
    assert "No AUROC" in printed.out and "No verdict on 44 images: a verdict needs 36" in printed.out
    assert "Left out: 1 image" in printed.out and "cut.png" in printed.err


def test_evaluate_names_what_a_folder_lacks(run, save):
    labelled(save, Path("set"))
    assert "no folder of good images" in run("evaluate", "set/ground_truth", status=1).err
    assert "each kind of fault" in run("evaluate", "set/train", status=1).err
    assert "No such file" in run("evaluate", "nowhere", status=1).err


def test_model_history_and_compare_show_categories(run, client, daemon, monkeypatch):
    monkeypatch.setenv("PARTWISE_CONNECT", daemon.endpoint)
    client.learn_many(ROBOTS[:120])
    assert not any("categor" in run(*command).out for command in (["model"], ["history"], ["compare", 50]))
    client.learn_many(KITES[:60])
    snapshot, text = client.snapshot(), run("model").out
    assert text.startswith("2 categories after 180 images")
    for category, block in zip(snapshot.categories, text.split("\n\n")[1:], strict=True):
        heading, _, *parts = block.splitlines()
        assert heading.startswith(f"Category {category.id}, share {category.share:.0%}")
        assert [int(row.split()[0]) for row in parts] == [part.id for part in category.parts]
    first, second = (f"{category.share:.0%}" for category in snapshot.categories)
    assert run("history").out.rstrip().endswith(f"1: {first}, 2: {second}")
    assert draw_history(client.history()).axes[-1].get_title() == "share of each category"
    assert re.search(rf"\n +2 +- +{second}, ", run("compare", 120).out)
    for category, band in zip(snapshot.categories, draw_snapshot(snapshot).subfigs, strict=True):
        assert np.array_equal(band.axes[0].images[0].get_array(), category.mean_image)


@pytest.mark.parametrize("height", [24, 50])
def test_watch_fits_categories_and_reasons_on_the_screen(models, capsys, height):
    view, terminal = _View("line", []), Console(width=80, height=height)
    view.add_snapshot(models["both"].snapshot())
    for match in models["both"].match_many(smooth_noise(4)):
        view.add_verdict(SimpleNamespace(time=0, sender="belt", match=match))
    terminal.print(view.render(True, terminal))
    screen = capsys.readouterr().out
    assert len(screen.splitlines()) < height and screen.count("odd: it is unlike") == 4
    assert "2 categories" in screen and ("turnover" in screen) == (height == 50)


def test_advice_is_shown_when_a_stream_teaches_nothing(run, client, daemon, monkeypatch):
    monkeypatch.setenv("PARTWISE_CONNECT", daemon.endpoint)
    client.learn_many([np.zeros((50, 50))] * 25)
    for command in ["model", "--plot", "out.png"], ["history"], ["compare", 0]:
        assert "The pictures are blank" in run(*command).out
    assert "blank" in draw_snapshot(client.snapshot()).get_supxlabel()
