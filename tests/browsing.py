"""A real headless Chromium, and a real `farout review` process for it to talk to."""

import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import polars as pl

import farout

BROWSERS = ("chromium", "chromium-browser", "google-chrome")
FLAGS = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync"
).split()


class NoBrowserError(Exception):
    pass


@contextmanager
def chromium():
    try:
        from playwright.sync_api import sync_playwright
    except ImportError:
        raise NoBrowserError("Playwright is not installed") from None
    path = next(filter(None, map(shutil.which, BROWSERS)), None)
    if path is None:
        raise NoBrowserError("there is no chromium on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=FLAGS)
        yield browser
        browser.close()


def farout_command(*arguments):
    return [sys.executable, "-m", "farout", *map(str, arguments)]


@contextmanager
def reviewing(*arguments):
    """The page's address. The server is killed at the end, with no chance to tidy up."""
    command = farout_command("review", "--no-browser", *arguments)
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = server.stdout.readline().strip()
            assert url.startswith("http://127.0.0.1:"), "the review did not start"
            yield url
        finally:
            server.kill()


def settled(page):
    """Waits until the review page has had an answer to all that it asked."""
    page.evaluate("queue")


def press(page, *keys):
    """Types each in turn, once the page has answered the one before, as a person would."""
    for each in keys:
        page.keyboard.type(each)
        settled(page)


def pick(page, *words):
    item = page.locator("#list li")
    for word in words:
        item = item.filter(has_text=word)
    item.click()
    settled(page)


def click(page, name):
    page.get_by_role("button", name=name).first.click()
    settled(page)


def stored():
    return [(d.column, d.action, d.value, d.note) for d in farout.Decisions("kept")]


def exported(page, name="parcels.clean.csv"):
    press(page, "x", "s")
    table = pl.read_csv(name)
    for path in Path().glob(f"{name}*"):
        path.unlink()
    return table
