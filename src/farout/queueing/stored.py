"""The queue's answers as decisions, so that a review and a restart can go on from them."""

from dataclasses import replace

import polars as pl

from farout.engine.table import Table
from farout.findings.store import Findings
from farout.treatment.decision import WHOLE_ROW, Action, Decision
from farout.treatment.decisions import Decisions
from farout.treatment.matching import Matched, identify

ACTIONS: dict[bool | None, Action] = {True: "confirm", False: "keep", None: "undecided"}


def store_answer(
    decisions: Decisions,
    matched: Matched,
    table: Table,
    findings: Findings,
    row: int,
    anomalous: bool | None,
) -> None:
    """On each finding in the row, or on the row itself. It replaces the row's earlier decisions and
    keeps their notes, but a correction or a drop already says that the row is anomalous.

    `matched` has the decisions that were there at the start, which may name their row in any way.
    """
    ((cells, copy),) = identify(table, [row])
    named = {each.subject for at, each in matched.placed if at == row}
    earlier = [d for d in decisions if d.subject in named or (d.row, d.copy) == (cells, copy)]
    staying = {d.about for d in earlier if anomalous and d.action in ("set", "blank", "drop")}
    found = findings.top(where=pl.col("row") == row)["column", "check"].rows()
    notes = dict.fromkeys(found, "") | {each.about: each.note for each in earlier}
    withdrawn = [replace(each, action="undecided") for each in earlier if each.about not in staying]
    made = [
        Decision(cells, column, ACTIONS[anomalous], None, note, copy, check=check)
        for (column, check), note in (notes or {WHOLE_ROW: ""}).items()
        if (column, check) not in staying
    ]
    decisions.add([*withdrawn, *made])
