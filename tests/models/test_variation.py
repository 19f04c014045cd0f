"""A model that was fitted to dated rows knows how much one day differs from the next."""

import datetime as dt

import numpy as np
import polars as pl
import pytest
from shop import FIRST_DAY, orders

import farout
from farout.engine.table import Table
from farout.models.shifts.periods import Calendar, dated_clocks


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "shop.farout"
    farout.fit(orders(range(42)), "iqr", k=6).save(path)
    return farout.load(path)


def calendar_of(**columns):
    table = Table.open(frame := pl.DataFrame(columns))
    return Calendar.of(next(dated_clocks(table, table.layout)), frame), frame


def test_ordinary_days_are_no_shift_though_they_are_no_random_sample(model):
    undated = farout.fit(orders(range(42)).drop("at"), "iqr", k=6)
    days = [orders([day]) for day in range(42, 56) if day % 7 != 5]
    assert sum(len(undated.scan(day).shifts) > 0 for day in days) >= 6
    assert [reason for day in days for reason in model.scan(day).shifts["reason"]] == []


@pytest.mark.parametrize(
    ("change", "shift"),
    [
        (pl.col("price") * 100, ("price", "rescaled")),
        (pl.col("price") / 100, ("price", "rescaled")),
        (pl.when(False).then("customer").alias("customer"), ("customer", "blank")),
        (pl.col("country").str.to_lowercase(), ("country", "new-category")),
    ],
)
def test_a_broken_day_is_a_shift(model, change, shift):
    shifts = model.scan(orders([43]).with_columns(change)).shifts
    assert shift in shifts.select("column", "kind").rows()


def test_rows_from_all_the_fitted_days_are_held_to_the_fitted_rows(model):
    dearer = orders(range(42)).with_columns(pl.col("price") * 1.25)
    assert model.scan(dearer).shifts["column"].to_list() == ["price"]


def test_a_day_that_is_loaded_twice_is_a_shift(model):
    assert model.scan(orders([43, 43])).shifts["kind"].to_list() == ["repeated"]


@pytest.mark.parametrize(
    ("interval", "every", "name"),
    [
        ("1h", "day", "2026-01-05"),
        ("1w", "week", "the week of 2026-01-05"),
        ("1mo", "month", "2026-01"),
        ("1q", "quarter", "2026 Q1"),
        ("1y", "year", "2026"),
    ],
)
def test_the_period_is_a_day_unless_the_dates_are_further_apart(interval, every, name):
    stamps = pl.select(pl.datetime_range(FIRST_DAY, dt.date(2036, 1, 1), interval).head(99))
    calendar, frame = calendar_of(at=stamps.to_series())
    periods = calendar.periods(frame)
    assert (calendar.every, calendar.name(int(periods[0]))) == (every, name)
    assert set(np.diff(np.unique(periods))) == {1}


def test_a_working_day_that_crosses_midnight_is_one_period():
    hours = [24 * day + hour for day in range(5) for hour in range(10, 28)]
    calendar, frame = calendar_of(at=[FIRST_DAY + dt.timedelta(hours=hour) for hour in hours])
    periods, counts = np.unique(calendar.periods(frame), return_counts=True)
    assert counts.tolist() == [18] * 5
    assert calendar.name(int(periods[0])) == "2026-01-05"
