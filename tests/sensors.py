"""Generated series with a daily cycle, a slow drift and noise."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl

START = datetime(2025, 3, 1)


def sensors(count=3, hours=400, seed=0, noise=0.3):
    """Sensor by sensor, so that hour h of sensor s is row s * hours + h."""
    rng = np.random.default_rng(seed)
    daily = -6 * np.cos((np.arange(hours) - 3) * 2 * np.pi / 24)
    drift = rng.normal(0, 0.15, (count, hours)).cumsum(axis=1)
    temp = 15 + 4 * np.arange(count)[:, None] + daily + drift + rng.normal(0, noise, (count, hours))
    return pl.DataFrame(
        {
            "at": [START + timedelta(hours=hour) for hour in range(hours)] * count,
            "sensor": np.repeat([f"s{each}" for each in range(count)], hours),
            "temp": temp.ravel().round(2),
        }
    )


def changed(table, rows, change, column="temp"):
    values = table[column].to_numpy().copy()
    values[rows] = change(values[rows])
    return table.with_columns(pl.Series(column, values.round(2)))
