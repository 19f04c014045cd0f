"""Findings with one cause are one event, however the table is split."""

import json

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import farout
from farout.findings import store

ROWS = 6_000
RULES = {
    "columns": {"x": {"missing": [-1, -2]}},
    "checks": [{"holds": "y > 0"}, {"holds": "y < 500", "name": "rare"}],
}


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    x, y = rng.standard_t(3, ROWS).round(1) + 100, rng.uniform(1, 2, ROWS)
    x[::5], x[[7, 5_001]], y[1::3], y[4_000] = -1, -2, 0, 900
    return pl.DataFrame({"x": x, "y": y})


@pytest.fixture(scope="module")
def result(table):
    return farout.scan(table, "iqr", rules=RULES)


def test_each_code_and_each_check_is_one_event_with_its_own_sentence(result):
    events = result.events
    assert events.columns == ["event", "assessment", "cause", "columns", "rows", "reason"]
    assert events.head(4)["cause", "columns", "rows", "reason"].rows() == [
        (
            "missing-code",
            ["x"],
            1_200,
            "x is -1 in 1,200 rows, which the rules call a code for missing.",
        ),
        ("check", [], 1_999, "1,999 rows break the check y > 0. In the first, y is 0."),
        ("missing-code", ["x"], 2, "x is -2 in 2 rows, which the rules call a code for missing."),
        ("check", [], 1, 'The row breaks the check "rare": y is 900.'),
    ]


def test_findings_follow_their_events_and_events_follow_their_worst_findings(result):
    findings, events = result.findings, result.events
    assert findings["event"].is_sorted()
    by_event = findings.group_by("event", maintain_order=True).agg(
        pl.first("assessment"), pl.max("score"), rows=pl.col("row").n_unique().cast(pl.Int64)
    )
    assert by_event["event"].to_list() == list(range(events.height))
    assert_frame_equal(
        by_event["event", "assessment", "rows"], events["event", "assessment", "rows"]
    )
    assert events["assessment"].rle().struct.field("value").to_list() == ["wrong", "extreme"]
    assert by_event.filter(assessment="extreme")["score"].is_sorted(descending=True)


def test_a_streamed_table_has_the_same_events(table, result, run, folder, monkeypatch):
    (folder / "t").mkdir()
    for at, part in enumerate(table.iter_slices(1_300)):
        part.write_parquet(folder / "t" / f"{at}.parquet")
    monkeypatch.setenv("FAROUT_MEMORY", "0.15")
    monkeypatch.setattr(store, "MERGED_FINDINGS", 1_000)
    monkeypatch.setattr(store, "ROW_GROUP", 64)
    streamed = farout.scan("t", "iqr", rules=RULES)
    assert max(each.height for each in streamed.found.in_rank_order()) <= 1_500
    assert_frame_equal(streamed.events, result.events)
    assert_frame_equal(streamed.findings["row", "event"], result.findings["row", "event"])
    assert streamed.found.event_counts == {
        "wrong": 4,
        "suspect": 0,
        "extreme": len(result.events) - 4,
    }
    assert_frame_equal(
        streamed.clean("blank", grade="far").left["row", "event"],
        result.clean("blank", grade="far").left["row", "event"],
    )


def test_json_lists_the_events(run):
    listed = json.loads(run("scan parcels.csv --json").stdout)
    (swap,) = (each for each in listed["events"] if each["cause"] == "swap")
    assert (swap["columns"], swap["rows"]) == (["height_cm", "length_cm"], 1)
    assert sum(each["event"] == swap["event"] for each in listed["findings"]) == 2


def test_a_common_breach_does_not_crowd_a_rare_one_out_of_the_report(result, tmp_path):
    result.report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "y is 900" in page and "and 1,998 more rows" in page
