"""The dashboard as a user has it: a daemon, the command, and Chromium."""

import pytest
from playwright.sync_api import expect

from benchmarks.solids import solids, turntable
from partwise_learner.images import LazyImage
from scenes import KITE, scenes

SCRIPT = "<img src=x onerror=document.title='hacked'> $$\\pi$$"


def column(page, source, name):
    return page.evaluate(f"Bokeh.documents[0].get_model_by_name('{source}').data.{name}")


def wait_for_curve(page, images):
    data = "Bokeh.documents[0].get_model_by_name('curve 0').data"
    page.wait_for_function(f"{data}.images.at(-1).at(-1) == {images}", timeout=60_000)


def card(page, title):
    return page.locator("section").filter(has=page.get_by_role("heading", name=title))


def test_a_part_model_from_empty_to_drifting_and_back_in_time(page, client):
    expect(page.get_by_text("Nothing learned yet")).to_be_visible()
    client.learn_many(scenes(400))
    expect(page.locator(".summary")).to_contain_text("400 images")
    snapshot = client.snapshot()
    panels = page.locator(".scales figure")
    expect(panels.locator("image")).to_have_count(len(snapshot.scales))
    best = snapshot.parts[0]
    drawn = panels.nth(best.scale).locator("ellipse").first
    assert drawn.get_attribute("transform").startswith(f"translate({best.x:.2f} {best.y:.2f})")
    wait_for_curve(page, 400)
    assert column(page, "curve 0", "values")[-1][-1] == pytest.approx(snapshot.progress.match_rate)

    client.match_one(LazyImage("kite.png", scenes(1, parts=KITE)[0]))
    expect(card(page, "Latest image")).to_contain_text("kite.png")
    expect(card(page, "Latest image").locator(".odd")).to_have_text("odd")
    expect(card(page, "Oddest").locator("figure").first).to_contain_text("kite.png")

    client.learn_many(scenes(50, parts=KITE))
    wait_for_curve(page, 450)
    shades = zip(*(column(page, "shades", name) for name in ("start", "colour")), strict=True)
    assert [start >= 400 for start, colour in shades if colour == "#ef4444"] == [True]

    track = page.locator(".noUi-base")
    track.click(position={"x": track.bounding_box()["width"] * 105 / 450, "y": 3})
    expect(page.get_by_role("heading", name="after 100 images")).to_be_visible()
    client.learn_many(scenes(10))
    expect(page.locator(".summary")).to_contain_text("460 images")
    expect(page.get_by_role("heading", name="after 100 images")).to_be_visible()
    page.get_by_role("button", name="Back to now").click()
    expect(page.get_by_role("heading", name="after")).to_have_count(0)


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
