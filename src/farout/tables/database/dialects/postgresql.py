"""PostgreSQL. The rows of a URL come in Arrow batches, through ADBC, and all else by SQLAlchemy."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from importlib.util import find_spec
from typing import Any
from urllib.parse import quote

import polars as pl

from farout.tables.database.catalog import (
    VIEW,
    Catalog,
    Cell,
    Field,
    Kind,
    Listed,
    TableName,
    Trigger,
    keys_in,
    references_in,
)
from farout.tables.database.dialects.alchemy import Alchemy
from farout.tables.database.session import PATIENCE, Session, from_arrow
from farout.urls import Url

KINDS: dict[int, Kind] = {
    **dict.fromkeys([16, 17, 20, 21, 23], "plain"),  # boolean, bytea, bigint, smallint, integer
    **dict.fromkeys([790, 1700], "decimal"),  # money, numeric
    700: "single",
    701: "double",
    1082: "date",
    1114: "timestamp",
    1184: "instant",
    1186: "interval",
}
"""By the OIDs of the built-in types, which never change."""
EXACT_TEXT = [
    "SET LOCAL DateStyle = ISO",
    "SET LOCAL IntervalStyle = postgres",
    "SET LOCAL extra_float_digits = 3",
]
READING = ["SET TRANSACTION READ ONLY", "SET default_transaction_read_only = on", *EXACT_TEXT]
"""Some drivers run every statement in a query's text, so one that follows a COMMIT is held too."""
EVENTS = "(VALUES (4, '3', 'INSERT'), (8, '4', 'DELETE'), (16, '2', 'UPDATE')) e(bit, code, event)"
"""How pg_trigger and pg_rewrite mark each."""


class Postgresql(Alchemy):
    extra, isolation = "postgresql", "READ COMMITTED"
    locking, overriding = " FOR UPDATE", " OVERRIDING SYSTEM VALUE"
    in_bulk, start_over = True, ("ROLLBACK AND CHAIN",)
    name = Session.name

    def completed(self, url: Url) -> Url:
        driver = url.scheme.partition("+")[2] or "psycopg"
        patient = any(each.startswith("connect_timeout=") for each in url.options)
        more = [] if patient or "psycopg" not in driver else [f"connect_timeout={PATIENCE}"]
        return url._replace(scheme=f"postgresql+{driver}", options=url.options + more)

    def begin(self, writing: bool) -> None:
        for statement in () if writing else READING:
            self.rows(statement)
        ((self.zone,),) = self.rows("SHOW TimeZone")

    def settings(self, written: Iterable[Field]) -> list[str]:
        # A deferred constraint would object at the commit, where no row can be named.
        return [
            *EXACT_TEXT,
            f"SET LOCAL lock_timeout = '{PATIENCE}s'",
            "SET CONSTRAINTS ALL IMMEDIATE",
            "SET LOCAL jit = off",  # A check of many rows takes longer to compile than to run.
        ]

    def batches(self, sql: str, fields: list[Field]) -> Iterator[pl.DataFrame]:
        if (connection := self._through_arrow()) is None:
            yield from super().batches(sql, fields)
            return
        # The first connection's lock could hold up an ALTER TABLE, and so this one too.
        self._connection.rollback()
        with connection, connection.cursor() as cursor:
            for statement in (*READING, "SET LOCAL client_encoding = UTF8"):
                cursor.execute(statement)
            cursor.execute(sql)
            yield from from_arrow(cursor.fetch_record_batch(), fields)

    def _through_arrow(self) -> Any:
        """A connection by ADBC. None for an engine, which may have settings that its URL lacks, and
        where ADBC's own libpq cannot log in, as with Kerberos."""
        address = self.database.address
        if not (
            address and isinstance(self.database.url, str) and find_spec("adbc_driver_postgresql")
        ):
            return None
        from adbc_driver_postgresql import dbapi

        self.faults += (dbapi.Error,)
        url = self.completed(address)._replace(scheme="postgresql")
        # Each libpq has its own idea of where a local server's socket is.
        if info := getattr(self._connection.connection.driver_connection, "info", None):
            url.options.extend([f"host={quote(info.host, '')}", f"port={info.port}"])
        with suppress(dbapi.Error):
            return dbapi.connect(str(url))
        return None

    def fields(self, relation: str) -> list[Field]:
        return [
            Field(name, KINDS.get(oid, "text"), *((precision, scale) if oid == 1700 else ()))
            for name, oid, _, _, precision, scale, _ in self.described(relation, by_cursor=True)
        ]

    def tables(self) -> list[Listed]:
        found = self.rows(
            "SELECT nspname, relname, pg_table_is_visible(c.oid), "
            "relkind IN ('v', 'm') OR relispartition "
            "FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace "
            "WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND nspname !~ '^(pg_|information_schema$)'"
        )
        return [Listed(TableName(schema, name), near, view) for schema, name, near, view in found]

    def catalog(self, table: TableName) -> Catalog:
        this = f"{self.text(self.table(table))}::regclass"
        family = f"(SELECT {this} UNION SELECT relid FROM pg_partition_tree({this}))"
        ((kind, inherited),) = self.rows(
            "SELECT relkind::text, relkind = 'r' AND EXISTS (SELECT FROM pg_inherits "
            f"WHERE inhparent = c.oid) FROM pg_class c WHERE oid = {this}"
        )
        unique = self.rows(
            "SELECT indexrelid, attname FROM pg_index "
            "CROSS JOIN unnest(indkey::int2[]) WITH ORDINALITY k(number, place) "
            "LEFT JOIN pg_attribute ON attrelid = indrelid AND attnum = number "
            f"WHERE indrelid = {this} AND indisunique AND indisvalid AND indpred IS NULL "
            "AND place <= indnkeyatts ORDER BY NOT indisprimary, indexrelid, place"
        )
        links = self.rows(
            "SELECT nspname, relname, k.oid, a.attname, b.attname, "
            f"conrelid = {this}, confrelid IN {family}, row_security_active(conrelid) "
            "FROM pg_constraint k CROSS JOIN unnest(conkey, confkey) ends(own, target) "
            "JOIN pg_class c ON c.oid = conrelid JOIN pg_namespace n ON n.oid = relnamespace "
            "JOIN pg_attribute a ON a.attrelid = conrelid AND a.attnum = own "
            "JOIN pg_attribute b ON b.attrelid = confrelid AND b.attnum = target "
            f"WHERE contype = 'f' AND (conrelid = {this} OR confrelid IN {family}) ORDER BY k.oid"
        )
        triggers = self.rows(
            f"SELECT tgname, event FROM pg_trigger JOIN {EVENTS} ON tgtype & bit > 0 "
            f"WHERE tgrelid IN {family} AND NOT tgisinternal AND tgenabled IN ('O', 'A') UNION "
            f"SELECT rulename, event FROM pg_rewrite JOIN {EVENTS} ON ev_type::text = code "
            f"WHERE ev_class = {this} ORDER BY 1"
        )
        generated = self.rows(
            f"SELECT attname FROM pg_attribute WHERE attrelid = {this} AND attgenerated <> ''"
        )
        pointing = [each for each in links if each[6]]
        unseen = [f'row security hides rows of "{each[1]}"' for each in pointing if each[7]]
        return Catalog(
            table=table,
            unique=keys_in(unique),
            foreign=[each[3] for each in links if each[5]],
            references=references_in(each[:5] for each in pointing),
            triggers=[Trigger(*each) for each in triggers],
            generated=[name for (name,) in generated],
            no_updates="other tables inherit from it"
            if inherited
            else {"v": VIEW, "m": VIEW, "f": "it is a foreign table"}.get(kind),
            no_drops=unseen[0] if unseen else None,
        )

    def text(self, text: str) -> str:
        """With E, a backslash means the same whatever standard_conforming_strings says."""
        escaped = text.replace("\\", "\\\\").replace("\r", "\\r").replace("\0", "\\000")
        return "E" * (escaped != text) + "'" + escaped.replace("'", "''") + "'"

    def blob(self, data: bytes) -> str:
        return f"decode('{data.hex()}', 'hex')"

    def number(self, number: float) -> str:
        """As text, which takes the type of its column: 1.1 is not the real that '1.1' is."""
        return self.text(repr(number))

    def literal(self, field: Field, cell: Cell) -> str:
        # Money's own text depends on the locale.
        return super().literal(field, cell) + "::numeric" * (field.kind == "decimal")

    def selected(self, field: Field) -> str:
        if field.kind in ("plain", "double", "single"):
            return self.name(field.name)
        return f"{self._compared(field)}::text"

    def holds(self, field: Field, cell: Cell) -> str:
        held = (
            f'{self.selected(field)} COLLATE "C"' if field.kind == "text" else self._compared(field)
        )
        return f"{held} = {self.literal(field, cell)}"

    def _compared(self, field: Field) -> str:
        return self.name(field.name) + "::numeric" * (field.kind == "decimal")

    def script_start(self) -> list[str]:
        return ["SET client_encoding = UTF8", "BEGIN ISOLATION LEVEL READ COMMITTED"]

    def script_end(self, passed: str, problem: str) -> list[str]:
        return [
            f"DO $$ BEGIN IF NOT ({passed}) THEN RAISE '%', {problem}; END IF; END $$",
            "DROP TABLE farout_checks",
            "COMMIT",
        ]
