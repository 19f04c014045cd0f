"""What a model remembers of its fitted rows as a whole."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import polars as pl

from farout.arrays import Floats
from farout.engine.repeats import count_copies
from farout.engine.table import Table
from farout.errors import InputError
from farout.models.shifts.evidence import Share, Shift, rose
from farout.models.shifts.levels import Levels
from farout.models.shifts.numbers import Numbers
from farout.models.shifts.variation import Variation
from farout.tables.batch import as_labels, encoded
from farout.tables.layout import Column, Layout
from farout.tables.roles import CYCLES, KEYS, words_in
from farout.tables.source import present

# Rows of the fitted table, and of a batch, that are compared: a share is then known to 1%.
SAMPLE_ROWS = 20_000
# Blanks matter when they gain this share of the rows, or take all of a column that had this many.
LEAST_BLANK, LEAST_FILLED = 0.1, 0.02


@dataclass(frozen=True, eq=False)
class Watched:
    name: str
    filled: int
    """The cells of the sample that were not blank."""
    usual: Numbers | Levels | None
    """None if new values are to be expected, as of a date or an identifier."""
    words: bool = False

    @classmethod
    def of(cls, column: Column, cells: pl.Series, groups: bool) -> "Watched":
        usual: Numbers | Levels | None = None
        # A day's rows share their month, and next month's have a new one.
        calendar = column.holds not in ("", KEYS) or words_in(column.name)[-1] in CYCLES
        if groups or (column.role in ("flag", "category") and not calendar):
            usual = Levels.of(as_labels(cells), column.levels)
        elif column.role == "measure":
            usual = Numbers.of(_numbers(cells).to_numpy())
        return cls(column.name, present(cells).count(), usual, cells.dtype == pl.String)

    def read(self, cells: pl.Series) -> pl.Series:
        """A batch's cells, in a type that does not depend on how they were stored."""
        if isinstance(self.usual, Numbers):
            return _numbers(cells)
        if isinstance(self.usual, Levels):
            return as_labels(cells)
        filled = present(cells).is_not_null()
        return filled.set(~filled, None)

    def lost_words(self, cells: pl.Series) -> bool:
        """Whether the batch's words may be blank only because most of its cells read as numbers."""
        return self.words and cells.dtype.is_numeric() and 0 < cells.null_count() < len(cells)

    def shifts(self, cells: pl.Series, sampled: int, threshold: float) -> Iterator[Shift]:
        """The gravest first, given what `read` made of the cells and the fitted sample's size."""
        before, now = Share(self.filled, sampled).rest, Share(cells.null_count(), len(cells))
        if rose(before, now, LEAST_FILLED if now.size == 1 else LEAST_BLANK, threshold):
            extent = "every row" if now.size == 1 else f"{now} of the rows"
            said = f"{self.name} is blank in {extent}, against {before} of the fitted rows."
            yield Shift(self.name, "blank", said)
        if isinstance(self.usual, Numbers):
            yield from filter(None, [self.usual.shift(self.name, cells.to_numpy(), threshold)])
        elif self.usual:
            yield from self.usual.shifts(self.name, cells, threshold)


@dataclass(frozen=True)
class Repeats:
    columns: tuple[str, ...]
    copies: int
    """The fitted rows that equal an earlier one in these columns."""


@dataclass(frozen=True, eq=False)
class Baseline:
    rows: int
    sampled: int
    columns: tuple[Watched, ...]
    repeats: tuple[Repeats, ...]
    """In all the columns, then in just those that new rows must have."""
    flagged: float
    """The share of the fitted rows that the model flags."""
    variation: Variation | None = None
    """From one day to the next, if the fitted rows have dates."""

    @property
    def values(self) -> dict[str, Floats]:
        """An even spread of each measure's fitted values."""
        return {c.name: c.usual.values for c in self.columns if isinstance(c.usual, Numbers)}

    @classmethod
    def of(
        cls,
        table: Table,
        watched: Layout,
        by: Collection[str],
        compared: Sequence[Sequence[str]],
        flagged: float,
    ) -> "Baseline":
        sample = sample_of(table, watched.names)
        columns = (
            Watched.of(column, sample.get_column(column.name), column.name in by)
            for column in table.with_all_levels(watched)
        )
        keys = {frozenset(names): tuple(names) for names in compared}
        repeats = (Repeats(names, count_copies(table, names)) for names in keys.values())
        return cls(table.rows, sample.height, tuple(columns), tuple(repeats), flagged)

    def check(self, needed: Collection[str]) -> None:
        counts = [each.filled for each in self.columns]
        if not (
            0 <= min(counts, default=-1) <= max(counts) <= self.sampled <= self.rows > 0
            and 0 <= self.flagged <= 1
            and all(0 <= each.copies < self.rows for each in self.repeats)
            and any(each.columns and set(each.columns) <= set(needed) for each in self.repeats)
        ):
            raise ValueError("the summary of the fitted rows is unsound")
        for each in self.columns:
            if each.usual:
                each.usual.check()
        if self.variation:
            self.variation.check()


def sample_of(table: Table, names: Sequence[str]) -> pl.DataFrame:
    return table.take(table.some_rows(SAMPLE_ROWS), names)


def _numbers(cells: pl.Series) -> pl.Series:
    try:
        return pl.Series(encoded(cells, Column(cells.name, "measure")), nan_to_null=True)
    except InputError:  # Only a column that the model does not read can get here.
        return as_labels(cells).cast(pl.Float64, strict=False)
