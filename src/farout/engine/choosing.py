"""The user's choice of columns and of their roles."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import polars as pl

from farout.engine.context import as_context
from farout.engine.table import Table
from farout.errors import ColumnError
from farout.tables.layout import Column, Layout, Role
from farout.tables.roles import MOST_LEVELS, levels_of


def with_roles(table: Table, roles: Mapping[str, Role], named: Sequence[str]) -> Layout:
    """Every column's role, after `roles`, and with each `named` column of numbers a measure."""
    measures: dict[str, Role] = {name: "measure" for name in named if table.is_numeric(name)}
    given = measures | dict(roles)
    columns = [_as(table, c, given[c.name]) if c.name in given else c for c in table.layout]
    columns = [as_context(c) if c.name in table.source.fixed else table.as_key(c) for c in columns]
    return replace(table.layout, columns=tuple(columns))


def offered(layout: Layout, named: Sequence[str], left_out: Sequence[str]) -> Layout:
    """The named columns, or all of them, less those left out."""
    chosen = set(named or layout.names) - set(left_out)
    return layout.take(at for at, name in enumerate(layout.names) if name in chosen)


def _as(table: Table, column: Column, role: Role) -> Column:
    if role == column.role and not column.running:
        return replace(column, holds="")
    name, dtype = column.name, table.source.schema[column.name]
    if role in ("category", "flag") and not (role == "flag" and dtype.is_numeric()):
        levels = levels_of(table.sample.get_column(name))
        if not 0 < len(levels) <= (2 if role == "flag" else MOST_LEVELS):
            raise ColumnError(f'"{name}" cannot be a {role}: it has {len(levels):,} values.')
        return Column(name, role, levels)
    if (role == "measure" and not table.is_numeric(name)) or (
        role == "date" and not (dtype.is_numeric() or dtype in (pl.Date, pl.Datetime))
    ):
        raise ColumnError(f'"{name}" cannot be a {role}: it holds {dtype} values.')
    return Column(name, role)
