import os
import shutil
from importlib.util import find_spec

import pytest

collect_ignore_glob = [] if find_spec("playwright") else ["test_*.py"]

OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    assert chromium, "these tests need chromium on PATH"
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(
            executable_path=chromium, args=OFFLINE, chromium_sandbox=not is_root
        )
        yield launched
        launched.close()


@pytest.fixture
def tab(browser):
    """It fails the test if a page has an error, breaks its own policy, or asks for anything."""
    opened, problems = browser.new_page(viewport={"width": 1440, "height": 900}), []
    opened.set_default_timeout(20_000)
    opened.on("pageerror", lambda error: problems.append(error.stack))
    opened.on("console", lambda message: problems.append(message.text))
    opened.on("request", lambda asked: asked.is_navigation_request() or problems.append(asked.url))
    yield opened
    opened.close()
    assert not problems
