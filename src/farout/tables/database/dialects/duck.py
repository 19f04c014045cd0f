"""DuckDB, through its own driver, in Arrow batches."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from tempfile import TemporaryDirectory
from typing import Any

import polars as pl

from farout.errors import MissingExtraError
from farout.tables.database.address import Database
from farout.tables.database.catalog import (
    VIEW,
    Catalog,
    Cell,
    Field,
    Kind,
    Listed,
    Reference,
    TableName,
    Trigger,
)
from farout.tables.database.session import CELLS_AT_ONCE, Session, from_arrow
from farout.tables.files.limits import MEGABYTE, memory

WHOLE = "tinyint smallint integer bigint utinyint usmallint uinteger ubigint".split()
KINDS: dict[str, Kind] = {
    **dict.fromkeys([*WHOLE, "boolean", "blob"], "plain"),
    **dict.fromkeys(["decimal", "hugeint", "uhugeint"], "decimal"),
    **dict.fromkeys(["timestamp", "timestamp_s", "timestamp_ms", "timestamp_ns"], "timestamp"),
    "timestamp with time zone": "instant",
    "double": "double",
    "float": "single",
    "date": "date",
    "interval": "interval",
}
LEAST_MEMORY = 512
"""In megabytes. DuckDB fails with much less."""
HERE = "database_name = current_database()"


class Duck(Session):
    in_bulk = True

    def __init__(self, database: Database) -> None:
        super().__init__(database)
        self._catalog = database.path.name.partition(".")[0] if database.path else ""

    @contextmanager
    def transaction(self, writing: bool) -> Iterator[None]:
        try:
            import duckdb
        except ImportError:
            raise MissingExtraError("Reading DuckDB", "duckdb") from None
        self.faults = (duckdb.Error, OSError)
        with (
            TemporaryDirectory(prefix="farout-") as spill,
            closing(self._connected(writing, spill)) as self._connection,
        ):
            self.rows("BEGIN" if writing else "BEGIN READ ONLY")
            here = "SELECT current_setting('TimeZone'), current_database()"
            ((self.zone, self._catalog),) = self.rows(here)
            yield

    def _connected(self, writing: bool, spill: str) -> Any:
        import duckdb

        given, path = self.database.url, self.database.path
        if isinstance(given, duckdb.DuckDBPyConnection):
            # A cursor has its own transaction, but forgets the connection's schema and time zone.
            asked = "SELECT current_setting('TimeZone'), current_database(), current_schema()"
            ((zone, *used),) = given.execute(asked).fetchall()
            cursor = given.cursor().execute(f"SET TimeZone = {self.text(zone)}")
            return cursor.execute("USE " + ".".join(map(self.name, used)))
        settings: dict[str, Any] = {"autoinstall_known_extensions": False}
        if self.database.query is None:  # Or sorting the table would hold all of it.
            megabytes = max(LEAST_MEMORY, int(memory() / MEGABYTE))
            settings |= {"memory_limit": f"{megabytes}MiB", "temp_directory": spill}
        try:
            return duckdb.connect(str(path or ":memory:"), bool(path) and not writing, settings)
        except duckdb.ConnectionException:  # This process has it open, with the usual settings.
            return duckdb.connect(str(path))

    def _run(self, sql: str) -> Any:
        """The driver would run every statement in the text."""
        if len(self._connection.extract_statements(sql)) > 1:
            raise self.faults[0]("the query must be one SELECT")
        return self._connection.execute(sql)

    def rows(self, sql: str) -> list[Any]:
        return list(self._run(sql).fetchall())

    def batches(self, sql: str, fields: list[Field]) -> Iterator[pl.DataFrame]:
        size = 5 * CELLS_AT_ONCE // len(fields) + 1
        return from_arrow(self._connection.sql(sql).to_arrow_reader(size), fields)

    def fields(self, relation: str) -> list[Field]:
        described = self._run(f"SELECT * FROM {relation} LIMIT 0").description
        return [_field(name, type) for name, type, *_ in described]

    def tables(self) -> list[Listed]:
        found = self.rows(
            "SELECT table_schema, table_name, table_schema = current_schema(), table_type = 'VIEW' "
            "FROM information_schema.tables WHERE table_catalog = current_database()"
        )
        return [Listed(TableName(schema, name), near, view) for schema, name, near, view in found]

    def catalog(self, table: TableName) -> Catalog:
        schema = f"{HERE} AND schema_name = {self.text(table.schema or '')}"
        this = f"{schema} AND table_name = {self.text(table.name)}"
        if not self.rows(f"SELECT 1 FROM duckdb_tables() WHERE {this}"):
            return Catalog(table=table, no_updates=VIEW)
        constraints = self.rows(
            "SELECT constraint_type, constraint_column_names FROM duckdb_constraints() "
            f"WHERE {this} ORDER BY constraint_type, constraint_index"
        )
        pointing = self.rows(
            "SELECT table_name, constraint_column_names, referenced_column_names "
            f"FROM duckdb_constraints() WHERE {schema} AND constraint_type = 'FOREIGN KEY' "
            f"AND lower(referenced_table) = lower({self.text(table.name)})"
        )
        described = self.rows(
            f"SELECT column_name, is_generated FROM duckdb_columns() WHERE {this}"
        )
        triggers = self.rows(
            f"SELECT trigger_name, event_manipulation FROM duckdb_triggers() WHERE {this}"
        )
        indexed = self.rows(
            f"SELECT expressions::VARCHAR[] FROM duckdb_indexes() WHERE {this} AND is_unique"
        )
        # An index gives its columns as they would be typed, and may be on an expression.
        columns = {text: n for n, _ in described for text in (n, self.name(n))}
        return Catalog(
            table=table,
            unique=[names for type, names in constraints if type in ("PRIMARY KEY", "UNIQUE")]
            + [[columns[t] for t in texts] for (texts,) in indexed if {*texts} <= {*columns}],
            foreign=[n for type, names in constraints if type == "FOREIGN KEY" for n in names],
            references=[Reference(TableName(table.schema, t), *ends) for t, *ends in pointing],
            triggers=[Trigger(*each) for each in triggers],
            generated=[name for name, generated in described if generated],
        )

    def table(self, table: TableName) -> str:
        """In sales.duckdb, sales.orders is ambiguous."""
        schema = (table.schema or "").lower()
        namesake = schema == self._catalog.lower() and schema != "main"
        return f"{self.name(self._catalog)}." * namesake + super().table(table)

    def blob(self, data: bytes) -> str:
        return f"unhex('{data.hex()}')"

    def number(self, number: float) -> str:
        """As text, which takes the type of its column without a detour through another."""
        return self.text(repr(number))

    def selected(self, field: Field) -> str:
        native = field.kind in ("plain", "double", "single")
        return self.name(field.name) + ("" if native else "::VARCHAR")

    def holds(self, field: Field, cell: Cell) -> str:
        if field.kind != "text":
            return super().holds(field, cell)
        return f"encode({self.selected(field)}) = encode({self.literal(field, cell)})"

    def script_end(self, passed: str, problem: str) -> list[str]:
        return [
            f"SELECT error({problem}) WHERE NOT ({passed})",
            "DROP TABLE farout_checks",
            "COMMIT",
        ]


class Relation(Duck):
    """A relation belongs to its connection, so it is read through itself, as a query."""

    @contextmanager
    def transaction(self, writing: bool) -> Iterator[None]:
        import duckdb

        self.faults, self._relation = (duckdb.Error, OSError), self.database.url
        yield

    def fields(self, relation: str) -> list[Field]:
        return list(map(_field, self._relation.columns, self._relation.types))

    def select(self, relation: str, fields: Sequence[Field], key: Sequence[str], only: str) -> str:
        return only

    def batches(self, sql: str, fields: list[Field]) -> Iterator[pl.DataFrame]:
        rows = self._relation.filter(sql) if sql else self._relation
        exact = rows.project(", ".join(map(self.selected, fields)))
        return from_arrow(exact.to_arrow_reader(5 * CELLS_AT_ONCE // len(fields) + 1), fields)


def _field(name: str, type: Any) -> Field:
    digits = dict(type.children) if type.id == "decimal" else {}
    return Field(name, KINDS.get(type.id, "text"), digits.get("precision"), digits.get("scale"))
