"""A batch as a whole, against the batches before it."""

import datetime as dt
import shutil

import numpy as np
import polars as pl
import pytest
from shop import in_cents, kinds, night, orders, with_cell

import farout
from farout.watching import shifts

HISTORY = orders(range(42))
BROKEN = {
    "3% of the rows": (lambda day: day.head(4), (None, "rows"), True),
    "made twice": (lambda day: pl.concat([day, day]), (None, "repeated"), False),
    "yesterday's again": (lambda day: pl.concat([orders([41]), day]), (None, "repeated"), True),
    "a blank column": (lambda day: day.with_columns(customer=None), ("customer", "blank"), False),
    "blank dates": (lambda day: day.with_columns(at=None), ("at", "blank"), True),
    "cents": (in_cents, ("price", "rescaled"), True),
    "no rows": (lambda day: day.clear(), (None, "late"), False),
}
"""How each breaks a day's load, its shift, and whether it comes as part of the grown table."""


def test_ordinary_days_are_quiet_and_so_is_the_day_that_the_shop_is_shut(check):
    results = [check(orders(range(day + 1)), day) for day in range(45, 50)]
    assert [result.rows for result in results[1:]] == [len(orders([d])) for d in range(46, 50)]
    assert [kinds(result) for result in results] == [[]] * 5


@pytest.mark.parametrize(("broken", "shift", "grown"), BROKEN.values(), ids=BROKEN)
def test_a_broken_load_is_caught_on_its_night(check, broken, shift, grown):
    load = broken(orders([42]))
    table = pl.concat([HISTORY, load], how="vertical_relaxed") if grown else load
    assert kinds(check(table, 42)) == [shift]


def test_a_load_made_twice_is_one_shift_though_each_copy_repeats_a_key(tmp_path):
    farout.watch(orders(range(8)), tmp_path / "state", "iqr", k=9, key="order_id")
    assert kinds(farout.watch(orders([8, 8]), tmp_path / "state")) == [(None, "repeated")]


def test_a_load_made_twice_is_seen_though_many_rows_are_often_equal(tmp_path):
    def with_group(day):
        rows = orders([day])
        return pl.concat([rows, *[rows.head(1)] * (day % 3 * 50)])

    farout.watch(pl.concat(map(with_group, range(14))), state := tmp_path / "state", "iqr", k=9)
    assert (None, "repeated") in kinds(farout.watch(orders([14, 14]), state))


@pytest.mark.parametrize(("usual", "shifts"), [(1, [(None, "repeated")]), (2, [])])
def test_a_load_made_twice_is_seen_though_its_copies_have_new_keys(tmp_path, usual, shifts):
    def numbered(days):
        return orders(days).with_columns(order_id=pl.int_range(pl.len()))

    past = sorted([*range(14)] * usual)
    farout.watch(numbered(past), state := tmp_path / "state", "iqr", k=9, key="order_id")
    assert kinds(farout.watch(numbered([*past, 14, 14]), state)) == shifts


def test_a_count_is_judged_for_its_weekday(check):
    sunday = orders([48]).with_columns(pl.col("at") - dt.timedelta(days=6))
    assert kinds(check(sunday, 42)) == [(None, "rows")]


def test_a_steady_trend_is_no_shift_but_a_step_back_from_it_is(tmp_path):
    def day(at, level):
        return orders([at]).with_columns(pl.col("weight") + 2 * level)

    state = tmp_path / "state"
    farout.watch(pl.concat(day(at, at) for at in range(42)), state, "iqr", k=9)
    assert kinds(farout.watch(day(42, 42), state)) == []
    assert kinds(farout.watch(day(43, 20), state)) == [("weight", "moved")]


def test_a_load_is_late_by_the_clock_and_each_that_is_missed_is_told_once(check):
    assert kinds(check(HISTORY, 41)) == []
    assert check(HISTORY, 42).shifts["reason"].to_list() == ["No rows have come for 2026-02-16."]
    later = [check(HISTORY, day) for day in (43, 43, 44, 44)]
    assert [each.is_quiet for each in later] == [False, True, False, True]
    assert "Since run 3: No rows have come for 2026-02-16 to 2026-02-18" in repr(later[-1])
    caught_up = check(orders(range(46)), 45)
    assert kinds(caught_up) == [] and "Over, from run 3" in caught_up.notes[0]


def test_a_gap_that_has_lasted_is_no_longer_told(check, monkeypatch):
    monkeypatch.setattr(shifts, "LASTING", 2)
    assert [len(check(HISTORY, day).shifts) for day in (42, 43, 44)] == [1, 1, 0]


def test_a_load_that_is_missed_after_an_accepted_holiday_is_told(check):
    assert kinds(check(HISTORY, 42)) == [(None, "late")]
    assert kinds(check(HISTORY, 43, accept="late")) == [(None, "late")]


def test_a_gap_that_has_closed_may_have_been_a_holiday(state):
    result = farout.watch(orders([43]), state)
    assert kinds(result) == [] and not result.is_quiet
    assert "No rows have come for 2026-02-16" in result.notes[0]
    assert farout.watch(orders([43]), state).is_quiet


def test_a_skipped_day_is_late_in_a_table_that_is_never_shut(tmp_path):
    def days(days):
        return pl.concat(
            orders([7 * day]).with_columns(pl.col("at") - dt.timedelta(6 * day)) for day in days
        )

    farout.watch(days(range(14)), tmp_path / "state", "iqr", k=9)
    assert kinds(farout.watch(days([15]), tmp_path / "state")) == [(None, "late")]


def test_serial_numbers_tell_a_lost_load_from_a_holiday(tmp_path):
    def numbered(days):
        return orders(days).with_columns(order_id=pl.int_range(pl.len()).cast(pl.String))

    farout.watch(numbered(range(14)), state := tmp_path / "state", "iqr", k=9)
    holiday = numbered([*range(14), 15])
    assert kinds(farout.watch(holiday, shutil.copy(state, tmp_path / "copy"))) == []
    lost = numbered(range(16)).tail(len(orders([15])))
    (reason,) = farout.watch(lost, state).shifts["reason"]
    assert reason.endswith(f"order_id skips {len(orders([14]))} numbers there.")


@pytest.mark.parametrize("skips", [True, False])
def test_without_a_clock_an_empty_table_is_the_next_load_of_those_that_are_given(tmp_path, skips):
    def check(*days):
        table = orders(days) if days else HISTORY.clear()
        return farout.watch(table, tmp_path / "state", "iqr", k=9).shifts["reason"].to_list()

    check(*range(19))
    if not skips:
        assert [check(), check()] == [[], []]  # Saturday's, twice.
    assert check(*range(20, 26)) == []
    assert [check(), check()] == [["No rows have come for 2026-02-01."] * skips, []]


def test_each_empty_file_is_a_load_of_its_own(state, tmp_path):
    def check(name):
        HISTORY.clear().write_csv(tmp_path / name)
        return kinds(farout.watch(tmp_path / name, state, now=night(41)))

    late = [(None, "late")]
    assert [check(name) for name in ("42.csv", "42.csv", "43.csv")] == [late, [], late]
    assert "2026-02-16 to 2026-02-17" in farout.history(state).shifts[0].reason


def test_a_day_that_is_still_going_on_is_counted_once_it_is_over(state):
    noon = night(41) + dt.timedelta(hours=7)
    assert kinds(farout.watch(orders([42]).filter(pl.col("at") < noon), state, now=noon)) == []
    later = farout.watch(orders([43]), state, now=night(43))
    assert later.shifts["reason"].str.head(10).to_list() == ["2026-02-16"]


@pytest.mark.parametrize("slip", [dt.datetime(2062, 2, 16), dt.datetime(2026, 2, 26)])
def test_a_slip_in_one_date_does_not_move_the_watch_into_the_future(check, slip):
    assert kinds(check(with_cell(orders([42]), 0, "at", slip), 42)) == []
    assert kinds(check(orders([43]).head(4), 43)) == [(None, "rows")]


def test_a_shift_is_told_once_and_is_not_learned(check):
    told = check(in_cents(orders([42])), 42)
    assert told.events.height == 1 and told.events["rows"][0] > 100
    again = check(in_cents(orders([43])), 43)
    assert (kinds(again), again.events.height) == ([], 0)
    assert "Since run 2" in repr(again)
    assert kinds(check(orders([44]), 44)) == []
    assert kinds(check(in_cents(orders([45])), 45)) == [("price", "rescaled")]


def test_a_shift_that_grows_far_worse_is_told_again(check):
    assert kinds(check(orders([42]).head(50), 42)) == [(None, "rows")]
    assert kinds(check(orders([43]).head(3), 43)) == [(None, "rows")]


def test_an_accepted_shift_is_the_new_normal(check, state):
    check(in_cents(orders([42])), 42)
    with pytest.raises(farout.OptionError, match='Did you mean "price"'):
        farout.watch(None, state, accept="prise")
    farout.watch(None, state, accept="price")
    assert farout.history(state).shifts == []
    typo = check(with_cell(in_cents(orders([43])), 7, "weight", 5000.0), 43)
    assert (kinds(typo), typo.findings["row"].to_list()) == ([], [7])
    assert kinds(check(orders([44]), 44)) == [("price", "rescaled")]


def test_a_change_is_accepted_once_it_has_lasted_but_repeated_rows_never_are(state, monkeypatch):
    monkeypatch.setattr(shifts, "LASTING", 3)
    result = farout.watch(in_cents(orders([42, 42, 43, 43, 44, 44])), state)
    assert [note[:8] for note in result.notes] == ["Accepted"]
    assert [each.kind for each in farout.history(state).shifts] == ["repeated"]


def test_a_broken_day_that_is_delivered_again_is_mended(check, state):
    check(in_cents(orders([42])), 42)
    mended = check(orders([42]), 42)
    assert (kinds(mended), mended.events.height) == ([], 0)
    assert farout.history(state).batches["sound"].all()


def test_columns_come_and_go_without_making_the_old_rows_new(check):
    lost = check(orders(range(43)).drop("country"), 42)
    assert (kinds(lost), lost.rows) == ([("country", "lost-column")], len(orders([42])))
    gained = check(orders(range(44)).with_columns(tax=pl.col("price") / 5), 43)
    assert (kinds(gained), gained.rows) == ([("tax", "new-column")], len(orders([43])))


def test_a_rewritten_past_is_one_shift(check):
    result = check(in_cents(HISTORY), 41)
    assert (result.rows, kinds(result)) == (0, [(None, "rewritten")])
    assert "in price" in result.shifts["reason"][0]


def test_without_dates_each_run_is_a_batch(tmp_path):
    def check(table):
        return kinds(farout.watch(table.drop("at"), tmp_path / "state", "iqr", k=9))

    assert [check(HISTORY), check(orders([42])), check(orders([43]))] == [[]] * 3
    assert check(in_cents(orders([44]))) == [("price", "rescaled")]
    assert check(orders([45]).head(3)) == [(None, "rows")]


def test_a_watch_that_begins_on_an_idle_day_still_expects_the_next_load(tmp_path):
    until_friday = orders(range(19))
    farout.watch(until_friday, tmp_path / "state", "iqr", now=night(19))
    assert kinds(farout.watch(until_friday, tmp_path / "state", now=night(20))) == [(None, "late")]


def test_monthly_series_go_on_after_a_change_is_accepted(tmp_path):
    def months(*months, factor=1):
        rng = np.random.default_rng(months[0])
        rows = [
            (2020 + month // 12, month % 12 + 1, f"S{store}", factor * (9 + store) * (50 + month))
            for month in months
            for store in range(20)
        ]
        table = pl.DataFrame(rows, ["year", "month", "store", "sales"], orient="row")
        return table.with_columns((pl.col("sales") * rng.normal(1, 0.01, len(rows))).round())

    state = tmp_path / "state"
    assert "one month of year and month" in farout.watch(months(*range(35)), state).notes[0]
    assert kinds(farout.watch(months(35).head(19), state)) == [(None, "rows")]
    assert kinds(farout.watch(months(36, factor=100), state)) == [("sales", "rescaled")]
    result = farout.watch(months(37, factor=100), state, accept=True)
    assert (result.rows, kinds(result), len(result.events)) == (20, [], 0)


def stations(days):
    rng = np.random.default_rng(days[0])
    dates = pl.Series([dt.date(2026, 1, 1) + dt.timedelta(day) for day in days for _ in range(5)])
    return pl.DataFrame(
        {"date": dates, "day": dates.dt.day(), "city": list("ABCDE") * len(days)}
        | {name: rng.normal(50, 5, len(dates)).round(1) for name in ("temp", "wind")}
    )


def test_a_small_batch_that_is_wrong_throughout_names_the_column(tmp_path):
    farout.watch(stations(range(70)), state := tmp_path / "state")
    result = farout.watch(stations([70]).with_columns(pl.col("temp") * 100), state)
    assert "temp" in result.events["reason"][0] and result.events["rows"][0] == 5


def test_the_day_of_the_month_is_no_serial_number(tmp_path):
    farout.watch(stations(range(70)), state := tmp_path / "state", "iqr", k=9)
    (reason,) = farout.watch(stations([72]), state).shifts["reason"]
    assert (
        reason == "No rows have come for 2026-03-12 to 2026-03-13, 2 days that usually have some."
    )
