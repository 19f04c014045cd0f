from datetime import date, timedelta

import marked_up
import numpy as np
import polars as pl
import pytest

import farout


@pytest.fixture
def report(folder, visit):
    def opened(result):
        result.report(folder / "report.html")
        return visit((folder / "report.html").as_uri())

    return opened


def values(page):
    return page.locator(".summary:visible .found").all_inner_texts()


def test_findings_sort_filter_and_open(report, expect):
    usual = [20 + at % 7 for at in range(40)]
    table = pl.DataFrame({"a": [*usual, 900, 22, -50], "b": [*usual, 21, 300, 23]})
    page = report(farout.scan(table, "iqr"))
    assert values(page) == ["900", "300", "-50"]
    page.get_by_role("button", name="Value").click()
    assert values(page) == ["-50", "300", "900"]
    page.select_option("#column", "a")
    assert values(page) == ["-50", "900"]
    page.fill("#search", "position 42")
    page.get_by_role("button", name="position 42").press("Enter")
    expect(page.locator(".own:visible td")).to_have_text(["-50", "23"])
    expect(page.locator(".plot:visible .label")).to_have_text("-50")
    page.fill("#search", "no such words")
    expect(page.locator("#nothing")).to_be_visible()


def test_markup_shows_as_text_in_the_report(folder, report, expect):
    page = report(farout.scan(marked_up.write(folder), "iqr", by="kind"))
    assert marked_up.FILE in page.title()
    expect(page.locator(".lead")).to_contain_text(marked_up.FILE)
    expect(page.locator(".summary .name")).to_have_text(marked_up.COLUMN)
    expect(page.locator(".own td").first).to_have_text(marked_up.CELL)
    expect(page.locator(".plot")).to_contain_text(marked_up.COLUMN)
    expect(page.locator("#columns .group")).to_have_text(marked_up.CELL)
    assert page.locator("img, i, #bold").count() == 0


def test_markup_shows_as_text_in_a_notebook(folder, visit, expect):
    view = farout.scan(marked_up.write(folder), "iqr", by="kind")._repr_html_()
    (folder / "cell.html").write_text(view, "utf-8")
    page = visit((folder / "cell.html").as_uri())
    for text in (marked_up.FILE, marked_up.COLUMN, marked_up.CELL):
        expect(page.locator(".farout.mathjax_ignore")).to_contain_text(text)
    assert page.locator("img, i, script, #bold").count() == 0


def awkward_table():
    rng = np.random.default_rng(3)
    trend = np.arange(200.0) + rng.normal(size=200)
    trend[[5, 9, 30]] = 150, np.inf, -1e308
    return pl.DataFrame(
        {
            "day": [date(2024, 1, 1) + timedelta(at) for at in range(200)],
            "shop": ["a", "b"] * 100,
            "trend": trend,
            "by_shop": np.r_[90, np.tile([90, 10], 100)[:-1]] + rng.normal(size=200),
            "zeros": [0] * 196 + [1, 2, 3, 900],
        }
    )


@pytest.mark.parametrize("method", ["iqr", "regression", "mahalanobis"])
def test_every_finding_is_drawn_inside_its_plot_on_a_narrow_screen(report, method):
    result = farout.scan(awkward_table(), method)
    page = report(result)
    page.set_viewport_size({"width": 380, "height": 700})
    inside = page.evaluate(
        """() => {
          document.querySelectorAll(".more").forEach((button) => button.click());
          document.querySelector(".summary").click();
          document.querySelectorAll(".summary").forEach((row) => row.click());
          return [...document.querySelectorAll(".plot > svg")].map((plot) => {
            const [frame, mark] = [plot, plot.querySelector(".mark")].map((e) => e.getBoundingClientRect());
            return mark.left >= frame.left && mark.right <= frame.right
              && mark.top >= frame.top && mark.bottom <= frame.bottom;
          });
        }"""  # noqa: E501
    )
    assert inside == [True] * len(result.findings)
    assert page.evaluate("document.documentElement.scrollWidth") <= 380
