"""Changes applied to a database in one transaction, written as a script, or taken back.

The log is written first, and the changes are then read from it, so that what is applied is just
what undoing will find. It is on the disk before the commit.
"""

import filecmp
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from farout.errors import InputError, OptionError, OutputError
from farout.tables.changelog import log as logs
from farout.tables.changelog.publishing import TO_REPLACE
from farout.tables.database.address import Database
from farout.tables.database.catalog import Catalog, TableName
from farout.tables.database.changes import Change, Patchers, changes_in, log_lines
from farout.tables.database.connecting import session_for
from farout.tables.database.reading import DatabaseSource
from farout.tables.database.script import script_lines
from farout.tables.database.session import Session, batched
from farout.tables.database.statements import Check, Statements, Step, Write
from farout.tables.files.atomic import refuse_inputs, refuse_unwritable, settle, staging
from farout.tables.source import Source

UNCHANGED = "Nothing was changed."
JOURNALS = ("-journal", "-wal", "-shm", ".wal")
"""After the name of its file. SQLite and DuckDB delete these."""
CHECKS_AT_ONCE = 200
"""Databases limit the columns of a SELECT."""


class Updated(NamedTuple):
    rows: int
    """Those that change or go."""
    log: Path
    notes: list[str]


def updatable(source: Source) -> DatabaseSource:
    if not isinstance(source, DatabaseSource):
        raise OptionError(f"{source.name} is not in a database. Write the cleaned table with -o.")
    _refuse_updates(source.catalog, source.name)
    if not source.key:
        raise OutputError(
            f"Cannot change {source.name}: it has no primary or unique key to find a row by. "
            "Name columns that are unique with --key, or write a file with -o."
        )
    return source


def _refuse_updates(catalog: Catalog, name: str) -> None:
    if catalog.no_updates:
        raise OutputError(f"Cannot change {name}: {catalog.no_updates}. Write a file with -o.")


def update(
    table: Source, patchers: Patchers, log: Path, about: Mapping[str, object], overwrite: bool
) -> Updated:
    source = updatable(table)
    with _drafted(source, patchers, log, about, overwrite) as (draft, rows):
        if not rows:
            settle(draft, log)
            return Updated(0, log, [])
        with _writing(source.database, draft, undoing=False) as statements:
            _apply(statements)
            settle(draft, log)
            _commit(statements.sql, f"The log, {log}, is kept: farout undo takes it back if it did")
    return Updated(rows, log, statements.notes)


def write_script(
    table: Source,
    patchers: Patchers,
    path: Path,
    log: Path,
    about: Mapping[str, object],
    overwrite: bool,
) -> Updated:
    source = updatable(table)
    _refuse_place(path, source)
    if path.resolve() == log.resolve():
        raise OutputError(f'"{path}" cannot be both the script and its log.')
    fields = {name: typing.field for name, typing in source.fetched[0].typings.items()}
    with (
        _drafted(source, patchers, log, about, overwrite) as (draft, rows),
        staging(path) as folder,
    ):
        changes = partial(changes_in, draft)
        sql = session_for(source.database)
        statements = Statements(sql, source.catalog, fields, source.key, changes)
        statements.refuse_unsafe()
        with (script := folder / "script").open("w", encoding="utf-8", newline="") as file:
            file.writelines(script_lines(statements))
        _refuse_replacing(path, script, overwrite, "")
        settle(draft, log)
        settle(script, path)
    return Updated(rows, log, statements.notes)


def undo_update(database: Database, log: Path) -> Updated:
    """No rows change if they are all as they were before the update."""
    header = logs.checked_header(log)
    if "database" not in header:
        raise InputError(f'"{log}" is the log of a file, and not of a database.')
    if (logged := header["database"]["dialect"]) != database.dialect:
        raise InputError(f'"{log}" is the log of a {logged} database, and {database} is not one.')
    if not (rows := sum(1 for _ in changes_in(log))):
        return Updated(0, log, [])
    with _writing(database, log, undoing=True) as statements:
        if not _failed(statements.sql, statements.already_made()):
            return Updated(0, log, [])
        _apply(statements)
        _commit(statements.sql, "Run this again, which does no harm if it did")
    return Updated(rows, log, statements.notes)


@contextmanager
def _drafted(
    source: DatabaseSource,
    patchers: Patchers,
    log: Path,
    about: Mapping[str, object],
    overwrite: bool,
) -> Iterator[tuple[Path, int]]:
    """The log, yet to be put in its place, and the number of rows that it changes."""
    _refuse_place(log, source)
    database = {"url": str(source.database), "dialect": source.database.dialect}
    header = {"source": source.name, "rows": source.rows, **about}
    header["database"] = database | {"table": source.catalog.table, "key": source.key}
    with staging(log) as folder:
        logs.write_log(draft := folder / "log", header, log_lines(source, patchers))
        _refuse_replacing(log, draft, overwrite, ", and may be needed to undo an earlier update")
        yield draft, sum(1 for _ in changes_in(draft))


def _refuse_place(path: Path, source: DatabaseSource) -> None:
    refuse_inputs(path, source)
    if (file := source.database.path) and str(path.resolve()) in (
        f"{file.resolve()}{ending}" for ending in JOURNALS
    ):
        raise OutputError(f'"{path}" is where the database keeps its journal. Choose another name.')
    refuse_unwritable(path)


def _refuse_replacing(path: Path, draft: Path, overwrite: bool, why: str) -> None:
    if path.exists() and not overwrite and not filecmp.cmp(path, draft, shallow=False):
        raise OutputError(f'"{path}" already exists{why}. {TO_REPLACE}')


@contextmanager
def _writing(database: Database, log: Path, undoing: bool) -> Iterator[Statements]:
    """The statements for a log, in an open transaction and for the table as it is now."""
    logged, session = logs.read_header(log)["database"], session_for(database)

    def changes() -> Iterator[Change]:
        return (change.reversed() if undoing else change for change in changes_in(log))

    with (
        session.explained(f"Cannot change {database}", OutputError, UNCHANGED),
        session.transaction(writing=True),
    ):
        table = TableName(*logged["table"])
        if table not in (each.table for each in session.tables()):
            raise InputError(f'No table "{table.name}" in {database}. {UNCHANGED}')
        _refuse_updates(catalog := session.catalog(table), table.name)
        fields = {field.name: field for field in session.fields(session.table(table))}
        statements = Statements(
            session, catalog, fields, logged["key"], changes, undoing, session.in_bulk
        )
        statements.refuse_unsafe()
        for each in statements.settings():
            session.rows(each)
        yield statements


def _apply(statements: Statements) -> None:
    """What fails in bulk is done again a row at a time, so that the message names the row."""
    session = statements.sql
    if statements.in_bulk:
        with suppress(OutputError):
            _run(session, statements.steps(rehearse=True))
            return
        for each in (*session.start_over, *statements.settings()):
            session.rows(each)
    _run(session, replace(statements, in_bulk=False).steps(rehearse=True))


def _run(session: Session, steps: Iterable[Step]) -> None:
    for step in steps:
        if isinstance(step, Write):
            with session.explained(f"Cannot write {step.row}", OutputError, UNCHANGED):
                session.rows(step.sql)
        elif failed := _failed(session, step):
            raise OutputError(f"{failed.problem}. {UNCHANGED}")


def _failed(session: Session, checks: Iterable[Check]) -> Check | None:
    for some in batched(checks, CHECKS_AT_ONCE):
        (held,) = session.rows("SELECT " + ", ".join(check.condition for check in some))
        if not all(held):
            return some[list(map(bool, held)).index(False)]
    return None


def _commit(session: Session, advice: str) -> None:
    unknown = f"It may have gone through all the same. {advice}."
    with session.explained("The commit failed", OutputError, unknown):
        session.commit()
