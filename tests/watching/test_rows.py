"""Which rows are new or changed, and what is told of them."""

import datetime as dt
import sqlite3
from contextlib import closing

import numpy as np
import polars as pl
import pytest
from shop import kinds, orders, with_cell

import farout
from farout.watching import fingerprints, memory

HISTORY = orders(range(42))
HASH = 11405928332613141308


def meter(days):
    """A table kept by hand: one row a day, of a temperature that follows the season."""
    noise = np.random.default_rng(0).normal(0, 0.2, 400)[:days]
    dates = [dt.date(2026, 1, 1) + dt.timedelta(days=day) for day in range(days)]
    return pl.DataFrame({"date": dates, "celsius": (10 + np.arange(days) / 2 + noise).round(1)})


def cells(result):
    return result.findings.select("position", "column", "value").rows()


def test_the_same_rows_are_not_new_in_another_order_or_format(check, tmp_path):
    HISTORY.reverse().select(HISTORY.columns[::-1]).write_csv(tmp_path / "orders.csv")
    assert check(tmp_path / "orders.csv", 41).rows == 0
    result = check(HISTORY.to_pandas(), 41)
    assert result.rows == len(result.findings) == len(result.scores) == 0


def test_hashes_are_those_that_stored_states_hold():
    row = pl.DataFrame({"id": ["A7"], "n": [12], "at": [dt.date(2026, 3, 9)], "note": [None]})
    same = pl.DataFrame({"at": ["2026-03-09"], "n": ["12.0"], "id": ["A7"]})
    assert fingerprints.of_rows(row, row.columns).tolist() == [HASH]
    assert fingerprints.of_rows(same, same.columns).tolist() == [HASH]
    long = pl.DataFrame({"id": [2**60, 2**60 + 1]})
    assert len(set(fingerprints.of_rows(long, ["id"]))) == 2


def test_a_finding_is_told_once_with_its_line_in_the_file(check, tmp_path):
    path, at = tmp_path / "orders.csv", len(HISTORY) + 5
    with_cell(orders(range(43)), at, "weight", 5000.0).write_csv(path)
    result = check(path, 42, keep="country")
    assert result.findings.select("row", "position", "line").rows() == [(5, at, at + 2)]
    assert result.positions[5] == at and "country" in result.findings.columns
    assert check(path, 42).findings.is_empty()


@pytest.mark.parametrize("key", [None, "order_id"])
def test_a_changed_cell_is_judged_against_its_earlier_value(tmp_path, key):
    state, row = tmp_path / "state", HISTORY["price"].arg_max()
    was, table = HISTORY["price"][row], HISTORY.head(row + 200)
    farout.watch(table, state, key=key)
    # The new price is an ordinary one, and only the old one shows the slip.
    result = farout.watch(with_cell(table, row, "price", was / 10), state)
    assert result.findings.select("position", "cause", "suggestion").rows() == [
        (row, "decimal-slip", was)
    ]
    small = farout.watch(with_cell(table, row, "price", was / 10 + 1), state)
    assert (small.rows, cells(small)) == (1, [])


def test_mending_a_cell_is_no_finding_and_closes_its_event(check, state):
    check(with_cell(orders([42]), 5, "weight", 5000.0), 42)
    assert len(farout.history(state).pending.events) == 1
    mended = check(orders([42]), 42)
    assert (mended.rows, cells(mended)) == (1, [])
    assert farout.history(state).pending.events.is_empty()


def test_a_value_that_keeps_coming_is_one_event_told_once(check):
    def marked_down(day):
        few = pl.int_range(pl.len()) < 3
        return orders([day]).with_columns(weight=pl.when(few).then(131.0).otherwise("weight"))

    assert check(marked_down(42), 42).events["rows"].to_list() == [3]
    assert cells(check(with_cell(marked_down(43), 9, "weight", 287.0), 43)) == [(9, "weight", 287)]


def test_a_kept_value_is_not_raised_in_a_later_row(check, state):
    heavy = with_cell(orders([42]), 5, "weight", 131.0)
    farout.Decisions(f"{state}.decisions").decide(farout.scan(heavy), 5, "weight", "keep")
    later = with_cell(with_cell(orders([42]), 8, "weight", 131.0), 9, "weight", 287.0)
    assert cells(check(later, 42)) == [(9, "weight", 287)]


def test_each_breach_of_a_rule_is_told_and_the_rules_are_remembered(check):
    rules = {"checks": [{"holds": "weight < 75"}]}
    first = check(with_cell(orders([42]), 5, "weight", 76.0), 42, rules=rules)
    table = with_cell(orders([43]), 6, "weight", 76.0)
    for result, row in ((first, 5), (check(table, 43), 6)):
        assert result.findings.filter(cause="check")["row"].to_list() == [row]
    assert cells(check(with_cell(table, 6, "price", table["price"][6] + 1), 43)) == []


def test_a_series_goes_on_from_where_it_was(tmp_path):
    state = tmp_path / "state"
    farout.watch(meter(90), state)
    assert cells(farout.watch(meter(91).tail(1), state)) == []
    # This reading was usual two months ago.
    typo = farout.watch(with_cell(meter(92).tail(1), 0, "celsius", 25.5), state)
    assert (cells(typo), typo.findings["key"][0]) == ([(0, "celsius", 25.5)], "2026-04-02")
    assert cells(farout.watch(meter(93).tail(1), state)) == []


def test_a_sensor_that_stays_stuck_is_told_once(tmp_path):
    state, stuck = tmp_path / "state", meter(130).with_columns(pl.col("celsius").clip(None, 55))
    farout.watch(stuck.head(90), state)
    assert farout.watch(stuck.head(120), state).events["cause"].to_list() == ["stuck"]
    assert farout.watch(stuck, state).events.is_empty()


def test_rows_that_are_forgotten_do_not_come_back_as_new(tmp_path, monkeypatch):
    monkeypatch.setattr(memory, "MOST_ROWS", 500)
    state = tmp_path / "state"
    farout.watch(orders(range(14)), state, "iqr")
    assert farout.watch(orders(range(21)).reverse(), state).rows == len(orders(range(14, 21)))
    assert farout.watch(with_cell(orders(range(21)), 0, "price", 1.0), state).rows == 0
    with closing(sqlite3.connect(state)) as file:
        assert (
            500 <= file.execute("SELECT sum(length(contents)) / 8 FROM periods").fetchone()[0] < 650
        )
    with pytest.raises(farout.InputError, match="without a date"):
        farout.watch(HISTORY.drop("at"), tmp_path / "other")


def test_swapped_cells_are_one_event_beside_others(folder):
    parcels = pl.read_csv("parcels.csv")
    farout.watch(parcels.head(330), "state")
    width, weight = parcels["width_cm", "weight_kg"].row(335)
    swapped = with_cell(with_cell(parcels, 335, "width_cm", weight), 335, "weight_kg", width)
    events = farout.watch(swapped, "state").events
    assert events.filter(cause="swap")["columns"].to_list() == [["weight_kg", "width_cm"]]
    assert len(events) > 1


def test_a_row_with_the_key_of_an_earlier_one_is_wrong(tmp_path):
    table = orders(range(3))
    farout.watch(table, tmp_path / "state", "iqr", key="order_id")
    again = with_cell(orders([3]), 4, "order_id", 1007)
    result = farout.watch(pl.concat([table, again]), tmp_path / "state")
    assert result.findings.filter(assessment="wrong")["key", "cause"].rows() == [
        ("1007", "duplicate")
    ]


def test_a_new_column_of_a_wide_table_is_judged_and_is_no_shift(tmp_path):
    rng = np.random.default_rng(0)
    totals = rng.uniform(200, 900, (12, 1)) + rng.poisson(9, (12, 25)).cumsum(axis=1)
    table = pl.DataFrame(totals.round(), [str(2000 + year) for year in range(25)])
    table = table.with_columns(town=pl.format("town {}", pl.int_range(12)))
    farout.watch(table.drop("2024"), tmp_path / "state")
    result = farout.watch(with_cell(table, 3, "2024", 10 * table["2024"][3]), tmp_path / "state")
    assert (kinds(result), [each[:2] for each in cells(result)]) == ([], [(3, "2024")])


def test_rows_like_those_that_an_expert_confirmed_are_listed(check, state):
    def priced(day, prices):
        table = orders([day])
        for row, price in enumerate(prices):
            table = with_cell(table, row, "price", price)
        return table

    result, decisions = check(priced(42, [91.3, 104.7, 118.2]), 42), farout.Decisions()
    for row in range(3):
        decisions.decide(result, row, "price", "confirm")
    later = priced(43, [47.0, 104.7])
    assert check(later, 43, decisions=decisions).findings["row"].sort().to_list()[:2] == [0, 1]
