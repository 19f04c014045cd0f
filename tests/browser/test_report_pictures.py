"""The report hides nothing, and draws nothing untrue."""

from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sensors import changed, sensors
from two_units import in_two_units

import farout
from farout.findings.found import Event, Found
from farout.methods.protocol import Verdict

BOILERS = Path(__file__).parents[2] / "examples" / "boilers.csv"
USUAL = [20.5 + at % 7 for at in range(40)]


def series_of(page, at=0):
    return page.evaluate("at => data.details[at].series[0].series", at)


@pytest.fixture
def finding(monkeypatch):
    """Gives the scan of a column that has just these findings."""

    def scanned(values, rows, **fields):
        table = pl.DataFrame({"x": values})
        cells = {"row": np.array(rows), "column": "x", "value": np.array(values)[rows]}
        found = Found(**cells, kind="value", score=1.0, far=True, reason=".", **fields)
        monkeypatch.setattr(
            type(farout.scan(table, "iqr").fitted), "judge", lambda *_: Verdict([found])
        )
        return farout.scan(table, "iqr")

    return scanned


def test_a_models_report_leads_with_the_shift_and_keeps_the_fitted_rows_apart(report, expect):
    fitted = pl.DataFrame({"a": USUAL * 5, "b": USUAL[::-1] * 5})
    model = farout.fit(fitted, "iqr")
    model = replace(model, fitted=replace(model.fitted, notes=("Six rows are refunds.",)))
    page = report(model.scan(fitted.with_columns(b=pl.lit(None, pl.Float64))))
    expect(page.locator("h1")).to_contain_text("shifted")
    expect(page.locator("#notes")).not_to_contain_text("refunds")
    expect(page.locator("#method")).to_contain_text("not of this batch: Six rows are refunds.")
    page = report(model.scan({"a": [900.0], "b": [21.0]}))
    expect(page.locator("figcaption")).to_contain_text("200 fitted rows")


def test_the_band_shows_what_a_stuck_or_shifted_series_should_have_done(report):
    result = farout.scan(BOILERS)
    page, causes = report(result), result.events["cause"].to_list()
    stuck = series_of(page, causes.index("stuck"))
    assert np.ptp([stuck["expected"][at] for at in stuck["run"]]) > 5
    shift = series_of(page, at := causes.index("level-shift"))
    after = slice(shift["own"], None)
    assert (np.array(shift["low"][after]) > shift["value"][after]).all()
    similar = page.evaluate("at => data.details[at].similar", at)
    assert all(float(row[-1]) > 1.78 for row in similar)


def test_long_stamps_under_a_series_do_not_overlap(review):
    table = changed(sensors(1), 200, lambda v: v + 50)
    page = review(farout.scan(table.with_columns(pl.col("at").dt.replace_time_zone("Asia/Tokyo"))))
    stamps = page.locator(".plot text", has_text="2025-").all()
    boxes = sorted((each.bounding_box() for each in stamps), key=lambda box: box["x"])
    assert len(boxes) > 1 and all(a["x"] + a["width"] < b["x"] for a, b in pairwise(boxes))


def test_a_long_run_shows_its_end(report, expect):
    page = report(farout.scan(changed(sensors(1, 1500), slice(300, 1000), lambda v: v[0])))
    series = series_of(page)
    assert 0 < series["run"][0] < series["run"][-1] < len(series["time"]) - 1
    expect(page.locator("figcaption").first).to_contain_text("readings left out")


def test_readings_off_the_scale_or_between_blanks_can_be_seen(report, expect):
    table = changed(sensors(1, 200), [97, 110, 112], lambda _: np.nan)
    table = changed(changed(table, 100, lambda v: v + 9), 120, lambda _: 400).fill_nan(None)
    result = farout.scan(table, rules={"columns": {"temp": {"fine": [400, 400]}}})
    page = report(result)
    expect(page.locator(".opened .off-value")).to_have_text("400")
    assert page.locator(".opened .dots.lone").get_attribute("d").count("M") == 1


def test_a_band_that_is_cut_says_where_it_ends(report, finding, expect):
    page = report(finding([*USUAL, 17_000], [40], low=0.0, high=11_380.0))
    expect(page.locator(".plot > svg")).to_contain_text("to 11380")


def test_durations_sort_by_value_and_counts_follow_the_filters(report, expect):
    table = pl.DataFrame({"m": [*USUAL, 600, 6_000, 90]}).select(took=pl.duration(minutes="m"))
    page = report(farout.scan(table, "iqr"))
    page.get_by_role("button", name="Value").click()
    expect(page.locator(".summary .found")).to_have_text(["1:30:00", "10:00:00", "100:00:00"])
    page.fill("#search", "100:00")
    expect(page.locator(".count")).to_have_text(["1 of 3"] * 2)


def test_a_repeated_key_shows_its_twin_and_a_step_that_removes_it(report, run, expect):
    pl.DataFrame({"id": [*range(39), 7], "x": USUAL}).write_csv("t.csv")
    Path("rules.toml").write_text('unique = ["id"]')
    page = report(farout.scan("t.csv", rules="rules.toml"))
    expect(page.locator(".context .twin td")).to_have_text(["7", "20.5"])
    assert "--treat correct" not in page.inner_text("#findings")
    step = page.inner_text(".advice code").removeprefix("farout clean")
    assert "1 row dropped" in run(f"clean t.csv --rules rules.toml --dry-run {step}").output


def test_a_cleanings_report_leads_with_what_was_done(report, expect):
    page = report(farout.scan([*USUAL, 900], "iqr").clean("drop"))
    expect(page.locator("h1")).to_have_text("1 row would be dropped")


def test_no_number_is_cut_on_a_laptop_and_a_phone_says_that_the_row_scrolls(report, expect):
    table = {f"measure_number_{at}": [*USUAL, -1_234_567.891 if at else 22] for at in range(16)}
    page = report(farout.scan(table, "iqr"))
    assert page.evaluate(
        "(e => e.scrollWidth <= e.clientWidth)(document.querySelector('.context .scroll'))"
    )
    lines = (
        "e => { const r = new Range(); r.selectNodeContents(e); return r.getClientRects().length }"
    )
    assert [
        page.locator(f".summary .{each}").first.evaluate(lines) for each in ("found", "name")
    ] == [1, 1]
    page.set_viewport_size({"width": 380, "height": 700})
    page.reload()
    expect(page.locator(".sideways")).to_be_visible()


def test_a_typo_is_drawn_digit_by_digit(report, finding, expect):
    page = report(finding([*USUAL, 103_380], [40], cause="typo", suggestion=10_380.0))
    expect(page.locator(".digits .found")).to_have_text(["3"])
    expect(page.locator(".digits .gap")).to_have_count(1)


def test_a_block_is_drawn_beside_the_other_scale(report, finding, expect):
    block = {"cause": "scale", "suggestion": np.array([21.0, 22]), "event": Event("block")}
    page = report(finding([*USUAL, 0.21, 0.22], [40, 41], **block))
    expect(page.locator(".plot").first).to_contain_text("times 100")


def test_a_wide_tables_finding_is_drawn_along_its_row(report):
    totals = np.random.default_rng(0).integers(1, 9, (20, 30)).cumsum(axis=1)
    totals[7, 15] = totals[7, 14] - 30
    table = pl.DataFrame(totals, [str(1990 + at) for at in range(30)])
    page = report(farout.scan(table.with_columns(land=pl.format("L{}", pl.int_range(20)))))
    assert series_of(page)["value"] == totals[7].tolist()


def test_a_running_total_that_falls_is_drawn_as_steps(report, expect):
    meter = np.random.default_rng(0).gamma(2, 1, 400).cumsum().round(2)
    meter[200] = meter[199] - 3
    page = report(farout.scan(sensors(1).with_columns(temp=meter).rename({"temp": "meter"})))
    expect(page.locator(".plot:has(.step.fall) .label.found")).to_have_text("-3")


def test_two_units_of_which_neither_is_known_to_be_right_are_drawn_as_two_scales(report, expect):
    page = report(farout.scan(in_two_units()))
    picture = page.evaluate("data.details[0].picture")
    assert picture["by"] in ("times 100", "divided by 100")
    assert sorted(len(picture[side]) for side in ("own", "others")) == [12, 18]
    expect(page.locator(".plot").first).to_contain_text("the other scale")


def test_a_counters_resets_are_not_drawn_as_faults_and_its_neighbours_are_similar(report):
    counter = np.random.default_rng(0).gamma(4, 1, (30, 24)).cumsum(axis=1).ravel().round(2)
    counter[200] = 4_294_967
    page = report(farout.scan(sensors(1, 720).select("at", today_kwh=counter)))
    assert page.locator(".step.fall").get_attribute("d").count("M") == 1
    similar = page.evaluate("data.details[0].similar")
    assert [float(row[-1]) for row in similar] == counter[[199, 201, 198, 202]].tolist()


def test_a_total_is_not_drawn_as_far_from_its_rows(report, finding, expect):
    page = report(finding([*USUAL, 900], [40], cause="total", suggestion=sum(USUAL)))
    expect(page.locator(".card .suggestion")).to_be_visible()
    expect(page.locator(".card .plot")).to_have_count(0)
