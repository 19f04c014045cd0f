"""Where a table is in a database."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from farout.errors import OptionError
from farout.urls import STORES, Url

IN_FILES = ("sqlite", "duckdb")
ALIASES = {"postgres": "postgresql", "mariadb": "mysql", "sqlite3": "sqlite", "_duckdb": "duckdb"}
NOT_DATABASES = (*STORES, "http", "https", "ftp", "file", "s3a", "gcs", "abfs", "abfss", "hdfs")


@dataclass(frozen=True, repr=False)
class Database:
    """A table, or the rows of a query, in a database. Give it wherever farout takes a table.

    Args:
        url: A SQLAlchemy URL or engine, the path of a SQLite or DuckDB file, a connection to one
            of those two, or a DuckDB relation.
        table: A table or view, as `name` or `schema.name`. The only table needs no naming.
        query: One SELECT, in place of a table.
        key: The columns that name a row, if not the primary key.
    """

    url: Any
    table: str | None = None
    query: str | None = None
    key: str | Sequence[str] | None = None
    start: tuple[str, Any] | None = field(default=None, kw_only=True)
    """See `since`."""

    def __post_init__(self) -> None:
        if self.table is not None and self.query is not None:
            raise OptionError("Give a table (--table) or a query (--query), not both.")

    def since(self, column: str, value: Any) -> "Database":
        """Only the rows where the column is NULL, or at least this number, text, date or time."""
        return replace(self, start=(column, value))

    @property
    def address(self) -> Url | None:
        if isinstance(self.url, str):
            return Url.of(self.url)
        given = getattr(self.url, "url", self.url) if _library(self.url) == "sqlalchemy" else None
        return given and Url.of(given.render_as_string(hide_password=False))

    @property
    def dialect(self) -> str | None:
        """None for a file that is missing, or is no database."""
        if address := self.address:
            name = address.scheme.partition("+")[0]
        elif isinstance(self.url, str | os.PathLike):
            return dialect_of_file(Path(self.url).expanduser())
        else:
            name = _library(self.url)
        return ALIASES.get(name, name)

    @property
    def path(self) -> Path | None:
        """The database's file, if it is one."""
        if not (address := self.address):
            named = isinstance(self.url, str | os.PathLike)
            return Path(self.url).expanduser() if named else None
        file = unquote(address.place).removeprefix("/")
        if "uri=true" in address.options:
            file = file.removeprefix("file:")
        stored = self.dialect in IN_FILES and file not in ("", ":memory:")
        return Path(file).expanduser() if stored else None

    def __str__(self) -> str:
        """The database as a command would name it, without any password."""
        if address := self.address:
            return str(address.public())
        return os.fspath(self.url) if self.path else f"the {self.dialect} database"

    def __repr__(self) -> str:
        given = {"table": self.table, "query": self.query, "key": self.key}
        options = "".join(f", {name}={value!r}" for name, value in given.items() if value)
        return f"Database({str(self)!r}{options})"


def as_database(table: Any) -> Database | None:
    """Whatever names a database or a table in one; None for any other table."""
    if isinstance(table, Database):
        return table
    database = Database(table)
    if isinstance(table, str | os.PathLike):
        return None if database.dialect in (None, *NOT_DATABASES) else database
    return database if database.address or database.dialect in IN_FILES else None


def dialect_of_file(path: Path) -> str | None:
    try:
        if not path.is_file():  # Looking into a pipe would use it up.
            return None
        with path.open("rb") as file:
            return dialect_of_start(file.read(16))
    except (OSError, ValueError):
        return None


def dialect_of_start(start: bytes) -> str | None:
    if start.startswith(b"SQLite format 3\0"):
        return "sqlite"
    return "duckdb" if start[8:12] == b"DUCK" and b"\0" in start[12:16] else None


def _library(thing: Any) -> str:
    """By module name, so that no library is imported just to be ruled out."""
    return type(thing).__module__.partition(".")[0]
