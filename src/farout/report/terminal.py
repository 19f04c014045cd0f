"""The summary for a terminal: the verdict, the worst findings, and a box plot for each column."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import polars as pl

from farout.findings.found import MISSING_CODE
from farout.findings.table import ranked, with_reasons
from farout.report.phrases import plausible
from farout.report.text_table import aligned, shortened
from farout.text import counted, number, printable
from farout.treatment.treated import MOVED, STATISTICS, Treated

if TYPE_CHECKING:
    from farout.result import Result

# These cap the summary at about one screen.
MOST_FINDINGS, MOST_BOXES, MOST_CODES, MOST_NAMES = 15, 12, 8, 12
BOX_WIDTH = 34
# A box plot shows this many whisker spans beyond each whisker, so one wild value cannot squash it.
VIEW_BEYOND = 0.4


def as_text(result: "Result", width: int = 100, most: int = MOST_FINDINGS) -> str:
    blocks = [
        [printable(result.headline)],
        list(finding_lines(result, width, most)),
        list(_box_lines(result)),
        list(_role_lines(result)),
    ]
    return "\n\n".join("\n".join(block) for block in blocks if block)


def finding_lines(result: "Result", width: int, most: int) -> Iterator[str]:
    """The worst findings. A code for missing takes one line, however many cells it fills."""
    if not len(result.found):
        return
    coded = pl.col("cause").eq_missing(MISSING_CODE)
    codes = pl.concat(
        _codes(ranked(piece.unranked().filter(coded)).lazy()) for piece in result.found.pieces
    )
    codes = (
        ranked(codes)
        .group_by("column", "value", maintain_order=True)
        .agg(pl.exclude("cells", "recovered").first(), pl.sum("cells", "recovered"))
    )
    others = result.found.top(most, ~coded).with_columns(cells=1, recovered=0)
    shown = ranked(pl.concat([codes.head(MOST_CODES), others], how="diagonal_relaxed"))
    yield from listed_findings(shown, width)
    if (more := len(result.found) - int(shown["cells"].sum())) > 0:
        yield f" ... and {counted(more, 'more finding')}; --findings FILE lists them all"


def listed_findings(findings: pl.DataFrame, width: int) -> Iterator[str]:
    place = "row" if findings["line"].has_nulls() else "line"
    rows = [_finding_cells(each, place) for each in with_reasons(findings).iter_rows(named=True)]
    yield from aligned(
        [place, "column", "value", "expected", "grade", "why"], rows, "><><<<", width
    )


def treatment_lines(treated: Treated) -> Iterator[str]:
    """What a treatment did to the statistics of the columns that it touched."""
    table, names = treated.compared.filter(MOVED), STATISTICS
    rows = [
        [shortened(each["column"]) * (when == "before"), when, f"{each[f'count_{when}']:,}"]
        + ["" if (value := each[f"{name}_{when}"]) is None else number(value) for name in names[1:]]
        for each in table.head(MOST_BOXES).iter_rows(named=True)
        for when in ("before", "after")
    ]
    if rows:
        yield from aligned(["column", "", *names], rows, "<<>>>>")
    if table.height > MOST_BOXES:
        yield f" ... and {counted(table.height - MOST_BOXES, 'more column')}"


def _codes(coded: pl.LazyFrame) -> pl.DataFrame:
    counts = {
        "cells": pl.len().cast(pl.Int64),
        "recovered": pl.col("suggestion").count().cast(pl.Int64),
    }
    return (
        coded.group_by("column", "value", maintain_order=True)
        .agg(pl.all().first(), **counts)
        .collect()
    )


def _finding_cells(finding: dict[str, Any], place: str) -> list[str]:
    where, reason = str(finding[place]), finding["reason"]
    if finding.get("file"):
        where = f"{shortened(finding['file'])}:{where}"
    value = "" if finding["value"] is None else number(finding["value"], 7)
    expected = plausible(finding["low"], finding["high"])
    if finding.get("cells", 1) > 1:
        where, expected = counted(finding["cells"], "row"), ""
        rec
