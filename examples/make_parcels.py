"""Generates parcels.csv: 400 made-up parcels, with the errors that are listed at the end."""

from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl

ROWS = 400
rng = np.random.default_rng(7)

size = rng.normal(0, 0.3, ROWS)
length, width, height = (
    np.round(typical * np.exp(size + rng.normal(0, 0.08, ROWS)), 1) for typical in (42, 28, 14)
)
weight = np.round(length * width * height / 5000 * np.exp(rng.normal(0, 0.1, ROWS)), 2)
service = rng.choice(["standard", "express", "overnight"], ROWS, p=[0.6, 0.3, 0.1])
rate = np.select([service == "express", service == "overnight"], [1.6, 2.4], 1.0)
base_fee = np.round(rate * 4.5 * weight**0.45 * np.exp(rng.normal(0, 0.04, ROWS)), 2)
surcharge = np.round(rng.gamma(6, 0.3, ROWS), 2)
total_fee = np.round(base_fee + surcharge, 2)

weight[57] = np.round(weight[57] * 1000)  # Grams in place of kilograms.
length[131] = np.round(length[131] * 10)  # A lost decimal point.
total_fee[202] *= -1  # A lost sign.
length[288], height[288] = height[288], length[288]  # Two cells swapped.
total_fee[340] += 9  # A total that is not the sum of its parts.
width[[19, 96, 245, 371]] = -999  # A code for "not measured".

days = np.sort(rng.integers(0, 90, ROWS))
pl.DataFrame(
    {
        "parcel_id": [f"P{number:04}" for number in range(1, ROWS + 1)],
        "shipped": [date(2026, 1, 5) + timedelta(int(day)) for day in days],
        "depot": rng.choice(["North", "South", "East", "West"], ROWS),
        "service": service,
        "length_cm": length,
        "width_cm": width,
        "height_cm": height,
        "weight_kg": weight,
        "base_fee": [f"{fee:.2f}" for fee in base_fee],
        "surcharge": [f"{fee:.2f}" for fee in surcharge],
        "total_fee": [f"{fee:.2f}" for fee in total_fee],
        "insured": rng.binomial(1, 0.2, ROWS),
    }
).write_csv(Path(__file__).with_name("parcels.csv"))
