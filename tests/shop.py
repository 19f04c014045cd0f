"""A shop's orders, in which each day has its own customers and prices, as real days do."""

import datetime as dt

import numpy as np
import polars as pl

FIRST_DAY = dt.datetime(2026, 1, 5)
"""A Monday. The shop is shut on Saturdays, and has half the orders on Sundays."""
ORDERS = (120, 120, 120, 120, 120, 0, 60)


def orders(days):
    return pl.concat(map(_day, days))


def night(day):
    """When the check of a day's orders runs."""
    return FIRST_DAY + dt.timedelta(days=day + 1, hours=3)


def _day(day):
    rng = np.random.default_rng(day)
    count = round(ORDERS[day % 7] * rng.uniform(0.85, 1.15))
    seconds = np.sort(rng.integers(8 * 3600, 18 * 3600, count)) + 86_400 * day
    home, guests = rng.uniform(0.4, 0.9), rng.uniform(0, 0.6)
    customers = pl.Series([f"C{each}" for each in rng.integers(0, 10**6, count)], dtype=pl.String)
    return pl.DataFrame(
        {
            "order_id": 1000 * day + np.arange(count),
            "at": np.datetime64(FIRST_DAY, "us") + seconds.astype("timedelta64[s]"),
            "customer": customers.set(pl.Series(rng.random(count) < guests), None),
            "country": np.where(rng.random(count) < home, "UK", rng.choice(["FR", "DE"], count)),
            "price": rng.lognormal(2 + rng.uniform(-0.35, 0.35), 0.4, count).round(2),
            "weight": rng.normal(50, 5, count).round(1),
        },
        schema_overrides={"country": pl.String},
    )


def with_cell(table, row, column, value):
    cells = pl.when(pl.int_range(pl.len()) == row).then(pl.lit(value)).otherwise(column)
    return table.with_columns(cells.alias(column))


def in_cents(table):
    return table.with_columns(pl.col("price") * 100)


def kinds(result):
    return result.shifts.select("column", "kind").rows()
