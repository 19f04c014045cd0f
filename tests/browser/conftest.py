import os
import socket
import threading
from contextlib import ExitStack
from types import SimpleNamespace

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


@pytest.fixture
def serve(folder):
    """Serves the review of a result from this process, which is quicker than the command."""
    from werkzeug.serving import make_server

    from farout.review.access import Access
    from farout.review.app import create_app
    from farout.review.session import Session

    servers = []

    def started(result):
        with socket.create_server(("127.0.0.1", 0)) as listener:
            host, port = listener.getsockname()
            access, answering = Access(port), threading.Event()
            app = create_app(Session(result, folder / "kept", folder / "rules.toml"), access)
            app.before_request(lambda: answering.wait() and None)
            server = make_server(host, port, app, True, fd=listener.fileno())
        answering.set()
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        servers.append((server, answering))
        return SimpleNamespace(url=access.url, suspend=answering.clear, resume=answering.set)

    yield started
    for server, answering in servers:
        answering.set()
        server.shutdown()


@pytest.fixture
def review(serve, visit):
    def opened(result):
        server = serve(result)
        page = visit(server.url)
        page.wait_for_selector("#progress:not(:empty)")
        page.server = server
        return page

    return opened


@pytest.fixture
def report(folder, visit):
    def opened(result):
        result.report(folder / "report.html")
        return visit((folder / "report.html").as_uri())

    return opened
