"""The part that a table's structure plays in its default scan."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from farout.arrays import Ints
from farout.caching import cached_property
from farout.engine.data import Data
from farout.engine.table import Table
from farout.findings.found import Found
from farout.methods.auto.remarks import on_population
from farout.methods.protocol import Fitted, Method
from farout.methods.structure.baselines import odd_for_key
from farout.methods.structure.blame import Breaches, blamed
from farout.methods.structure.bounds import broken_bounds
from farout.methods.structure.columns import Columns, Scan
from farout.methods.structure.crossed import odd_when_crossed
from farout.methods.structure.group_shares import broken_group_shares
from farout.methods.structure.keys import Explained, departures, explained_by_keys, note_on_keys
from farout.methods.structure.lone import lone_cells
from farout.methods.structure.merging import (
    Cell,
    in_formulas,
    merged,
    said_by,
    said_of,
    unexplained,
)
from farout.methods.structure.ordinals import Ordinal, labelled_order
from farout.methods.structure.periods import Periods, periods_among
from farout.methods.structure.places import stray_places
from farout.methods.structure.shares import (
    broken_neighbouring_totals,
    broken_row_totals,
    broken_shares,
)
from farout.methods.structure.steps import broken_steps
from farout.methods.structure.structured import Structured
from farout.methods.structure.totals import Totals, broken_totals, checked_totals, summed_cells
from farout.methods.structure.units import in_two_units
from farout.methods.structure.wide import BesidePeriods, Stacked
from farout.tables.files.limits import memory
from farout.tables.layout import Layout

# The largest table whose structure is sought, and what that takes of a streamed table's memory.
MOST_CELLS, BYTES_A_CELL = 20_000_000, 50


def is_small_enough(table: Table) -> bool:
    """Whether its columns may be gathered in memory."""
    most = MOST_CELLS if table.source.held else max(MOST_CELLS / 10, memory() / BYTES_A_CELL)
    return table.rows * len(table.source.schema) <= min(most, MOST_CELLS)


def periods_of(table: Table, offered: Layout) -> list[Periods]:
    """Columns that only mark a row's month or year with a 1 are no series."""
    names, flags = set(table.source.columns), {c.name for c in offered if c.role == "flag"}
    found = periods_among([n for n in offered.names if n in names and table.is_numeric(n)])
    return [each for each in found if 2 * len(flags.intersection(each.names)) < len(each.names)]


@dataclass(frozen=True, eq=False)
class Structure:
    columns: Columns
    periods: Sequence[Periods]

    def beside(self, method: Method) -> Method:
        """The method, kept from the columns that are judged as series instead."""
        names = frozenset(name for each in self.periods for name in each.names)
        return BesidePeriods(method, names) if names else method

    @cached_property
    def totals(self) -> list[Totals]:
        with np.errstate(all="ignore"):
            return list(checked_totals(self.columns))

    def without_totals(self, data: Data) -> Data:
        summed = summed_cells(self.columns, self.totals)
        return data.without([(data.layout.find(name), rows) for name, rows in summed])

    def added_to(
        self,
        fit: Fitted,
        data: Data,
        beside: Sequence[Found],
        allowed: Callable[[Found], Found],
        scan: Scan,
    ) -> Fitted:
        """`data` is what the fit judges, and `beside` are the findings that time makes.
        `allowed` leaves out of some findings those that rules forbid."""
        plain = self.columns.without({name for each in self.periods for name in each.names})
        with np.errstate(all="ignore"):
            keys = explained_by_keys(plain)
            sought = [(self.columns, each) for each in self._in_all_columns(scan)]
            order = None if plain.timeline else labelled_order(plain)
            sought += [(plain, each) for each in _in_plain_columns(plain, keys, order, scan)]
            units = list(in_two_units(plain, beside))
            sought += [(plain, each) for each in units]
            if not self.periods:
                known = in_formulas(fit, data.layout)
                sought += [(plain, each) for each in broken_neighbouring_totals(plain, known)]
            sought = [(among, each) for among, each in sought if len(each.row)]
            apart = {
                plain.names[k.measure]: cache(partial(departures, plain, k)) for k in keys if k.left
            }
            lone = [allowed(each) for each in lone_cells(plain, order)]
            if not (sought or apart or lone):
                return fit
            found, overruled = _settled(sought, fit, data, beside, allowed)
        summed = (rows for _, rows in summed_cells(self.columns, self.totals))
        taken = np.concatenate([[], *summed, *(each.row for each in (*beside, *found))])
        explained = on_population([str(each.column) for each in units])
        notes = [note for note in fit.notes if not note.startswith(explained)]
        return Structured(
            fit=fit,
            found=found,
            lone=[each.take(~np.isin(each.row, taken)) for each in lone],
            overruled=_by_column(overruled),
            by_key=apart,
            notes=(*notes, *note_on_keys(plain, keys)),
            questions=fit.questions,
        )

    def _in_all_columns(self, scan: Scan) -> Iterator[Found | Breaches]:
        yield from broken_totals(self.columns, self.totals)
        for periods in self.periods:
            stacked = Stacked.of(self.columns, periods)
            yield from stacked.found(scan)
            yield from broken_row_totals(self.columns, periods.names)


def _in_plain_columns(
    columns: Columns, keys: Sequence[Explained], order: Ordinal | None, scan: Scan
) -> Iterator[Found | Breaches]:
    if not columns.names:
        return
    yield from broken_steps(columns, order)
    for find in (broken_shares, broken_group_shares, broken_bounds, stray_places):
        yield from find(columns)
    yield from odd_for_key(columns, keys, scan)
    yield from odd_when_crossed(columns, scan)


def _settled(
    sought: Sequence[tuple[Columns, Found | Breaches]],
    fit: Fitted,
    data: Data,
    beside: Sequence[Found],
    allowed: Callable[[Found], Found],
) -> tuple[list[Found], list[Cell]]:
    """The findings, with a cell blamed for each breach, and where they overrule the fit."""
    if not sought:
        return [], []
    rows = np.unique(np.concatenate([each.row for _, each in sought]))
    theirs, standing = said_of(fit, data, rows), [b.take(np.isin(b.row, rows)) for b in beside]
    found = [allowed(unexplained(f, theirs)) for _, f in sought if isinstance(f, Found)]
    said = [*said_by(standing), *theirs, *said_by(found)]
    for among, each in sought:
        if isinstance(each, Breaches):
            found.append(allowed(blamed(each, among.names, said)))
            # A cell that one constraint blames is the likelier cause of another's breach.
            said += said_by(found[-1:])
    return merged(found, theirs)


def _by_column(cells: Sequence[Cell]) -> dict[str, Ints]:
    rows = defaultdict(list)
    for row, name in cells:
        rows[name].append(row)
    return {name: np.array(own) for name, own in rows.items() if name is not None}
