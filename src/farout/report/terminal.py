"""The summary for a terminal: the verdict, the worst findings, and a box plot for each column."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import polars as pl

from farout.findings.found import MISSING_CODE
from farout.findings.table import ranked, with_reasons
from farout.report.boxes import boxes
from farout.report.naming import short_names
from farout.report.phrases import plausible, spelled
from farout.report.text_table import aligned, shortened
from farout.report.topics import SECTIONS, most_found, tally, totals
from farout.tables.layout import ROLES
from farout.text import counted, listed, printable
from farout.treatment.treated import MOVED, STATISTICS, Treated
from farout.view import View

# These cap the summary at about one screen.
MOST_FINDINGS, MOST_BOXES, MOST_CODES, MOST_NAMES = 15, 12, 8, 12
BOX_WIDTH, LONGEST_KEY = 34, 40
# A box plot shows this many whisker spans beyond each whisker, so one wild value cannot squash it.
VIEW_BEYOND = 0.4
_PLACE = pl.int_range(pl.len()).over("assessment")
_NTH = pl.int_range(pl.len()).over("template")


def as_text(result: View, width: int = 100, most: int = MOST_FINDINGS) -> str:
    blocks = [
        list(shift_lines(result.shift_table["reason"].to_list())),
        [printable(result.headline)],
        list(finding_lines(result, width, most)),
        list(_box_lines(result)),
        list(_role_lines(result)),
    ]
    return "\n\n".join("\n".join(block) for block in blocks if block)


def shift_lines(reasons: Sequence[str]) -> Iterator[str]:
    if reasons:
        yield f"Shifts ({len(reasons):,}): the batch as a whole differs from the fitted rows."
        yield from (f" {printable(reason)}" for reason in reasons)


def finding_lines(result: View, width: int, most: int) -> Iterator[str]:
    """The worst findings of each assessment. A missing code takes one line for all its cells, and
    so does a check or key that many rows break."""
    if not len(result.found):
        return
    coded = pl.col("cause").eq_missing(MISSING_CODE)
    # One often broken rule would hide every other finding.
    few = most if len(result.found) <= most else max(most // 3, 1)
    ruled = pl.col("cause").is_in(["check", "duplicate"]).fill_null(False)
    tallies, broken, worst = [], [], []
    for piece in result.found.pieces:
        findings = ranked(piece.unranked(most))
        tallies.append(_codes(findings.lazy().filter(coded)))
        by_rule = findings.filter(ruled).with_columns(cells=(_NTH == 0) * pl.len().over("template"))
        broken.append(by_rule.filter(few > _NTH))
        worst.append(findings.filter(~coded & ~ruled).filter(most > _PLACE))
    rules = ranked(pl.concat(broken)).with_columns(pl.sum("cells").over("template").cast(pl.Int64))
    worst.append(rules.filter(pl.col("cells") <= few).drop("cells"))
    often = rules.filter(pl.col("cells") > few, _NTH == 0).head(most)
    codes = pl.concat(tallies)
    codes = (
        ranked(codes)
        .group_by("column", "value", "assessment", maintain_order=True)
        .agg(pl.exclude("cells", "recovered").first(), pl.sum("cells", "recovered"))
    )
    others = (
        ranked(pl.concat(worst))
        .sort(_PLACE, maintain_order=True)
        .head(most)
        .with_columns(cells=1, recovered=0)
    )
    shown = ranked(pl.concat([codes.head(MOST_CODES), often, others], how="diagonal_relaxed"))
    yield from listed_findings(shown, width, result.found.counts)
    if (more := len(result.found) - int(shown["cells"].sum())) > 0:
        yield f" ... and {counted(more, 'more finding')}; --findings FILE lists them all"


def listed_findings(
    findings: pl.DataFrame, width: int, counts: Mapping[str, int] | None = None
) -> Iterator[str]:
    """Under a heading for each assessment. `counts` are of all the findings, listed or not."""
    place = "row" if findings["line"].has_nulls() else "line"
    keyed = bool(findings["key"].count())
    header = [place, *["key"] * keyed, "column", "value", "expected", "grade", "why"]
    names = _short(findings["column"])
    for assessment, (title, meaning, _) in SECTIONS.items():
        some = with_reasons(findings.filter(assessment=assessment))
        if some.height:
            count = "" if counts is None else f" ({counts[assessment]:,})"
            yield f"{title}{count}: {meaning[0].lower()}{meaning[1:]}"
            rows = [
                _finding_cells(each, names, place, keyed) for each in some.iter_rows(named=True)
            ]
            yield from aligned(header, rows, ">" + "<" * keyed + "<><<<", width)
    if place == "row" and findings.height:
        yield " A row's number is its position, counted from 0."


def change_lines(treated: Treated, most: int) -> Iterator[str]:
    """The first changes, each with its old and new value."""
    changes, count = treated.first_changes(most), sum(treated.counts[:3])
    place = "row" if changes["line"].has_nulls() else "line"
    names, timed = _short(changes["column"]), treated.table.source.durations
    rows = [
        [
            str(each[place]),
            names[each["column"]],
            spelled(each["old"], 15, each["column"] in timed),
            spelled(each["new"], 15, each["column"] in timed) or f"({each['action']})",
        ]
        for each in changes.iter_rows(named=True)
    ]
    if rows:
        yield ""
        yield from aligned([place, "column", "old", "new"], rows, "><>>")
    if count > len(rows):
        yield f" ... and {counted(count - len(rows), 'more change')}; --top N lists more"


def treatment_lines(treated: Treated) -> Iterator[str]:
    """What a treatment did to the statistics of the columns that it touched."""
    table, names = treated.compared.filter(MOVED), STATISTICS
    short, timed = _short(table["column"]), treated.table.source.durations
    rows = [
        [short[each["column"]] * (when == "before"), when, f"{each[f'count_{when}']:,}"]
        + [spelled(each[f"{name}_{when}"], 6, each["column"] in timed) for name in names[1:]]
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
        coded.group_by("column", "value", "assessment", maintain_order=True)
        .agg(pl.all().first(), **counts)
        .collect()
    )


def _finding_cells(
    finding: dict[str, Any], names: Mapping[str | None, str], place: str, keyed: bool
) -> list[str]:
    where, key, reason = str(finding[place]), finding["key"] or "", finding["reason"]
    if finding.get("file"):
        where = f"{shortened(finding['file'])}:{where}"
    timed = bool(finding.get("duration"))
    value = spelled(finding["value"], 7, timed)
    expected = plausible(finding["low"], finding["high"], timed)
    if finding.get("cells", 1) > 1 and finding["cause"] != MISSING_CODE:
        where, reason = counted(finding["cells"], "row"), f"First at {place} {where}. {reason}"
    elif finding.get("cells", 1) > 1:
        where, key, expected = counted(finding["cells"], "row"), "", ""
        recovered = f"; {finding['recovered']:,} can be recomputed" * bool(finding["recovered"])
        stands = "stands" if finding["assessment"] == "wrong" else "may stand"
        reason = f"{value} {stands} for missing{recovered}."
    return [
        where,
        *[shortened(key, LONGEST_KEY)] * keyed,
        names[finding["column"]],
        value,
        expected,
        finding["grade"],
        reason,
    ]


def _short(names: Iterable[str | None], most: int = 28) -> dict[str | None, str]:
    """What the summary calls each of these columns, and a whole row."""
    short = short_names([name for name in dict.fromkeys(names) if name is not None], most)
    return dict([(None, "(row)"), *short.items()])


def _box_lines(result: View) -> Iterator[str]:
    layout = result.data.layout
    measures = [layout.names[at] for at in layout.having("measure")]
    chosen = measures
    if len(measures) > MOST_BOXES:
        chosen = most_found(result, totals(tally(result), "column"), MOST_BOXES)
    if not chosen:
        return
    groups, names = result.data.group_count, _short(chosen, 36)
    drawn = boxes(result, chosen, pooled=groups * len(chosen) > 2 * MOST_BOXES)
    rows = [
        [
            names[box["column"]] + (f" in {shortened(box['group'], 24)}" if box["group"] else ""),
            spelled(box["min"], 6, timed),
            _box(box),
            spelled(box["max"], 6, timed),
            spelled(box["median"], 6, timed),
            plausible(box["low"], box["high"], timed),
        ]
        for box in drawn.iter_rows(named=True)
        for timed in [box["column"] in result.table.source.durations]
    ]
    limits = "limits" if any(row[-1] for row in rows) else ""
    yield from aligned(["column", "min", "", "max", "median", limits], rows, "<><<><")
    if len(measures) > len(chosen):
        yield f" ... and {counted(len(measures) - len(chosen), 'more measure')}"


def _box(box: dict[str, Any]) -> str:
    """As in `o  |--[==|=]----|   >`, where `o` is an extreme value and `>` one off the scale."""
    low, high = min(box["whisker_low"], box["q1"]), max(box["whisker_high"], box["q3"])
    beyond = VIEW_BEYOND * (high - low) or float("inf")
    left, right = max(box["min"], low - beyond), min(box["max"], high + beyond)
    span = right / 2 - left / 2

    def at(value: float) -> int:
        share = (value / 2 - left / 2) / span if span else 0.5
        return round(min(max(share, 0), 1) * (BOX_WIDTH - 1))

    cells = [" "] * BOX_WIDTH
    for first, last, fill in ((low, high, "-"), (box["q1"], box["q3"], "=")):
        cells[at(first) : at(last) + 1] = fill * (at(last) + 1 - at(first))
    marks: Sequence[tuple[float, str]] = [
        (box["min"], "<" if box["min"] < left else "o"),
        (box["max"], ">" if box["max"] > right else "o"),
        *((low, "|"), (high, "|"), (box["q1"], "["), (box["q3"], "]"), (box["median"], "|")),
    ]
    for value, mark in marks:
        cells[at(value)] = mark
    return "".join(cells)


def _role_lines(result: View) -> Iterator[str]:
    layout, used = result.roles, set(result.data.layout.names)
    for role in ROLES:
        names = [layout.names[at] for at in layout.having(role)]
        heading: str = role
        if role == "measure":  # Those that were judged have box plots.
            heading, names = "measure, left out", [name for name in names if name not in used]
        if names:
            yield f" {heading}: {listed([*short_names(names, 28).values()], MOST_NAMES)}"
