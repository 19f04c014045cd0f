"""The report to send, and a notebook's view of a result."""

import inspect
import os
from pathlib import Path

import polars as pl

from farout.errors import OptionError
from farout.findings.events import KEY, described
from farout.findings.table import ranked
from farout.report.cards import Cards, Plain
from farout.report.overview import column_entries, notes_apart, questions, settings, treatment
from farout.report.page import rendered, templates
from farout.report.phrases import place_of, verdict_of
from farout.report.topics import (
    ADVICE,
    CORRECT,
    SECTIONS,
    SURENESS,
    TOPIC,
    by_column,
    tally,
    title,
    totals,
)
from farout.tables.files.atomic import delivered, refuse_inputs
from farout.text import listed
from farout.treatment.cleaning import Cleaning
from farout.treatment.outcomes import UNRAISED, unraised
from farout.version import __version__
from farout.view import View

# Small enough to send by mail. Events are left out until the report fits.
MOST_BYTES = 4_500_000
MOST_EVENTS, MOST_COLUMNS, MOST_NOTES, MOST_PLACES = 500, 150, 40, 20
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
        notes=notes_apart(result)[0],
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
    places = _places(result, findings)
    lines = [
        line | {"places": places.get(key, "")}
        for line, key in zip(_lines(cards, findings, cleaned), findings[KEY], strict=True)
    ]
    treated = treatment(cleaned, MOST_COLUMNS) if cleaned else None
    notes, of_fitted = notes_apart(result)
    content: Plain = {
        "result": result,
        "version": __version__,
        **dict(zip(("table", "verdict"), verdict_of(result.headline), strict=True)),
        "events": sum(result.found.event_counts.values()),
        "far": totals(tallied, "grade").get("far", 0),
        "columns": column_entries(result, by_column(result), MOST_COLUMNS),
        "labels": cards.labels,
        "questions": questions(result, cards.labels),
        "notes": list(dict.fromkeys([*notes, *(treated["notes"] if treated else ())])),
        "fitted_notes": of_fitted,
        "most_notes": MOST_NOTES,
        "method": (inspect.getdoc(result.method) or "").split("\n\n")[0],
        "settings": settings(result),
        "treatment": treated,
        "positions": findings["line"].has_nulls(),
    }
    while True:
        shown = findings.head(len(details))
        content["data"] = {"details": details, "backdrop": cards.drawing.backdrop(details)}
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


def _places(result: View, events: pl.DataFrame) -> dict[int, str]:
    """For each event of several rows, where its worst rows are."""
    events = events.filter(pl.col("rows") > 1)
    if not events.height:
        return {}
    first = pl.struct(KEY, "row").is_first_distinct()
    few = first & (first.cum_sum().over(KEY) <= MOST_PLACES)
    members = result.found.top(where=pl.col(KEY).is_in(events[KEY].implode()) & few)
    places, rows = {}, dict(events[KEY, "rows"].iter_rows())
    for (key,), own in members.group_by(KEY):
        named = [place_of(each) for each in own.head(MOST_PLACES).sort("row").iter_rows(named=True)]
        named[1:] = [each.removeprefix("line ").removeprefix("position ") for each in named[1:]]
        more = rows[key] - len(named)
        places[key] = listed(named + [f"{more:,} more"] * bool(more), MOST_PLACES + 1)
    return places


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
        here = shown.filter(assessment=assessment)
        topics = here.group_by("topic", maintain_order=True)
        groups = [
            {
                "title": title(str(topic)),
                "count": counts[assessment, str(topic)],
                "advice": ADVICE.get(str(topic)) if _left(lines, own) else None,
                "findings": [
                    lines[at] | {"at": at, "rank": rank} for at, rank in own["at", "rank"].rows()
                ],
            }
            for (topic,), own in topics
        ]
        if count := sum(n for (each, _), n in counts.items() if each == assessment):
            left = _left(lines, here.filter(~pl.col("topic").is_in(list(ADVICE))))
            advice = section.advice if left or assessment == UNRAISED else None
            if assessment == "wrong" and any(line["fix"] for line in left):
                advice = CORRECT
            sections.append(
                section._asdict()
                | {"id": assessment, "count": count, "groups": groups, "advice": advice}
            )
    return sections


def _left(lines: list[Plain], events: pl.DataFrame) -> list[Plain]:
    """The lines of those events that nothing is done about."""
    return [lines[at] for at in events["at"] if not lines[at].get("outcome")]
