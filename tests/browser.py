"""A real Chromium for tests of pages. Import `chromium` and `tab`, and ask for `tab`."""

import shutil

import pytest

# Chromium would otherwise call its maker's hosts on its own.
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]
DESKTOP, PHONE = {"width": 1360, "height": 900}, {"width": 390, "height": 844}


@pytest.fixture(scope="module")  # Playwright holds the thread's event loop until it stops
def chromium():
    if not (program := shutil.which("chromium")):
        pytest.skip("there is no chromium on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=QUIET)
        yield browser
        browser.close()


@pytest.fixture
def tab(chromium):
    """A fresh page, whose `asked_for` lists every address it requests. A script's error fails."""
    page, errors = chromium.new_page(viewport=DESKTOP), []
    page.asked_for = []
    page.on("request", lambda request: page.asked_for.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    yield page
    page.close()
    assert not errors
