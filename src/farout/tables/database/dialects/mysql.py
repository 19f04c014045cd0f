"""MariaDB and MySQL, by SQLAlchemy."""

from collections.abc import Iterable, Sequence
from decimal import Decimal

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
from farout.tables.database.session import PATIENCE
from farout.urls import Url

KINDS: dict[int, Kind] = {
    **dict.fromkeys([1, 2, 3, 8, 9, 13], "plain"),  # The whole numbers, and YEAR.
    **dict.fromkeys([0, 246], "decimal"),
    4: "single",
    5: "double",
    7: "instant",
    10: "date",
    11: "interval",
    12: "timestamp",
}
"""By the protocol's codes."""
NO_FIXED_SCALE = 31
IN_UTC = "SET time_zone = '+00:00'"
"""A TIMESTAMP is spelled in the session's zone, in which an hour of each autumn comes twice."""


class Mysql(Alchemy):
    extra, isolation = "mysql", "REPEATABLE READ"
    locking, latest = " FOR UPDATE", " LOCK IN SHARE MODE"

    def completed(self, url: Url) -> Url:
        return url if "+" in url.scheme else url._replace(scheme="mysql+pymysql")

    def begin(self, writing: bool) -> None:
        if not writing:  # For the session, since DROP and its like end a transaction first.
            self.rows("SET SESSION TRANSACTION READ ONLY")
        if not writing and self.database.query is None:
            self.rows(IN_UTC)

    def settings(self, written: Iterable[Field]) -> list[str]:
        return [
            "SET sql_mode = 'STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES'",
            f"SET innodb_lock_wait_timeout = {PATIENCE}, lock_wait_timeout = {PATIENCE}",
            *[IN_UTC] * any(field.kind == "instant" for field in written),
        ]

    def fields(self, relation: str) -> list[Field]:
        fields = []
        for name, code, _, _, length, scale, _ in self.described(relation):
            kind, fixed = KINDS.get(code, "text"), scale < NO_FIXED_SCALE
            if kind == "instant" and self.database.query is not None:
                kind = "timestamp"
            digits = (length, scale) if fixed and kind in ("decimal", "double", "single") else ()
            fields.append(Field(name, kind, *digits))
        return fields

    def select(self, relation: str, fields: Sequence[Field], key: Sequence[str], only: str) -> str:
        """MariaDB ignores the ORDER BY of a query in brackets."""
        as_given = self.database.query is not None and not only
        return relation[1:-1] if as_given else super().select(relation, fields, key, only)

    def tables(self) -> list[Listed]:
        found = self.rows(
            "SELECT table_schema, table_name, table_schema <=> database(), table_type = 'VIEW' "
            "FROM information_schema.tables WHERE table_schema NOT IN "
            "('information_schema', 'performance_schema', 'mysql', 'sys')"
        )
        every = [Listed(TableName(*row[:2]), bool(row[2]), bool(row[3])) for row in found]
        near = [each for each in every if each.near]
        return near if near and "." not in (self.database.table or "") else every

    def catalog(self, table: TableName) -> Catalog:
        def of(
            view: str, columns: str, prefix: str = "table", rest: str = ""
        ) -> list[Sequence[str]]:
            name = "event_object_table" if prefix == "event_object" else f"{prefix}_name"
            return self.rows(
                f"SELECT {columns} FROM information_schema.{view} "
                f"WHERE {prefix}_schema = {self.text(table.schema or '')} "
                f"AND {name} = {(text := self.text(table.name))} AND BINARY {name} = {text} {rest}"
            )

        ((type, engine),) = of("tables", "table_type, engine")
        order = "ORDER BY index_name <> 'PRIMARY', index_name, seq_in_index"
        unique = of("statistics", "index_name, column_name", rest=f"AND NOT non_unique {order}")
        foreign = of("key_column_usage", "column_name", rest="AND referenced_table_name <> ''")
        ends = "table_schema, table_name, constraint_name, column_name, referenced_column_name"
        pointing = of("key_column_usage", ends, "referenced_table", "ORDER BY 1, 2, 3")
        triggers = of("triggers", "trigger_name, event_manipulation", "event_object")
        extras = {name: extra.upper() for name, extra in of("columns", "column_name, extra")}
        hidden = [name for name, extra in extras.items() if "INVISIBLE" in extra]
        lax = None if engine == "InnoDB" else f"its engine, {engine}, has no transactions"
        return Catalog(
            table=table,
            unique=keys_in(unique),
            foreign=[name for (name,) in foreign],
            references=references_in(pointing),
            triggers=[Trigger(*each) for each in triggers],
            generated=[name for name, extra in extras.items() if " GENERATED" in extra],
            stamped=[name for name, extra in extras.items() if "ON UPDATE" in extra],
            no_updates=VIEW if type == "VIEW" else lax,
            no_drops=f'its column "{hidden[0]}" is invisible' if hidden else None,
        )

    def name(self, name: str) -> str:
        return "`" + name.replace("`", "``") + "`"

    def text(self, text: str) -> str:
        """What a backslash means depends on sql_mode, so such text goes in hexadecimal."""
        if text.isprintable() and "\\" not in text:
            return super().text(text)
        return f"_utf8mb4 {self.blob(text.encode())}"

    def number(self, number: float) -> str:
        """Without an exponent it would be a decimal."""
        text = repr(number)
        return text + "e0" * (isinstance(number, float) and "e" not in text)

    def literal(self, field: Field, cell: Cell) -> str:
        if isinstance(cell, str) and field.kind == "decimal":  # Text is compared as a double.
            return f"{Decimal(cell):f}"
        if isinstance(cell, str) and field.kind == "instant":
            cell = cell.removesuffix("+00")
        return super().literal(field, cell)

    def selected(self, field: Field) -> str:
        """A FLOAT is shown to six digits, unless it is made a double."""
        name = self.name(field.name)
        if field.kind == "instant":
            return f"CONCAT({name}, '+00')"
        return f"({name} + 0e0)" if field.kind in ("single", "double") else name

    def holds(self, field: Field, cell: Cell) -> str:
        name, value = self.name(field.name), self.literal(field, cell)
        if field.kind != "text":
            return f"{name if field.kind == 'instant' else self.selected(field)} = {value}"
        held = name if isinstance(cell, bytes) else f"CONVERT({name} USING utf8mb4)"
        return f"CAST({held} AS BINARY) = CAST({value} AS BINARY)"

    def script_start(self) -> list[str]:
        """A deadlock ends the transaction, and what follows must not commit by itself."""
        return [
            "SET NAMES utf8mb4",
            "SET @farout_autocommit = @@autocommit, autocommit = 0",
            "BEGIN",
        ]

    def script_end(self, passed: str, problem: str) -> list[str]:
        """Only a prepared statement can be chosen by a condition, outside a stored program."""
        refusal = self.text("SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = @farout_problem")
        return [
            f"SET @farout_problem = LEFT({problem}, 128)",
            f"SET @farout_end = IF({passed}, 'COMMIT', {refusal})",
            "PREPARE farout_end FROM @farout_end",
            "EXECUTE farout_end",
            "ROLLBACK",
            "DROP TEMPORARY TABLE farout_checks",
            "SET autocommit = @farout_autocommit",
        ]
