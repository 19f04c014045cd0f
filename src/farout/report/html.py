"""The report to send, and a notebook's view of a result."""

import inspect
import os
from pathlib import Path

import polars as pl

from farout.errors import OptionError
from farout.findings.table import ranked
from farout.report.cards import Cards, Plain
from farout.report.overview import column_entries, settings, treatment
from farout.report.page import rendered, templates
from farout.report.phrases import verdict_of
from farout.report.topics import TOPIC, tally, title, totals
from farout.tables.files.atomic import atomically, refuse_inputs
from farout.treatment.treated import Treated
from farout.version import __version__
from farout.view import View

# Small enough to send by mail. Findings are left out until the report fits.
MOST_BYTES = 4_500_000
MOST_FINDINGS, MOST_COLUMNS, MOST_NOTES = 500, 150, 40
NOTEBOOK_FINDINGS, NOTEBOOK_COLUMNS = 10, 12


def write_report(
    result: View, path: str | os.PathLike[str], treated: Treated | None = None
) -> None:
    """One HTML file that loads nothing, and stays under 5 MB whatever the table."""
    refuse_inputs(Path(path), result.table.source)
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise OptionError(f'Cannot write a report to "{path}". End the name in .html.')
    with atomically(Path(path)) as draft:
        draft.write_bytes(_report(result, treated))


def notebook_view(result: View) -> str:
    """A fragment with no script: the verdict, the worst findings and the box plots."""
    columns = column_entries(result, totals(tally(result), "column"), NOTEBOOK_COLUMNS)
    template = templates().get_template("notebook.html")
    return template.render(
        result=result,
        findings=Cards(result).lines(result.found.top(NOTEBOOK_FINDINGS)),
        columns=columns,
    )


def _report(result: View, treated: Treated | None) -> bytes:
    tallied, cards = tally(result), Cards(result)
    topics = totals(tallied, "topic")
    findings = _worst_of_each(result, list(topics))
    details = cards.details(findings, result.table.take(findings["row"].to_numpy()))
    lines = cards.lines(findings)
    content: Plain = {
        "result": result,
        "version": __version__,
        **dict(zip(("table", "verdict"), verdict_of(result.headline), strict=True)),
        "far": totals(tallied, "grade").get("far", 0),
        "columns": column_entries(result, totals(tallied, "column"), MOST_COLUMNS),
        "notes": list(dict.fromkeys([*result.notes, *(treated.notes if treated else ())])),
        "most_notes": MOST_NOTES,
        "method": (inspect.getdoc(result.method) or "").split("\n\n")[0],
        "settings": settings(result),
        "treatment": treated and treatment(treated, MOST_COLUMNS),
    }
    while True:
        shown = findings.head(len(details))
        data = {"details": details, "backdrop": cards.backdrop(details)}
        groups = _groups(shown, lines, topics)
        page = rendered(templates(), "report", ["report.js"], groups=groups, data=data, **content)
        if len(encoded := page.html.encode()) <= MOST_BYTES or not details:
            return encoded
        details = details[: len(details) // 2]


def _worst_of_each(result: View, topics: list[str]) -> pl.DataFrame:
    """The topics take turns, so that a common cause cannot crowd out a rare one."""
    worst = [result.found.top(MOST_FINDINGS, TOPIC.eq(topic)) for topic in topics]
    findings = ranked(pl.concat([result.found.top(0), *worst]))
    return findings.sort(pl.int_range(pl.len()).over(TOPIC), maintain_order=True).head(
        MOST_FINDINGS
    )


def _groups(shown: pl.DataFrame, lines: list[Plain], counts: dict[str, int]) -> list[Plain]:
    """By topic, the one with the worst finding first. `at` is a finding's place in the data."""
    topics = shown.with_columns(TOPIC).with_row_index("at").group_by("topic", maintain_order=True)
    return [
        {
            "title": title(str(topic)),
            "count": counts[str(topic)],
            "findings": [lines[at] | {"at": at} for at in own["at"]],
        }
        for (topic,), own in topics
    ]
