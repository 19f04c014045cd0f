"""How well the default scan uses time, with no options: on planted spikes, and on labelled series.

Run `python -m benchmarks.series DATA`, where DATA holds the folder series/. With --speed it times
a million rows in 1,000 series beside robust STL instead.
"""

import argparse
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score

import farout
from benchmarks.planting import Planted, doubted, f1, real_table


class Panel(NamedTuple):
    """What the planting is told of a table. The scan is told none of it."""

    name: str
    time: str
    series: str | None
    period: int
    columns: str


TUNED_ON = (
    Panel("nycflights13/weather", "time_hour", "origin", 24, "temp dewp humid pressure"),
    Panel("ggplot2/txhousing", "date", "city", 12, "sales median listings inventory"),
    Panel(
        "dslabs/gapminder",
        "year",
        "country",
        1,
        "infant_mortality life_expectancy fertility population",
    ),
    Panel("ggplot2/economics", "date", None, 1, "pce psavert uempmed unemploy"),
    Panel("mosaicData/Births", "date", None, 7, "births"),
    Panel("Ecdat/Produc", "year", "state", 1, "pcap hwy water util pc gsp emp"),
)
# Chosen afterwards, by their shape alone. Two of them then showed a fault, which was mended.
LATER = (
    Panel("Ecdat/SumHes", "year", "country", 1, "pop gdp sr"),
    Panel("plm/Cigar", "year", "state", 1, "price pop ndi sales"),
    Panel("fpp2/usmelec", "time", None, 12, "value"),
    Panel("mosaicData/BirthsSSA", "date", None, 7, "births"),
    Panel("mosaicData/Weather", "date", "city", 1, "high_temp low_temp avg_dewpt avg_hg"),
    Panel("stevedata/Arca", "date", None, 1, "open high low close"),
    Panel("fpp3/aus_accommodation", "Date", "State", 4, "Takings Occupancy"),
)
SEEDS = range(100, 105)


def plant_spikes(panel: Panel, seed: int) -> Planted:
    """Give 1% of the rows a value from another time in their series, over three usual steps off."""
    table, rng = real_table(panel.name), np.random.default_rng(seed)
    names = panel.columns.split()
    ordered = table.sort_values(panel.time, kind="stable")
    series = ordered[panel.series] if panel.series else pd.Series(0, ordered.index)
    steps = [
        ordered[names].groupby(series).diff(lag).abs().groupby(series).transform("quantile", 0.9)
        for lag in (1, panel.period)
    ]
    least = 3 * np.fmin(*(each.sort_index().to_numpy() for each in steps))
    codes, values = pd.factorize(series.sort_index())[0], table[names].to_numpy(float)
    damaged, truth = values.copy(), {}
    rows: dict[int, str] = {}
    while len(rows) < np.clip(round(len(table) / 100), 12, 150):
        row, column = int(rng.integers(len(table))), int(rng.integers(len(names)))
        other = values[rng.choice(np.flatnonzero(codes == codes[row])), column]
        if row not in rows and abs(other - values[row, column]) > least[row, column]:
            rows[row], damaged[row, column] = "another time", other
            truth[row, names[column]] = values[row, column]
    return Planted(table.assign(**dict(zip(names, damaged.T, strict=True))), truth, rows)


def planted_spikes(panels: tuple[Panel, ...]) -> None:
    scores = {}
    for panel in panels:
        runs = [plant_spikes(panel, seed) for seed in SEEDS]
        scores[panel.name] = np.mean([f1(run, doubted(farout.scan(run.table))) for run in runs])
    print(pd.Series(scores | {"mean": np.mean([*scores.values()])}).round(3).to_string())


def labelled_series(folder: Path) -> float:
    tables = [pd.read_parquet(path) for path in sorted((folder / "series").glob("*.parquet"))]
    precisions = [
        average_precision_score(each["label"], farout.scan(each.drop(columns="label")).scores)
        for each in tables
    ]
    return float(np.mean(precisions))


def sensors(series: int, hours: int = 1000) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    daily = 5 * np.sin(np.arange(hours) * 2 * np.pi / 24 + rng.uniform(0, 6, (series, 1)))
    drift = rng.normal(0, 0.2, (series, hours)).cumsum(axis=1)
    values = rng.uniform(20, 80, (series, 1)) + daily + drift + rng.normal(0, 0.5, (series, hours))
    return pd.DataFrame(
        {
            "time": np.tile(pd.date_range("2025-01-01", periods=hours, freq="h"), series),
            "sensor": np.repeat([f"s{at}" for at in range(series)], hours),
            "value": values.ravel().round(2),
        }
    )


def speed() -> None:
    from statsmodels.tsa.seasonal import STL

    farout.scan(sensors(10))
    seconds = {}
    for series in (100, 1000, 4000):
        table, start = sensors(series), time.perf_counter()
        farout.scan(table).flagged  # noqa: B018
        seconds[series] = time.perf_counter() - start
        print(f"{len(table):,} rows: {seconds[series]:.2f} s")
    table, start = sensors(1000), time.perf_counter()
    for _, values in table.groupby("sensor")["value"]:
        STL(values.to_numpy(), period=24, robust=True).fit()
    peer = time.perf_counter() - start
    print(f"Robust STL on 1,000 series: {peer:.1f} s, {peer / seconds[1000]:.1f} times as long")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the data folder")
    parser.add_argument("--speed", action="store_true")
    arguments = parser.parse_args()
    if arguments.speed:
        return speed()
    print("F1 of doubted rows, in the tables used for tuning")
    planted_spikes(TUNED_ON)
    print("\nThe same, in tables chosen later")
    planted_spikes(LATER)
    print(f"\nMean average precision on labelled series: {labelled_series(arguments.data):.3f}")
    return None


if __name__ == "__main__":
    main()
