"""What is done to an event is what was said of it, by a treatment or by a decision of any age."""

import re
import shutil
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sensors import changed, sensors

import farout
from farout.findings.store import Findings, Held
from farout.findings.table import as_frame
from farout.result import Result
from farout.review.desk import Desk
from farout.review.listing import Filter
from farout.rules.rule import TREATMENTS

BOILERS = Path(__file__).parents[2] / "examples" / "boilers.csv"
OLD = Path(__file__).with_name("decisions-format-1-runs.jsonl")
RUN = list(range(100, 140))
STUCK = changed(sensors(1), slice(100, 140), lambda values: values[0])
FAULTS = [
    lambda values: values[0],
    lambda values: values + 9,
    lambda values: values * 1_000,
    lambda values: -999,
    lambda values: np.nan,
]


def faulty(seed):
    """Runs that overlap, end with their series or are one row long, among spikes and swaps."""
    rng = np.random.default_rng(seed)
    table = sensors(2, 300, seed).with_columns(load=rng.normal(80, 3, 600).round(2))
    for _ in range(5):
        first, length = rng.integers(600), rng.choice([1, 1, 12, 40, 300])
        fault, column = FAULTS[rng.integers(len(FAULTS))], rng.choice(["temp", "load"])
        table = changed(table, slice(first, first + length), fault, str(column))
    swapped = pl.int_range(600) == rng.integers(600)
    return table.with_columns(
        temp=pl.when(swapped).then("load").otherwise("temp"),
        load=pl.when(swapped).then("temp").otherwise("load"),
    ).fill_nan(None)


@pytest.mark.parametrize("seed", range(6))
def test_every_treatment_changes_only_what_the_summary_counted(seed):
    table = faulty(seed).with_row_index("id")
    rules = {"columns": {"load": {"min": 0}}, "checks": [{"holds": "temp < load"}]}
    options = [{}, {"rules": rules}, {"by": "sensor"}][seed % 3]
    result = farout.scan(table, columns=["temp", "load"], **options)
    counted = int(re.search(r"([\d,]+) rows? needs? a look", repr(result))[1].replace(",", ""))
    cells = set(result.findings["row", "column"].rows())
    rows = {row for row, _ in cells}
    assert len(rows) == counted == result.flagged.sum()
    for treat in TREATMENTS:
        after = result.clean(treat).data
        before = table[after["id"]]
        assert set(table["id"]) - set(after["id"]) <= rows
        for name in table.columns:
            moved = before["id"].filter(before[name].ne_missing(after[name]))
            assert {(row, name) for row in moved} <= cells
        if treat == "flag":
            assert set(after.filter("outlier")["id"]) == rows


def test_no_treatment_takes_the_rows_of_a_new_level():
    prices = np.r_[[50] * 35, [60] * 565] + np.random.default_rng(0).normal(0, 0.5, 600).round(2)
    result = farout.scan(sensors(1, 600).with_columns(temp=prices))
    assert result.events["cause", "rows"].rows() == [("level-shift", 1)]
    assert all(result.clean(treat).changes.is_empty() for treat in TREATMENTS)


def test_allow_counts_every_row_of_a_run(run):
    STUCK.write_csv("t.csv")
    assert "rows meet" in run("scan t.csv --fail-on suspect --allow 1%", 1).stderr


def test_a_decision_covers_the_cells_that_were_shown_and_a_note_tells_of_the_rest():
    result, decisions = farout.scan(STUCK), farout.Decisions()
    Desk(result, decisions).decide(Filter(), 0, "drop")
    shown = result.findings["row"].to_list()
    assert not result.clean(decisions=decisions).notes
    grown = farout.scan(changed(STUCK, slice(100, 170), lambda v: v[0]), decisions=decisions)
    assert grown.clean().changes["row"].to_list() == sorted(shown)
    assert any(re.search(r"partly decided.* 30 of its", note) for note in grown.notes)


def test_an_edited_reading_takes_only_itself_out_of_a_blanked_run():
    result, decisions = farout.scan(STUCK), farout.Decisions()
    count = len(decisions.decide_event(result, 0, "blank"))
    cleaned = farout.scan(changed(STUCK, 120, lambda v: v + 0.1)).clean(decisions=decisions)
    assert cleaned.counts.blanked == count - 1 >= len(RUN) - 2
    assert "1 decision not applied" in cleaned.notes[0]


def test_what_is_confirmed_stays_is_still_raised_and_is_flagged():
    table, decisions = pl.DataFrame({"x": [*range(20), 900, 800]}), farout.Decisions()
    decisions.decide(farout.scan(table, "iqr"), 20, "x", "confirm")
    result = farout.scan(table, "iqr", decisions=decisions)
    assert result.findings["value"].to_list() == [900, 800]
    assert result.clean("drop").data["x"].max() == 900
    assert result.clean("flag").data["outlier_reason"][20] == result.findings["reason"][0]
    assert decisions.labels(table)[20] == 1


FEES = pl.DataFrame({"id": [*range(39), 5], "fee": [*range(10, 49), 900], "paid": 60.0})
FEE_RULES = {
    "unique": ["id"],
    "checks": [{"holds": "fee < paid"}, {"holds": "fee < 100", "name": "cap"}],
}


@pytest.mark.parametrize("on_the_page", [False, True])
@pytest.mark.parametrize("event", range(4))
def test_keeping_one_finding_about_a_row_leaves_its_others(event, on_the_page, tmp_path):
    scan = partial(farout.scan, FEES.with_columns(x=pl.col("fee") % 7), "knn", rules=FEE_RULES)
    result, path = scan(), tmp_path / "decisions"
    reasons = result.findings["reason"].to_list()
    assert result.findings["row", "column"].rows() == [(39, None)] * 4
    if on_the_page:
        desk = Desk(result, farout.Decisions(path))
        assert desk.decide(Filter(), event, "keep")["decided"] == 1
    else:
        farout.Decisions(path).decide_event(result, event, "keep")
    del reasons[event]
    assert scan(decisions=path).findings["reason"].to_list() == reasons
    assert result.clean("drop", decisions=path).counts.dropped == 1


def test_two_checks_of_one_name_are_decided_apart():
    rules = {"checks": [{"holds": holds, "name": "sane"} for holds in ("a < 9", "b < 9")]}
    table, decisions = {"a": [1, 2, 3, 10], "b": [1, 2, 3, 10]}, farout.Decisions()
    decisions.decide_event(farout.scan(table, "iqr", k=99, rules=rules), 0, "keep")
    later = farout.scan(table, "iqr", k=99, rules=rules, decisions=decisions)
    assert later.findings["row"].to_list() == [3]


def test_a_decision_on_a_whole_row_covers_all_its_checks_and_can_be_reopened():
    result, decisions = farout.scan(FEES, "iqr", rules=FEE_RULES), farout.Decisions()
    decisions.decide(result, 39, None, "keep")
    later = farout.scan(FEES, "iqr", rules=FEE_RULES, decisions=decisions)
    assert later.findings["column"].to_list() == ["fee"]
    desk = Desk(result, decisions)
    assert desk.view(Filter())["decided"] == 3
    assert desk.decide(Filter(), 0, "reopen")["decided"] == 0 == len(decisions)


def test_an_answer_replaces_a_decision_by_key_and_spares_its_note_and_a_correction():
    result, decisions = farout.scan(FEES.with_row_index("no"), "iqr"), farout.Decisions()
    decisions.add([farout.Decision({"no": 39}, "fee", "set", 90, "a slip")])
    result.queue(decisions).answer(39, True)
    assert [(each.action, each.value) for each in decisions] == [("set", 90)]
    result.queue(decisions).answer(39, False)
    assert [(each.action, each.note) for each in decisions] == [("keep", "a slip")]


@pytest.fixture(scope="module")
def boilers():
    return farout.scan(BOILERS)


def as_in_0_2_0(cleaned):
    """What that release did with the same file."""
    expected = [(369, "blank")] + [(row, "blank") for row in range(601, 691, 3)]
    expected += [(row, "drop") for row in range(782, 1008, 3)]
    return cleaned.changes["row", "action"].rows() == expected


def test_decisions_of_format_1_on_first_rows_still_cover_their_runs(boilers, tmp_path):
    cleaned = boilers.clean(decisions=shutil.copy(OLD, tmp_path))
    assert as_in_0_2_0(cleaned)
    assert "drop pressure_bar in 75 more rows" in cleaned.notes[0]


def test_once_they_have_been_applied_they_do_not_grow_with_the_table(tmp_path):
    table, path = pl.read_csv(BOILERS), shutil.copy(OLD, tmp_path)
    earlier = farout.scan(table.head(900), decisions=path).clean().changes["row", "action"]
    later = farout.scan(table).clean(decisions=path).changes["row", "action"]
    assert later.equals(earlier) and later["row"].max() == 899


def test_they_keep_that_meaning_when_a_decision_is_added_to_their_file(boilers, tmp_path):
    path = shutil.copy(OLD, tmp_path)
    farout.Decisions(path).decide(boilers, 0, "temp_c", "keep")
    assert '"format": 2' in Path(path).read_text()
    assert as_in_0_2_0(boilers.clean(decisions=path))


@pytest.mark.parametrize(
    ("first", "last"),
    [(200, 496), (1001, 1039), (1200, 1200), (1201, 1229)],
    ids=["fades slowly", "comes back", "a spike before a shift", "after a spike"],
)
def test_such_a_run_is_the_one_that_0_2_0_showed_whatever_is_found_today(shifting, first, last):
    decisions = farout.Decisions()
    decisions.add([replace(decisions.decide(shifting, first, "temp", "blank"), run=True)])
    blanked = shifting.clean(decisions=decisions).changes["row"]
    assert blanked.to_list() == list(range(first, last + 1))


@pytest.fixture(scope="module")
def shifting():
    table = changed(sensors(1, 1500), slice(200, 700), lambda v: v + np.linspace(14, 0, 500))
    table = changed(table, slice(1000, 1040), lambda v: v + np.r_[5, np.full(39, 12)])
    return farout.scan(changed(table, slice(1200, 1230), lambda v: v + np.r_[60, np.full(29, 12)]))


def test_such_a_run_needs_no_finding_today_and_keeping_it_keeps_no_spike():
    table = changed(sensors(1), slice(200, 400), lambda v: v + 12)
    result, decisions = farout.scan(changed(table, 300, lambda v: v + 60)), farout.Decisions()
    kept = replace(decisions.decide(result, 200, "temp", "keep"), run=True)
    decisions.add([kept])
    assert result.clean("blank", decisions=decisions).changes["row"].to_list() == [300]
    decisions.add([replace(kept, action="blank")])
    unraised = Result(result.prepared, result.fitted, found=Findings([Held.of(as_frame([]))]))
    assert unraised.clean(decisions=decisions).counts.blanked == 200


def test_a_review_stores_them_for_each_cell(boilers, tmp_path):
    path = shutil.copy(OLD, tmp_path)
    Desk(boilers, farout.Decisions(path))
    assert as_in_0_2_0(farout.scan(BOILERS, "iqr").clean(decisions=path))
