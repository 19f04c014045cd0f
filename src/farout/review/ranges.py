"""From "these are all fine" to the ranges of a rule that says so, and says no more."""

from functools import partial

import numpy as np
import polars as pl

from farout.arrays import Bools, Floats
from farout.report.cards import Plain
from farout.result import Result
from farout.review.desk import Desk
from farout.review.listing import Filter
from farout.review.typed import as_typed
from farout.tables.source import Part, as_floats

MOST_RANGES = 30
# A rule that allows values cannot overrule these.
RULED_OUT = ("impossible", "check", "duplicate")
LIMIT_DIGITS = 4


def fine_ranges(desk: Desk, wanted: Filter) -> Plain:
    """The `ranges` that hold the values under a filter, and how many findings they leave, `left`.

    A range holds in every row, so none takes in a value that sound rows reach, or a finding that
    was not chosen. An error counts as chosen only if the filter names its assessment or cause.
    """
    listing, result = desk.listing, desk.result
    chosen = np.zeros(len(listing.rows), np.bool_)
    chosen[listing.members(listing.matching(wanted))] = True
    chosen &= listing.raised & ~(listing.decided & listing.changed)
    named = wanted.assessment == "wrong" or wanted.topic is not None or wanted.event is not None
    allowed = pl.lit(chosen) & ~pl.col("topic").is_in(RULED_OUT) & pl.col("value").is_finite()
    allowed &= (pl.col("assessment") != "wrong") | named
    measures = pl.col("column").is_in(list(result.data.layout.measures))
    findings = listing.findings.with_columns(allowed=allowed.fill_null(False)).filter(
        listing.raised
    )
    columns = findings.filter("allowed", measures)["column"].unique(maintain_order=True)
    source, ranges = result.table.source, list[Plain]()
    for name, sound in _sound_spans(result, columns.head(MOST_RANGES).to_list()).items():
        for low, high, count in _ranges(findings.filter(column=name), *sound):
            ranges.append(
                {"column": name, "label": desk.cards.labels[name], "chosen": count}
                | {"low": as_typed(low, name, source), "high": as_typed(high, name, source)}
            )
    ranges = ranges[:MOST_RANGES]
    return {"ranges": ranges, "left": int(chosen.sum()) - sum(each["chosen"] for each in ranges)}


def _ranges(findings: pl.DataFrame, least: float, most: float) -> list[tuple[float, float, int]]:
    """Each stretch of allowed values outside `least` to `most` that nothing else interrupts."""
    value = pl.col("value")
    others = findings.filter(~pl.col("allowed"))["value"].drop_nulls().to_numpy()
    stops = np.sort(np.r_[others, least, most])
    own = findings.filter("allowed", ~value.is_between(least, most), ~value.is_in(stops.tolist()))
    own = own.with_columns(stretch=np.searchsorted(stops, own["value"].to_numpy()))
    # A range reaches back to the limit that its values crossed, to allow for those in between.
    alone = (pl.col("kind") == "value") & pl.col("cause").is_null()
    crossed = pl.when(value > pl.col("high")).then("high").when(value < pl.col("low")).then("low")
    ranges, bounds = [], np.r_[-np.inf, stops, np.inf]
    for _, some in own.sort("stretch").group_by("stretch", maintain_order=True):
        limits = some.filter(alone).select(crossed.round_sig_figs(LIMIT_DIGITS)).to_series()
        below, above = bounds[some["stretch"][0] :][:2]
        inside = limits.is_between(below, above, closed="none")
        ends = np.r_[some["value"], limits.filter(inside)]
        ranges.append((float(ends.min()), float(ends.max()), some.height))
    return ranges


def _sound_spans(result: Result, names: list[str]) -> dict[str, tuple[float, float]]:
    """The least and the greatest value of each column, in the rows that have no finding."""
    table = result.table
    jobs = list(zip(table.source.parts, np.split(~result.flagged, table.starts[1:-1]), strict=True))
    spans = np.array(list(table.mapper(partial(_spans, names), jobs, "Reading"))) if names else None
    return (
        {}
        if spans is None
        else {name: (spans[:, at, 0].min(), spans[:, at, 1].max()) for at, name in enumerate(names)}
    )


def _spans(names: list[str], job: tuple[Part, Bools]) -> Floats:
    columns = (as_floats(column).to_numpy()[job[1]] for column in job[0].read(names))
    return np.array(
        [(np.fmin.reduce(c, initial=np.inf), np.fmax.reduce(c, initial=-np.inf)) for c in columns]
    )
