"""What a database says about a table."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any, Literal, NamedTuple, TypeAlias

Cell: TypeAlias = bool | int | float | str | bytes | None
"""A value exactly as the database holds it. Dates, decimals and all rarer types are their text."""

Kind: TypeAlias = Literal[
    "plain", "double", "single", "decimal", "date", "timestamp", "instant", "interval", "text"
]
"""`plain` cells mean what they are: whole numbers, booleans, bytes, and anything in SQLite. An
`instant` is a timestamp with a zone. `text` is also every type that farout does not know."""


class Field(NamedTuple):
    name: str
    kind: Kind = "plain"
    precision: int | None = None
    scale: int | None = None


class TableName(NamedTuple):
    schema: str | None
    name: str


class Listed(NamedTuple):
    table: TableName
    near: bool
    """Whether its name needs no schema."""
    view: bool


class Reference(NamedTuple):
    """A foreign key of some table that points at this one."""

    table: TableName
    columns: Sequence[str]
    targets: Sequence[str]


class Trigger(NamedTuple):
    name: str
    event: str
    """INSERT, UPDATE or DELETE."""


@dataclass(frozen=True, kw_only=True)
class Catalog:
    table: TableName
    unique: Sequence[Sequence[str]] = ()
    """The primary key first, then the other unique keys."""
    foreign: Sequence[str] = ()
    """The columns that point at other rows."""
    references: Sequence[Reference] = ()
    triggers: Sequence[Trigger] = ()
    generated: Sequence[str] = ()
    stamped: Sequence[str] = ()
    """The columns that any update sets to the present time, unless it names them."""
    no_updates: str | None = None
    """Why its rows cannot be changed safely, if they cannot."""
    no_drops: str | None = None
    """Why a deleted row could not be put back."""

    @property
    def linked(self) -> set[str]:
        """The columns of the first key, and those at either end of a foreign key."""
        return {*self.foreign}.union(*self.unique[:1], *(each.targets for each in self.references))


VIEW = "it is a view"


def keys_in(rows: Iterable[Sequence[Any]]) -> list[list[str]]:
    """From rows of a key's name and a column, in order. A key on an expression is left out."""
    keys = [[row[1] for row in same] for _, same in groupby(rows, lambda row: row[0])]
    return [key for key in keys if None not in key]


def references_in(rows: Iterable[Sequence[Any]]) -> list[Reference]:
    """From rows of a schema, table, constraint, column and its target, in order."""
    return [
        Reference(TableName(schema, table), *zip(*(row[3:] for row in same), strict=True))
        for (schema, table, _), same in groupby(rows, lambda row: tuple(row[:3]))
    ]
