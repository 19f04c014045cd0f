"""A table in a database, fetched by one SELECT in a read-only transaction."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from farout.errors import InputError, OptionError
from farout.tables.cells.offsets import is_zone
from farout.tables.database.address import Database
from farout.tables.database.catalog import Catalog, Field, TableName
from farout.tables.database.cells import FROM_TEXT, Typing
from farout.tables.database.connecting import is_relation, session_for
from farout.tables.database.fetched import Chunk, FetchedPart, in_parts, spooled
from farout.tables.database.session import Session
from farout.tables.files.limits import check_columns
from farout.tables.files.options import BY_LOOKING, Reading
from farout.tables.files.scratch import Scratch
from farout.tables.frames.strings import with_strings_read
from farout.tables.layout import match_name, match_names
from farout.tables.source import Source
from farout.text import counted
from farout.threads import Mapper, on_threads

OF_A_QUERY = Catalog(table=TableName(None, "query"), no_updates="it is a query")


@dataclass(frozen=True, kw_only=True)
class DatabaseSource(Source):
    database: Database
    catalog: Catalog
    fetched: Sequence[FetchedPart]
    """The exact cells of each part."""
    scratch: Scratch | None = None


def open_database(
    database: Database, reading: Reading = BY_LOOKING, mapper: Mapper = on_threads
) -> DatabaseSource:
    """Unlike `Table.open`, it accepts a table with no rows."""
    if replace(reading, decimal=None) != BY_LOOKING:
        raise OptionError("Options on how to read a file do not apply to a database.")
    session = session_for(database)
    with session.explained(f"Cannot read {database}"), session.transaction(writing=False):
        name, relation, catalog = _located(session)
        fields = _checked(session.fields(relation), name)
        names = [field.name for field in fields]
        key = match_names(database.key, names, name) or list(next(iter(catalog.unique), ()))
        only = ""
        if database.start:
            column, value = database.start
            only = session.at_least(fields[names.index(match_name(column, names, name))], value)
        # A query has its own order. A table has none, so it gets that of its key.
        sql = session.select(relation, fields, () if catalog is OF_A_QUERY else key, only)
        chunks, scratch = spooled(session.batches(sql, fields), may_hold=mapper is on_threads)
    typings = _typings(fields, chunks, session.zone if is_zone(session.zone) else "UTC")
    runs = in_parts(chunks) if scratch else [chunks]
    parts = [FetchedPart(run, typings, path=database.path) for run in runs]
    if not scratch:
        columns = on_threads(lambda each: parts[0].read([each]).to_series(), names)
        parts = [replace(parts[0], frame=pl.DataFrame(list(columns)))]
    source = DatabaseSource(
        name=name,
        schema=pl.Schema({each: typing.dtype for each, typing in typings.items()}),
        parts=parts,
        held=not scratch,
        notes=_unread_notes(parts),
        places={n: places for n, t in typings.items() if (places := t.places) is not None},
        key=[each for each in key if each in names],
        linked=[each for each in names if each in catalog.linked],
        home=_home(database.path, catalog.table.name),
        database=database,
        catalog=catalog,
        fetched=parts,
        scratch=scratch,
    )
    return with_strings_read(source, mapper, reading)


def _located(session: Session) -> tuple[str, str, Catalog]:
    """What messages call the table, what follows FROM, and what is known of it."""
    database = session.database
    if is_relation(database):
        return "the relation", "", OF_A_QUERY
    if database.query is not None:
        # The line break ends any comment.
        return "the query", "(" + re.sub(r";\s*(--.*\s*)?$", "", database.query) + "\n)", OF_A_QUERY
    table = session.find(database.table)
    return table.name, session.table(table), session.catalog(table)


def _home(file: Path | None, table: str) -> Path:
    name = re.sub(r"[^\w.-]+", "_", table).lstrip(".") or "table"
    return file.with_name(f"{file.name}.{name}") if file else Path(name)


def _checked(fields: list[Field], table: str) -> list[Field]:
    if not fields:
        raise InputError(f"There are no columns in {table}.")
    check_columns(len(fields), table)
    ((name, count),) = Counter(field.name for field in fields).most_common(1)
    if count > 1:
        raise InputError(f'Two columns of {table} are called "{name}". Rename one with AS.')
    return fields


def _typings(fields: Sequence[Field], chunks: Sequence[Chunk], zone: str) -> dict[str, Typing]:
    typings = {field.name: Typing(field, zone) for field in fields}
    for chunk in chunks:
        for column in chunk.read(list(typings)):
            typings[column.name].see(column)
    return typings


def _unread_notes(parts: Sequence[FetchedPart]) -> list[str]:
    """Also marks those columns, so that a file gets their text."""
    typings, unread = parts[0].typings, Counter[str]()
    names = [name for name, typing in typings.items() if typing.field.kind in FROM_TEXT]
    for part in parts if names else ():
        unread.update({each.name: each.null_count() for each in part.read(names)})
        for chunk in part.chunks:
            unread.subtract({each.name: each.null_count() for each in chunk.read(names)})
    for name in +unread:
        typings[name].inexact = True
    return [
        f'Read as missing {counted(count, "cell")} of "{name}" that its type cannot hold, such as '
        "infinity or the date 0000-00-00."
        for name, count in (+unread).items()
    ]
