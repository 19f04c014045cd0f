"""One transaction with a database, and the SQL that it speaks. Spelling SQL needs no connection."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from itertools import count, islice
from numbers import Number
from typing import Any, ClassVar, TypeVar

import polars as pl

from farout.errors import FaroutError, InputError, OptionError, first_line, hint
from farout.tables.database.address import Database
from farout.tables.database.catalog import Catalog, Cell, Field, Listed, TableName
from farout.tables.database.cells import as_cell, exact_column, kind_of
from farout.text import listed
from farout.urls import without_secrets

T = TypeVar("T")

CELLS_AT_ONCE = 200_000
"""Bounds the Python objects that are in memory, from a driver that gives rows."""
PATIENCE = 30
"""The seconds to wait for a server to answer, or for another writer to let go of a row."""


class Session(ABC):
    faults: tuple[type[Exception], ...] = ()
    """What the driver raises, once it is imported."""
    zone: str = "UTC"
    """In which the database shows an instant."""

    locking: ClassVar[str] = ""
    """After a SELECT, holds its rows until the transaction ends."""
    latest: ClassVar[str] = ""
    """After a SELECT, has it see what was committed since the transaction began."""
    on_conflict: ClassVar[str] = ""
    """After UPDATE or INSERT, has a constraint refuse the row, whatever the table would do."""
    overriding: ClassVar[str] = ""
    """Before VALUES, lets a row have its old identity back."""
    still_open: ClassVar[str] = ""
    """After a script's write, stops it if an error has ended the transaction."""
    in_bulk: ClassVar[bool] = False
    """Whether a statement costs so much more than a row that many rows should share one."""
    start_over: ClassVar[Sequence[str]] = ("ROLLBACK", "BEGIN")
    """Leave a transaction for a new one of its kind."""

    def __init__(self, database: Database) -> None:
        self.database = database

    @abstractmethod
    def transaction(self, writing: bool) -> AbstractContextManager[None]:
        """Read-only unless `writing`. It is rolled back at the end, if `commit` was not called."""

    @abstractmethod
    def rows(self, sql: str) -> list[Any]:
        """Run one statement."""

    @abstractmethod
    def tables(self) -> list[Listed]: ...

    @abstractmethod
    def catalog(self, table: TableName) -> Catalog: ...

    @abstractmethod
    def fields(self, relation: str) -> list[Field]:
        """The columns of a table, or of a query in brackets."""

    @abstractmethod
    def batches(self, sql: str, fields: list[Field]) -> Iterator[pl.DataFrame]:
        """The exact cells. It may fill in the kinds of `fields`, as the values show them."""

    def commit(self) -> None:
        self.rows("COMMIT")

    def settings(self, written: Iterable[Field]) -> list[str]:
        """The statements that come first, in a transaction that spells values of these fields."""
        return []

    def script_start(self) -> list[str]:
        return ["BEGIN"]

    def script_end(self, passed: str, problem: str) -> list[str]:
        """Commits if the SQL condition `passed` holds, and otherwise fails with the SQL text
        `problem` and keeps nothing, even for a client that goes on after errors."""
        raise NotImplementedError

    @contextmanager
    def explained(
        self, start: str, error: type[FaroutError] = InputError, end: str = ""
    ) -> Iterator[None]:
        """The driver's error as one of ours. It is not chained, since it may hold the password."""
        try:
            yield
        except Exception as fault:
            if isinstance(fault, FaroutError) or not isinstance(fault, self.faults):
                raise
            reason = self._reason(getattr(fault, "orig", None) or fault)
            raise error(f"{start}: {reason}. {end}".rstrip()) from None

    def _reason(self, fault: BaseException) -> str:
        coded = len(fault.args) == 2 and isinstance(fault.args[0], int)
        text = without_secrets(str(fault.args[1] if coded else fault))
        for secret in address.secrets if (address := self.database.address) else ():
            text = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", "***", text)
        return first_line(text) or type(fault).__name__

    def find(self, asked: str | None) -> TableName:
        """The table that a user means, whatever its letter case; or the only one."""
        every = self.tables()
        shown = {(t.name if near else f"{t.schema}.{t.name}"): t for t, near, _ in every}
        if not every:
            raise InputError(f"There are no tables in {self.database}.")
        if asked is None:
            if len(only := [each for each in every if not each.view] or every) == 1:
                return only[0].table
            names = listed([f'"{name}"' for name in sorted(shown)], 30)
            raise OptionError(f"{self.database} holds {names}. Choose one with --table.")
        known = {f"{t.schema}.{t.name}": t for t, _, _ in every} | shown
        if asked in known:
            return known[asked]
        alike = {table for name, table in known.items() if name.casefold() == asked.casefold()}
        if len(alike) == 1:
            return alike.pop()
        raise OptionError(f'No table "{asked}" in {self.database}. {hint(asked, sorted(shown))}')

    def name(self, name: str) -> str:
        return '"' + name.replace('"', '""') + '"'

    def table(self, table: TableName) -> str:
        return ".".join(self.name(each) for each in table if each is not None)

    def text(self, text: str) -> str:
        """Shells drop a carriage return from a script, and stop at NUL, so those go by number."""
        for odd in "\r\0":
            if odd in text:
                mark = next(chr(code) for code in count(0xE000) if chr(code) not in text)
                rest = self.text(text.replace(odd, mark))
                return f"replace({rest}, '{mark}', {self.character(ord(odd))})"
        return "'" + text.replace("'", "''") + "'"

    def character(self, code: int) -> str:
        return f"chr({code})"

    def blob(self, data: bytes) -> str:
        return f"X'{data.hex()}'"

    def number(self, number: float) -> str:
        return repr(number)

    def literal(self, field: Field, cell: Cell) -> str:
        if cell is None:
            return "NULL"
        if isinstance(cell, bytes):
            return self.blob(cell)
        return self.text(cell) if isinstance(cell, str) else self.number(cell)

    def selected(self, field: Field) -> str:
        """What fetches the column's exact cells."""
        return self.name(field.name)

    def holds(self, field: Field, cell: Cell) -> str:
        """True only of this very value, which is not NULL: no rounding and no collation."""
        return f"{self.name(field.name)} = {self.literal(field, cell)}"

    def at_least(self, field: Field, value: Any) -> str:
        """Text does not sort as the numbers in it do, so then every row is fetched."""
        if field.kind == "text" and isinstance(value, Number):
            return ""
        name = self.name(field.name)
        return f"{name} >= {self.literal(field, as_cell(value))} OR {name} IS NULL"

    def select(self, relation: str, fields: Sequence[Field], key: Sequence[str], only: str) -> str:
        # Qualified, so that the order is that of the column and not of its text.
        order = ", ".join(f"given.{self.name(name)}" for name in key)
        columns = ", ".join(f"{self.selected(f)} AS {self.name(f.name)}" for f in fields)
        clauses = {"SELECT": columns, "FROM": f"{relation} given", "WHERE": only, "ORDER BY": order}
        return " ".join(f"{word} {text}" for word, text in clauses.items() if text)


def batched(items: Iterable[T], size: int) -> Iterator[list[T]]:
    items = iter(items)
    while batch := list(islice(items, size)):
        yield batch


def in_batches(rows: Iterable[Sequence[Any]], fields: list[Field]) -> Iterator[pl.DataFrame]:
    for batch in batched(rows, CELLS_AT_ONCE // len(fields) + 1):
        columns = {}
        for at, values in enumerate(zip(*batch, strict=True)):
            if fields[at].kind == "plain":
                fields[at] = fields[at]._replace(kind=kind_of(values))
            columns[fields[at].name] = exact_column(values)
        yield pl.DataFrame(columns)


def from_arrow(batches: Iterable[Any], fields: Sequence[Field]) -> Iterator[pl.DataFrame]:
    for batch in batches:
        pairs = zip(fields, batch.columns, strict=True)
        yield pl.DataFrame({field.name: pl.Series(column) for field, column in pairs})
