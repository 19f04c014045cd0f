"""Whether farout agrees with the technicians who checked some sensor records.

Run `python -m benchmarks.sensors FOLDER`. The folder holds `river-*.parquet`, whose `bad_*` columns
are the technicians' flags, and `pump.parquet`, whose `anomaly` marks a fault induced in each `run`.
"""

import argparse
from collections import Counter
from pathlib import Path

import numpy as np
import polars as pl

import farout

MISSING = -9999
# Flags up to this many rows apart are one incident, and an alarm this near has found it.
NEAR = 4
NORMAL_ROWS = 400


def agreeing(rows: np.ndarray, others: np.ndarray) -> tuple[int, int]:
    """How many clusters of these rows have one of the others near, and how many there are."""
    clusters = np.split(rows, np.flatnonzero(np.diff(rows) > NEAR) + 1) if len(rows) else []
    spans = [np.searchsorted(others, [each[0] - NEAR, each[-1] + NEAR + 1]) for each in clusters]
    return sum(int(stop > start) for start, stop in spans), len(clusters)


def off_a_rolling_median(values: pl.Series) -> np.ndarray:
    """The peer: off the median of 9 by 6 times the 99th-percentile step."""
    values = values.replace(MISSING, None)
    off = (values - values.rolling_median(9, center=True, min_samples=1)).abs()
    return (off > 6 * values.diff().abs().quantile(0.99)).fill_null(False).to_numpy()


def cells(frame: pl.DataFrame, column: str, rows: int) -> np.ndarray:
    return np.isin(np.arange(rows), frame.filter(pl.col("column") == column)["row"].to_numpy())


def river(path: Path, plots: Path | None) -> Counter:
    table, counts = pl.read_parquet(path), Counter()
    names = [name.removeprefix("bad_") for name in table.columns if name.startswith("bad_")]
    result = farout.scan(table.select("datetime", *names))
    doubts = result.findings.filter(pl.col("assessment") != "extreme")
    changes = result.clean("blank").changes
    for name in names:
        values = table[name].to_numpy()
        known, doubted = values != MISSING, cells(doubts, name, len(table))
        bad = table[f"bad_{name}"].to_numpy() & known
        for who, flags in (("farout", doubted), ("peer", off_a_rolling_median(table[name]))):
            pair = np.flatnonzero(bad), np.flatnonzero(flags & known)
            keys = [(who, each) for each in ("found", "incidents", "true", "alarms")]
            counts.update(dict(zip(keys, agreeing(*pair) + agreeing(*pair[::-1]), strict=True)))
        absurd = (values == 7999) | ((values > 14) & (name == "ph"))
        counts["absurd"] += int((absurd & ~doubted).sum())
        counts["sound"] += int((known & ~bad).sum())
        counts["blanked"] += int((known & ~bad & cells(changes, name, len(table))).sum())
    if plots:
        plot(table, names, result.findings, plots / f"{path.stem}.png")
    return counts


def plot(table: pl.DataFrame, names: list[str], findings: pl.DataFrame, path: Path) -> None:
    """The technicians' flags in red, doubted cells in black, and extreme ones in green."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(20, 2.2 * len(names)), layout="tight")
    extreme = pl.col("assessment") == "extreme"
    for axes, name in zip(figure.subplots(len(names)), names, strict=True):
        values, bad = table[name].replace(MISSING, None).to_numpy(), table[f"bad_{name}"].to_numpy()
        low, high = np.nanquantile(values[~bad], [0.001, 0.999])
        values = values.clip(2 * low - high, 2 * high - low)
        axes.plot(values, linewidth=0.4)
        axes.set_ylabel(name)
        for flags, style, size in (
            (bad, "ro", 7),
            (cells(findings.filter(extreme), name, len(table)), "g.", 6),
            (cells(findings.filter(~extreme), name, len(table)), "k.", 6),
        ):
            axes.plot(np.flatnonzero(flags), values[flags], style, markersize=size)
    figure.savefig(path, dpi=80)


def agreement(counts: Counter, who: str) -> str:
    recall = counts[who, "found"] / counts[who, "incidents"]
    precision = counts[who, "true"] / max(counts[who, "alarms"], 1)
    f1 = 2 * recall * precision / max(recall + precision, 1e-9)
    return f"{who} F1 {f1:.2f} (precision {precision:.2f}, recall {recall:.2f})"


def rivers(folder: Path, pattern: str, plots: Path | None) -> None:
    stations = {
        path.stem: river(path, plots) for path in sorted(folder.glob(f"river-{pattern}.parquet"))
    }
    for name, counts in (stations | {"all": sum(stations.values(), Counter())}).items():
        print(
            f"{name}: {agreement(counts, 'farout')}; {agreement(counts, 'peer')};"
            f" {counts['absurd']} absurd cells not doubted;"
            f" {counts['blanked'] / counts['sound']:.2%} of sound cells blanked"
        )


def pump(folder: Path) -> None:
    flags, faults = [], []
    for run in pl.read_parquet(folder / "pump.parquet").partition_by("run"):
        readings = run.drop("anomaly", "run")
        model = farout.fit(readings[:NORMAL_ROWS], normal=True, time="datetime")
        flags.append(model.scan(readings[NORMAL_ROWS:]).flagged)
        faults.append(run["anomaly"][NORMAL_ROWS:].to_numpy() == 1)
    flagged, faulty = np.concatenate(flags), np.concatenate(faults)
    f1 = 2 * (flagged & faulty).sum() / (flagged.sum() + faulty.sum())
    print(f"pump: F1 {f1:.2f}, false alarms {flagged[~faulty].mean():.1%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", choices=["rivers", "pump"])
    parser.add_argument("--stations", default="*", help="a pattern for the rivers' names")
    parser.add_argument("--plots", type=Path, help="a folder for plots of findings and flags")
    arguments = parser.parse_args()
    if arguments.only != "pump":
        rivers(arguments.folder, arguments.stations, arguments.plots)
    if arguments.only != "rivers":
        pump(arguments.folder)


if __name__ == "__main__":
    main()
