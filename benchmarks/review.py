"""The review page with 100,000 findings, in Chromium: python -m benchmarks.review"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from browsing import chromium, reviewing

ROWS, MEASURES, FINDINGS = 500_000, 8, 100_000
OPENINGS, DECISIONS = 5, 400

# From the key to the first frame that is painted after the page confirms.
PRESS = """([key, watched]) => new Promise((done) => {
  const started = performance.now();
  new MutationObserver((_, observer) => {
    observer.disconnect();
    requestAnimationFrame(() => setTimeout(() => done(performance.now() - started)));
  }).observe(document.querySelector(watched), { childList: true });
  document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
})"""


def write_table(path):
    """Uniform values, which the IQR never flags, with one planted outlier in some rows."""
    rng = np.random.default_rng(0)
    values = rng.uniform(10, 20, (ROWS, MEASURES))
    values[rng.choice(ROWS, FINDINGS, replace=False), rng.integers(0, MEASURES, FINDINGS)] *= 10
    shops = pl.Series(["north", "south", "east"]).gather(rng.integers(0, 3, ROWS))
    table = pl.DataFrame(values.round(2), orient="row").with_columns(shop=shops)
    table.with_row_index("id").write_csv(path)


def opening(browser, url):
    page = browser.new_page()
    started = time.perf_counter()
    page.goto(url)
    page.wait_for_selector(".card .plot > svg")
    return page, 1000 * (time.perf_counter() - started)


def say(what, milliseconds):
    middle, high, worst = np.quantile(milliseconds, [0.5, 0.95, 1])
    print(f"| {what} | {len(milliseconds)} | {middle:,.0f} | {high:,.0f} | {worst:,.0f} |")


def main():
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        write_table(table := Path(folder) / "generated.csv")
        started = time.perf_counter()
        with reviewing(table, "--method", "iqr") as url:
            print("| what | times | median, ms | 95%, ms | worst, ms |\n|---|---|---|---|---|")
            say(
                "the command, until it prints the address", [1000 * (time.perf_counter() - started)]
            )
            pages, openings = zip(*(opening(browser, url) for _ in range(OPENINGS)), strict=True)
            say("opening the page, the first time", openings[:1])
            say("opening it again", openings[1:])
            page, *others = pages
            for other in others:
                other.close()
            assert page.inner_text("#progress") == f"0 of {FINDINGS:,} decided"
            for what, key in (("a decision", "k"), ("an undo", "u"), ("a move", "ArrowDown")):
                say(what, [page.evaluate(PRESS, [key, "#list"]) for _ in range(DECISIONS)])
            page.keyboard.press("m")
            say("deciding all at once", [page.evaluate(PRESS, ["b", "#list"])])
            assert page.inner_text("#progress") == f"{FINDINGS:,} of {FINDINGS:,} decided"


if __name__ == "__main__":
    main()
