"""The queue's answers as decisions, so that a review and a restart can go on from them."""

import polars as pl

from farout.engine.table import Table
from farout.findings.store import Findings
from farout.treatment.decision import Action, Decision
from farout.treatment.decisions import Decisions
from farout.treatment.matching import identify

ACTIONS: dict[bool | None, Action] = {True: "confirm", False: "keep", None: "undecided"}


def store_answer(
    decisions: Decisions, table: Table, findings: Findings, row: int, anomalous: bool | None
) -> None:
    """On each finding in the row, or on the row itself. It replaces the row's earlier decisions."""
    ((cells, copy),) = identify(table, [row])
    found = findings.top(where=pl.col("row") == row)["column"].to_list()
    earlier = [each.column for each in decisions if each.row == cells and each.copy == copy]
    columns = dict.fromkeys([*found, *earlier] or [None])
    decisions.add(Decision(cells, name, ACTIONS[anomalous], copy=copy) for name in columns)
