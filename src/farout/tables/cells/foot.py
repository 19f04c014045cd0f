"""Which of a table's rows are totals or footnotes, and not records."""

import math
import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from farout.tables.cells.rows import Row, Valued, amount
from farout.tables.cells.spelling import LETTER, MISSING, spelling_of
from farout.tables.files.parts import FootTotal

LONGEST_FOOT = 20
"""More rows than this at the foot are left for the user to name."""
COLUMNS_SUMMED = 12
"""Enough to tell a totals row, however wide the table is."""
LONGEST_SUMMARY = 6
"""The rows, such as Count or Max, that may follow a totals row and go with it."""
CONVINCING_TERMS = 6
"""A last row is the sum of fewer numbers than this by chance too often."""

SUBTOTAL = re.compile(r"(?i)\b(?:(?:sub)?totals?|(?:zwischen)?summe|ergebnis)\b")
_LABEL = re.compile(
    r"\W*(?:(?:grand|sub|overall)[ -]?)?(?:totals?|totaal|totale|totalt|totaux|sum|summe|summa|suma"
    r"|somme|gesamt\w*|insgesamt|итого|合计|合計|(?:closing|ending) balance|endsaldo"
    r"|average|mean|avg)\b",
    re.IGNORECASE,
)
_STATISTIC = re.compile(
    r"(?i)(?P<plain>(?:std|st|standard)[ ._]*(?:dev(?:iation)?|err(?:or)?)|variance|median|maximum"
    r"|minimum|mittelwert|standardabweichung)\W*|(?:std|s\.?[de]|sem|var|cv|min|max|range|count|n"
    r"|mean|average|avg|sum|total)\W*"
)
"""A whole cell. Those that are not `plain` could also be a name, as Max and SD are."""
_MEAN = re.compile("average|mean|avg", re.IGNORECASE)


def is_total(cell: str) -> bool:
    """Whether a label says that its row holds sums."""
    return bool(_LABEL.match(cell) and not _MEAN.search(cell))


def foot_total(foot: Sequence[Row], totals: Row | None, names: Sequence[str]) -> FootTotal | None:
    if totals is None or totals is not foot[0]:
        return None
    statistic = any(_STATISTIC.fullmatch(cell) or _MEAN.match(cell) for cell in totals.cells)
    if statistic and not any(map(is_total, totals.cells)):
        return None
    return FootTotal(dict(zip(names, totals.cells, strict=False)), len(foot) - 1)


def subtotal_column(rows: Sequence[Row], complete: bool) -> int | None:
    """The position of the labels, if there are totals among the records. One such row must be
    the sum of those above it, or, at the top, of those below. Since treating a record leaves its
    subtotal out of date, it is also enough that most are as large, or that they say Subtotal."""
    worded = ("\0".join(filter(LETTER.search, row.cells)) for row in rows)
    at = next((at for at, words in enumerate(worded) if SUBTOTAL.search(words)), None)
    if at is None:
        return None
    row = rows[at]
    label = next(position for position, cell in enumerate(row.cells) if SUBTOTAL.search(cell))
    marked = [at for at, each in enumerate(rows) if SUBTOTAL.search(each.cell(label))]
    if at and (len(marked) == 1 or at >= _summary_start(rows)):
        return None
    text = row.cells[label].casefold()
    alike = len(marked) > 1 and all(rows[each].cell(label).casefold() == text for each in marked)
    if alike and text in ("total", "totals") and row.filled >= rows[max(at - 1, 0)].filled:
        return None  # A category, as in Female, Male, Total.
    valued = Valued(rows)
    if not at:
        records = [each for each in rows if not SUBTOTAL.search(each.cell(label))]
        return label if _sums_up(row, records, valued, complete) else None
    groups = [(rows[end], rows[start + 1 : end]) for start, end in pairwise([-1, *marked[:10]])]
    groups = [(total, group) for total, group in groups if len(group) > 1]
    large = sum(_sums_up(total, group, valued, complete=False) for total, group in groups)
    exact = any(_sums_up(total, group, valued, complete=True) for total, group in groups[:2])
    return label if exact or "subtotal" in text or 3 * large >= 2 * len(groups) > 2 else None


def _sums_up(row: Row, records: Sequence[Row], valued: Valued, complete: bool) -> bool:
    """Whether most of a row's numbers are the records' sums, or their means if it says so."""
    numeric = [at for at in valued.sorts if spelling_of(row.cell(at))][:COLUMNS_SUMMED]
    columns = [_compare(row, records, at, complete) for at in numeric]
    if any(map(_MEAN.match, row.cells)):
        return bool(columns) and all(each.mean for each in columns)
    return 2 * sum(each.sum if complete else each.large for each in columns) >= len(columns) > 0


def foot_of(rows: Sequence[Row], complete: bool, subtotals: int | None) -> tuple[int, Row | None]:
    """How many of the last rows are not data, and the totals row among them, if any.

    `rows` are a sample that ends with the table's last; `complete` says that none is left out.
    `subtotals` is the position of the labels of any totals among the records.
    """
    valued = Valued(rows)
    end, totals = len(rows), None
    while end > max(1, len(rows) - LONGEST_FOOT):
        if notes := _footnotes(rows[:end], valued):
            end -= notes
        elif statistics := _statistics(rows[:end]):
            end, totals = end - statistics, rows[end - statistics]
        elif subtotals is not None:
            break
        elif _is_totals(rows[end - 1], _records(rows[: end - 1]), valued, complete):
            end, totals = end - 1, rows[end - 1]
        elif summary := _summary(rows[:end], valued, complete):
            end, totals = end - summary, rows[end - summary]
        else:
            break
    return len(rows) - end, totals


def _statistics(rows: Sequence[Row]) -> int:
    """How many last rows are statistics such as Std dev: by a plain label, or several together."""
    labels: list[re.Match[str]] = []
    for at in range(len(rows) - 1, max(len(rows) // 2 - 1, len(rows) - LONGEST_FOOT), -1):
        position = next(position for position, cell in enumerate(rows[at].cells) if cell)
        if not (label := _STATISTIC.fullmatch(rows[at].cells[position])):
            break
        if any(each.cell(position) == label[0] for each in rows[:at]):
            return 0  # A category.
        labels.append(label)
    return len(labels) if len(labels) > 1 or any(each["plain"] for each in labels) else 0


def _summary(rows: Sequence[Row], valued: Valued, complete: bool) -> int:
    """How many last rows are a totals row that adds up and the few that follow it."""
    for at in range(_summary_start(rows), len(rows) - 1):
        label = _label(rows[at])
        if label is None or _is_category(label, rows[:at]):
            continue
        if _sums_up(rows[at], rows[:at], valued, complete):
            return len(rows) - at
    return 0


def _summary_start(rows: Sequence[Row]) -> int:
    return max(len(rows) - 1 - LONGEST_SUMMARY, len(rows) * 2 // 3)


def _is_category(label: int, records: Sequence[Row]) -> bool:
    return any(_LABEL.match(each.cell(label)) for each in records)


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
    numeric = [at for at in valued.sorts if spelling_of(row.cell(at))]
    if label is None:
        # Checking a few cells first rules out nearly every ordinary row, at a fraction of the cost.
        if not any(_compare(row, records[-20:], at, complete).large for at in numeric[:3]):
            return False
    elif _is_category(label, records):
        return False
    # A gap: the row lacks what every record has, such as a name or a date.
    gap = label in valued.sorts or any(
        not row.cell(at) and all(each.cell(at) not in MISSING for each in records)
        for at in range(records[0].reach)
        if label is not None or not valued.sorts.get(at, "").startswith("number")
    )
    if gap and label is not None:
        return True
    if label is None and not (gap or complete):
        return False
    columns = [_compare(row, records, at, complete) for at in numeric[:COLUMNS_SUMMED]]
    sums, large = sum(each.sum for each in columns), sum(each.large for each in columns)
    if label is not None:
        # A large value is enough: a total may be out of date, and the sample may omit rows.
        means = _MEAN.search(row.cells[label]) and any(each.mean for each in columns)
        return bool(means) or sums > 0 or 2 * large >= len(columns) > 0
    alike = large == len(columns) > 1 or (complete and any(each.near for each in columns))
    if gap and alike and 2 * large > len(columns) and len(records) >= CONVINCING_TERMS:
        return True  # It may be out of date, as after a treatment.
    convincing = gap or sums > 2 or any(each.terms >= CONVINCING_TERMS for each in columns)
    return len(records) > 2 and 2 * sums > len(columns) and convincing


class _Likeness(NamedTuple):
    """How a number compares with the rest of its column."""

    sum: bool = False
    mean: bool = False
    large: bool = False
    """Beyond every value, and not much below their sum."""
    near: bool = False
    """Large, and not much above their sum either."""
    terms: int = 0
    """How many different values it is compared with."""


def _compare(row: Row, records: Sequence[Row], at: int, complete: bool) -> _Likeness:
    cells = [each.cell(at) for each in (row, *records)]
    marks = (spelling.decimals for spelling in map(spelling_of, cells) if spelling)
    decimal = next((mark for mark in marks if len(mark) == 1), ".")
    value, *values = (number for cell in cells if (number := amount(cell, decimal)) is not None)
    if not value or len(values) < 2:
        return _Likeness()
    total = sum(values)
    beyond = abs(value) > max(map(abs, values))
    cancelling = min(values) < 0 < max(values)
    return _Likeness(
        sum=complete and (beyond or cancelling) and math.isclose(value, total, rel_tol=1e-4),
        mean=complete and math.isclose(value, total / len(values), rel_tol=1e-3),
        large=beyond and abs(value) >= 0.8 * abs(total),
        near=beyond and 0.8 * abs(total) <= abs(value) <= 1.25 * abs(total),
        terms=len(set(values)),
    )
