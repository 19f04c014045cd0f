"""SQLite, through Python's own driver. Any cell may have any type, so every field is plain."""

import math
import re
import sqlite3
import weakref
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from datetime import date
from numbers import Number
from typing import Any

import polars as pl

from farout.tables.database.catalog import (
    VIEW,
    Catalog,
    Cell,
    Field,
    Listed,
    TableName,
    Trigger,
    keys_in,
    references_in,
)
from farout.tables.database.session import PATIENCE, Session, in_batches

SURE_LENGTH = 16
"""Of a number that every version of SQLite reads alike."""
_EVENT = re.compile(
    r"""(?is)"[^"]*"|'[^']*'|`[^`]*`|\[[^\]]*\]|--[^\n]*|/\*.*?\*/|\b(INSERT|UPDATE|DELETE)\b"""
)
"""A keyword, or else a name or comment, which is matched so that it is passed over."""


class Sqlite(Session):
    faults = (sqlite3.Error,)
    # A table may say ON CONFLICT REPLACE, which deletes the other row without a word.
    on_conflict = " OR ABORT"
    # The table goes with a rollback.
    still_open = " AND EXISTS (SELECT 1 FROM farout_checks)"

    @contextmanager
    def transaction(self, writing: bool) -> Iterator[None]:
        with ExitStack() as stack:
            self._connection = connection = self._connected(stack, writing)
            if connection.in_transaction:
                raise sqlite3.OperationalError("the connection is in a transaction. End it first")
            pragma = "PRAGMA foreign_keys" if writing else "PRAGMA query_only"
            ((was,),) = self.rows(pragma)
            stack.callback(self.rows, f"{pragma} = {was}")
            self.rows(f"{pragma} = ON")
            self.rows("BEGIN IMMEDIATE" if writing else "BEGIN")
            stack.callback(lambda: connection.in_transaction and self.rows("ROLLBACK"))
            yield

    def _connected(self, stack: ExitStack, writing: bool) -> sqlite3.Connection:
        given, path = self.database.url, self.database.path
        if hasattr(given, "raw_connection"):
            given = stack.enter_context(closing(given.raw_connection())).driver_connection
        if isinstance(given, sqlite3.Connection):
            return given
        uri = f"{path.absolute().as_uri()}?mode=" if path else "file::memory:?mode="

        def opened(mode: str) -> sqlite3.Connection:
            connection = sqlite3.connect(uri + mode, PATIENCE, isolation_level=None, uri=True)
            stack.enter_context(closing(connection)).execute("PRAGMA schema_version").close()
            return connection

        try:
            return opened("rw" if writing else "ro")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorname != "SQLITE_READONLY_ROLLBACK":
                raise
            return opened("rw")  # A writer was killed, and SQLite has yet to roll it back.

    def _run(self, sql: str) -> "closing[sqlite3.Cursor]":
        cursor = self._connection.cursor()
        cursor.row_factory = None
        return closing(cursor.execute(sql))

    def rows(self, sql: str) -> list[Any]:
        with self._run(sql) as cursor:
            return cursor.fetchall()

    def batches(self, sql: str, fields: list[Field]) -> Iterator[pl.DataFrame]:
        with self._run(sql) as cursor:
            yield from in_batches(cursor, fields)

    def fields(self, relation: str) -> list[Field]:
        with self._run(f"SELECT * FROM {relation} LIMIT 0") as cursor:
            return [Field(each[0]) for each in cursor.description]

    def tables(self) -> list[Listed]:
        found = self.rows(
            "SELECT name, type FROM sqlite_master "
            "WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*'"
        )
        return [Listed(TableName("main", name), True, type == "view") for name, type in found]

    def catalog(self, table: TableName) -> Catalog:
        name = self.text(table.name)
        ((type, virtual),) = self.rows(
            "SELECT type, rootpage = 0 FROM sqlite_master "
            f"WHERE name = {name} AND type IN ('table', 'view')"
        )
        if virtual:
            return Catalog(table=table, no_updates=VIEW if type == "view" else "it is virtual")
        columns = self.rows(f"SELECT name, pk, hidden FROM pragma_table_xinfo({name}) ORDER BY pk")
        primary = [column for column, place, _ in columns if place]
        indexed = self.rows(
            f"SELECT i.name, c.name FROM pragma_index_list({name}) i, pragma_index_info(i.name) c "
            'WHERE i."unique" AND NOT i.partial ORDER BY i.seq DESC, c.seqno'
        )
        # A foreign key may spell its target in another case, or leave it to the primary key.
        pointing = self.rows(
            "SELECT 'main', t.name, k.id, k.\"from\", c.name "
            f"FROM sqlite_master t, pragma_foreign_key_list(t.name) k, "
            f"pragma_table_xinfo({name}) c "
            f"WHERE t.type = 'table' AND k.\"table\" = {name} COLLATE NOCASE "
            'AND coalesce(k."to" = c.name COLLATE NOCASE, c.pk = k.seq + 1) '
            "ORDER BY t.name, k.id, k.seq"
        )
        foreign = self.rows(f'SELECT "from" FROM pragma_foreign_key_list({name})')
        return Catalog(
            table=table,
            unique=[primary] * bool(primary) + keys_in(indexed),
            foreign=[column for (column,) in foreign],
            references=references_in(pointing),
            triggers=self._triggers(name),
            generated=[column for column, _, hidden in columns if hidden],
        )

    def _triggers(self, table: str) -> list[Trigger]:
        found = self.rows(
            "SELECT name, sql FROM sqlite_master "
            f"WHERE type = 'trigger' AND tbl_name = {table} COLLATE NOCASE"
        )
        words = ((name, _EVENT.finditer(sql)) for name, sql in found)
        return [Trigger(n, next(m[1] for m in each if m[1]).upper()) for n, each in words]

    def character(self, code: int) -> str:
        return f"char({code})"

    def number(self, number: float) -> str:
        """SQLite may read a decimal one bit off. Then it gets a whole number and powers of two."""
        if isinstance(number, int):
            return str(int(number))
        if math.isinf(number):
            return "9e999" if number > 0 else "-9e999"
        if len(text := repr(number)) <= SURE_LENGTH and self._reads(text) == number:
            return text
        fraction, exponent = math.frexp(number)
        (whole, rest), sign = divmod(abs(exponent - 53), 62), "*" if exponent > 53 else "/"
        powers = "".join(f" {sign} {2**bits}" for bits in [rest, *[62] * whole])
        return f"(CAST({int(fraction * 2**53)} AS REAL){powers} /* {text} */)"

    def _reads(self, number: str) -> Any:
        if not hasattr(self, "_reader"):
            self._reader = sqlite3.connect(":memory:")
            weakref.finalize(self, self._reader.close)
        return self._reader.execute(f"SELECT {number}").fetchone()[0]

    def holds(self, field: Field, cell: Cell) -> str:
        """The plus keeps the column's affinity from making '3' equal 3."""
        return f"+{self.name(field.name)} = {self.literal(field, cell)} COLLATE BINARY"

    def at_least(self, field: Field, value: Any) -> str:
        name = self.name(field.name)
        if not isinstance(value, date):  # Numbers that are stored as text are all fetched.
            return super().at_least(field, value) + f" OR {name} >= ''" * isinstance(value, Number)
        # Dates are text, in more than one spelling. One that SQLite cannot read is fetched.
        day = f"julianday({self.text(str(value))})"
        return f"coalesce(julianday({name}) >= {day}, 1) OR typeof({name}) <> 'text'"

    def script_start(self) -> list[str]:
        """IMMEDIATE could fail on a lock, and leave each statement to commit by itself."""
        return ["PRAGMA foreign_keys = ON", "BEGIN"]

    def script_end(self, passed: str, problem: str) -> list[str]:
        return [
            f"SELECT {problem} WHERE NOT ({passed})",
            "CREATE TEMPORARY TABLE farout_verdict "
            '(passed CONSTRAINT "A check failed, so nothing was changed" CHECK (passed))',
            f"INSERT OR ROLLBACK INTO farout_verdict SELECT {passed}",
            "DROP TABLE farout_verdict",
            "DROP TABLE farout_checks",
            "COMMIT",
        ]
