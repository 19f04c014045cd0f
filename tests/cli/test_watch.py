import json

import pytest
from shop import in_cents, orders, with_cell

import farout
from farout.cli import review

WATCH = "watch orders.csv --state shop.state"


@pytest.fixture
def begun(run, folder):
    orders(range(14)).write_csv("orders.csv")
    assert "Learned" in run(f"{WATCH} --method iqr --k 9 --fail-on out,shift").stdout


def test_a_run_fails_only_on_what_is_new(run, begun):
    in_cents(orders([14])).write_csv("orders.csv")
    told = json.loads(run(f"{WATCH} --fail-on shift --json --findings found.csv", 1).stdout)
    assert [shift["kind"] for shift in told["shifts"]] == ["rescaled"] and len(told["events"]) == 1
    assert run(f"{WATCH} --fail-on out,shift --quiet --findings found.csv").output == ""
    assert "Accepted" in run("watch --state shop.state --accept").stderr


def test_a_run_whose_report_cannot_be_written_does_not_count(run, begun, folder):
    with_cell(orders([14]), 5, "weight", 5000.0).write_csv("orders.csv")
    (folder / "report.html").mkdir()
    run(f"{WATCH} --report report.html", 2)
    run(f"{WATCH} --findings shop.state --overwrite", 2)
    assert "5000" in run(f"{WATCH} --report night.html --fail-on out", 1).stdout
    assert "5000" in (folder / "night.html").read_text()


def test_history_lists_the_runs_and_what_a_review_has_left_open(run, begun, folder, monkeypatch):
    day = with_cell(with_cell(orders([14]), 5, "weight", 5000.0), 6, "weight", 7000.0)
    day.with_columns(**{"<b>\x1b": 1}).write_csv("orders.csv")
    run(WATCH)

    def keep_the_worst(result, path, **_):
        decisions = farout.Decisions(path)
        decisions.decide(result, result.findings["row"][0], "weight", "keep")
        return decisions

    monkeypatch.setattr(review, "review", keep_the_worst)
    assert "shop.state.decisions" in run("review shop.state").stderr
    text = run("history shop.state --report history.html").stdout
    assert "2 runs" in text and "5000" in text and "7000" not in text and "\x1b" not in text
    page = (folder / "history.html").read_text()
    assert "<polyline" in page and "&lt;b&gt;" in page
    facts = json.loads(run("history shop.state --json").stdout)
    assert [each["new"] for each in facts["runs"]] == [len(orders(range(14))), len(day)]
    assert [event["line"] for event in facts["events"]] == [7]


def test_history_names_a_file_that_is_no_state(run, folder):
    assert "no watch state" in run("history absent.state", 2).stderr
    assert "not a watch state" in run("history parcels.csv", 2).stderr
    assert not (folder / "absent.state").exists()
