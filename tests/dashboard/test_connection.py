"""The page in Chromium while the daemon, the dashboard or the disk fails, and from afar."""

import psutil
import pytest
from playwright.sync_api import expect

from daemons import wait_until
from partwise_clients import StorageError
from partwise_daemon.wire.keys import KeyFolder
from partwise_learner.images import LazyImage
from scenes import KITE, scenes


def scroll_to_the_end(page):
    page.set_viewport_size({"width": 1360, "height": 400})
    page.locator("#convergence").scroll_into_view_if_needed()
    expect(page.locator("#verdicts")).not_to_be_in_viewport()


def test_a_tab_outlives_the_daemon_and_the_dashboard(daemon, client, dashboard, open_tab):
    client.learn_many(scenes(50))
    address = f"{dashboard.address}?model=default&at=30"
    page = open_tab(address)
    scroll_to_the_end(page)
    for stop, start, why in [
        (daemon.kill, daemon.start, "Not live: no daemon answers"),
        (dashboard.stop, dashboard.start, "Not live: the dashboard does not answer"),
    ]:
        stop()
        expect(page.get_by_role("alert")).to_contain_text(why)
        expect(page.get_by_role("alert")).to_be_in_viewport(ratio=1)
        expect(page.locator(".category")).to_have_count(1)
        start()
        expect(page.get_by_role("alert")).to_have_count(0)
        expect(page.locator("output")).to_have_text("after 30 images")

        def shown(why=why):  # the dashboard may take a moment to listen again
            client.match_one(LazyImage(why, scenes(1)[0]))
            return why in page.locator("#latest").inner_text()

        wait_until(shown)
    assert page.url == address


def test_a_tab_opened_while_the_daemon_is_down_waits_for_it(daemon, dashboard, open_tab):
    daemon.kill()
    page = open_tab(dashboard.address)
    expect(page.get_by_role("alert")).to_contain_text("Not live")
    daemon.start()
    expect(page.get_by_text("Nothing learned yet")).to_be_visible()
    expect(page).to_have_url(f"{dashboard.address}?model=default")


@pytest.mark.skipif(not hasattr(psutil.Process, "rlimit"), reason="needs Linux")
def test_a_full_disk_is_a_warning_in_view(daemon, client, page):
    client.learn_many(scenes(20))
    scroll_to_the_end(page)
    process, unlimited = psutil.Process(daemon.process.pid), psutil.RLIM_INFINITY
    process.rlimit(psutil.RLIMIT_FSIZE, (1000, unlimited))
    with pytest.raises(StorageError):
        client.learn_many(scenes(20, seed=1))
    expect(page.get_by_role("alert")).to_contain_text("The daemon cannot write its state")
    expect(page.get_by_role("alert")).to_be_in_viewport(ratio=1)
    process.rlimit(psutil.RLIMIT_FSIZE, (unlimited, unlimited))
    client.learn_many(scenes(20, seed=1))
    expect(page.get_by_role("alert")).to_have_count(0)


def test_a_daemon_with_keys_through_a_forwarded_port(
    new_daemon, new_dashboard, open_tab, forwarded, robot_model, tmp_path
):
    keys = tmp_path / "keys"
    KeyFolder(keys).add_clients(["camera", "laptop"])
    daemon = new_daemon("--keys", keys).start()
    dashboard = new_dashboard(daemon, "--key", keys / "laptop.key")
    with forwarded(dashboard.port) as port, daemon.client(key=keys / "camera.key") as client:
        client.import_model(robot_model)
        page = open_tab(f"http://localhost:{port}/")
        client.match_one(LazyImage("kite.png", scenes(1, parts=KITE)[0]))
        expect(page.locator("#latest")).to_contain_text("kite.png")
        expect(page.locator("#rejects img")).not_to_have_js_property("naturalWidth", 0)
        page.locator("#rejects li a").click()
        expect(page.locator("#usual")).to_contain_text("the nearest category")
        assert page.url.startswith(f"http://localhost:{port}/?model=default&reject=")
