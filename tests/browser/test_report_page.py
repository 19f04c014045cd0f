from datetime import date, timedelta
from pathlib import Path

import marked_up
import numpy as np
import polars as pl
import pytest
from sensors import changed, sensors

import farout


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
    expect(page.locator(".plot:visible .label.found")).to_have_text("-50")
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
    assert inside == [True] * len(result.events)
    assert page.evaluate("document.documentElement.scrollWidth") <= 380


def test_a_cleaning_shows_what_was_written_and_tells_treated_from_left(folder, report, expect):
    table = pl.DataFrame({"id": [f"S{at}" for at in range(42)], "a": [*range(40), 900, 75]})
    cleaned = farout.scan(table, "iqr").clean("median", grade="far")
    cleaned.write("out.csv")
    page = report(cleaned)
    expect(page.locator(".change")).to_have_text(f"900 → {pl.read_csv('out.csv')['a'][40]}")
    expect(page.locator("#outcome")).to_contain_text("1 finding left alone")
    page.select_option("#fate", "left")
    assert values(page) == ["75"]
    page.goto("about:blank")
    page.go_back()
    assert values(page) == (["75"] if page.input_value("#fate") else ["900", "75"])
    page.select_option("#fate", "")
    for search, found in (("s41", "75"), ("changed to", "900"), ("far", "900")):
        page.fill("#search", search)
        assert values(page) == [found]


def test_paper_gets_every_finding_and_whole_tables(report):
    usual = np.arange(300.0) % 10
    table = {
        f"a_rather_long_column_name_{at}": np.r_[usual, usual[:23] * 1e4 + 1e5 + at]
        for at in range(3)
    }
    table |= {f"another_measure_{at}": np.r_[usual, usual[:23]] * 1234.567 for at in range(14)}
    page = report(farout.scan(table, "iqr").clean("blank"))
    page.fill("#search", "no such words")
    page.set_viewport_size({"width": 703, "height": 1000})  # A4 within the page's margins.
    page.emulate_media(media="print")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert len(values(page)) == 69
    assert page.locator(".own td:visible").count() == len(table)
    edges = page.locator("td:visible").evaluate_all(
        "e => e.map(c => c.getBoundingClientRect().right)"
    )
    assert max(edges) <= 703


def test_a_finding_in_time_is_drawn_in_its_series(report, expect):
    spiked = changed(sensors(count=1), 123, lambda value: value + 10)
    page = report(farout.scan(spiked))
    expect(page.locator(".plot figcaption")).to_contain_text("97 readings of its series")
    mark, band = (page.locator(f".plot > svg .{name}").bounding_box() for name in ("mark", "band"))
    assert mark["x"] + mark["width"] / 2 == pytest.approx(band["x"] + band["width"] / 2, abs=2)
    expect(page.locator(".plot .label")).to_have_text(f"{spiked['temp'][123]:g}")


def test_a_dry_run_on_a_sheet_says_so_and_shows_each_column_and_group(run, visit, expect):
    usual = np.arange(40.0) % 10
    table = {"shop": ["a"] * 52 + ["b"] * 52, "wild": np.tile(np.r_[usual, [1e6] * 12], 2)}
    table["mild"] = np.r_[usual, usual[:12], usual, 30, usual[:11]]
    pl.DataFrame(table).write_excel("book.xlsx", "Feb")
    options = "--sheet Feb --method iqr --by shop --treat drop --dry-run --report report.html"
    run(f"clean book.xlsx {options}")
    page = visit(Path("report.html").resolve().as_uri())
    expect(page.locator(".lead")).to_contain_text('sheet "Feb"')
    expect(page.locator("#outcome")).to_contain_text("24 rows would be dropped")
    expect(page.locator("figcaption")).to_contain_text("40 normal rows of its group")
    assert set(page.locator(".summary:visible .name").all_inner_texts()) == {"wild", "mild"}
