"""Generated tables of the shapes that strain a tool in different ways."""

import numpy as np
import polars as pl


def generated(rows, columns=5, seed=0):
    """Correlated measures, every other one skewed, with one cell in a thousand made wild."""
    rng = np.random.default_rng(seed)
    shared = rng.normal(size=rows)
    made = {}
    for at in range(columns):
        values = 0.7 * shared + 0.7 * rng.normal(size=rows)
        values = 20 * np.exp(values / 2) if at % 2 else 50 + 8 * values
        values[rng.integers(0, rows, max(1, rows // 1000 // columns))] *= 10
        made[f"x{at}"] = values
    return pl.DataFrame(made)


def daily(rows, columns):
    """The same with a date, and with a week and a year in every measure."""
    days = np.arange(rows)
    seasons = np.where(days % 7 < 5, 1.0, 0.4) * (1 + 0.2 * np.sin(days * 2 * np.pi / 365.25))
    table = generated(rows, columns).select(pl.all() * pl.Series(seasons))
    return table.with_columns(day=np.datetime64("2010-01-01") + days)


def shaped(shape, rows):
    """`rows` is the size of the shapes that are not about size."""
    rng = np.random.default_rng(1)
    if shape == "100 rows":
        return generated(100)
    if shape == "1,000 columns":
        return generated(2_000, 1_000)
    table = generated(rows)
    if shape == "100,000 groups":
        return table.with_columns(group=rng.integers(0, 100_000, rows))
    if shape == "sorted":
        return pl.DataFrame({each.name: np.sort(each.to_numpy()) for each in table})
    if shape == "heavy ties":
        return table.select((pl.all() / 8).round() * 8)
    if shape == "30% missing":
        return pl.DataFrame([c.set(pl.Series(rng.random(rows) < 0.3), None) for c in table])
    return table
