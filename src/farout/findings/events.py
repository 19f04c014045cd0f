"""Events: the findings that have one cause, which a person reads as one entry.

An event is led by its worst finding, and ranks as that finding does. Most events are a single
finding, so only the others, which are called shared, are tallied across the parts of a table.
"""

from collections.abc import Iterable

import polars as pl

from farout.findings.found import MISSING_CODE
from farout.findings.table import CELL, SURENESS, with_reasons

EVENT_FIELDS = ("event", "assessment", "cause", "columns", "rows", "reason")
"""What users see of an event, in order."""
KEY = "event_key"
IS_SHARED = pl.col(KEY).is_not_null()
IS_RIVAL = IS_SHARED & ~pl.col("treatable") & (pl.col("kind") != "time")
"""A cell that could be at fault in place of another, of its row and event. Only one of them is."""

_OWN_RANK = {"sureness": SURENESS, "mildness": -pl.col("score"), "place": pl.col("row")}
_RANK = list(_OWN_RANK)


def one_for_each_cell(findings: pl.DataFrame) -> pl.DataFrame:
    """Where two findings are on one cell, the surer stays, or else one with a repair, or else one
    that shares an event, or else the later, which rules or time made. It takes the higher score,
    and the later event unless it is a missing code or half of a swap. The fall of a running total
    remains a decrease, whatever slip explains it, and is never rewritten if it may be a revision.
    A sure swap is no revision, and nor is a code that no true value could be.
    """
    repair = pl.col("suggestion").is_not_null() | pl.col("alternatives").is_not_null()
    coded = pl.col("cause").eq_missing(MISSING_CODE)
    order = SURENESS, ~(repair | coded), ~IS_SHARED, -pl.col("_at").cast(pl.Int64)
    preferred = findings.with_row_index("_at").sort(*order, maintain_order=True)
    cell = pl.col("column").is_not_null()
    fell = cell & pl.col("cause").eq_missing("decrease").any().over(CELL)
    revised = (pl.col("cause") == "decrease") & (pl.col("assessment") != "wrong")
    swapped = pl.col("cause").eq_missing("swap")
    plain = (SURENESS == 0) & (swapped | (coded & pl.col("suggestion").is_null()))
    revised = cell & ((revised & ~pl.col("treatable")).any() & ~plain.any()).over(CELL)
    later = pl.col(KEY).sort_by("_at").drop_nulls().last().over(CELL)
    moved = cell & ~((coded | swapped) & IS_SHARED) & later.ne_missing(pl.col(KEY))
    merged = preferred.with_columns(
        score=pl.when(cell).then(pl.max("score").over(CELL)).otherwise("score"),
        event_key=pl.when(moved).then(later).otherwise(KEY),
        event_template=pl.when(~moved).then("event_template"),
        cause=pl.when(revised | (fell & (SURENESS > 0)))
        .then(pl.lit("decrease"))
        .otherwise("cause"),
        assessment=pl.when(revised & (SURENESS == 0))
        .then(pl.lit("suspect"))
        .otherwise("assessment"),
        treatable=pl.col("treatable") & ~revised,
    )
    return merged.filter(pl.struct(CELL).is_first_distinct() | ~cell).sort("_at").drop("_at")


def tally_shared(parts: Iterable[pl.DataFrame]) -> pl.DataFrame:
    """From each part's findings, a row for each shared event, worst first: its key, the rank of
    its worst finding, and its `rows`, `cells` and `columns`."""
    tallies = [
        _by_event(
            findings.filter(IS_SHARED).select(KEY, "column", **_OWN_RANK),
            rows=pl.col("place").n_unique().cast(pl.Int64),
            cells=pl.len().cast(pl.Int64),
            columns=pl.col("column").drop_nulls().unique(),
        )
        for findings in parts
    ]
    return _by_event(
        pl.concat(tallies),
        rows=pl.sum("rows"),
        cells=pl.sum("cells"),
        columns=pl.col("columns").list.explode().drop_nulls().unique().sort(),
    ).with_row_index("tie", 1)


def by_event(findings: pl.DataFrame, shared: pl.DataFrame) -> pl.DataFrame:
    """The findings of the worst event first, and within an event the worst first."""
    order = [*_OWN_RANK.values(), ~pl.col("treatable")]
    if not findings[KEY].count():
        return findings.sort(order, maintain_order=True)
    leads = findings.select(KEY).join(
        shared[KEY, *_RANK, "tie"], KEY, "left", maintain_order="left"
    )
    of_event = [pl.coalesce(leads[name], own).alias(f"_{name}") for name, own in _OWN_RANK.items()]
    return findings.sort([*of_event, pl.lit(leads["tie"]), *order], maintain_order=True)


def starts_event(before: int | None = None) -> pl.Expr:
    """Of findings in event order, whether each is the first of its event. `before` is the key of
    the finding that came before them all."""
    return (pl.col(KEY) != pl.col(KEY).shift(fill_value=pl.lit(before, pl.UInt64))).fill_null(True)


def leads_in(findings: pl.DataFrame, shared: pl.DataFrame) -> pl.DataFrame:
    """Of one part's findings, those that lead an event."""
    if not findings[KEY].count():
        return findings
    leading_rows = shared.select(KEY, row="place")
    led = findings.join(leading_rows, [KEY, "row"], "semi", maintain_order="left")
    return pl.concat([findings.filter(~IS_SHARED), by_event(led, shared).filter(starts_event())])


def described(leads: pl.DataFrame, shared: pl.DataFrame) -> pl.DataFrame:
    """Each event's leading finding, with the event's `rows`, `cells`, `columns` and `template`."""
    sizes = shared[KEY, "rows", "cells", "columns"]
    several = pl.col("cells") > 1
    return leads.join(sizes, KEY, "left", maintain_order="left").with_columns(
        pl.col("rows", "cells").fill_null(1),
        pl.col("columns").fill_null(pl.concat_list("column").list.drop_nulls()),
        template=pl.coalesce(pl.when(several).then("event_template"), "template"),
    )


def public_events(events: pl.DataFrame) -> pl.DataFrame:
    """The fields that users see of events that are described and numbered."""
    return with_reasons(events).select(EVENT_FIELDS)


def _by_event(ranks: pl.DataFrame, **sizes: pl.Expr) -> pl.DataFrame:
    events = ranks.sort(_RANK, maintain_order=True).group_by(KEY, maintain_order=True)
    return events.agg(pl.col(_RANK).first(), **sizes)
