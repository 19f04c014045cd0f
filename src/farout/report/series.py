"""The stretch of its series around a finding, as plain data for a browser."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from farout.arrays import Bools, Ints
from farout.findings.events import KEY
from farout.report.window import LARGEST
from farout.view import View

ON_A_CELL = pl.col("column").is_not_null()
"""The findings that may have a series."""
BAND_DIGITS, STAMPS = 6, 3
# A line is broken where readings are more than this many usual steps apart.
GAP_STEPS = 2.5


def series_around(result: View, findings: pl.DataFrame) -> list[pl.DataFrame | None]:
    """`View.series_around`, with `in_event` for the readings that share each finding's event."""
    around = result.series_around(findings)
    shown = pl.concat([findings["row"], *(each["row"] for each in around if each is not None)])
    shared = pl.col(KEY).is_in(findings[KEY].drop_nulls().implode())
    members = result.found.top(
        None if findings[KEY].count() else 0, shared & pl.col("row").is_in(shown.implode())
    )
    rows = {key: own["row"].implode() for key, own in members.group_by(KEY, "column")}
    return [
        None
        if series is None
        else series.with_columns(in_event=pl.col("row").is_in(rows.get(key, [])))
        for series, key in zip(around, findings[KEY, "column"].rows(), strict=True)
    ]


def as_plain(series: pl.DataFrame, finding: Mapping[str, Any]) -> dict[str, Any]:
    """From one frame of `series_around`."""
    numbers = series.select(
        pl.col("time") - pl.col("time").first(),
        "value",
        pl.col("expected", "low", "high").round_sig_figs(BAND_DIGITS),
    ).select(pl.all().clip(-LARGEST, LARGEST).fill_nan(None))
    return numbers.to_dict(as_series=False) | {
        "own": series["row"].index_of(finding["row"]),
        "run": np.flatnonzero(in_run(series, finding)).tolist(),
        "breaks": breaks(series).tolist(),
        "stamps": [(at, series["stamp"][at]) for at in stamped(series)],
    }


def in_run(series: pl.DataFrame, finding: Mapping[str, Any]) -> Bools:
    """The readings of the finding's event that follow one another around it, if there are any."""
    gaps = (~series["in_event"] & series["value"].is_not_null()).cum_sum().to_numpy()
    run: Bools = series["in_event"].to_numpy() & (
        gaps == gaps[series["row"].index_of(finding["row"])]
    )
    return run if run.sum() > 1 else np.zeros_like(run)


def breaks(series: pl.DataFrame) -> Ints:
    """The readings that follow a gap."""
    steps = np.diff(series["time"])
    usual = np.median(steps[steps > 0]) if (steps > 0).any() else np.inf
    return np.flatnonzero(steps > GAP_STEPS * usual) + 1


def stamped(series: pl.DataFrame) -> list[int]:
    """The readings whose times label the axis: the first, the last, and any near the middle."""
    time = series["time"].to_numpy()
    ideal = np.linspace(time[0], time[-1], STAMPS)
    nearest = np.abs(time[:, None] - ideal).argmin(axis=0)
    close = np.abs(time[nearest] - ideal) <= (time[-1] - time[0]) / 10
    return list(dict.fromkeys(nearest[close].tolist()))
