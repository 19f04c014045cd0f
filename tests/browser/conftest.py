import os
from contextlib import ExitStack

import pytest
from browsing import NoBrowserError, chromium

PATIENCE_MILLISECONDS = 30_000


@pytest.fixture(scope="module")
def browser():
    with ExitStack() as stack:
        try:
            started = stack.enter_context(chromium())
        except NoBrowserError as reason:
            give_up = pytest.fail if os.environ.get("FAROUT_REQUIRE_BROWSER") else pytest.skip
            give_up(f"Needs a browser: {reason}.")
        yield started


@pytest.fixture
def expect(browser):
    from playwright.sync_api import expect

    expect.set_options(timeout=PATIENCE_MILLISECONDS)
    return expect


@pytest.fixture
def visit(browser):
    """Opens a tab. The test fails if any tab throws, breaks its policy or leaves its origin."""
    context, problems = browser.new_context(viewport={"width": 1280, "height": 800}), []

    def opened(url):
        home = url.split("?")[0]
        page = context.new_page()
        page.on("pageerror", problems.append)
        page.on("dialog", lambda dialog: (problems.append(dialog.message), dialog.dismiss()))
        page.on("console", lambda m: "Content Security" in m.text and problems.append(m.text))
        page.on("console", lambda m: "attribute" in m.text and problems.append(m.text))
        page.on("request", lambda request: home in request.url or problems.append(request.url))
        page.goto(url)
        return page

    yield opened
    context.close()
    assert not problems
