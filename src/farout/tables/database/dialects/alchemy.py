"""Any database that SQLAlchemy knows. Without a dialect of its own here, it can only be read."""

import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, ClassVar

import polars as pl

from farout.errors import MissingExtraError, OptionError
from farout.tables.database.catalog import Catalog, Field, Listed, TableName
from farout.tables.database.session import Session, in_batches
from farout.urls import Url

UNTESTED = "farout changes rows only in PostgreSQL, MariaDB, MySQL, SQLite and DuckDB"
_SELECT = re.compile(r"(?is)(?:\s|\(|--[^\n]*|/\*.*?\*/)*+(?:SELECT|WITH)\b")


class Alchemy(Session):
    extra: ClassVar[str] = "sql"
    isolation: ClassVar[str | None] = None
    """Stated, since the caller's engine may commit each statement by itself."""

    def completed(self, url: Url) -> Url:
        """With the driver and the options that were left out."""
        return url

    def begin(self, writing: bool) -> None:
        """The first statements of the transaction."""

    @contextmanager
    def transaction(self, writing: bool) -> Iterator[None]:
        with ExitStack() as stack:
            self._connection = connection = stack.enter_context(self._engine(stack).connect())
            connection.execution_options(no_parameters=True)
            if self.isolation:
                connection.execution_options(isolation_level=self.isolation)
            try:
                self.begin(writing)
                yield
            finally:
                with suppress(*self.faults):  # A lost connection has rolled back already.
                    connection.rollback()
                # Its settings must not reach the next user of the caller's pool.
                if self.isolation:
                    connection.invalidate()

    def _engine(self, stack: ExitStack) -> Any:
        feature, given = f"Reading {self.database}", self.database.url
        try:
            import sqlalchemy
        except ImportError:
            raise MissingExtraError(feature, self.extra) from None
        self.faults = (sqlalchemy.exc.SQLAlchemyError, ValueError, TypeError, OSError)
        if isinstance(given, sqlalchemy.Engine):
            engine = given
        else:
            address = self.database.address
            assert address is not None
            try:
                url = str(self.completed(address))
                engine = sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool)
            except ImportError as error:
                usual = self.extra != "sql" and "+" not in address.scheme
                raise MissingExtraError(
                    feature, self.extra, None if usual else error.name
                ) from None
            except sqlalchemy.exc.NoSuchModuleError:
                raise OptionError(
                    f'SQLAlchemy has no dialect "{address.scheme}". Check the start of the URL, '
                    "or install the package that adds that dialect."
                ) from None
            stack.callback(engine.dispose)
        self.faults += (engine.dialect.loaded_dbapi.Error,)
        return engine

    def commit(self) -> None:
        self._connection.commit()

    def rows(self, sql: str) -> list[Any]:
        result = self._connection.exec_driver_sql(sql)
        return list(result) if result.returns_rows else []

    def batches(self, sql: str, fields: list[Field]) -> Iterator[pl.DataFrame]:
        streamed = {"stream_results": True, "yield_per": 2000}
        with self._connection.exec_driver_sql(sql, execution_options=streamed) as result:
            yield from in_batches(result, fields)

    def described(self, relation: str, by_cursor: bool = False) -> Sequence[Any]:
        """A cursor on the server takes one statement and no more."""
        sql, how = f"SELECT * FROM {relation} given WHERE 1 = 0", {"stream_results": by_cursor}
        with self._connection.exec_driver_sql(sql, execution_options=how) as none:
            return list(none.cursor.description)

    def fields(self, relation: str) -> list[Field]:
        if self.database.query and not _SELECT.match(self.database.query):
            raise OptionError("The query must be one SELECT.")
        return [Field(each[0]) for each in self.described(relation)]

    def tables(self) -> list[Listed]:
        from sqlalchemy import inspect

        inspector = inspect(self._connection)
        asked = (self.database.table or "").rpartition(".")[0]
        return [
            Listed(TableName(schema, name), schema is None, view)
            for schema in (None, *{asked}.intersection(asked and inspector.get_schema_names()))
            for view, names in (
                (False, inspector.get_table_names),
                (True, inspector.get_view_names),
            )
            for name in names(schema)
        ]

    def catalog(self, table: TableName) -> Catalog:
        from sqlalchemy import inspect

        inspector, where = inspect(self._connection), (table.name, table.schema)
        primary = inspector.get_pk_constraint(*where)["constrained_columns"]
        foreign = [
            n for key in inspector.get_foreign_keys(*where) for n in key["constrained_columns"]
        ]
        unique = [primary] if primary else []
        return Catalog(table=table, unique=unique, foreign=foreign, no_updates=UNTESTED)

    def name(self, name: str) -> str:
        # The preparer doubles % for statements that have parameters, which these lack.
        quote = self._connection.dialect.identifier_preparer.quote
        return str(quote(name.replace("%", "\0"))).replace("\0", "%")
