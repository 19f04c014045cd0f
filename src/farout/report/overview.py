"""What a report says of the table as a whole: its columns, the method, and any treatment."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import polars as pl

from farout.methods.protocol import Question
from farout.report.boxes import boxes
from farout.report.cards import Plain
from farout.report.topics import most_found
from farout.report.window import Window
from farout.text import listed, number
from farout.treatment.cleaning import Cleaning
from farout.treatment.treated import MOVED
from farout.view import View

# Up to this many boxes in all, each group has its own; beyond it the groups are pooled.
MOST_GROUP_BOXES = 60
MOST_ASKED_APART, MOST_ASKED_COLUMNS = 3, 20
BOX_MARKS = ("min", "whisker_low", "q1", "median", "q3", "whisker_high", "max")


def column_entries(result: View, counts: dict[str, int], most: int) -> list[Plain]:
    """Up to `most` columns in the table's order, those with findings before any other."""
    entries = result.column_table.to_dicts()
    chosen = {e["name"] for e in sorted(entries, key=lambda e: -counts.get(e["name"], 0))[:most]}
    measures = [name for name in most_found(result, counts, len(entries)) if name in chosen]
    drawn: dict[str, list[Plain]] = {}
    if measures:
        pooled = len(measures) * result.data.group_count > MOST_GROUP_BOXES
        for (name,), own in boxes(result, measures, pooled=pooled).group_by("column"):
            window = Window.of_boxes(own.to_dicts())
            drawn[str(name)] = [_placed(box, window) for box in own.to_dicts()]
    grouping = result.grouping
    uses = dict.fromkeys(result.data.layout.names, "")
    uses |= dict.fromkeys(grouping.columns if grouping else (), ", groups the rows")
    return [
        entry
        | {"timed": name in result.table.source.durations}
        | {"use": uses.get(name, ", not used")}
        | {"found": counts.get(name, 0), "boxes": drawn.get(name, [])}
        for entry in entries
        if (name := entry["name"]) in chosen
    ]


def notes_apart(result: View) -> tuple[list[str], list[str]]:
    """The notes on the table, and those on the rows that its model was fitted to."""
    fitted = list(result.fitted.notes) if result.by_model else []
    return [note for note in result.notes if note not in fitted], fitted


def settings(result: View) -> list[tuple[str, str]]:
    given = {name: value for name, value in asdict(result.method).items() if value is not None}
    picked = {name: f"{_setting(v)} (picked from the data)" for name, v in result.picked.items()}
    context = {
        "fitted to": "other rows, in a saved model" if result.by_model else None,
        "by": result.grouping and result.grouping.columns,
        "rules for": [rule.column for rule in result.rules],
        "checks": "; ".join(check.label for check in result.row_rules.checks),
        "unique": "; ".join(map(", ".join, result.row_rules.unique)),
    }
    chosen = given | picked | {name: value for name, value in context.items() if value}
    return [(name.replace("_", " "), _setting(value)) for name, value in chosen.items()]


def questions(result: View, labels: Mapping[str, str]) -> list[str]:
    """Many questions about the same value are asked as one."""
    alike: dict[float, list[Question]] = {}
    for question in result.questions:
        alike.setdefault(question.value, []).append(question)
    texts = []
    for value, asked in alike.items():
        names = listed([labels[question.column] for question in asked], MOST_ASKED_COLUMNS)
        together = f"Many rows have {number(value)} in {names}. Does it stand for missing in any?"
        texts += [together] if len(asked) > MOST_ASKED_APART else [each.text for each in asked]
    return texts


def treatment(cleaned: Cleaning, most: int) -> Plain:
    moved, written = cleaned.compared.filter(MOVED), cleaned.written
    return {
        "name": cleaned.about.get("treatment", ""),
        "output": written and written.path.name,
        "log": written and written.log.name,
        "notes": [*cleaned.notes, *(written.notes if written else ())],
        "timed": cleaned.table.source.durations,
        "counts": cleaned.counts,
        "left": len(cleaned.untreated),
        "decisions": cleaned.decided.height,
        "columns": moved.head(most).with_columns(pl.col("^count_.*$").cast(int)).to_dicts(),
        "more": max(moved.height - most, 0),
    }


def _setting(value: Any) -> str:
    if isinstance(value, list | tuple):
        return ", ".join(map(str, value))
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def _placed(box: Mapping[str, Any], window: Window) -> Plain:
    """The box, with each mark's place along its scale as a percentage."""
    places = {name: f"{100 * window.share(box[name]):.1f}" for name in BOX_MARKS}
    return {**box, "at": places, "off": {end: window.side(box[end]) for end in ("min", "max")}}
