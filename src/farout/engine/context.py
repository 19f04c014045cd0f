"""Columns that describe the rows and are never judged: an index, and the marks of `flag`."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from farout.tables.layout import Column
from farout.tables.patch import FLAG_COLUMNS

NAMELESS = re.compile(r"index(_\d+)?|__index_level_\d+__")


def with_context(columns: Sequence[Column], fixed: Collection[str]) -> list[Column]:
    """The roles, once `fixed` columns can only predict, and earlier marks cannot even do that."""
    marks = {name for names in marks_among(each.name for each in columns) for name in names}
    return [
        Column(c.name, "text") if c.name in marks else as_context(c) if c.name in fixed else c
        for c in columns
    ]


def as_context(column: Column) -> Column:
    if column.levels:
        return Column(column.name, "category", column.levels)
    if column.role in ("measure", "flag") or column.running:
        # Numbers without a name are what is left of the row numbers after a filter or a sort.
        return Column(column.name, "identifier", running=not NAMELESS.fullmatch(column.name))
    return replace(column, holds="")


def marks_among(names: Iterable[str]) -> list[list[str]]:
    """Each full set of the columns that `flag` adds. A name that was taken has a number."""
    numbered = re.compile(f"({'|'.join(FLAG_COLUMNS)})(_\\d+)?")
    found = [(name, match[1]) for name in names if (match := numbered.fullmatch(name))]
    runs = (found[at : at + len(FLAG_COLUMNS)] for at in range(len(found)))
    return [[n for n, _ in run] for run in runs if tuple(stem for _, stem in run) == FLAG_COLUMNS]
