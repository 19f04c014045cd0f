"""Generated tables with nothing wrong in them, on which every flagged row is a false alarm."""

import numpy as np
import pandas as pd


def clean_table(rows: int, seed: int, humps: bool = True) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    size = rng.normal(size=rows)

    def related(correlation: float) -> np.ndarray:
        return correlation * size + np.sqrt(1 - correlation**2) * rng.normal(size=rows)

    table = pd.DataFrame(
        {
            "id": np.arange(rows) + 1000,
            "height": 170 + 9 * related(0.9),
            "weight": 72 + 12 * related(0.8),
            "income": np.exp(10.5 + 0.8 * related(0.6)),
            "spend": np.exp(5 + 1.1 * related(0.7)),
            "wait": rng.exponential(5, rows),
            "visits": rng.poisson(3, rows),
            "refund": np.where(rng.random(rows) < 0.9, 0, rng.lognormal(3, 1, rows)),
            "share": rng.random(rows),
            "duration": np.where(rng.random(rows) < 0.35, 20, 60) + rng.normal(0, 4, rows),
            "region": rng.choice(["north", "south", "east", "west"], rows),
        }
    )
    table = table if humps else table.drop(columns="duration")
    # Recorded data is rounded and computed data is not, so half the tables are each.
    return table.round(2) if seed % 2 else table
