"""A SQL condition on one row, tied to the columns of a table."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

import polars as pl

from farout.arrays import Bools
from farout.caching import cached_property
from farout.engine.table import Table
from farout.errors import ColumnError, InputError, OptionError
from farout.rules.sql import (
    ACROSS_ROWS,
    complaint,
    parsed,
    reads_own_row,
    refuse_bare_times,
    skeleton,
)
from farout.tables.batch import as_labels
from farout.tables.cells.dates import formats_of, parse_dates
from farout.tables.layout import Column
from farout.tables.source import present, unnamed

Holds: TypeAlias = Literal["numbers", "words", "dates", "other"]
TYPES: Mapping[Holds, pl.DataType] = {
    "numbers": pl.Float64(),
    "words": pl.String(),
    "dates": pl.Datetime("us"),
}
# Sums and products are also tried in decimals with this many places.
PLACES = 6

# With any of these, a condition may fail for a missing value where no number would fail it.
_SEES_MISSING = re.compile(r"\b(is|coalesce|if\w*|least|greatest|case|concat\w*|cast)\b|::|<=>")
_ARITHMETIC = re.compile(r"[\w)]\s*[-+*/%]")
_ORDERS = re.compile(r"<(?!>)|(?<!<)>|\bbetween\b")
_DIVIDES_BY_COLUMN = re.compile(r"[/%](?!\s*[1-9])")


@dataclass(frozen=True)
class Operand:
    """A column as a condition reads it, whatever type it arrives in."""

    name: str
    """As the condition spells it."""
    column: str
    holds: Holds
    codes: tuple[float, ...] = ()
    """Values that stand for missing."""
    formats: tuple[str, ...] = ()
    """How dates are spelled, if they come as text or digits."""

    def typed(self, frame: pl.DataFrame) -> pl.Series:
        cells = unnamed(frame.get_column(self.column))
        if self.holds == "other" or (self.holds == _held(cells.dtype) != "words"):
            # Small and unsigned integers would wrap around.
            narrow = cells.dtype.is_integer() and cells.dtype not in (pl.Int64, pl.Int128)
            wide = pl.Int128 if cells.dtype == pl.UInt64 else pl.Int64
            return cells.cast(wide) if narrow else cells
        if self.holds == "words":
            return as_labels(cells)
        if not present(cells).count():
            return pl.Series(dtype=TYPES[self.holds]).clear(len(cells))
        if self.holds == "dates":
            texts = as_labels(cells)
            return parse_dates(texts, self.formats or formats_of(texts.drop_nulls().unique()))
        return cells.cast(pl.Float64)

    def known(self, frame: pl.DataFrame) -> pl.Series:
        """With null for NaN and for the codes."""
        cells = present(self.typed(frame))
        if not self.codes:
            return cells
        return cells.set(cells.cast(pl.Float64).is_in(list(self.codes)).fill_null(False), None)


@dataclass(frozen=True)
class Condition:
    sql: str
    key: str
    """Where the rules give it."""
    operands: tuple[Operand, ...]

    @classmethod
    def on(
        cls, table: Table, sql: object, key: str, codes: Mapping[str, tuple[float, ...]]
    ) -> "Condition":
        """Raises OptionError unless it gives true or false for each row from that row alone."""
        if not isinstance(sql, str) or not sql.strip():
            raise OptionError(f'Expected a SQL condition, such as "price > 0", not {sql!r}.')
        operands = []
        for name in dict.fromkeys(parsed(sql).meta.root_names()):
            column = _column(name, table)
            formats, holds = column.formats, _held(table.source.schema[column.name])
            holds = "dates" if formats and holds == "words" else holds
            operands.append(Operand(name, column.name, holds, codes.get(column.name, ()), formats))
        written = cls(sql.strip(), key, tuple(operands))
        try:
            written.require_sound(table.source.schema)
        except OptionError as error:
            for other in _other_readings(written, table, "String" in str(error)):
                with suppress(OptionError):
                    other.require_sound(table.source.schema)
                    return other
            raise
        return written

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(each.column for each in self.operands))

    def require_sound(self, schema: Mapping[str, pl.DataType]) -> None:
        blank = pl.DataFrame(schema={name: schema[name] for name in self.columns}).clear(3)
        cells = pl.DataFrame({each.name: each.typed(blank) for each in self.operands})
        try:
            query = self._query(cells)
            answer = query.collect(engine="in-memory").dtypes
        except pl.exceptions.PolarsError as error:
            if "GROUP BY" in str(error):
                raise OptionError(ACROSS_ROWS) from None
            kinds = "; ".join(f'"{each.column}" holds {each.holds}' for each in self.operands)
            raise OptionError(f"{complaint(error)} {kinds}{'.' * bool(kinds)}") from None
        if not self.operands or not reads_own_row(query):
            raise OptionError(ACROSS_ROWS)
        if any(dtype.is_temporal() for dtype in cells.dtypes):
            refuse_bare_times(parsed(self.sql), cells.lazy())
        if not answer:
            raise OptionError("Polars reads a name between ^ and $ as a pattern. Rename it.")
        if answer != [pl.Boolean]:
            raise OptionError(
                f"It gives {answer[0]}, not true or false. Compare it with something."
            )

    def truth(self, frame: pl.DataFrame) -> pl.Series:
        """For each row: true, false, or null if a missing value leaves it open."""
        with self.named_in_errors():
            cells = pl.DataFrame({each.name: each.known(frame) for each in self.operands})
            return self._query(cells).collect(engine="in-memory").to_series()

    def rough(self, frame: pl.DataFrame) -> pl.LazyFrame:
        """A quicker `truth`, which may give true or false for a row that `has_disguised_blanks`."""
        read = Operand.known if _SEES_MISSING.search(self._skeleton) else Operand.typed
        with self.named_in_errors():
            return self._query(pl.DataFrame({e.name: read(e, frame) for e in self.operands}))

    def has_disguised_blanks(self, frame: pl.DataFrame) -> bool:
        """Whether any cell may be NaN or a code."""
        columns = (unnamed(frame.get_column(name)) for name in self.columns)
        return any(each.codes for each in self.operands) or any(
            cells.dtype.is_float() and cells.is_nan().any() for cells in columns
        )

    def holds_in_decimals(self, frame: pl.DataFrame) -> Bools | None:
        """The rows for which it holds as a person would work it out: 0.1 + 0.2 is 0.3.

        None if that could make no difference.
        """
        if not _ARITHMETIC.search(self._skeleton) or _DIVIDES_BY_COLUMN.search(self._skeleton):
            return None
        cells = {each.name: each.known(frame) for each in self.operands}
        floats = {name: each for name, each in cells.items() if each.dtype.is_float()}
        exact = {name: _as_decimals(each) for name, each in floats.items()}
        if exact:
            with suppress(pl.exceptions.PolarsError):  # Not every function takes decimals.
                holds = (
                    self._query(pl.DataFrame(cells | exact)).collect(engine="in-memory").to_series()
                )
                for name, each in floats.items():
                    holds &= exact[name].is_null() == each.is_null()
                return holds.fill_null(False).to_numpy()
        return None

    @contextmanager
    def named_in_errors(self) -> Iterator[None]:
        try:
            yield
        except pl.exceptions.PolarsError as error:
            raise InputError(
                f"The rule at {self.key}, {self.sql}, cannot be applied: {complaint(error)}"
            ) from None

    def check(self) -> None:
        """Raise ValueError if a saved condition could read more than its operands."""
        expression = parsed(self.sql)
        if not self.operands or {*expression.meta.root_names()} != {e.name for e in self.operands}:
            raise ValueError("a condition does not fit its columns")

    @cached_property
    def _skeleton(self) -> str:
        return skeleton(self.sql)

    def _query(self, cells: pl.DataFrame) -> pl.LazyFrame:
        # Unlike a bare expression, a query sees the types, and so reads '2024-01-31' as a date.
        return cells.lazy().sql(f"SELECT ({self.sql}) AS holds FROM self")


def _held(dtype: pl.DataType) -> Holds:
    if dtype.is_numeric():
        return "numbers"
    if dtype in (pl.Date, pl.Datetime):
        return "dates"
    return "words" if dtype in (pl.String, pl.Categorical, pl.Enum) else "other"


def _column(name: str, table: Table) -> Column:
    try:
        return table.layout[table.layout.find(name)]
    except ColumnError as error:
        word = "" if "Did you mean" in str(error) else f" For the word, write '{name}'."
        raise ColumnError(f"{error}{word}") from None


def _other_readings(condition: Condition, table: Table, wants_text: bool) -> Iterator[Condition]:
    """The condition with columns read as they may be meant, where their type is an accident.

    A blank column has no type of its own, dates may be meant as the text or digits that spell
    them, and today's invoice numbers may all be digits.
    """
    choices: dict[str, Sequence[Holds]] = {}
    for each in condition.operands:
        if table.missing[each.column] == table.rows:
            choices[each.column] = list(TYPES)
        elif each.formats:
            ordered = _ORDERS.search(skeleton(condition.sql))  # Text sorts by the alphabet.
            choices[each.column] = ["dates"] if ordered and not wants_text else ["dates", "words"]
        elif wants_text and not table.missing[each.column]:  # A blank may have held a word.
            choices[each.column] = ["words"]
    each_kind = [{n: kind for n, kinds in choices.items() if kind in kinds} for kind in TYPES]
    for change in [*({n: kind} for n, kinds in choices.items() for kind in kinds), *each_kind]:
        operands = (replace(e, holds=change.get(e.column, e.holds)) for e in condition.operands)
        yield replace(condition, operands=tuple(operands))


def _as_decimals(cells: pl.Series) -> pl.Series:
    """Null where a value has more places, or too many digits to multiply."""
    if cells.dtype == pl.Float32:
        cells = cells.cast(pl.String).cast(pl.Float64)
    fits = ((cells - cells.round(PLACES)).abs() <= 1e-14 * cells.abs()) & (cells.abs() < 1e12)
    return cells.set(~fits.fill_null(False), None).cast(pl.Decimal(38, PLACES))
