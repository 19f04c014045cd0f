"""Which of a table's last rows are totals or footnotes, and not records."""

import math
import re
from collections.abc import Sequence

from farout.tables.reading.rows import Row, Valued, amount
from farout.tables.reading.spelling import MISSING, spelling_of

LONGEST_FOOT = 20
"""More rows than this at the foot are left for the user to name."""

_LABEL = re.compile(
    r"\W*(?:(?:grand|sub|overall)[ -]?)?(?:totals?|totaal|totale|totalt|totaux|sum|summe|summa|suma"
    r"|somme|gesamt\w*|insgesamt|итого|合计|合計|(?P<mean>average|mean|avg))\b",
    re.IGNORECASE,
)


def foot_of(rows: Sequence[Row], complete: bool) -> tuple[int, Row | None]:
    """How many of the last rows are not data, and the totals row among them, if any.

    `rows` are a sample that ends with the table's last; `complete` says that none is left out.
    """
    valued = Valued(rows)
    end, totals = len(rows), None
    while end > max(1, len(rows) - LONGEST_FOOT):
        if notes := _footnotes(rows[:end], valued):
            end -= notes
        elif _is_totals(rows[end - 1], _records(rows[: end - 1]), valued, complete):
            end, totals = end - 1, rows[end - 1]
        else:
            break
    return len(rows) - end, totals


def _footnotes(rows: Sequence[Row], valued: Valued) -> int:
    """How many last rows are lone remarks: set apart, or plainly no record."""
    if max(row.filled for row in rows[:20]) < 2:
        return 0
    count = 0
    for at in range(len(rows) - 1, max(0, len(rows) - LONGEST_FOOT), -1):
        row = rows[at]
        if row.reach != 1 or valued.count(row)[0] or spelling_of(row.cells[0]):
            break
        remark = re.match(r"[#*`]|\w+: |\(\d+ rows?\)", row.cells[0])
        phrase = " " in row.cells[0] and (0 in valued.sorts or len(row.cells) < len(rows[0].cells))
        if remark or phrase or row.line > rows[at - 1].last_line + 1:
            count = len(rows) - at
    return count


def _records(rows: Sequence[Row]) -> Sequence[Row]:
    """The rows without any last few that are labelled as totals too."""
    end = len(rows)
    while end > max(1, len(rows) - 3) and _label(rows[end - 1]) is not None:
        end -= 1
    return rows[:end]


def _label(row: Row) -> int | None:
    return next((at for at, cell in enumerate(row.cells) if _LABEL.match(cell)), None)


def _is_totals(row: Row, records: Sequence[Row], valued: Valued, complete: bool) -> bool:
    """A label alone is not enough, since Total is also a company and a category."""
    label = _label(row)
    if label is not None and any(_LABEL.match(each.cell(label)) for each in records):
        return False
    # A gap: the row lacks what every record has, such as a name or a date.
    gap = label in valued.sorts or any(
        not row.cell(at) and all(each.cell(at) not in MISSING for each in records)
        for at in range(records[0].reach)
        if label is not None or not valued.sorts.get(at, "").startswith("number")
    )
    mean = label is not None and bool(_LABEL.match(row.cells[label])["mean"])  # type: ignore[index]
    columns = [
        _compare(row.cell(at), [each.cell(at) for each in records], mean, complete)
        for at in valued.sorts
        if spelling_of(row.cell(at))
    ]
    exact, large = sum(each[0] for each in columns), sum(each[1] for each in columns)
    if label is not None:
        # Large rather than exact, since totals go stale and a sample's sum falls short.
        return gap or exact > 0 or 2 * large >= len(columns) > 0
    if not complete:
        return gap and large == len(columns) > 1
    return len(records) > 2 and 2 * exact > len(columns) and (gap or exact > 2)


def _compare(cell: str, cells: list[str], mean: bool, complete: bool) -> tuple[bool, bool]:
    """Whether a number is the sum (or mean) of these, and whether it is about that large."""
    shown = next(
        (s.decimals for each in cells if (s := spelling_of(each)) and s.decimals != ".,"), "."
    )
    value = amount(cell, shown) or 0.0
    values = [each for text in cells if (each := amount(text, shown)) is not None]
    if not value or len(values) < 2:
        return False, False
    total = sum(values)
    if mean:
        return complete and math.isclose(value, total / len(values), rel_tol=1e-3), False
    beyond = abs(value) > max(map(abs, values))
    cancelling = min(values) < 0 < max(values)
    exact = complete and (beyond or cancelling) and math.isclose(value, total, rel_tol=1e-4)
    return exact, beyond and abs(value) >= 0.8 * abs(total)
