"""The part that a table's structure plays in its default scan."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import polars as pl

from farout.engine.data import Data
from farout.engine.table import Table
from farout.findings.found import Found
from farout.methods.protocol import Fitted, Method
from farout.methods.structure.columns import MOST_CELLS, Columns
from farout.methods.structure.periods import Periods, periods_among
from farout.methods.structure.structured import Structured, structure_findings
from farout.methods.structure.wide import BesidePeriods, Stacked
from farout.tables.layout import Layout

Scan: TypeAlias = Callable[[pl.DataFrame, Mapping[str, Any]], Sequence[Found]]
"""Gives the default scan's findings in a frame, with these options."""


def is_small_enough(table: Table) -> bool:
    return table.rows * len(table.source.schema) <= MOST_CELLS


def periods_of(table: Table, offered: Layout) -> list[Periods]:
    names = set(table.source.columns)
    return periods_among(
        [name for name in offered.names if name in names and table.is_numeric(name)]
    )


@dataclass(frozen=True, eq=False)
class Structure:
    columns: Columns
    periods: Sequence[Periods]

    def beside(self, method: Method) -> Method:
        """The method, kept from the columns that are judged as series instead."""
        names = frozenset(name for each in self.periods for name in each.names)
        return BesidePeriods(method, names) if names else method

    def in_periods(self, scan: Scan) -> Iterator[Found]:
        for periods in self.periods:
            stacked = Stacked.of(self.columns, periods)
            yield from map(stacked.unstacked, scan(stacked.frame, stacked.options))

    def added_to(
        self,
        fit: Fitted,
        data: Data,
        in_periods: Sequence[Found],
        beside: Sequence[Found],
        allowed: Callable[[Found], Found],
    ) -> Fitted:
        """`data` is what the fit judges, and `beside` are findings that stand whatever it says.
        `allowed` leaves out of some findings those that rules forbid."""
        periods = [each.names for each in self.periods]
        in_periods = [allowed(each) for each in in_periods]
        found, overruled = structure_findings(
            self.columns, periods, fit, data, in_periods, beside, allowed
        )
        if not found:
            return fit
        return Structured(
            fit=fit, found=found, overruled=overruled, notes=fit.notes, questions=fit.questions
        )
