"""One finding for each cell, where the cell model and the table's structure both have one."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import NamedTuple, TypeAlias

import numpy as np

from farout.arrays import Ints
from farout.engine.data import Data
from farout.findings.found import ASSESSMENTS, MISSING_CODE, Choice, Found, Words
from farout.methods.auto.fitted import AutoFit
from farout.methods.auto.pooled import Pooled
from farout.methods.protocol import Fitted
from farout.tables.batch import Batch
from farout.tables.layout import Layout

Cell: TypeAlias = tuple[int, str | None]
"""A row of the table, and a column."""

# Half of a swap cannot be taken from the other, and a code needs no other explanation.
FIRM_CAUSES = ("swap", MISSING_CODE, "impossible")


class Said(NamedTuple):
    """What one finding says of its cell."""

    cell: Cell
    assessment: int
    """A place in `ASSESSMENTS`."""
    cause: str | None
    score: float
    suggestion: float
    expected: float
    exact: bool
    """Whether no other value than the suggestion would do."""

    @property
    def doubted(self) -> bool:
        return ASSESSMENTS[self.assessment] != "extreme"


def said_by(found: Iterable[Found]) -> Iterator[Said]:
    for each in found:
        count = len(each.row)
        score, suggestion, expected, low, high = (
            np.broadcast_to(own, count)
            for own in (each.score, each.suggestion, each.expected, each.low, each.high)
        )
        exact = ~np.isnan(suggestion) & ((low == high) | (np.isnan(low) & np.isnan(high)))
        yield from map(
            Said,
            zip(each.row.tolist(), _words(each.column, count), strict=True),
            map(ASSESSMENTS.index, _words(each.assessment, count)),
            _words(each.cause, count),
            *(own.tolist() for own in (score, suggestion, expected, exact)),
        )


def said_of(fit: Fitted, data: Data, rows: Ints) -> list[Said]:
    """The fit's findings in these rows of the table."""
    return list(chain.from_iterable(data.map(partial(_findings_in, fit, rows))))


def in_formulas(fit: Fitted, layout: Layout) -> set[str]:
    """The measures that the cell model holds to a formula."""
    names = set()
    for main in fit.main_fits(layout):
        own = main.fit.fit if isinstance(main.fit, Pooled) else main.fit
        for measure in own.examiner.cells.measures if isinstance(own, AutoFit) else ():
            if any(each.formula for each in measure.relations):
                names.add(main.layout.names[measure.column])
    return names


def unexplained(found: Found, theirs: Sequence[Said]) -> Found:
    """Without the cells that are odd only against one that the cell model doubts."""
    if not isinstance(found.against, str):
        return found
    rows = [each.cell[0] for each in theirs if each.doubted and each.cell[1] == found.against]
    return found.take(~np.isin(found.row, rows))


def merged(found: Sequence[Found], theirs: Sequence[Said]) -> tuple[list[Found], list[Cell]]:
    """Those of `found` that say most of their cells, and those cells. `theirs` are the cell
    model's findings."""
    ours = list(said_by(found))
    claims = [(_precedence(each, own=False), -1, each.cell) for each in theirs]
    claims += [(_precedence(each, own=True), at, each.cell) for at, each in enumerate(ours)]
    best = {cell: at for _, at, cell in sorted(claims, key=lambda each: each[:2], reverse=True)}
    kept = np.isin(np.arange(len(ours)), list(best.values()))
    cuts = np.cumsum([len(each.row) for each in found])[:-1]
    found = [each.take(own) for each, own in zip(found, np.split(kept, cuts), strict=True)]
    return [each for each in found if len(each.row)], [c for c, at in best.items() if at >= 0]


def _precedence(said: Said, own: bool) -> tuple[int, int, float]:
    """A firm cause comes first, then an exact repair. Otherwise the cell model wins a tie."""
    first = said.exact if own else said.doubted and said.cause in FIRM_CAUSES
    return (0 if first else 2 if said.doubted else 4) + own, said.assessment, -said.score


def _findings_in(fit: Fitted, rows: Ints, batch: Batch) -> list[Said]:
    assert batch.positions is not None
    own = np.flatnonzero(np.isin(batch.positions, rows))
    found, places = fit.verdict(batch.take(own)).found if len(own) else [], batch.positions[own]
    return list(said_by(replace(each, row=places[each.row]) for each in found))


def _words(words: Words, count: int) -> list[str | None]:
    if not isinstance(words, Choice):
        return [words] * count
    return [words.options[at] for at in np.broadcast_to(words.picks, count).tolist()]
