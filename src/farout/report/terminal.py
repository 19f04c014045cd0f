"""The summary for a terminal: the verdict, the worst events, and a box plot for each column."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import compress
from typing import Any

import polars as pl

from farout.findings.store import Findings
from farout.findings.table import with_reasons
from farout.report.boxes import boxes
from farout.report.naming import short_names
from farout.report.phrases import plausible, spelled
from farout.report.text_table import aligned, shortened
from farout.report.topics import SECTIONS, by_column, most_found
from farout.tables.layout import ROLES
from farout.text import counted, listed, printable
from farout.treatment.treated import MOVED, STATISTICS, Treated
from farout.view import View

# These cap the summary at about one screen.
MOST_EVENTS, MOST_BOXES, MOST_NAMES = 15, 12, 12
BOX_WIDTH, LONGEST_KEY = 34, 40
# A box plot shows this many whisker spans beyond each whisker, so one wild value cannot squash it.
VIEW_BEYOND = 0.4
_PLACE = pl.int_range(pl.len()).over("assessment")


def as_text(result: View, width: int = 100, most: int = MOST_EVENTS) -> str:
    blocks = [
        list(shift_lines(result.shift_table["reason"].to_list())),
        [printable(result.headline)],
        list(event_lines(result.found, width, most, "--findings FILE lists them all")),
        list(_box_lines(result)),
        list(_role_lines(result)),
    ]
    return "\n\n".join("\n".join(block) for block in blocks if block)


def shift_lines(reasons: Sequence[str]) -> Iterator[str]:
    if reasons:
        yield f"Shifts ({len(reasons):,}): the batch as a whole differs from the fitted rows."
        yield from (f" {printable(reason)}" for reason in reasons)


def event_lines(found: Findings, width: int, most: int, rest: str) -> Iterator[str]:
    """The worst events under a heading for each assessment. `rest` says where the others are.

    Assessments take turns for the places, so that many errors cannot hide every extreme value.
    """
    if not len(found):
        return
    events = found.some_events(lambda each: each.sort(_PLACE, maintain_order=True).head(most), most)
    place = "row" if events["line"].has_nulls() else "line"
    optional = {"rows": bool((events["rows"] > 1).any()), "key": bool(events["key"].count())}
    header = [place, "rows", "key", "column", "value", "expected", "grade", "why"]
    shown = [optional.get(name, True) for name in header]
    names = _short(events["column"])
    for assessment, (title, meaning, _) in SECTIONS.items():
        some = with_reasons(events.filter(assessment=assessment)).iter_rows(named=True)
        if rows := [[*compress(_event_cells(each, names, place), shown)] for each in some]:
            count = found.event_counts[assessment]
            yield f"{title} ({count:,}): {meaning[0].lower()}{meaning[1:]}"
            sides = "".join(compress(">><<><<<", shown))
            yield from aligned([*compress(header, shown)], rows, sides, width)
    if place == "row" and events.height:
        yield " A row's number is its position, counted from 0."
    if more := sum(found.event_counts.values()) - events.height:
        yield f" ... and {counted(more, 'more event')}; {rest}"


def change_lines(treated: Treated, most: int) -> Iterator[str]:
    """The first changes, each with its old and new value."""
    changes, count = treated.first_changes(most), sum(treated.counts[:3])
    place = "key" if "key" in changes else "row" if changes["line"].has_nulls() else "line"
    names, timed = _short(changes["column"]), treated.table.source.durations
    rows = [
        [
            printable(str(each[place])),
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


def _event_cells(event: dict[str, Any], names: Mapping[str | None, str], place: str) -> list[str]:
    """An event is shown by its worst finding."""
    file, timed = event.get("file"), bool(event.get("duration"))
    others = len(event["columns"]) - 1
    return [
        (f"{shortened(file)}:" if file else "") + str(event[place]),
        f"{event['rows']:,}",
        shortened(event["key"] or "", LONGEST_KEY),
        names[event["column"]] + f" +{others}" * (others > 0),
        spelled(event["value"], 7, timed),
        plausible(event["low"], event["high"], timed),
        event["grade"],
        event["reason"],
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
        chosen = most_found(result, by_column(result), MOST_BOXES)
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
