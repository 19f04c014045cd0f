"""What a sample of cells shows of one column."""

import re
from collections.abc import Sequence

from farout.caching import cached_property
from farout.tables.cells.kinds import too_many_strays
from farout.tables.cells.numbers import Spellings, commonest
from farout.tables.cells.rows import amount
from farout.tables.cells.scaled import scales_in, unscaled
from farout.tables.cells.spelling import CURRENCY, MARK, MISSING, examples, may_scale, spelling_of

# A column's own marks, such as "closed", are at most this many words among more varied numbers.
MOST_MARKS = 3


class Evidence:
    def __init__(self, cells: Sequence[str], scaled: bool = False) -> None:
        self.scales = scales_in(cells, scaled)
        self.cells = [unscaled(cell)[0] for cell in cells] if self.scales else cells
        every = examples(self.cells)
        self.missing = commonest(((cell, n) for cell, n in every if cell in MISSING), "")
        self.written = [(c, n) for c, n in every if c not in MISSING and not MARK.match(c)]
        """One cell for each way of writing, with its count, but for marks such as <0.05."""
        self.marked = any(MARK.match(cell) for cell, _ in every)
        self.filled = sum(count for _, count in self.written)
        self.spellings: Spellings = [
            (spelling, count) for cell, count in self.written if (spelling := spelling_of(cell))
        ]

    @cached_property
    def unit(self) -> str:
        """A currency counts even if only the first row shows it, as in accounts."""
        usual = commonest(((each.unit, count) for each, count in self.spellings), "")
        money = ((each.unit, n) for each, n in self.spellings if CURRENCY.fullmatch(each.unit))
        return usual or commonest(money, "")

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
        return sorted({value for cell in set(self.cells) if (value := amount(cell)) is not None})

    def mostly(self, count: int) -> bool:
        return count > 0 and not too_many_strays(self.filled - count, self.filled)

    @cached_property
    def numeric(self) -> bool:
        # 50-, 55-, 60- are age bands, not negatives with a trailing sign.
        bands = all(each.after == "-" and each.digits.isdecimal() for each, _ in self.numbers)
        # 1Fam among Duplex and Twnhs is a level of a category, not a quantity of Fam.
        level = self.unit.isalpha() and self.count < self.filled > 10 and len(self.values) <= 2
        return not (bands or level) and (self.mostly(self.count) or bool(self.own_marks))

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
        words = [cell for cell, _ in self.written if not spelling_of(cell)]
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
        """The decimal mark, if the column itself shows it."""
        point, comma = (sum(n for each, n in self.numbers if each.decimals == m) for m in ".,")
        groups = any(each.decimals == "," and "." in each.digits for each, _ in self.numbers)
        # One 12,5 among many like 1.234 is a slip, not a sign that the points mark thousands.
        if comma > point and (comma > self.undecided(".") / 10 or groups):
            return ","
        return "." if point else None
