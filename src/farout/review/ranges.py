"""From "these are all fine" to the ranges of a rule that says so."""

import numpy as np
import polars as pl

from farout.arrays import Ints
from farout.report.cards import Plain
from farout.report.sample import Sample
from farout.review.desk import Desk
from farout.review.typed import as_typed

MOST_RANGES = 30
# A rule that allows values cannot overrule these.
RULED_OUT = ("impossible", "check", "duplicate")
LIMIT_DIGITS = 4


def fine_ranges(desk: Desk, chosen: Ints) -> list[Plain]:
    """For each column, one range around the chosen low values and one around the high ones.

    A single range would take in the ordinary values between, and hide every slip among them.
    """
    listing, result = desk.listing, desk.result
    chosen = chosen[listing.raised[chosen] & ~(listing.decided & listing.changed)[chosen]]
    measures = [column.name for column in result.data.layout if column.role == "measure"]
    findings = listing.findings[chosen].filter(
        pl.col("column").is_in(measures),
        pl.col("value").is_finite(),
        pl.col("run").is_null(),
        ~pl.col("topic").is_in(RULED_OUT),
    )
    sample, source, ranges = Sample(result), result.table.source, []
    codes = {rule.column: rule.bounds.missing for rule in result.rules}
    for (key,), own in findings.group_by("column", maintain_order=True):
        name, value = str(key), pl.col("value")
        own = own.filter(~value.is_in(list(codes.get(name, ()))))
        above = value > np.nanmedian(np.r_[sample.values(name), own["value"]])
        for side in filter(len, [own.filter(~above), own.filter(above)]):
            low, high = _ends(side)
            inside = (pl.col("column") == name) & value.is_between(low, high)
            ranges.append(
                {"column": name, "label": desk.cards.labels[name], "chosen": side.height}
                | {"low": as_typed(low, name, source), "high": as_typed(high, name, source)}
                | {"wrong": side.filter(assessment="wrong").height}
                | {"others": listing.findings.filter(inside).height - side.height}
            )
        if len(ranges) >= MOST_RANGES:
            break
    return ranges


def _ends(findings: pl.DataFrame) -> tuple[float, float]:
    """The values, and all between them and the limit that they crossed."""
    value, alone = pl.col("value"), (pl.col("kind") == "value") & pl.col("cause").is_null()
    crossed = pl.when(value > pl.col("high")).then("high").when(value < pl.col("low")).then("low")
    limits = findings.filter(alone).select(crossed.round_sig_figs(LIMIT_DIGITS)).to_series()
    ends = np.r_[findings["value"], limits.drop_nulls()]
    return float(ends.min()), float(ends.max())
