"""The headings under which findings are grouped: their assessment, then their cause or kind."""

from collections.abc import Iterable
from typing import NamedTuple

import polars as pl

from farout.treatment.outcomes import UNRAISED
from farout.view import View

QUEUED = "queued"
"""In place of an assessment and a kind, for a row with no finding that a review brings up."""


class Section(NamedTuple):
    title: str
    meaning: str
    advice: str
    """What to do next. Commands and options stand between backticks."""


SECTIONS = {
    "wrong": Section(
        "Wrong",
        "More than rarity shows an error.",
        "Type the true values in `farout review`, or run `clean --treat blank --only wrong`.",
    ),
    "suspect": Section(
        "Suspect",
        "Probably an error, but a true value could look like this.",
        "Check each against its source, and decide on it in `farout review`.",
    ),
    "extreme": Section(
        "Extreme",
        "Stands out, and may well be true.",
        "Keep it unless you know better. `farout review` can save that as a rule.",
    ),
    UNRAISED: Section(
        "Decided earlier",
        "This scan does not raise it, but the decision on it still applies.",
        "To withdraw a decision, reopen it in `farout review`.",
    ),
    QUEUED: Section(
        "No finding",
        "The scan has no finding in this row.",
        "Confirm it if it is a true anomaly, and keep it if it is fine.",
    ),
}
SURENESS = pl.col("assessment").cast(pl.Enum(list(SECTIONS))).to_physical().alias("sureness")
"""Sorts the surest errors first."""
TOPIC = pl.coalesce("cause", "kind").alias("topic")
CORRECT = "Apply the suggestions with `farout clean --treat correct`, and look up the others."
"""The advice on errors, where some have a suggestion."""
ADVICE = {
    "check": "A check cannot tell which cell is at fault. Mend the rows at their source, or remove "
    "them with `farout clean --treat drop --only check`.",
    "duplicate": "To keep the first row with each key, use `farout clean --treat drop --only "
    "duplicate`.",
}
"""For the errors that are about a whole row."""
TITLES = {
    "missing-code": "Code for missing",
    "decimal-slip": "Decimal point slipped",
    "sign": "Wrong sign",
    "total": "Total that does not add up",
    "swap": "Two cells swapped",
    "unit": "Wrong unit",
    "copy": "Copied from another cell",
    "formula": "Breaks a formula",
    "impossible": "Ruled impossible",
    "check": "Breaks a check",
    "duplicate": "Repeated key",
    "typo": "Slip of a digit",
    "decrease": "A running total falls",
    "scale": "A block on another scale",
    "noise": "Change in spread",
    "drift": "Slow drift",
    "spike": "Spike or dip",
    "level-shift": "Shift in level",
    "stuck": "Stuck on one value",
    UNRAISED: "Earlier decision",
    QUEUED: "Next by score",
    "value": "Unusual in its column",
    "relation": "Disagrees with its row",
    "time": "Unusual for its time",
    "row": "Unlike other rows",
}


def title(topic: str) -> str:
    return TITLES.get(topic, topic.replace("-", " ").capitalize())


def tally(parts: Iterable[pl.DataFrame]) -> pl.DataFrame:
    """The number of findings, `len`, for each `assessment`, `column`, `topic` and `grade`."""
    keys = ("assessment", "column", "topic", "grade")
    counts = (each.lazy().with_columns(TOPIC).group_by(keys).len().collect() for each in parts)
    return pl.concat(counts).group_by(keys).agg(pl.col("len").cast(pl.Int64).sum())


def by_column(result: View) -> dict[str, int]:
    """The number of findings in each column, the most frequent first."""
    return totals(tally(piece.unranked() for piece in result.found.pieces), "column")


def totals(tallied: pl.DataFrame, key: str) -> dict[str, int]:
    """The findings for each value of one key of a tally, the most frequent first."""
    sums = tallied.drop_nulls(key).group_by(key).agg(pl.sum("len"))
    return dict(sums.sort("len", key, descending=[True, False]).iter_rows())


def most_found(result: View, counts: dict[str, int], most: int) -> list[str]:
    """The measures with the most findings, in the table's order."""
    layout = result.data.layout
    names = [layout.names[at] for at in layout.having("measure") or layout.having("flag")]
    chosen = set(sorted(names, key=lambda name: -counts.get(name, 0))[:most])
    return [name for name in names if name in chosen]
