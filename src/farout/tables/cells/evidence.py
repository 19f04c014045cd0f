"""What a sample of cells shows of one column."""

import re
from collections.abc import Sequence

from farout.caching import cached_property
from farout.tables.cells.kinds import too_many_strays
from farout.tables.cells.numbers import Spellings, commonest
from farout.tables.cells.rows import amount
from farout.tables.cells.scaled import scales_in, unscaled
from farout.tables.cells.spelling import (
    CURRENCY,
    KNOWN_UNIT,
    MARK,
    MISSING,
    examples,
    may_scale,
    same_unit,
    spelling_of,
)
from farout.tables.notation import UNKNOWN, Notation

# A column's own marks, such as "closed", are at most this many words among more varied numbers.
MOST_MARKS = 3
# So few numbers before one word, all of which recur, are the levels of a category: 1Story, 2Story.
MOST_LEVELS = 4


class Evidence:
    def __init__(self, cells: Sequence[str], known: Notation = UNKNOWN) -> None:
        self.known = known
        self.scales = scales_in(cells, known.scaled)
        self.cells = [unscaled(cell)[0] for cell in cells] if self.scales else cells
        every = examples(self.cells)
        self.missing = commonest(((cell, n) for cell, n in every if cell in MISSING), "")
        self.written = [(c, n) for c, n in every if c not in MISSING and not MARK.match(c)]
        """One cell for each way of writing, with its count, but for marks such as <0.05."""
        self.marked = any(MARK.match(cell) for cell, _ in every)
        self.filled = sum(count for _, count in self.written)
        self.spellings = self._spellings("")
        leading = ((each.unit, n) for each, n in self.spellings if each.unit in each.before)
        self.prefix = commonest(leading, "") or known.unit
        """With RM20.50 among them, RM20 is a number too."""
        if self.prefix and len(self.spellings) < len(self.written):
            self.spellings = self._spellings(self.prefix)

    def _spellings(self, prefix: str) -> Spellings:
        return [(each, n) for cell, n in self.written if (each := spelling_of(cell, prefix))]

    @cached_property
    def unit(self) -> str:
        """A currency counts even if only the first row shows it, as in accounts."""
        units, known = [(each.unit, count) for each, count in self.spellings], self.known
        if known.slips or (known.unit and any(unit for unit, _ in units)):
            return commonest(((u, n) for u, n in units if same_unit(u, known.unit)), known.unit)
        money = ((unit, count) for unit, count in units if CURRENCY.fullmatch(unit))
        return commonest(units, "") or commonest(money, "")

    @cached_property
    def minus(self) -> str:
        """A debit is negative, unless only credits are marked, as on a card's statement."""
        sided = [each for each, _ in self.numbers if each.side]
        plain = any(not each.side and each.digits.strip("0.,") for each, _ in self.numbers)
        # Cr is also the crore, unless Dr stands beside it.
        credits = plain and all("CR" in each.before + each.after for each in sided)
        return self.known.minus or ("CR" if credits else "DR") * bool(sided)

    @cached_property
    def numbers(self) -> Spellings:
        return [
            (each, count)
            for each, count in self.spellings
            if each.unit == self.unit
            or (not each.unit and (not may_scale(self.unit) or not each.digits.strip("0.,")))
        ]

    @cached_property
    def count(self) -> int:
        return sum(count for _, count in self.numbers)

    @cached_property
    def values(self) -> list[float]:
        """The different numbers, ascending, with a point read as a decimal one if it can be."""
        values = (amount(cell, ".", self.prefix) for cell in set(self.cells))
        return sorted({value for value in values if value is not None})

    def mostly(self, count: int) -> bool:
        return count > 0 and not too_many_strays(self.filled - count, self.filled)

    @cached_property
    def numeric(self) -> bool:
        # 50-, 55-, 60- are age bands, not negatives with a trailing sign.
        bands = all(each.after == "-" and each.digits.isdecimal() for each, _ in self.numbers)
        return not (bands or self.levels) and (self.mostly(self.count) or bool(self.own_marks))

    @cached_property
    def levels(self) -> bool:
        """Whether cells such as 1Fam, 2Story and 4dr name categories, and are no quantities."""
        named = sum(
            count
            for each, count in self.spellings
            if (each.unit.isalpha() or each.side) and (each.before + each.after).isalpha()
        )
        if 2 * named <= sum(n for _, n in self.spellings) or self.filled <= 2 * len(self.values):
            return False
        worded = self.count < self.filled > 10 and len(self.values) <= 2
        return worded or (len(self.values) <= MOST_LEVELS and not KNOWN_UNIT.fullmatch(self.unit))

    @property
    def partly_numeric(self) -> bool:
        """Whether its numbers are worth judging if the user asks: they are most of its cells, or
        many and varied."""
        varied = 4 * self.count > self.filled and len(self.values) > 2 * MOST_MARKS
        return varied or 2 * self.count > self.filled

    @cached_property
    def own_marks(self) -> tuple[str, ...]:
        """A few words that stand in for numbers, however often. Grades such as K, 1, 2, 3 have
        none: nothing can stand out among numbers that count up."""
        words = [cell for cell, _ in self.written if not spelling_of(cell, self.prefix)]
        others = sum(count for _, count in self.spellings) - self.count
        if not 0 < len(words) <= MOST_MARKS or others or re.search("[0-9]", "".join(words)):
            return ()
        if len(self.values) <= 2 * len(words):
            return ()
        steps = all(map(float.is_integer, self.values))
        return () if steps and self.values[-1] < 2 * len(self.values) else tuple(words)

    def undecided(self, mark: str) -> int:
        """The count of cells such as 1,234, whose one mark could be either kind."""
        return sum(n for each, n in self.numbers if each.decimals == ".," and mark in each.digits)

    @cached_property
    def decimal(self) -> str | None:
        """The decimal mark, if the column itself shows it or a model knows it."""
        if self.known.slips and self.known.decimal:
            return self.known.decimal
        point, comma = (sum(n for each, n in self.numbers if each.decimals == m) for m in ".,")
        groups = any(each.decimals == "," and "." in each.digits for each, _ in self.numbers)
        # One 12,5 among many like 1.234 is a slip, not a sign that the points mark thousands.
        if comma > point and (comma > self.undecided(".") / 10 or groups):
            return ","
        return "." if point else self.known.decimal or None
