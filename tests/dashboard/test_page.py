"""The dashboard as a user has it: a daemon, the command, and Chromium."""

import numpy as np
import pytest
from playwright.sync_api import expect

from benchmarks.solids import solids, turntable
from partwise_clients.dashboard.markup import png_address
from partwise_learner.figures.palette import part_colour
from partwise_learner.images import LazyImage
from scenes import KITE, ROBOT, scenes

SCRIPT = "<img src=x onerror=document.title='hacked'> $$\\pi$$"


def column(page, source, name):
    return page.evaluate(f"Bokeh.documents[0].get_model_by_name('{source}').data.{name}")


def wait_for_curve(page, images):
    data = "Bokeh.documents[0].get_model_by_name('curve 0').data"
    page.wait_for_function(f"{data}.images.at(-1).at(-1) == {images}", timeout=60_000)


def card(page, title):
    return page.locator("section").filter(has=page.get_by_role("heading", name=title))


def rectangle(picture):
    """As a result's box, which counts from a pixel's corner."""
    x, y, *sides = (
        float(picture.locator("rect").get_attribute(key)) for key in ("x", "y", "width", "height")
    )
    return x + 0.5, y + 0.5, *sides


def expect_categories(page, snapshot):
    rows = page.locator(".category")
    expect(rows.locator("h3")).to_have_text([f"Category {each.id}" for each in snapshot.categories])
    for row, category in zip(rows.all(), snapshot.categories, strict=True):
        expect(row).to_contain_text(f"{category.images} images")
        expect(row.locator(".share")).to_contain_text(f"{category.share:.0%}")
        expect(row.locator(".badge")).to_have_text(category.status)
        means = [image.get_attribute("href") for image in row.locator("image").all()]
        assert means == [png_address(category.mean_image)] * (1 + len(snapshot.scales))
        assert rectangle(row) == pytest.approx(category.box, abs=0.01)
        best = category.parts[0]
        drawn = row.locator("figure").first.locator("polygon").first
        assert drawn.get_attribute("points").split() == [f"{x},{y}" for x, y in best.outline]
        assert drawn.get_attribute("color") == part_colour(best.id)


def test_a_part_model_from_empty_to_drifting_and_back_in_time(page, client):
    expect(page.get_by_text("Nothing learned yet")).to_be_visible()
    client.learn_many(scenes(400))
    expect(page.locator(".summary")).to_contain_text("400 images")
    snapshot = client.snapshot()
    expect_categories(page, snapshot)
    wait_for_curve(page, 400)
    assert column(page, "curve 0", "values")[-1][-1] == pytest.approx(snapshot.progress.match_rate)

    latest, no_lamp = card(page, "Latest image"), dict(ROBOT)
    del no_lamp["lamp"]
    faulty = client.match_one(LazyImage("no lamp.png", scenes(1, parts=no_lamp)[0]))
    for shown in (latest, card(page, "Oddest").locator("figure", has_text="no lamp.png")):
        expect(shown).to_contain_text("no lamp.png")
        expect(shown.locator(".odd")).to_have_text("odd")
        expect(shown.locator(".reason")).to_have_text(faulty.reason)
        expect(shown).to_contain_text(f"category {faulty.category}")
        expect(shown).to_contain_text(f"threshold {faulty.threshold:.2f}")
        assert rectangle(shown) == pytest.approx(faulty.box, abs=0.01)

    client.match_one(LazyImage("kite.png", scenes(1, parts=KITE)[0]))
    expect(latest).to_contain_text("no category")
    expect(latest.locator(".reason")).to_contain_text("unlike any kind")
    expect(latest.locator("rect, ellipse")).to_have_count(0)

    client.learn_many(scenes(50, parts=KITE))
    wait_for_curve(page, 450)
    expect(page.locator(".summary")).to_contain_text("450 images · 2 categories")
    expect_categories(page, client.snapshot())
    shades = zip(*(column(page, "shades", name) for name in ("start", "colour")), strict=True)
    assert [start >= 400 for start, colour in shades if colour == "#ef4444"] == [True]

    track = page.locator(".noUi-base")
    track.click(position={"x": track.bounding_box()["width"] * 105 / 450, "y": 3})
    expect(page.get_by_role("heading", name="after 100 images")).to_be_visible()
    expect(page.locator(".category")).to_have_count(1)
    client.learn_many(scenes(10, seed=1))
    expect(page.locator(".summary")).to_contain_text("460 images")
    expect(page.get_by_role("heading", name="after 100 images")).to_be_visible()
    page.get_by_role("button", name="Back to now").click()
    expect(page.get_by_role("heading", name="after")).to_have_count(0)


def test_a_dark_start_gets_advice_a_young_model_no_verdict_and_a_frozen_one_drifts(page, client):
    client.learn_many(np.random.default_rng(0).integers(1, 6, (25, 112, 92), np.uint8))
    expect(page.get_by_role("status")).to_contain_text("too dark. Check the light")
    expect(page.get_by_text("No kind of object has been found")).to_be_visible()

    images, latest = scenes(80), card(page, "Latest image")
    client.learn_many(images[:20])
    expect(page.get_by_role("status")).to_have_count(0)
    expect(page.locator(".category")).to_contain_text("No verdicts")
    expect(latest.locator(".judgement .label")).to_have_text("no verdict")
    expect(latest.locator(".reason")).to_contain_text("a verdict needs 36 different images")

    client.learn_many(images[20:])
    client.freeze()
    expect(page.locator(".summary")).to_contain_text("frozen")
    expect(page.locator(".summary .badge")).to_have_text("learning")
    client.match_many(scenes(30, parts=KITE))
    expect(page.locator(".summary .badge")).to_have_text("drifting")
    expect(page.locator(".summary")).to_contain_text("105 images")


def test_a_views_model_with_hostile_names_through_a_restart_and_deletion(page, daemon):
    pairs = turntable(dict(zip([SCRIPT, "plain"], solids(2).values(), strict=True)), range(0, 360, 60))
    with daemon.client("things", sender=SCRIPT) as client:
        client.create("views")
        client.learn_many(pairs)
        page.get_by_role("combobox").select_option("things")
        expect(page.locator(".object .label")).to_have_text([SCRIPT, "plain"])
        expect(page.locator(".object img")).to_have_count(12)

        client.match_one(LazyImage(f'"{SCRIPT}', pairs[0][0]))
        latest = card(page, "Latest image")
        expect(latest.locator(".judgement .label")).to_have_text(SCRIPT)
        expect(latest).to_contain_text(f"from {SCRIPT}")
        expect(card(page, "Oddest").locator(".source")).to_have_attribute("title", f'"{SCRIPT}')
        assert page.title() == "Partwise"

        daemon.kill()
        expect(page.get_by_role("alert")).to_contain_text("Not live")
        expect(page.locator(".object img")).to_have_count(12)
        daemon.start()
        expect(page.get_by_role("alert")).to_have_count(0)
        client.learn_one(LazyImage("after the restart", pairs[0][0].T), "third")
        expect(page.locator(".object .label")).to_have_text([SCRIPT, "plain", "third"])
        expect(latest).to_contain_text("after the restart")

        client.delete(confirm=True)
        expect(page.get_by_role("combobox")).to_have_value("default")
        expect(page.get_by_text("Nothing learned yet")).to_be_visible()
