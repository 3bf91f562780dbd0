"""`partwise fit` in one process, and `partwise merge`."""

import shutil
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import pytest
from PIL import Image

from partwise_clients.sources import Source
from partwise_learner import Learner, ViewRecognizer, merge
from scenes import KITE, ROBOT, scenes


def saved(path, images, **settings):
    learner = Learner(**settings)
    learner.learn_many(images)
    learner.save(path)
    return learner


@pytest.mark.parametrize("settings", [{"seed": 3}, {"preset": "paper", "starts": 3, "seed": 0}])
def test_fit_the_daemon_and_the_library_give_one_model(partwise, new_daemon, robots, settings):
    flags = [word for name, value in settings.items() for word in (f"--{name}", value)]
    library = saved("library", Source(robots, seed=settings["seed"]), **settings)
    assert library.snapshot().parts and library.categories[0].finder.started == settings.get("starts", 1)
    daemon = new_daemon(*flags).start()
    partwise("feed", robots, "--connect", daemon.endpoint)
    assert "Learned 120 images" in partwise("fit", robots, "--output", "fitted", *flags)
    with daemon.client() as client:
        assert (
            Path("fitted").read_bytes()
            == Learner.from_bytes(client.export()).to_bytes()
            == library.to_bytes()
        )


def test_named_prototypes_start_the_model(partwise, robots):
    prototypes = [robots / "7.png", robots / "9.png"]
    partwise("fit", robots, "--limit", 20, "-o", "fitted", "--preset", "paper", "--prototype", *prototypes)
    library = saved("library", Source(robots, limit=20), preset="paper", prototypes=prototypes)
    assert Path("fitted").read_bytes() == library.to_bytes()


def test_bad_images_are_named_and_the_rest_learned(partwise, save):
    (save(Path("mine"), scenes(10)) / "torn\x1b[2J.png").write_bytes(b"\x89PNG")
    printed = partwise("fit", "mine", "absent.png", "-o", "fitted", "--plot", "fitted.png", status=1)
    assert "torn\\x1b[2J.png" in printed and "absent.png" in printed and "2 failed" in printed
    assert Learner.load("fitted").images == 10 and Image.open("fitted.png").format == "PNG"


def test_fit_and_feed_say_why_a_stream_teaches_nothing(partwise, save, daemon, robots):
    dark = save(Path("dark"), [image // 40 for image in scenes(50)])
    for command in (
        ["fit", "-o", "one"],
        ["fit", "-o", "two", "--workers", 2],
        ["feed", "--connect", daemon.endpoint],
    ):
        assert partwise(*command, dark).count("too dark") == 1
    assert "too dark" not in partwise("feed", robots, "--connect", daemon.endpoint)


def test_a_live_source_gets_its_advice_meanwhile(partwise, save):
    pictures = [image // 40 for image in scenes(25)]
    save(Path("belt"), pictures)
    fit = partwise.start("fit", "belt", "--follow", "-o", "live.model")
    with ThreadPoolExecutor(1) as pool:
        advised = pool.submit(lambda: any("too dark" in line for line in fit.stderr))
        for number in range(600):
            Image.fromarray(pictures[0]).save(f"belt/later-{number}.png")
            if wait([advised], 0.5).done:
                break
        fit.kill()
        assert advised.result() and number < 599
    fit.communicate()


def test_views_are_learned_with_their_labels(partwise, save):
    for name, parts in (("robot", ROBOT), ("kite", KITE)):
        save(Path("things", name), scenes(6, parts=parts))
    partwise("fit", "things", "--kind", "views", "--label-from-folder", "-o", "views")
    assert ViewRecognizer.load("views").predict_one(scenes(1, seed=5, parts=KITE)[0]) == "kite"


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (["-o", "precious"], "--replace"),
        (["-o", ".", "--replace"], "not a file"),
        (["-o", "nowhere/new"], "folder is missing"),
        (["-o", "precious", "--replace", "--plot", "precious"], "same file"),
        (["-o", "precious", "--replace", "--limit", 0], "nothing was written"),
        (["-o", "new", "--plot", "precious"], "may be a model"),
        (["-o", "new", "--kind", "views"], "--label"),
        (["-o", "new", "--label", "robot", "--workers", 2], "cannot be merged"),
        (["-o", "new", "--workers", 0], "--workers"),
        (["-o", "new", "--set", "rho=7"], "rho"),
    ],
)
def test_a_refusal_changes_no_file(partwise, robots, tmp_path, arguments, reason):
    Path("precious").write_text("weeks of learning")
    assert reason in partwise("fit", robots, *arguments, status=1)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"precious": "weeks of learning"}


def follow(partwise, save):
    """A `fit` of a live source that has learned five images, as its word on the bad sixth shows."""
    save(Path("belt"), [*scenes(5), *scenes(1, shape=(8, 8))])
    fit = partwise.start("fit", "belt", "--follow", "--in-order", "--crop", "9,9,80,90", "-o", "live.model")
    assert any("5.png: the crop" in line for line in fit.stderr)
    return fit


def test_ctrl_c_saves_a_live_source_even_if_nobody_reads_on(partwise, save):
    fit = follow(partwise, save)
    fit.stdout.close()
    partwise.press_ctrl_c(fit)
    fit.wait(60)
    fit.stderr.close()
    library = saved("library", Source("belt", shuffle=False, crop=(9, 9, 80, 90), limit=5))
    assert Path("live.model").read_bytes() == library.to_bytes()


def test_a_file_that_appears_meanwhile_is_kept_and_so_is_the_model(partwise, save):
    fit = follow(partwise, save)
    Path("live.model").write_text("another run's")
    fit.terminate()
    printed = partwise.finish(fit, status=1)
    [spare] = Path().glob("live-*.model")
    assert spare.name in printed and Learner.load(spare).images == 5
    assert Path("live.model").read_text() == "another run's"


def test_merge_adds_up_and_overwrites_only_when_told(partwise):
    sites = [saved("a", scenes(70)), saved("b", scenes(60, seed=1))]
    assert "--replace" in partwise("merge", "a", "b", "-o", "a", status=1)
    assert Path("a").read_bytes() == sites[0].to_bytes()
    assert "after 130 images" in partwise("merge", "a", "b", "-o", "a", "--replace")
    assert Path("a").read_bytes() == merge(sites).to_bytes()


def test_merge_keeps_different_kinds_as_categories(partwise):
    saved("a", scenes(70)), saved("b", scenes(60, parts=KITE))
    partwise("merge", "a", "b", "-o", "both")
    matches = Learner.load("both").match_many([*scenes(3, seed=9), *scenes(3, seed=9, parts=KITE)])
    assert [match.category for match in matches] == [1, 1, 1, 2, 2, 2]


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda: shutil.copy("a", "b"), "count twice"),
        (lambda: saved("b", scenes(3), preset="paper"), "differ in preset"),
        (lambda: ViewRecognizer().save("b"), "b: this is a views model"),
    ],
)
def test_merge_says_why_models_do_not_fit(partwise, make, reason):
    saved("a", scenes(3))
    make()
    assert reason in partwise("merge", "a", "b", "-o", "c", status=1)
    assert not Path("c").exists()
