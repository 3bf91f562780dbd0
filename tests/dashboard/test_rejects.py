"""The daemon's record, as an operator works with it in Chromium."""

import numpy as np
import pytest
from playwright.sync_api import expect

from partwise_clients.dashboard.pages import REJECTS_A_PAGE
from partwise_learner import Learner
from partwise_learner.images import LazyImage
from scenes import ROBOT, dropped, on_ground, scenes

SPOTTED = ROBOT | {"spot": (0.66, 0.58, 0.04, 0.035, 0.0)}
PHONE = {"viewport": {"width": 390, "height": 800}, "is_mobile": True, "has_touch": True}

# Elements that stick out of the screen, or whose text is cut off or too small to read.
ILLEGIBLE = """() => [...document.querySelectorAll("body *:not(svg *)")].filter((element) => {
    const box = element.getBoundingClientRect(), style = getComputedStyle(element);
    const cut = style.overflowX !== "visible" && element.scrollWidth > element.clientWidth + 1;
    const outside = box.left < 0 || box.right > screen.width;
    return element.checkVisibility() && (outside || cut || parseFloat(style.fontSize) < 11);
}).map((element) => element.outerHTML.slice(0, 200))"""


def match_faulty(client, names):
    images = scenes(len(names), seed=5, parts=SPOTTED)
    matches = client.match_many(map(LazyImage, names, images))
    assert [match.typical for match in matches] == [False] * len(names)
    return matches


def test_a_page_opened_afterwards_counts_pages_and_opens_every_reject(client, dashboard, open_tab):
    client.learn_many(scenes(100))
    client.freeze()
    good = sum(match.typical for match in client.match_many(scenes(20, seed=1)))
    names = [f"/line/faulty/{number}.png" for number in range(30)]
    matches = match_faulty(client, names)
    odd, newest_first = 50 - good, names[::-1]

    page = open_tab(dashboard.address)
    tiles, sources = page.locator(".tiles dd"), page.locator("#rejects .source")
    assert sum(map(int, tiles.all_inner_texts()[1:])) == 150
    expect(page.locator("#uncalibrated")).to_have_count(0)
    page.get_by_role("link", name="Matched", exact=True).click()
    expect(tiles).to_have_text([f"{odd / 50:.1%}", str(odd), str(good), "0"])
    expect(page.locator("#rejects h2")).to_contain_text(f"{odd} kept")
    expect(page.locator("#verdicts path.threshold").first).to_be_attached()
    expect(sources).to_have_text(newest_first[:REJECTS_A_PAGE])
    assert page.locator("#rejects img").evaluate_all("all => all.every((image) => image.naturalWidth)")

    page.get_by_role("link", name="›").click()
    match_faulty(client, ["later.png"])
    expect(tiles.nth(1)).to_have_text(str(odd + 1))
    expect(sources).to_have_text(newest_first[REJECTS_A_PAGE : 2 * REJECTS_A_PAGE])

    sources.first.click()
    page.reload()
    match = matches[-1 - REJECTS_A_PAGE]
    expect(page.locator(".source")).to_have_text(match.source)
    expect(page.locator(".reason")).to_have_text(match.reason)
    expect(page.locator("#image polygon.flaw")).to_have_count(len(match.flaws))
    expect(page.locator("#usual")).to_contain_text(f"The usual look of category {match.category}")
    assert page.locator("#image .picture").bounding_box()["height"] > 400
    expect(page.locator("#image .heat")).to_be_visible()
    page.get_by_label("Show heat and marks").uncheck()
    expect(page.locator("#image .heat")).to_be_hidden()
    for step, offset in (("Newer", -1), ("Older", 0), ("Older", 1)):
        page.get_by_role("link", name=step).click()
        expect(page.locator(".source")).to_have_text(newest_first[REJECTS_A_PAGE + offset])
    page.get_by_role("link", name="Back to the list").click()
    expect(sources.first).to_have_text(match.source)

    page.get_by_role("link", name="Show new ones").click()
    page.get_by_role("link", name="Hold still").click()
    match_faulty(client, ["last.png"])
    expect(tiles.nth(1)).to_have_text(str(odd + 2))
    expect(sources.first).to_have_text("later.png")

    bar = page.locator("#verdicts .chart").first.locator("a").last
    odd_in_bar = bar.text_content().split("; ")[1].split()[0]
    bar.click()
    expect(page.locator(".stretch")).to_contain_text("Only from")
    expect(tiles.nth(1)).to_have_text(odd_in_bar)
    expect(sources.first).to_have_text("last.png")
    page.get_by_role("link", name="Hour", exact=True).click()
    expect(tiles.nth(1)).to_have_text(str(odd + 2))


def test_each_object_of_a_scene_opens_beside_a_usual_look_in_its_pose(client, dashboard, open_tab):
    client.learn_many(dropped(120)[0])
    no_dial = {name: part for name, part in ROBOT.items() if name != "dial"}
    things = [(no_dial, 90, 100, 112, 70), (no_dial, 275, 105, 145, -130)]
    matches = client.find(on_ground(np.random.default_rng(1), (210, 370), things))
    assert [bool(match.missing) for match in matches] == [True, True]

    def place(shape, figure):
        box, origin = shape.bounding_box(), page.locator(figure).bounding_box()
        return box["x"] + box["width"] / 2 - origin["x"], box["y"] + box["height"] / 2 - origin["y"]

    page = open_tab(f"{dashboard.address}?model=default&only=matched")
    page.locator("#rejects li a").last.click()
    for match in matches:
        part = f"part {match.missing[0]}"
        gap = place(page.locator("#image .missing", has_text=part), "#image")
        assert place(page.locator("#usual .part", has_text=part), "#usual") == pytest.approx(gap, abs=12)
        expect(page.locator("#image .found:visible")).to_have_count(0)
        page.get_by_label("Show the parts found").check()
        expect(page.locator("#image polygon.found").first).to_be_visible()
        if match is matches[0]:
            page.get_by_role("link", name="Newer").click()
    expect(page.get_by_role("link", name="Newer")).to_have_count(0)


def test_a_thumbnail_that_failed_to_come_is_asked_for_again(client, robot_model, page):
    client.import_model(robot_model)
    page.route("**/reject.svg*", lambda route: route.abort(), times=1)
    with page.expect_event("requestfailed"):
        match_faulty(client, ["spot.png"])
    expect(page.locator("#rejects img")).not_to_have_js_property("naturalWidth", 0)


def test_without_a_record_the_page_says_so_and_the_oddest_still_open(
    new_daemon, new_dashboard, open_tab, robot_model
):
    daemon = new_daemon("--record-limit", 0).start()
    with daemon.client() as client:
        client.import_model(robot_model)
        page = open_tab(new_dashboard(daemon).address)
        [match] = match_faulty(client, ["spot.png"])
    expect(page.locator("#verdicts")).to_contain_text("switched off")
    page.locator("#oddest a").click()
    expect(page.locator("#opened .reason")).to_have_text(match.reason)


@pytest.mark.parametrize("images", [100, 120])
def test_a_replaced_models_rejects_go(client, robot_model, dashboard, open_tab, images):
    client.import_model(robot_model)
    page = open_tab(dashboard.address)
    match_faulty(client, ["old.png"])
    expect(page.get_by_text("old.png")).to_have_count(3)  # a reject, the latest and the oddest
    opened = open_tab(dashboard.address + page.locator("#rejects li a").get_attribute("href"))

    other = Learner.from_bytes(robot_model)
    other.learn_many(scenes(images - 100, seed=2))
    client.import_model(other.to_bytes(), replace=True)
    expect(page.get_by_text("old.png")).to_have_count(0)
    expect(page.get_by_text("No verdicts yet")).to_be_visible()
    expect(opened.get_by_text("This image is no longer kept")).to_be_visible()


def test_on_a_phone_everything_fits_and_similar_names_differ(daemon, robot_model, dashboard, open_tab):
    long = "x" * 60
    names = [
        f"{long}/{each}/{long}.png" for each in ("a", "b", "a b", "a  b", "a\u200bb", "a\nb", "\u202eab")
    ]
    with daemon.client(long, sender=long) as client, daemon.client("things") as views:
        client.import_model(robot_model)
        client.name_part(client.snapshot().parts[0].id, long)
        page = open_tab(f"{dashboard.address}?model={long}", **PHONE)
        match_faulty(client, names)
        views.create("views")
        views.learn_many(scenes(2), [f"{long}1{long}", f"{long}2{long}"])
        things = open_tab(f"{dashboard.address}?model=things", **PHONE)
        views.match_one(scenes(1)[0])

    expect(page.locator("#oddest li")).to_have_count(len(names))
    for shown in (page.locator("#rejects .source"), page.locator("#oddest .source")):
        texts = shown.all_inner_texts()
        assert len(set(texts)) == len(names) and all(map(str.isprintable, texts))
    page.get_by_text("List the").click()
    expect(page.locator(".summary .badge")).to_be_in_viewport(ratio=1)
    page.locator(".picker summary").click()
    assert page.evaluate(ILLEGIBLE) == []
    page.locator(".picker summary").click()
    page.locator("#rejects li a").last.click()
    expect(page.locator("#opened .source")).to_have_text(names[0])
    assert page.evaluate(ILLEGIBLE) == []
    expect(things.locator(".score")).to_have_count(2)
    assert things.evaluate(ILLEGIBLE) == []
