"""The stretch of its series around a finding, as plain data for a browser."""

from collections.abc import Mapping
from itertools import islice
from typing import Any

import numpy as np
import polars as pl

from farout.arrays import Bools, Ints
from farout.findings.events import KEY
from farout.findings.table import RAW_SCHEMA
from farout.report.window import LARGEST
from farout.view import View

ON_A_CELL = pl.col("column").is_not_null()
"""The findings that may have a series."""
BAND_DIGITS, STAMPS = 6, 3
# A line is broken where readings are more than this many usual steps apart.
GAP_STEPS = 2.5
# A run of up to this many readings is drawn whole, from the surroundings of every so many.
LONGEST_RUN, ANCHOR_STEP = 400, 80


def series_around(result: View, findings: pl.DataFrame) -> list[pl.DataFrame | None]:
    """`View.series_around`, from the start of each finding's run to its end.

    `in_event` marks the run. There, and at the finding, the band is the one that was judged by.
    """
    if result.timeline is None or not findings.height:
        return [None] * findings.height
    runs = _runs(result, findings)
    keys = findings[KEY, "column"].rows()
    anchors = [
        pl.concat([own, _anchors(runs[key])], how="diagonal") if key in runs else own
        for own, key in zip(findings.iter_slices(1), keys, strict=True)
    ]
    pieces = iter(result.series_around(pl.concat(anchors, how="diagonal")))
    around = [[each for each in islice(pieces, own.height) if each is not None] for own in anchors]
    return [
        _banded(_joined(own), finding, runs.get(key)) if own else None
        for own, finding, key in zip(around, findings.iter_rows(named=True), keys, strict=True)
    ]


def _runs(result: View, findings: pl.DataFrame) -> dict[tuple[Any, ...], pl.DataFrame]:
    """The findings of each event in time, by its key and column, in time order. Only those in the
    series of the finding that is shown count."""
    assert result.timeline is not None
    keys = findings.filter(kind="time")[KEY].drop_nulls()
    if not len(keys):
        return {}
    members = result.found.top(where=pl.col(KEY).is_in(keys.implode())).select(*RAW_SCHEMA)
    rows = members["row"].to_numpy()
    series, time = result.timeline.place(
        result.table.take(rows, result.timeline.columns or None), 0, len(rows)
    )
    members = members.with_columns(series=series, time=time if result.timeline.clock else rows)
    shown = members.join(findings, [KEY, "row", "column"], "semi")
    members = members.join(shown, [KEY, "column", "series"], "semi").sort("time")
    return members.partition_by(KEY, "column", as_dict=True)


def _anchors(run: pl.DataFrame) -> pl.DataFrame:
    """Readings whose surroundings cover a run, or the two ends of a long one."""
    within = range(0, run.height if run.height <= LONGEST_RUN else 1, ANCHOR_STEP)
    return run[[*within, run.height - 1]].drop("series", "time")


def _joined(pieces: list[pl.DataFrame]) -> pl.DataFrame:
    """What lies between pieces that do not meet is closed up, and `skips` marks the place."""
    series = pl.concat(each.with_columns(piece=at) for at, each in enumerate(pieces))
    series = series.sort("time", maintain_order=True).unique(
        "row", keep="first", maintain_order=True
    )
    ends = sorted((each["time"][0], each["time"][-1]) for each in pieces)
    reached, time = (
        np.maximum.accumulate([end for _, end in ends]),
        series["time"].to_numpy().copy(),
    )
    skips, room = np.zeros(len(time), np.bool_), (ends[0][1] - ends[0][0]) / 8
    for (start, _), before in zip(ends[1:], reached, strict=False):
        if start - before > room:
            at = int(series["time"].search_sorted(start))
            time[at:] -= start - before - room
            skips[at] = True
    return series.with_columns(time=time, skips=skips).drop("piece")


def _banded(
    series: pl.DataFrame, finding: Mapping[str, Any], run: pl.DataFrame | None
) -> pl.DataFrame:
    band, own = ("expected", "low", "high"), series["row"].index_of(finding["row"])
    judged = (
        pl.DataFrame([finding], {"row": pl.Int64} | dict.fromkeys(band, pl.Float64))
        if run is None
        else run
    )
    if finding["kind"] != "time" or own is None:
        return series.with_columns(in_event=False)
    if (
        finding["cause"] == "level-shift"
        and not finding["treatable"]
        and finding["expected"] is not None
    ):
        # After the step, the band is about what the readings would be at the old level.
        lifted = pl.col("value") + finding["expected"] - finding["value"]
        half, after = ((pl.col("high") - pl.col("low")) / 2).median(), pl.int_range(pl.len()) > own
        centre = (
            pl.when(pl.int_range(pl.len()) >= own)
            .then(lifted)
            .rolling_median(3, min_samples=1, center=True)
        )
        series = series.with_columns(
            pl.when(after).then(centre + side * half).otherwise(name).alias(name)
            for name, side in zip(band, (0, -1, 1), strict=True)
        )
    both = series.join(
        judged.select("row", *band, in_event=True), "row", "left", maintain_order="left"
    )
    chosen = (pl.coalesce(f"{name}_right", name).alias(name) for name in band)
    return both.with_columns(*chosen, pl.col("in_event").fill_null(False)).drop("^.*_right$")


def as_plain(series: pl.DataFrame, finding: Mapping[str, Any]) -> dict[str, Any]:
    """From one frame of `series_around`."""
    numbers = series.select(
        pl.col("time") - pl.col("time").first(),
        "value",
        pl.col("expected", "low", "high").round_sig_figs(BAND_DIGITS),
    ).select(pl.all().clip(-LARGEST, LARGEST).fill_nan(None))
    return numbers.to_dict(as_series=False) | {
        "own": series["row"].index_of(finding["row"]),
        "run": np.flatnonzero(in_run(series)).tolist(),
        "skips": skips(series).tolist(),
        "breaks": breaks(series).tolist(),
        "stamps": [(at, series["stamp"][at]) for at in stamped(series)],
    }


def in_run(series: pl.DataFrame) -> Bools:
    """The readings of the finding's event, if there are several."""
    run: Bools = series["in_event"].to_numpy()
    return run if run.sum() > 1 else np.zeros_like(run)


def skips(series: pl.DataFrame) -> Ints:
    """The readings that follow a stretch that is left out."""
    return np.flatnonzero(series.get_column("skips", default=pl.Series([])))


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
