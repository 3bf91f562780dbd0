import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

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


@pytest.fixture
def dashboard(daemon):
    """The address of `partwise dashboard` for `daemon`. It must log no traceback, and stop cleanly."""
    command = [PARTWISE, "dashboard", "--connect", daemon.endpoint, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        try:
            yield re.search(r"http://\S+", process.stdout.readline())[0]
        finally:
            process.terminate()
            log = process.stdout.read()
    assert process.returncode == 0 and "Traceback" not in log, log


@pytest.fixture
def page(browser, dashboard):
    """The open page. It must raise no error in a script, and fetch nothing from elsewhere."""
    page = browser.new_page(viewport={"width": 1360, "height": 1000})
    errors, requests = [], []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("request", lambda request: requests.append(request.url))
    page.goto(dashboard)
    page.locator(".summary .badge").wait_for(timeout=60_000)
    yield page
    page.close()
    assert not errors
    assert [url for url in requests if not url.startswith((dashboard, "data:"))] == []
