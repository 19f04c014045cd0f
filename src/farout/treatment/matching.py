"""Finding a decision's row again by its cells, wherever the row now stands."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from farout.arrays import Ints
from farout.caching import cached_property
from farout.engine.table import Table
from farout.errors import OptionError
from farout.findings.found import verbatim
from farout.findings.table import CELL, SUBJECT
from farout.tables.batch import as_cell_text
from farout.tables.source import Part, is_simple, unnamed
from farout.text import counted, listed
from farout.treatment.decision import Decision
from farout.treatment.respelling import RowText, respelled

NO_ACTIONS = pl.DataFrame(
    schema={
        "row": pl.Int64,
        "column": pl.String,
        "check": pl.String,
        "action": pl.String,
        "new": pl.Float64,
        "template": pl.String,
    }
)
# The decisions whose changed cell is sought, and the rows that are compared with each.
MOST_EXPLAINED, MOST_NEAR = 100, 100
EDITS = ("set", "blank")
UNCHANGED = pl.col("action").is_in(["keep", "confirm"])
"""The decisions that leave a value as it is."""


@dataclass(frozen=True, eq=False)
class Matched:
    placed: Sequence[tuple[int, Decision]] = ()
    """Each decision that found its row, with that row's position."""
    stale: Sequence[Decision] = field(default_factory=list)
    """Those whose row has changed, is gone, or cannot be told from another."""
    changes: Mapping[int, str] = field(default_factory=dict)
    """For some of those, by their places, the one cell in which their row now differs."""
    remarks: Sequence[str] = ()
    """What else the user should know of them, a sentence each."""
    upgraded: Sequence[Decision] = ()
    """Those of the `placed` that take the place of a decision of format 1 on a whole run."""

    @cached_property
    def actions(self) -> pl.DataFrame:
        rows = [
            (row, *d.about, d.action, d.value, verbatim(f"Decided in review. {d.note}".strip()))
            for row, d in self.placed
        ]
        if not rows:
            return NO_ACTIONS
        actions = pl.DataFrame(rows, NO_ACTIONS.schema, orient="row")
        return actions.unique(SUBJECT, keep="last", maintain_order=True)

    @property
    def answers(self) -> dict[int, bool]:
        """For each decided row, whether any of it was confirmed, changed or dropped."""
        answers: dict[int, bool] = {}
        for row, decision in self.placed:
            answers[row] = answers.get(row, False) or decision.action != "keep"
        return answers

    @property
    def notes(self) -> list[str]:
        described = [
            f"{d.action} {d.column or 'row'} at {_briefly(d.row)}"
            + (f", where {self.changes[at]}" if at in self.changes else "")
            for at, d in enumerate(self.stale)
        ]
        said = (
            f"{counted(len(described), 'decision')} not applied, because the row has changed, is "
            f"gone or is no longer the only match: {listed(described, 5)}."
        )
        return [*([said] if described else []), *self.remarks]


def covered(findings: pl.DataFrame, decided: pl.DataFrame) -> pl.Series:
    """Whether one of these decisions is on each finding. One that names neither a column nor a
    check is on every finding about its row as a whole."""
    exact = decided.select(SUBJECT).unique().with_columns(exact=True)
    whole = decided.filter(pl.col("check").is_null()).select(CELL).unique().with_columns(whole=True)
    marks = findings.select(SUBJECT)
    for some, on in ((exact, SUBJECT), (whole, CELL)):
        marks = marks.join(some, on, "left", nulls_equal=True, maintain_order="left")
    return (marks["exact"] | marks["whole"]).fill_null(False)


def identify(table: Table, rows: Sequence[int] | Ints) -> list[tuple[dict[str, Any], int]]:
    """The cells of each row as text, and which copy it is among equal rows."""
    rows = np.asarray(rows, np.int64)
    if len(rows) and not 0 <= rows.min() <= rows.max() < table.rows:
        raise OptionError(f"A row is a position from 0 to {table.rows - 1:,}.")
    names = _naming(table)
    texts = _texts(table.take(rows), names)
    copies = dict(_equal_rows(table, names, texts).select("row", "copy").iter_rows())
    cells = texts.iter_rows()
    return [
        (dict(zip(names, c, strict=True)), copies[r])
        for r, c in zip(rows.tolist(), cells, strict=True)
    ]


def match(decisions: Sequence[Decision], table: Table) -> Matched:
    texts = [{name: _text(cell) for name, cell in each.row.items()} for each in decisions]
    rows = _positions(texts, [each.copy for each in decisions], table)
    lost = [at for at in range(len(decisions)) if at not in rows]
    if lost and (tries := [(lost[n], t) for n, t in respelled([texts[at] for at in lost], table)]):
        hits = _positions([t for _, t in tries], [decisions[at].copy for at, _ in tries], table)
        matches = Counter(tries[n][0] for n in hits)
        rows |= {tries[n][0]: row for n, row in hits.items() if matches[tries[n][0]] == 1}
    after = _once_carried_out(decisions, texts, rows.keys(), table)
    done = {at for at in after if decisions[at].action in EDITS}
    rows |= {at: row for at, row in after.items() if at not in done}
    usable = {at for at in rows if _can_apply(decisions[at], table)}
    stale = [at for at in range(len(decisions)) if at not in usable and at not in done]
    gone = {n: at for n, at in enumerate(stale[:MOST_EXPLAINED]) if at not in rows}
    wanted = {n: (texts[at], decisions[at].column) for n, at in gone.items()}
    return Matched(
        [(rows[at], decisions[at]) for at in sorted(usable)],
        [decisions[at] for at in stale],
        _changed_cells(wanted, list(rows.values()), table),
        [f"{counted(len(done), 'decision is', 'decisions are')} already carried out."] * bool(done),
    )


def _once_carried_out(
    decisions: Sequence[Decision], texts: Sequence[RowText], found: Collection[int], table: Table
) -> dict[int, int]:
    """Where the rows that were not `found` stand, if the table already has the values that were
    decided for them, as after an update."""
    same_row: dict[object, list[int]] = {}
    for at in (at for at in range(len(decisions)) if at not in found):
        same_row.setdefault(decisions[at].subject[:2], []).append(at)
    sought: dict[int, RowText] = {}
    for own in same_row.values():
        edits = (d for at in own if (d := decisions[at]).action in EDITS and _can_apply(d, table))
        if new := {str(each.column): _new_text(each, table) for each in edits}:
            sought |= {at: {**texts[at], **new} for at in own}
    places, hits = list(sought), _positions(list(sought.values()), [0] * len(sought), table)
    return {places[at]: row for at, row in hits.items()}


def _new_text(decision: Decision, table: Table) -> str | None:
    value = decision.value if decision.action == "set" else None
    if value is not None and table.source.schema[str(decision.column)] == pl.Duration:
        return _text(timedelta(seconds=value))
    return _text(value)


def _changed_cells(
    lost: Mapping[int, tuple[RowText, str | None]], taken: Sequence[int], table: Table
) -> dict[int, str]:
    """For rows that are no longer found, each with its decided column, the cell that has changed.

    A row that differs in one cell still agrees in the odd columns or in the even ones.
    """
    names = _naming(table)
    lost = {at: each for at, each in lost.items() if each[0].keys() >= set(names)}
    if not lost or len(names) < 2:
        return {}
    near = set[int]()
    for half in (names[::2], names[1::2]):
        cells = [
            pl.Series(str(at), [row[n] for row, _ in lost.values()], pl.String)
            for at, n in enumerate(half)
        ]
        near.update(
            _equal_rows(table, half, pl.DataFrame(cells)).filter(pl.col("copy") < MOST_NEAR)["row"]
        )
    now = _texts(table.take(sorted(near.difference(taken)), names), names).to_numpy()
    changes = {}
    for at, (row, decided) in lost.items():
        differs = now != np.array([row[name] for name in names], object)
        differs &= differs.sum(axis=1, keepdims=True) == 1
        columns = [names[each] for each in np.flatnonzero(differs.sum(axis=0) == 1)]
        if decided in columns or len(columns) == 1:
            column = names.index(name := decided if decided in columns else columns[0])
            new = now[differs[:, column].argmax(), column]
            changes[at] = f"{name} was {row[name] or 'blank'} and is now {new or 'blank'}"
    return changes


def _positions(texts: Sequence[RowText], copies: Sequence[int], table: Table) -> dict[int, int]:
    """Where each of these rows stands in the table, if it is there, by its place in the list."""
    by_names: dict[tuple[str, ...], list[int]] = {}
    for at, row in enumerate(texts):
        by_names.setdefault(tuple(row), []).append(at)
    rows: dict[int, int] = {}
    comparable, naming = set(_comparable(table)), set(_naming(table))
    for names, members in by_names.items():
        if not comparable.issuperset(names):
            continue
        cells = [[texts[at][name] for at in members] for name in names]
        wanted = pl.DataFrame([pl.Series(str(at), c, pl.String) for at, c in enumerate(cells)])
        found = _equal_rows(table, names, wanted)
        if not naming.issubset(names):  # Rows that agree on just some cells are not copies.
            found = found.filter(pl.len().over(wanted.columns) == 1)
        asked = wanted.with_columns(
            at=pl.Series(members), copy=pl.Series([copies[at] for at in members])
        )
        pairs = asked.join(found, [*wanted.columns, "copy"], nulls_equal=True)
        rows.update(pairs.select("at", "row").iter_rows())
    return rows


def _can_apply(decision: Decision, table: Table) -> bool:
    name = decision.column
    if name is None or decision.action in ("keep", "confirm", "drop"):
        return name is None or name in table.source.schema
    return name in table.source.columns and table.is_numeric(name)


def _comparable(table: Table) -> list[str]:
    schema = table.source.schema
    return [n for n, t in schema.items() if is_simple(t)]


def _naming(table: Table) -> list[str]:
    """Without the index, so that a decision outlasts a renumbering of the rows."""
    return [name for name in _comparable(table) if name not in table.source.fixed]


def _text(cell: Any) -> str | None:
    """A cell that was given from Python, spelled as `as_cell_text` spells the table's."""
    if cell is None or isinstance(cell, str):
        return cell
    text: str | None = as_cell_text(pl.Series([cell]))[0]
    return text


def _texts(frame: pl.DataFrame, names: Sequence[str]) -> pl.DataFrame:
    return pl.DataFrame({str(at): as_cell_text(frame.get_column(n)) for at, n in enumerate(names)})


def _equal_rows(table: Table, names: Sequence[str], wanted: pl.DataFrame) -> pl.DataFrame:
    """The cells, `row` and `copy` of every row that equals one of those wanted."""
    jobs = list(zip(table.source.parts, table.starts.tolist(), strict=False))
    found = pl.concat(table.mapper(partial(_equal_in_part, names, wanted), jobs, "Matching"))
    return found.with_columns(copy=pl.int_range(pl.len()).over(wanted.columns))


def _equal_in_part(
    names: Sequence[str], wanted: pl.DataFrame, job: tuple[Part, int]
) -> pl.DataFrame:
    frame = job[0].read(names)
    rows = np.arange(frame.height)
    for column, texts in zip(frame.get_columns(), wanted.get_columns(), strict=True):
        # Spelling out every cell is slow, so numbers rule out most rows first.
        if column.dtype.is_numeric() and not texts.has_nulls():
            numbers = texts.cast(
                pl.Float32 if column.dtype == pl.Float32 else pl.Float64, strict=False
            )
            cells = unnamed(column) if len(rows) == len(column) else unnamed(column).gather(rows)
            rows = rows[
                cells.cast(numbers.dtype).is_in(numbers.implode()).fill_null(False).to_numpy()
            ]
    likely = _texts(frame.gather(rows), names).with_columns(row=pl.Series(rows + job[1]))
    return likely.join(wanted, wanted.columns, "semi", nulls_equal=True, maintain_order="left")


def _briefly(row: Mapping[str, Any]) -> str:
    return "(" + ", ".join(f"{name} {cell}" for name, cell in list(row.items())[:3]) + ")"
