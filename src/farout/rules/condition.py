"""A SQL condition on one row, tied to the columns of a table."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import islice, product

import numpy as np
import polars as pl

from farout.arrays import Bools
from farout.caching import cached_property
from farout.engine.table import Table
from farout.errors import ColumnError, InputError, OptionError
from farout.rules.operand import FAR, TYPES, Holds, Operand, held
from farout.rules.sql import (
    ACROSS_ROWS,
    complaint,
    parsed,
    reads_own_row,
    refuse_growth,
    refuse_mismatches,
    skeleton,
)
from farout.rules.times import (
    CLOCK,
    offset_name,
    on_one_clock,
    with_clock_literals,
    within_nanoseconds,
)
from farout.tables.layout import Column
from farout.tables.source import unnamed
from farout.tables.written import kinds_of

# Sums and products are also tried in decimals with this many places.
PLACES = 6
# The most values, or sets of values, that are tried for a row with bounds such as >5000.
MOST_TRIES = 200
_ENDS = (np.array([-FAR]), np.array([FAR]))

# With any of these, a condition may fail for a missing value where no number would fail it.
_SEES_MISSING = re.compile(r"\b(is|coalesce|if\w*|least|greatest|case|concat\w*|cast)\b|::|<=>")
_ARITHMETIC = re.compile(r"[\w)]\s*[-+*/%]")
_ORDERS = re.compile(r"<(?!>)|(?<!<)>|\bbetween\b")
_DIVIDES_BY_COLUMN = re.compile(r"[/%](?!\s*[0.]*[1-9])")
_NUMBER = re.compile(r"(?<![\w.])(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[-+]?[0-9]+)?")
_ON_TIMES = re.compile(r"(?i)'\d\d?:\d\d[^%_']*'|\b(?:extract|date_part|least|greatest)\b")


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
        operands, names = [], parsed(sql).meta.root_names()
        refuse_growth(sql)
        for name in dict.fromkeys(names):
            column = _column(name, table)
            formats, holds = column.formats, held(table.source.schema[column.name])
            if holds == "words" and (formats or _compares_times(sql, column.name, table)):
                holds = "dates" if formats else "times"
            operands.append(Operand(name, column.name, holds, codes.get(column.name, ()), formats))
        written = cls(sql.strip(), key, tuple(operands))
        try:
            written.require_sound(table.source.schema)
        except OptionError as error:
            for other in _other_readings(written, table, str(error)):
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
        cells = self._cells(blank, Operand.typed)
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
        refuse_mismatches(pl.sql_expr(f"({self._sql_for(cells)})"), cells.lazy())
        if not answer:
            raise OptionError("Polars reads a name between ^ and $ as a pattern. Rename it.")
        if answer != [pl.Boolean]:
            raise OptionError(
                f"It gives {answer[0]}, not true or false. Compare it with something."
            )

    def truth(self, frame: pl.DataFrame) -> pl.Series:
        """For each row: true, false, or null if a missing value or a bound leaves it open."""
        with self.named_in_errors():
            cells = self._cells(frame, Operand.known)
            truth = self._answers(cells)
            if bounds := self._bounds(frame):
                return self._within_bounds(truth, cells, bounds)
            return truth

    def rough(self, frame: pl.DataFrame) -> pl.LazyFrame:
        """A quicker `truth`, which may give true or false for a row that `has_disguised_blanks`."""
        if self._bounds(frame):
            return self.truth(frame).to_frame().lazy()
        read = Operand.known if _SEES_MISSING.search(self._skeleton) else Operand.typed
        with self.named_in_errors():
            return self._query(self._cells(frame, read))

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
        cells = self._cells(frame, Operand.known).to_dict()
        floats = {name: each for name, each in cells.items() if each.dtype.is_float()}
        exact = {name: _as_decimals(each) for name, each in floats.items()}
        if exact:
            with suppress(pl.exceptions.PolarsError):  # Not every function takes decimals.
                holds = self._answers(pl.DataFrame(cells | exact))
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

    def _cells(
        self, frame: pl.DataFrame, read: Callable[[Operand, pl.DataFrame], pl.Series]
    ) -> pl.DataFrame:
        cells = {each.name: read(each, frame) for each in self.operands}
        for each in self.operands:
            cells |= each.offsets(frame, cells[each.name])
        return pl.DataFrame(cells)

    def _sql_for(self, cells: pl.DataFrame) -> str:
        sql, schema = self.sql, cells.schema
        lasting = any(each.holds == "durations" for each in self.operands)
        if lasting or pl.Time in cells.dtypes:
            sql = with_clock_literals(sql, as_durations=lasting)
        if pl.Datetime("ns") in cells.dtypes:
            sql = within_nanoseconds(sql)
        zoned = [each.name for each in self.operands if offset_name(each.name) in schema]
        return on_one_clock(sql, zoned) if zoned else sql

    def _query(self, cells: pl.DataFrame) -> pl.LazyFrame:
        # Unlike a bare expression, a query sees the types, and so reads '2024-01-31' as a date.
        return cells.lazy().sql(f"SELECT ({self._sql_for(cells)}) AS holds FROM self")

    def _answers(self, cells: pl.DataFrame) -> pl.Series:
        return self._query(cells).collect(engine="in-memory").to_series()

    def _bounds(self, frame: pl.DataFrame) -> dict[str, tuple[pl.Series, pl.Series]]:
        return {each.name: ends for each in self.operands if (ends := each.bounds(frame))}

    def _within_bounds(
        self,
        truth: pl.Series,
        cells: pl.DataFrame,
        bounds: Mapping[str, tuple[pl.Series, pl.Series]],
    ) -> pl.Series:
        """A row with a bound has an answer if it is the same at both ends of the bound and around
        each number of the condition or the row that lies between them."""
        rows = np.flatnonzero(np.any([low.is_not_null() for low, _ in bounds.values()], axis=0))
        cells = cells.gather(rows)
        stated = {sign * float(n) for n in _NUMBER.findall(self._skeleton) for sign in (1, -1)}
        others = [each.cast(pl.Float64).to_numpy() for each in cells if each.dtype.is_numeric()]
        numbers = [*(np.array([each]) for each in sorted(stated)), *others]
        near = [np.nextafter(x, end) for x in numbers for end in (x, *_ENDS)]
        tries = []
        for values in islice(product([*_ENDS, *near], repeat=len(bounds)), MOST_TRIES):
            tried = cells.to_dict()
            for (name, ends), value in zip(bounds.items(), values, strict=True):
                low, high = (end.gather(rows).to_numpy() for end in ends)
                inside = pl.Series(np.fmin(np.fmax(value, low), high)).set(
                    pl.Series(low != low), None
                )
                tried[name] = unnamed(tried[name]).cast(pl.Float64).fill_null(inside)
            tries.append(self._query(pl.DataFrame(tried)))
        answers = np.array([each.to_series().cast(pl.Float64) for each in pl.collect_all(tries)])
        agreed = np.where(answers.min(axis=0) == answers.max(axis=0), answers[0], np.nan)
        return truth.clone().scatter(rows, pl.Series(agreed, nan_to_null=True).cast(pl.Boolean))


def _compares_times(sql: str, column: str, table: Table) -> bool:
    """Whether a column of text holds times of day, and the condition reads them as such."""
    bare = skeleton(sql)
    if not (_ORDERS.search(bare) or _ARITHMETIC.search(bare) or _ON_TIMES.search(sql)):
        return False
    cells = unnamed(table.take(table.sampled_rows, [column]).to_series()).cast(pl.String)
    return 2 * cells.str.contains(CLOCK).sum() > cells.count()


def _column(name: str, table: Table) -> Column:
    try:
        return table.layout[table.layout.find(name)]
    except ColumnError as error:
        word = "" if "Did you mean" in str(error) else f" For the word, write '{name}'."
        raise ColumnError(f"{error}{word}") from None


def _other_readings(condition: Condition, table: Table, error: str) -> Iterator[Condition]:
    """The condition with columns read as they may be meant, where their type is an accident.

    A blank column has no type of its own, dates may be meant as the text or digits that spell
    them, and today's invoice numbers may all be digits.
    """
    choices: dict[str, Sequence[Holds]] = {}
    ordered = _ORDERS.search(skeleton(condition.sql))  # Text sorts by the alphabet.
    quotes_number = "string" in error and re.search("'[0-9]", condition.sql)
    wants_text = "String" in error or (quotes_number and not ordered)
    from_text = kinds_of(table.source.parts[0])
    for each in condition.operands:
        if table.missing[each.column] == table.rows:
            choices[each.column] = list(TYPES)
        elif each.holds == "times":
            choices[each.column] = ["durations"] if ordered else ["durations", "words"]
        elif each.formats or (each.holds == "dates" and each.column in from_text):
            choices[each.column] = ["dates"] if ordered and not wants_text else ["dates", "words"]
        elif wants_text and (
            not table.missing[each.column] or (each.column in from_text and not ordered)
        ):
            choices[each.column] = ["words"]  # But a blank in a typed column may have held a word.
    each_kind = [
        {name: kind for name, kinds in choices.items() if kind in kinds}
        for kind in dict.fromkeys(kind for kinds in choices.values() for kind in kinds)
    ]
    for change in [*({n: kind} for n, kinds in choices.items() for kind in kinds), *each_kind]:
        operands = (replace(e, holds=change.get(e.column, e.holds)) for e in condition.operands)
        yield replace(condition, operands=tuple(operands))


def _as_decimals(cells: pl.Series) -> pl.Series:
    """Null where a value has more places, or too many digits to multiply."""
    fits = ((cells - cells.round(PLACES)).abs() <= 1e-14 * cells.abs()) & (cells.abs() < 1e12)
    return cells.set(~fits.fill_null(False), None).cast(pl.Decimal(38, PLACES))
