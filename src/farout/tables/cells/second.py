"""A second table under the first, whose cells are no records of the first."""

from collections.abc import Sequence

from farout.tables.cells.foot import SUBTOTAL
from farout.tables.cells.rows import Row, Valued
from farout.tables.cells.spelling import MISSING

FEWEST_ROWS = 3
"""In the first table, and in the second with its header."""


def second_table(rows: Sequence[Row], header: Row | None, unsampled: int | None) -> int:
    """How many of the last rows are another table, under other column names. Rows that were not
    sampled may lie before the one at `unsampled`."""
    if header is None or len(rows) <= FEWEST_ROWS:
        return 0
    gaps = [
        at
        for at in range(1, len(rows))
        if rows[at].line > rows[at - 1].last_line + 1 and at != unsampled
    ]
    valued = Valued(rows[: min([*gaps, 4 * FEWEST_ROWS])][: len(rows) // 2 + 1])
    starts = [at for at in gaps if gaps[0] >= FEWEST_ROWS and _set_apart(rows[at:], header, valued)]
    first = min(valued.sorts, default=0)
    for at in range(FEWEST_ROWS, min([*starts, len(rows) - FEWEST_ROWS + 1])):
        cell = rows[at].cell(first)
        worded = not cell.lstrip("-")[:1].isdigit() and cell not in MISSING
        if (worded or rows[at].cells[0] == header.cells[0]) and _heads(rows, at, header, valued):
            return len(rows) - at + (rows[at - 1].filled == 1 < rows[at - 2].filled)
    return len(rows) - starts[0] if starts else 0


def _set_apart(rows: Sequence[Row], header: Row, valued: Valued) -> bool:
    # A title may stand above the names.
    names = next((row for row in rows[:2] if row.filled > 1), header)
    values, words = valued.count(names)
    return bool(words and not values and names.cells != header.cells and names is not rows[-1])


def _heads(rows: Sequence[Row], at: int, header: Row, valued: Valued) -> bool:
    """Whether a row among the records is a header. One word such as "closed" does not make it one,
    unless it shares a name with the first header, or the rows below it have another width."""
    row = rows[at]
    names, known = ([cell.casefold() for cell in each.cells if cell] for each in (row, header))
    if len(set(names)) < max(row.reach, 2) or names == known or SUBTOTAL.search("\0".join(names)):
        return False
    values, words = valued.count(row)
    shared = set(names) & set(known)
    if values:  # The names may be years.
        return names[0] == known[0] and not names[0][0].isdigit() and valued.count(header)[0] > 0
    width = {each.reach for each in rows[at : at + FEWEST_ROWS]}
    reshaped = len(width) == 1 and width.isdisjoint(each.reach for each in rows[:at])
    worded = [position for position in valued.sorts if valued.is_word(row, position)]
    recurs = any(o.cell(p) == row.cells[p] for p in worded for o in rows if o is not row)
    return bool(words and (shared or not recurs) and (words > 1 or shared or reshaped))
