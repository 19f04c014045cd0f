"""Which of a table's first rows is its header, and where the data begins."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from farout.errors import OptionError
from farout.tables.cells.rows import Row, Valued
from farout.tables.cells.spelling import KNOWN_UNIT, MARK, MISSING, spelling_of

DEEPEST_HEADER = 100
"""How many rows may stand above a header that is found unaided."""
YEARS = range(1800, 2201)

_UNIT = re.compile(
    rf"[(\[].*[)\]]|[-=_:\u2013\u2014]+|#|(?i:yyyy.*|dd.mm.*|hh:mm.*)|{KNOWN_UNIT.pattern}"
)
_FACT = re.compile(
    r"(?i)(?:(?:series|data|collection|publication|unique) )?(?:units?|frequency|description|source"
    r"|type|id|identifier|code|start|end|month|date|multiplier|currency|scale|no\. obs)\W*"
)
"""The first cell of a row that gives one fact on each column, as statistical offices stack them."""


@dataclass(frozen=True)
class Heading:
    header: Row | None
    labels: list[str]
    """The names as written, a second row's words added where one row does not tell them apart."""
    above: Sequence[Row]
    """A title, notes or group names."""
    units: Sequence[Row]
    """Rows under the header that describe the columns."""
    data: Sequence[Row]


def heading_of(rows: Sequence[Row], asked: int | None, name: str) -> Heading:
    """`rows` are the table's first, without the empty ones."""
    valued = Valued(rows)
    if asked == 0:
        return Heading(None, [], (), (), rows)
    if asked is None:
        at, named = _find(rows[:DEEPEST_HEADER], valued)
        if not named:
            return Heading(None, [], rows[:at], (), rows[at:])
    elif (at := next((at for at, row in enumerate(rows) if row.line == asked), -1)) < 0:
        raise OptionError(f"header is {asked}, but {name} has no column names there.")
    header, rest = rows[at], rows[at + 1 :]
    units = rest[: _stacked(rest[:-1], valued)]
    labels = header.cells
    if at and rows[at - 1].line == header.line - 1 and rows[at - 1].filled > 1:
        labels = _told_apart(labels, rows[at - 1], header)
    elif units:
        labels = _told_apart(labels, header, units[0])
    return Heading(header, labels, rows[:at], units, rest[len(units) :])


def _find(rows: Sequence[Row], valued: Valued) -> tuple[int, bool]:
    """The position of the header, or of the first data row and False."""
    used = max(sorted(row.filled for row in rows)[len(rows) * 3 // 4], 1)
    usual = Counter(len(row.cells) for row in rows).most_common(1)[0][0]
    best: tuple[tuple[int, bool, bool, int], int] | None = None
    records = widest_record = 0
    for at, row in enumerate(rows):
        values, words = valued.count(row)
        # A record that a stray separator has shifted ends in a value beyond the usual width.
        if values or (best and row.reach > usual and spelling_of(row.cells[row.reach - 1])):
            records, widest_record = records + 1, max(widest_record, row.reach)
            continue
        # Rows such as "Year, 2024" may stand above a header that is wider or set apart.
        apart = at > 0 and row.line > rows[at - 1].last_line + 1 and records <= max(1, (at - 1) / 2)
        fits = words and 2 * row.filled >= used and (apart or row.reach > widest_record)
        if fits and not (best and _describes(row, rows[best[1]], valued)):
            remark = row.cells[0].startswith("#") or row.cells[0].endswith(":")
            rank = (row.filled, apart, not remark, len(set(row.cells)))
            if best is None or rank > best[0]:
                best = rank, at
    if best:
        return best[1], True
    for at, row in enumerate(rows):
        values, words = valued.count(row)
        if 2 * row.filled > used or (values and len(row.cells) > 1):
            numbered = _numbered(row, rows[at + 1 :], valued)
            return at, values <= words or words > 1 or numbered
    return 0, True


def _describes(row: Row, header: Row, valued: Valued) -> bool:
    """Whether a row is no rival to a header above it, though it may be fuller."""
    covered = not header.cells[0] and header.filled + 1 >= row.filled > 1
    return _is_units(row, valued, known=True) or (covered and bool(_FACT.fullmatch(row.cells[0])))


def _stacked(rows: Sequence[Row], valued: Valued) -> int:
    """How many of the rows under the header give units or other facts, and are not records.

    A fact may be a number, as No. Obs is. A last row with numbers and an unknown label is kept,
    since it could be an opening balance.
    """
    count = 0
    for at, row in enumerate(rows[:DEEPEST_HEADER]):
        values = valued.count(row)[0]
        fact = _FACT.fullmatch(row.cells[0]) is not None
        labelled = row.filled > 1 and (fact or valued.is_word(row, 0))
        if not (labelled or _is_units(row, valued, known=at > 0)):
            break
        if not values or (fact and 0 in valued.sorts):
            count = at + 1
    return count


def _numbered(row: Row, below: Sequence[Row], valued: Valued) -> bool:
    """Whether a row's numbers are names: years, or even steps such as 0, 1, 2."""

    def years(numbers: list[float]) -> bool:
        return all(number in YEARS for number in numbers)

    def steps(numbers: list[float]) -> set[float]:
        return {round(after - before, 9) for before, after in pairwise(numbers)}

    numbers = valued.numbers(row)
    others = [each for other in below[:20] if (each := valued.numbers(other))]
    if not numbers or not others or not _distinct_words(row, below, valued):
        return False
    if years(numbers) and len(row.cells) > 1:
        ordered = len({step > 0 for step in steps(numbers)}) <= 1 and 0 not in steps(numbers)
        spread = max(numbers) - min(numbers) + 300
        near = (abs(each - numbers[0]) < spread for other in others for each in other)
        return ordered and (len(numbers) > 2 or not any(near)) and not all(map(years, others))
    if numbers == list(range(row.filled)):
        return not all(len(steps(other)) == 1 for other in others)
    even = len(numbers) > 3 and len(steps(numbers)) == 1 and 0 not in steps(numbers)
    return even and all(len(steps(other)) > 1 for other in others)


def _distinct_words(row: Row, below: Sequence[Row], valued: Valued) -> bool:
    """A name does not come again as a value of its column."""
    words = [(at, cell) for at, cell in enumerate(row.cells) if cell and at not in valued.sorts]
    return not any(other.cell(at) == cell for at, cell in words for other in below)


def _is_units(row: Row, valued: Valued, known: bool = False) -> bool:
    """Whether a row under the header gives units or finer names, and so is not a record."""
    if valued.count(row)[0]:
        return False
    over_values = [cell for at in valued.sorts if (cell := row.cell(at))]
    over_text = [cell for at, cell in enumerate(row.cells) if cell and at not in valued.sorts]
    words = [cell for cell in over_values if cell not in MISSING and not MARK.match(cell)]
    units = [cell for cell in words if _UNIT.fullmatch(cell)]
    nameless = all(_UNIT.fullmatch(cell) for cell in over_text)
    if not words:
        dashes = all(not cell.strip("-") for cell in row.cells)
        return dashes and len(row.cells) > 1 and bool(over_values)
    if 2 * len(units) >= len(words) and (nameless or len(units) > 1):
        return True
    return not known and nameless and len(words) == len(over_values) > 1


def _told_apart(labels: list[str], upper: Row, lower: Row) -> list[str]:
    """The labels, with blank and repeated ones made of both rows. A group's name is written
    once, over the first of its columns."""
    counts = Counter(labels)
    groups = [upper.cell(0)]
    for at in range(1, len(labels)):
        groups.append(upper.cell(at) or groups[-1])
    return [
        f"{group} {lower.cell(at)}".strip()
        if (not label or counts[label] > 1) and (upper.cell(at) or lower.cell(at))
        else label
        for at, (label, group) in enumerate(zip(labels, groups, strict=True))
    ]
