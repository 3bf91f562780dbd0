"""Models as a user sees them: a daemon, the command, and Chromium."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from playwright.sync_api import expect

from benchmarks.solids import solids, turntable
from partwise_clients.dashboard.charts import number
from partwise_clients.dashboard.pictures import png_address
from partwise_learner.figures.palette import part_colour
from partwise_learner.images import LazyImage
from partwise_learner.views.points import Points
from scenes import KITE, ROBOT, part_at, scenes

SCRIPT = "<img src=x onerror=document.title='hacked'> {{ 7 * 7 }}"


def corners(polygon):
    """They count from a pixel's corner, as a result's box does."""
    return np.array([point.split(",") for point in polygon.get_attribute("points").split()], float)


def object_box(picture):
    points = corners(picture.locator("polygon.object"))
    return *points.min(axis=0), *np.ptp(points, axis=0)


def click_slider(page, share):
    slider = page.get_by_role("slider")
    slider.click(position={"x": max(share * slider.bounding_box()["width"], 1), "y": 12})


def expect_categories(page, snapshot):
    rows = page.locator(".category")
    expect(rows.locator("h3")).to_have_text([f"Category {each.id}" for each in snapshot.categories])
    for row, category in zip(rows.all(), snapshot.categories, strict=True):
        expect(row).to_contain_text(f"{category.images} images")
        expect(row.locator(".share")).to_contain_text(f"{category.share:.0%}")
        expect(row.locator(".badge")).to_have_text(category.status)
        means = [image.get_attribute("href") for image in row.locator("image").all()]
        scales = {part.scale for part in category.parts if not part.whole}
        assert means == [png_address(category.mean_image)] * (1 + len(scales))
        assert object_box(row) == pytest.approx(category.box, abs=0.11)
        best = category.parts[0]
        drawn = row.locator("figure").first.locator("polygon", has_text=re.compile(rf"part {best.id}\b"))
        assert corners(drawn) - 0.5 == pytest.approx(np.array(best.outline), abs=0.06)
        assert drawn.get_attribute("stroke") == part_colour(best.id)


def test_a_part_model_from_empty_to_drifting_and_back_in_time(page, client, open_tab):
    expect(page.get_by_text("Nothing learned yet")).to_be_visible()
    client.learn_many(scenes(400))
    expect(page.locator(".summary")).to_contain_text("400 images")
    snapshot = client.snapshot()
    expect_categories(page, snapshot)
    figures = [number(value) for value in snapshot.progress.to_dict().values()]
    expect(page.locator("#convergence figcaption b")).to_have_text(figures)

    lamp = snapshot.parts[part_at(snapshot, "lamp")].id
    page.get_by_text("List the").click()
    client.name_part(lamp, "<b>lamp")
    expect(page.locator(".panels .labels text", has_text=f"{lamp} (<b>lamp)").first).to_be_visible()
    expect(page.get_by_role("cell", name=f"{lamp} (<b>lamp)")).to_be_visible()

    latest = page.locator("#latest")
    no_lamp = {name: part for name, part in ROBOT.items() if name != "lamp"}
    faulty = client.match_one(LazyImage("no lamp.png", scenes(1, parts=no_lamp)[0]))
    for shown in (latest, page.locator("#oddest li", has_text="no lamp.png")):
        expect(shown).to_contain_text("no lamp.png")
        expect(shown.locator(".odd")).to_have_text("odd")
        expect(shown.locator(".reason")).to_have_text(faulty.reason)
        expect(shown).to_contain_text(f"threshold {faulty.threshold:.2f}, category {faulty.category}")
        expect(shown.locator("polygon.missing")).to_have_count(len(faulty.missing))
        gap = next(part for part in faulty.parts if part.id == lamp)
        drawn = shown.locator("polygon.missing", has_text=f"part {lamp} ")
        assert corners(drawn) - 0.5 == pytest.approx(np.array(gap.outline), abs=0.06)
        assert object_box(shown) == pytest.approx(faulty.box, abs=0.11)

    client.match_one(LazyImage("kite.png", scenes(1, parts=KITE)[0]))
    expect(latest).to_contain_text("no category")
    expect(latest.locator(".reason")).to_contain_text("unlike any kind")
    expect(latest.locator("polygon")).to_have_count(0)

    client.learn_many(scenes(50, parts=KITE))
    expect(page.locator(".summary")).to_contain_text("450 images · 2 categories")
    expect_categories(page, client.snapshot())
    drift = page.locator("#convergence .chart").first.locator("rect.drifting")
    assert 10 + 4.4 * float(drift.get_attribute("x")) > 399.9

    click_slider(page, 10 / 45)
    expect(page.locator("output")).to_have_text("after 100 images")
    client.learn_many(scenes(10, seed=1))
    expect(page.locator(".summary")).to_contain_text("460 images")
    page.reload()
    for tab in (page, open_tab(page.url)):
        expect(tab.locator("output")).to_have_text("after 100 images")
        expect_categories(tab, client.snapshot(at=100))
    page.get_by_role("slider").press("ArrowRight")
    expect(page.locator("output")).to_have_text("after 110 images")
    page.get_by_role("link", name="Back to now").click()
    expect(page.locator("output")).to_have_text("now, after 460 images")


def test_a_dark_start_gets_advice_a_young_model_no_verdict_and_a_frozen_one_drifts(page, client):
    client.learn_many(np.random.default_rng(0).integers(1, 6, (25, 112, 92), np.uint8))
    expect(page.locator(".advice")).to_contain_text("too dark. Check the light")
    expect(page.get_by_text("No kind of object has been found")).to_be_visible()

    images, latest = scenes(80), page.locator("#latest")
    client.learn_many(images[:20])
    expect(page.locator(".advice")).to_have_count(0)
    expect(page.locator(".category")).to_contain_text("No verdicts")
    expect(page.locator("#uncalibrated")).to_be_visible()
    expect(page.locator("#verdicts .chart", has_text="Scores against")).to_have_count(0)
    expect(latest.locator(".judgement b")).to_have_text("no verdict")
    expect(latest.locator(".reason")).to_contain_text("a verdict needs 36 different images")

    client.learn_many(images[20:])
    client.freeze()
    expect(page.locator(".summary .badge")).to_have_text(["frozen"])
    expect(page.locator(".category .badge")).to_have_text(["frozen"])
    assert "learning" not in page.locator(".models").first.text_content()
    client.match_many(scenes(30, parts=KITE))
    expect(page.locator(".summary .badge")).to_have_text(["drifting", "frozen"])
    expect(page.locator(".summary")).to_contain_text("105 images")


def test_a_views_model_with_markup_in_its_names(page, daemon):
    pairs = turntable(dict(zip([SCRIPT, "plain"], solids(2).values(), strict=True)), range(0, 360, 60))
    with daemon.client("things", sender=SCRIPT) as client:
        client.create("views")
        client.learn_many(pairs)
        page.locator(".picker summary").click()
        page.locator(".picker").get_by_role("link", name="things").click()
        expect(page.locator(".object b")).to_have_text([SCRIPT, "plain"])
        expect(page.locator(".object img")).to_have_count(12)
        expect(page.locator("#convergence figcaption").nth(2)).to_have_text("Views kept 12")

        match = client.match_one(LazyImage(f'"{SCRIPT}', pairs[0][0]))
        latest = page.locator("#latest")
        expect(latest.locator(".judgement b")).to_have_text(SCRIPT)
        expect(latest.locator(".score .text")).to_have_text(list(match.scores))
        expect(latest).to_contain_text(f"from {SCRIPT}")
        page.locator("#oddest a").click()
        expect(page.locator("#opened .source")).to_have_text(f'"{SCRIPT}')
        expect(page.locator("#usual b")).to_have_text(SCRIPT)
        expect(page.locator("#usual img")).to_have_count(6)

        assert client.match_one(LazyImage("a robot", scenes(1)[0])).label is None
        page.get_by_role("link", name="Back to the list").click()
        page.locator("#rejects a", has_text="a robot").click()
        expect(page.locator("#opened .odd")).to_have_text("unknown")
        assert page.title() == "things · Partwise"


def test_sets_of_points_have_verdicts_without_pictures(daemon, dashboard, open_tab):
    known, other = (Points(xy) for xy in np.random.default_rng(0).uniform(0, 100, (2, 30, 2)))
    with daemon.client("dots") as client:
        client.create("views")
        client.learn_one(known, "dots")
        page = open_tab(f"{dashboard.address}?model=dots")
        assert client.match_one(other).label is None
    expect(page.locator("#latest")).to_contain_text("A set of points")
    expect(page.locator("#rejects img")).not_to_have_js_property("naturalWidth", 0)
    page.locator("#rejects li a").click()
    expect(page.locator("#image")).to_contain_text("A set of points")


def test_an_empty_model_points_to_one_that_is_being_fed(page, daemon, dashboard, open_tab):
    with daemon.client("faces") as client:
        client.learn_many(scenes(10))
    page.locator("main").get_by_role("link", name="faces").click()
    for tab in (page, open_tab(dashboard.address)):
        expect(tab).to_have_url(f"{dashboard.address}?model=faces")
        expect(tab.locator(".summary")).to_contain_text("10 images")


def test_a_deleted_model_gets_a_message_and_shows_when_it_is_made_again(daemon, dashboard, open_tab):
    with daemon.client("line") as client:
        client.learn_many(scenes(10))
        page = open_tab(f"{dashboard.address}?model=line")
        client.delete(confirm=True)
        expect(page.get_by_role("heading", name="No model is named line")).to_be_visible()
        expect(page.locator(".badge")).to_have_count(0)
        assert page.url.endswith("?model=line")
        client.learn_many(scenes(3))
        expect(page.locator(".summary")).to_contain_text("3 images")


def test_an_imported_model_has_its_figures_and_a_past_that_starts_at_the_import(page, client, robot_model):
    client.import_model(robot_model)
    expect(page.get_by_text("Its past starts at image 100")).to_be_visible()
    assert len(client.history()) == 1
    figures = [number(value) for value in client.snapshot().progress.to_dict().values()]
    expect(page.locator("#convergence figcaption b")).to_have_text(figures)
    expect(page.locator("#convergence path.dots.overall")).to_have_count(4)
    expect(page.locator("#uncalibrated")).to_have_count(0)

    client.learn_many(scenes(30, seed=1))
    expect(page.locator("output")).to_have_text("now, after 130 images")
    click_slider(page, 0)
    expect(page.locator("output")).to_have_text("after 100 images")
    page.goto(page.url.replace("at=100", "at=7"))
    expect(page.locator("output")).to_have_text("after 100 images")
    client.match_one(LazyImage("still live", scenes(1)[0]))
    expect(page.locator("#latest")).to_contain_text("still live")
    expect(page.get_by_role("alert")).to_have_count(0)


def test_during_a_feed_the_count_is_that_of_the_model_shown(page, client):
    images, done = scenes(200), threading.Event()
    client.learn_many(images[:100])

    def feed():
        for image in images[100:]:
            client.learn_one(image)
            if done.wait(0.1):
                break

    with ThreadPoolExecutor(1) as pool:
        feeding = pool.submit(feed)
        for share in (0.3, 0.6, 0.2, 0.5):
            before = page.url
            click_slider(page, share)
            expect(page).not_to_have_url(before)
            at = page.url.partition("at=")[2]
            expect(page.locator("output")).to_have_text(f"after {at} images")
            expect(page.locator(".category .facts")).to_contain_text(f" {at} images")
        box = page.get_by_role("slider").bounding_box()
        page.mouse.down()
        page.mouse.move(box["x"] - 5, box["y"] + 12, steps=30)
        expect(page.locator("output")).to_have_text("after 0 images")
        page.mouse.move(box["x"] + box["width"] + 5, box["y"] + 12, steps=30)
        page.mouse.up()
        expect(page.locator("output")).to_contain_text("now")
        assert "at=" not in page.url
        done.set()
        feeding.result()
