import contextlib
import re
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from partwise_learner import Learner
from scenes import scenes
from strangers import forwarded_port

PARTWISE = str(Path(sys.executable).with_name("partwise"))
QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("Chromium is not on the PATH")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


class Dashboard:
    """`partwise dashboard`, which can be started again on its port. It must log nothing, and stop cleanly."""

    def __init__(self, daemon, arguments):
        self.command = [PARTWISE, "dashboard", "--connect", daemon.endpoint, *map(str, arguments)]
        self.port = 0

    def start(self):
        command = [*self.command, "--port", str(self.port)]
        self._process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        self.address = re.search(r"http://\S+", self._process.stdout.readline())[0]
        self.port = urlsplit(self.address).port
        return self

    def stop(self):
        self._process.terminate()
        log, _ = self._process.communicate(timeout=60)
        assert (self._process.returncode, log) == (0, "")


@pytest.fixture
def new_dashboard(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "user"))  # where its key goes
    with contextlib.ExitStack() as stack:

        def start(daemon, *arguments):
            dashboard = Dashboard(daemon, arguments).start()
            stack.callback(dashboard.stop)
            return dashboard

        yield start


@pytest.fixture
def dashboard(new_dashboard, daemon):
    return new_dashboard(daemon)


@pytest.fixture
def open_tab(browser, new_dashboard):
    """Opens an address. No script may fail, be blocked, or fetch anything from elsewhere."""
    tabs, faults = [], []

    def open_(address, **options):
        tab = browser.new_page(**{"viewport": {"width": 1360, "height": 1000}, **options})
        tabs.append(tab)
        tab.set_default_timeout(60_000)
        own = f"http://{urlsplit(address).netloc}/", "data:"
        tab.on("pageerror", lambda error: faults.append(error))
        tab.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
        tab.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
        tab.goto(address)
        return tab

    yield open_
    for tab in tabs:
        tab.close()
    assert not faults


@pytest.fixture
def page(open_tab, dashboard):
    return open_tab(dashboard.address)


@pytest.fixture
def forwarded():
    return forwarded_port


@pytest.fixture(scope="session")
def robot_model():
    """The file of a model that has learned 100 robots, and gives verdicts."""
    learner = Learner()
    learner.learn_many(scenes(100))
    return learner.to_bytes()
