"""Generates boilers.csv: two made-up weeks of three boilers, with the faults listed at the end."""

from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl

BOILERS, HOURS = 3, 14 * 24
rng = np.random.default_rng(11)

daily = -np.cos((np.arange(HOURS) - 3) * 2 * np.pi / 24)


def drift(size):
    return rng.normal(0, size, (BOILERS, HOURS)).cumsum(axis=1)


temp = 68 + 3 * np.arange(BOILERS)[:, None] + 6 * daily + drift(0.12)
temp += rng.normal(0, 0.3, temp.shape)
pressure = 1.8 + 0.1 * daily + drift(0.004) + rng.normal(0, 0.01, temp.shape)

temp[0, 5 * 24 + 3] += 11  # An afternoon value at three in the morning.
temp[1, 200:230] = temp[1, 200]  # A stuck sensor.
pressure[2, 260:] -= 0.25  # A leak.

pl.DataFrame(
    {
        "at": [datetime(2026, 2, 2) + timedelta(hours=hour) for hour in range(HOURS)] * BOILERS,
        "boiler": np.repeat(["A", "B", "C"], HOURS),
        "temp_c": temp.ravel().round(1),
        "pressure_bar": pressure.ravel().round(3),
    }
).sort("at", "boiler").write_csv(
    Path(__file__).with_name("boilers.csv"), datetime_format="%Y-%m-%d %H:%M"
)
