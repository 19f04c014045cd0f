"""The report to send, and a notebook's view of a result."""

import inspect
import os
from pathlib import Path

import polars as pl

from farout.errors import OptionError
from farout.findings.events import KEY, described
from farout.findings.table import ranked
from farout.report.cards import Cards, Plain
from farout.report.overview import column_entries, questions, settings, treatment
from farout.report.page import rendered, templates
from farout.report.phrases import verdict_of
from farout.report.topics import SECTIONS, SURENESS, TOPIC, by_column, tally, title, totals
from farout.tables.files.atomic import delivered, refuse_inputs
from farout.treatment.cleaning import Cleaning
from farout.treatment.outcomes import UNRAISED, unraised
from farout.version import __version__
from farout.view import View

# Small enough to send by mail. Events are left out until the report fits.
MOST_BYTES = 4_500_000
MOST_EVENTS, MOST_COLUMNS, MOST_NOTES = 500, 150, 40
# Events of each cause in each column that are shown before the surest errors take the rest.
FEW_OF_EACH = 3
NOTEBOOK_EVENTS, NOTEBOOK_COLUMNS = 10, 12


def require_html(path: str | os.PathLike[str]) -> None:
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise OptionError(f'Cannot write a report to "{path}". End the name in .html.')


def write_report(
    result: View, path: str | os.PathLike[str], cleaned: Cleaning | None = None
) -> None:
    """One HTML file that loads nothing, and stays under 5 MB whatever the table."""
    refuse_inputs(Path(path), result.table.source)
    require_html(path)
    with delivered(Path(path)) as draft:
        draft.write_bytes(_report(result, cleaned))


def notebook_view(result: View, cleaned: Cleaning | None = None) -> str:
    """A fragment with no script: the verdict, the worst events, and then either the box plots
    or what the treatment does."""
    cards, counts = Cards(result), by_column(result)
    findings = result.found.some_events(lambda each: each.head(NOTEBOOK_EVENTS), NOTEBOOK_EVENTS)
    template = templates().get_template("notebook.html")
    return template.render(
        result=result,
        events=sum(result.found.event_counts.values()),
        findings=_lines(cards, findings, cleaned),
        columns=[] if cleaned else column_entries(result, counts, NOTEBOOK_COLUMNS),
        treatment=cleaned and treatment(cleaned, NOTEBOOK_COLUMNS),
        labels=cards.labels,
        positions=findings["line"].has_nulls(),
        questions=questions(result, cards.labels),
    )


def _report(result: View, cleaned: Cleaning | None) -> bytes:
    tallied, cards = tally(result.found.leads()), Cards(result)
    findings, counts = result.found.some_events(_in_turn), _counts(tallied)
    if cleaned:
        decided = unraised(
            cleaned.decided, result.found, result.table, result.grouping, result.naming
        )
        findings = _in_turn(pl.concat([findings, described(decided, result.found.shared)]))
        counts[UNRAISED, UNRAISED] = decided.height
    details = cards.details(findings, result.table.take(findings["row"].to_numpy()))
    lines = _lines(cards, findings, cleaned)
    treated = treatment(cleaned, MOST_COLUMNS) if cleaned else None
    content: Plain = {
        "result": result,
        "version": __version__,
        **dict(zip(("table", "verdict"), verdict_of(result.headline), strict=True)),
        "events": sum(result.found.event_counts.values()),
        "far": totals(tallied, "grade").get("far", 0),
        "columns": column_entries(result, by_column(result), MOST_COLUMNS),
        "labels": cards.labels,
        "questions": questions(result, cards.labels),
        "notes": list(dict.fromkeys([*result.notes, *(treated["notes"] if treated else ())])),
        "most_notes": MOST_NOTES,
        "method": (inspect.getdoc(result.method) or "").split("\n\n")[0],
        "settings": settings(result),
        "treatment": treated,
        "positions": findings["line"].has_nulls(),
    }
    while True:
        shown = findings.head(len(details))
        content["data"] = {"details": details, "backdrop": cards.backdrop(details)}
        content["sections"] = _sections(shown, lines, counts)
        content["shown"] = shown.filter(pl.col("kind") != UNRAISED).height
        page = rendered(templates(), "report", ["report.js"], **content)
        if len(encoded := page.html.encode()) <= MOST_BYTES or not details:
            return encoded
        details = details[: len(details) // 2]


def _lines(cards: Cards, findings: pl.DataFrame, cleaned: Cleaning | None) -> list[Plain]:
    lines = cards.lines(findings)
    if cleaned is None:
        return lines
    several = {key: counts for key, *counts in cleaned.event_outcomes(findings[KEY]).iter_rows()}
    each = zip(
        lines, findings["column", KEY].rows(), cleaned.outcomes(findings).rows(), strict=True
    )
    return [
        line
        | {
            "outcome": cards.outcomes(several[key])
            if line["cells"] > 1
            else cards.outcome(column, own)
        }
        for line, (column, key), own in each
    ]


def _in_turn(findings: pl.DataFrame) -> pl.DataFrame:
    """The ranked events that fit in a report. Causes and columns take turns, so that a common
    one cannot crowd out a rare one."""
    turn = pl.int_range(pl.len()).over("assessment", TOPIC, "column")
    order = [turn.clip(upper_bound=FEW_OF_EACH).alias("few"), SURENESS, turn.alias("turn")]
    return findings.sort(order, maintain_order=True).head(MOST_EVENTS)


def _counts(tallied: pl.DataFrame) -> dict[tuple[str, str], int]:
    sums = tallied.group_by("assessment", "topic").agg(pl.sum("len"))
    return {(assessment, topic): count for assessment, topic, count in sums.iter_rows()}


def _sections(
    shown: pl.DataFrame, lines: list[Plain], counts: dict[tuple[str, str], int]
) -> list[Plain]:
    """By assessment, then by topic, worst first. `at` is a finding's place in the page's data."""
    shown = ranked(shown.with_columns(TOPIC).with_row_index("at")).with_row_index("rank")
    sections = []
    for assessment, section in SECTIONS.items():
        listed = shown.filter(assessment=assessment)
        topics = listed.group_by("topic", maintain_order=True)
        groups = [
            {
                "title": title(str(topic)),
                "count": counts[assessment, str(topic)],
                "findings": [
                    lines[at] | {"at": at, "rank": rank} for at, rank in own["at", "rank"].rows()
                ],
            }
            for (topic,), own in topics
        ]
        if count := sum(n for (each, _), n in counts.items() if each == assessment):
            left = any(not lines[at].get("outcome") for at in listed["at"])
            sections.append(
                section._asdict()
                | {"id": assessment, "count": count, "groups": groups, "left": left}
            )
    return sections
