"""When rows are due, and which gaps are news."""

import datetime as dt

import pytest

from farout.methods.time.clock import Clock
from farout.models.shifts.periods import Calendar
from farout.tables.layout import Column
from farout.watching.arrivals import Arrivals
from farout.watching.progress import Progress

DAILY = Calendar(Clock((Column("at", "date"),), "days"), "day")
HOUR = 3600


def arrivals(hours=0, since_run=24, arrived=(0,), **facts):
    """So many hours after the load of period 400 came."""
    progress = Progress({}, newest=400, arrived=arrived, ran=(hours - since_run) * HOUR, **facts)
    return Arrivals(progress, DAILY, dt.datetime.fromtimestamp(hours * HOUR, dt.UTC))


@pytest.mark.parametrize(
    ("hours", "since_run", "due"),
    [(1, 1, 400), (20, 20, 400), (23, 23, 401), (26, 1, 400), (30, 1, 401), (72, 24, 403)],
)
def test_a_nightly_run_expects_its_load_and_an_hourly_one_allows_it_some_hours(
    hours, since_run, due
):
    assert arrivals(hours, since_run).due() == due


def test_a_load_that_was_made_good_by_day_does_not_put_off_the_next():
    arrived = [-56 * HOUR, -32 * HOUR, 0]  # Twice at 06:00, and then at 14:00.
    assert [arrivals(hours, hours, arrived).due() for hours in (8, 16)] == [400, 401]


def test_a_weekly_load_of_daily_rows_is_not_due_each_night():
    assert [arrivals(24 * n, brought=[7, 7]).due() for n in (3, 7)] == [400, 407]


def test_a_gap_is_news_only_where_gaps_are_rare_or_shorter():
    sparse = {day: 1 for day in range(300, 401) if day % 5}
    assert arrivals().missing(dict.fromkeys(range(300, 401), 1), [], 401) == [401]
    assert arrivals().missing(sparse, [], 402) == []
    assert arrivals().missing(sparse, [], 403) == [401, 402, 403]


def test_a_day_that_had_no_rows_a_year_before_is_not_missed():
    counts = {day: 1 for day in range(401) if day != 401 - 365}
    assert arrivals().missing(counts, [], 403) == [403]
