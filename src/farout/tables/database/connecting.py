"""From a database to its dialect."""

import os
from importlib import import_module

from farout.errors import InputError
from farout.tables.database.address import IN_FILES, Database, dialect_of_file
from farout.tables.database.session import Session
from farout.urls import no_file

DIALECTS = {
    "sqlite": "sqlite.Sqlite",
    "duckdb": "duck.Duck",
    "postgresql": "postgresql.Postgresql",
    "mysql": "mysql.Mysql",
}


def is_relation(database: Database) -> bool:
    return type(database.url).__name__ == "DuckDBPyRelation"


def session_for(database: Database) -> Session:
    """It connects only when a transaction begins."""
    dialect, path = database.dialect, database.path
    if path and not path.exists():  # The driver would make an empty database.
        raise InputError(no_file(path))
    if path and dialect_of_file(path) is None:
        raise InputError(
            f'"{path}" is not a SQLite or DuckDB file, which --table, --query and --key need.'
        )
    if not (database.address or dialect in IN_FILES):
        given = (
            "that" if isinstance(database.url, str | os.PathLike) else type(database.url).__name__
        )
        raise InputError(
            f"Cannot use {given} as a database. Give a URL, a SQLAlchemy engine, or a SQLite or "
            "DuckDB file."
        )
    home = "duck.Relation" if is_relation(database) else DIALECTS.get(dialect or "")
    module, name = (home or "alchemy.Alchemy").split(".")
    session: Session = getattr(import_module(f"{__package__}.dialects.{module}"), name)(database)
    return session
