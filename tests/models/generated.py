"""Generated tables for the tests of models."""

import numpy as np
import polars as pl


def readings(rows, seed=0):
    """An id, two related measures, a skewed one, a category and a flag."""
    rng = np.random.default_rng(seed)
    load = rng.normal(50, 10, rows)
    return pl.DataFrame(
        {
            "id": [f"r{seed}-{at}" for at in range(rows)],
            "load": load.round(2),
            "heat": (20 + 2 * load + rng.normal(0, 1, rows)).round(2),
            "wait": rng.lognormal(0, 0.7, rows).round(3),
            "site": rng.choice(["north", "south", "east"], rows),
            "night": rng.random(rows) < 0.3,
        }
    )


def with_cell(frame, row, column, value):
    return frame.with_columns(frame[column].clone().scatter(row, value))


def shifted(rows, anomalies, seed=0, width=6):
    """Normal rows, of which the first few are moved by 3 in two columns; and which those are."""
    X = np.random.default_rng(seed).normal(size=(rows, width))
    X[:anomalies, :2] += 3
    return X, (np.arange(rows) < anomalies).astype(float)
