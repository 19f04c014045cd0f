"""An open table: its source, the roles of its columns, and where passes over it run."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import partial
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
import polars as pl

from farout.arrays import Ints
from farout.caching import cached_property
from farout.engine.context import as_context, with_context
from farout.engine.data import Data, Loaded, Partition, seeded_picks
from farout.engine.grouping import Grouping
from farout.errors import ColumnError, EmptyTableError, OptionError
from farout.tables.batch import Batch, encode
from farout.tables.database.address import as_database
from farout.tables.files.options import BY_LOOKING, Reading
from farout.tables.frames import open_frame
from farout.tables.frames.native import NativeSource
from farout.tables.frames.of_numpy import MatrixPart
from farout.tables.layout import Column, Layout, Names, as_names
from farout.tables.roles import KEYS, MOST_LEVELS, infer, levels_of, plain_measures, rests_on_range
from farout.tables.singles import as_printed
from farout.tables.source import (
    FramePart,
    Part,
    Source,
    first_rows,
    is_quantity,
    is_simple,
    present,
    some_rows,
    unnamed,
)
from farout.tables.written import in_binary, on_local_clock
from farout.threads import Mapper, on_threads

# Rows from which roles are inferred: enough to tell a category from free text.
ROLE_SAMPLE = 10_000
# Rows that are looked at first, which settles most columns of fractions without the sample.
HEAD_ROWS = 24


def split_reading(options: dict[str, Any], judged: Names = None) -> tuple[Reading, dict[str, Any]]:
    """The options that say how to read a file, and the others. `judged` are columns to judge."""
    names = {each.name for each in fields(Reading) if each.metadata}
    given = {name: value for name, value in options.items() if name in names}
    others = {name: value for name, value in options.items() if name not in names}
    return Reading(**given, wanted=as_names(judged)), others


@dataclass(frozen=True, eq=False)
class Table:
    source: Source
    mapper: Mapper = on_threads

    @classmethod
    def open(cls, table: Any, reading: Reading = BY_LOOKING, client: Any = None) -> "Table":
        """From a path, a database or a table in memory. `client` is a Dask client or address."""
        if isinstance(table, Table):
            return table
        mapper: Mapper | None = None
        if client is not None or type(table).__module__.startswith("dask"):
            from farout.engine.cluster import OnCluster

            mapper = OnCluster.current() if client is None else OnCluster(client)
        source: Source
        if database := as_database(table):
            from farout.tables.database.reading import open_database

            source = open_database(database, reading, mapper or on_threads)
        elif isinstance(table, str | os.PathLike):
            from farout.tables.opening import open_path

            source = open_path(os.fspath(table), reading, mapper or on_threads)
        elif reading != BY_LOOKING:
            raise OptionError("Options on how to read a file do not apply to a table in memory.")
        else:
            source = open_frame(table, mapper or on_threads, reading)
        if not source.rows or not source.columns:
            raise EmptyTableError(f"There are no rows in {source.name}.")
        return cls(source, on_threads if mapper is None or source.held else mapper)

    def viewed(self, view: Callable[[Part], Part]) -> "Table":
        """The same rows through a view of `tables.written`. The schema stays that of the values."""
        return Table(replace(self.source, parts=list(map(view, self.source.parts))), self.mapper)

    @cached_property
    def local(self) -> "Table":
        """With the times that have a zone as the clock on the wall showed them."""
        schema = {
            name: pl.Datetime(dtype.time_unit) if isinstance(dtype, pl.Datetime) else dtype
            for name, dtype in self.source.schema.items()
        }
        return Table(replace(self.viewed(on_local_clock).source, schema=schema), self.mapper)

    @property
    def binary(self) -> "Table":
        """For bins and older models, whose edges and limits are binary values of a Float32."""
        return self.viewed(in_binary) if pl.Float32 in self.source.schema.values() else self

    @cached_property
    def starts(self) -> Ints:
        """The position of each part's first row, then the number of rows."""
        return np.cumsum([0, *(part.rows for part in self.source.parts)])

    @property
    def rows(self) -> int:
        return int(self.starts[-1])

    @property
    def files(self) -> list[str | None]:
        """Each part's file within the folder, if the table is in several: lines count in these."""
        paths = [part.path for part in self.source.parts]
        if None in paths or len(set(paths)) == 1:
            return [None] * len(paths)
        folder = os.path.commonpath(map(str, paths))
        return [os.path.relpath(str(path), folder) for path in paths]

    @cached_property
    def sampled_rows(self) -> Ints:
        return self.some_rows(ROLE_SAMPLE)

    def some_rows(self, most: int) -> Ints:
        """The positions of a seeded sample, or of every row if there are no more than `most`."""
        (picks,) = seeded_picks([self.rows], most)
        return np.arange(self.rows) if picks is None else picks

    @cached_property
    def sample(self) -> pl.DataFrame:
        return self._gathered(self.sampled_rows)

    @cached_property
    def role_sample(self) -> list[pl.Series]:
        """The sampled cells of each column that is not plainly a measure."""
        floats = [name for name, dtype in self.source.schema.items() if dtype.is_float()]
        head = np.arange(min(HEAD_ROWS, self.rows))
        plain = plain_measures(self._gathered(head, floats)) if floats else set()
        others = [name for name in self.source.schema if name not in plain]
        return self._gathered(self.sampled_rows, others).get_columns() if others else []

    @cached_property
    def layout(self) -> Layout:
        """Every column, with the role that its values suggest."""
        bare = isinstance(self.source, NativeSource) and self.source.bare
        sampled = self.role_sample
        inferred = {each.name: infer(each, self.rows, bare=bare) for each in sampled}
        if self.rows > ROLE_SAMPLE:
            # A value that the sample missed, such as month 13 or a flag's 9, may be the error.
            bounded = [
                each
                for each in sampled
                if each.dtype.is_numeric() and rests_on_range(inferred[each.name])
            ]
            for each in self._with_extremes(bounded):
                inferred[each.name] = infer(each, self.rows, bare=bare)
        columns = [inferred.get(name) or Column(name, "measure") for name in self.source.schema]
        if len(self.source.columns) == 1:
            columns = [Column(c.name, "measure") if c.running else c for c in columns]
        columns = with_context([self.as_key(each) for each in columns], self.source.fixed)
        return Layout(tuple(columns), self.source.name)

    @cached_property
    def missing(self) -> dict[str, int]:
        counts = np.sum(list(self.mapper(_missing, self.source.parts, "Counting")), axis=0)
        return dict(zip(self.source.schema, counts.tolist(), strict=True))

    def as_key(self, column: Column) -> Column:
        """A database's key is no measure. Part of a row's own key, such as a depth, may predict."""
        name, source = column.name, self.source
        if column.role != "measure" or name not in (*source.key, *source.linked):
            return column
        cells = self.sample.get_column(name)
        if name in source.key and len(source.key) > 1:
            return as_context(column)
        if cells.n_unique() <= min(MOST_LEVELS, len(cells) / 2):
            return Column(name, "category", levels_of(cells), holds=KEYS)
        return Column(name, "identifier", holds=KEYS)

    def is_numeric(self, name: str) -> bool:
        return is_quantity(self.source.schema[name])

    def with_all_levels(self, layout: Layout) -> Layout:
        """The layout with the rare values of its categories too, which the sample may lack."""
        if self.rows <= ROLE_SAMPLE:
            return layout
        levels = self._levels([column.name for column in layout if column.levels])
        whole = {name: found for name, found in levels.items() if len(found) <= MOST_LEVELS}
        columns = (replace(each, levels=whole.get(each.name, each.levels)) for each in layout)
        return replace(layout, columns=tuple(columns))

    def grouping(self, by: Sequence[str]) -> Grouping | None:
        for name in by:
            if not is_simple(dtype := self.source.schema[name]):
                raise ColumnError(f'Cannot group by "{name}": it holds {dtype} values.')
        work = partial(_distinct_rows, by)
        return Grouping.of(by, self.mapper(work, self.source.parts, "Grouping")) if by else None

    def data(self, layout: Layout, grouping: Grouping | None = None, *, new: bool = False) -> Data:
        """These columns, for a method. `new` rows are not the ones that were fitted."""
        key = layout, new
        if grouping is None and (known := self._in_use.get(key)) is not None:
            return known
        partitions: list[Partition] = [
            TablePartition(part, layout, grouping, None if new else int(start))
            for part, start in zip(self.source.parts, self.starts, strict=False)
        ]
        if self.source.held:
            partitions = list(on_threads(lambda each: Loaded(each.load()), partitions))
        groups = None if grouping is None else grouping.labels.to_list()
        data = Data(layout, partitions, self.source.held, groups, self.mapper)
        if grouping is None:
            self._in_use[key] = data
        return data

    @cached_property
    def _in_use(self) -> "WeakValueDictionary[tuple[Layout, bool], Data]":
        """Those who ask for the same columns share them, and the summaries that were made."""
        return WeakValueDictionary()

    def by_part(self, rows: Ints) -> Iterator[tuple[Part, Ints]]:
        """Ascending positions in the table, as positions in each part."""
        cuts = np.searchsorted(rows, self.starts)
        for at, part in enumerate(self.source.parts):
            yield part, rows[cuts[at] : cuts[at + 1]] - self.starts[at]

    def take(self, rows: Sequence[int] | Ints, names: Sequence[str] | None = None) -> pl.DataFrame:
        """Whole rows, or these columns of them, by position, in the order asked."""
        distinct, order = np.unique(np.asarray(rows, np.int64), return_inverse=True)
        return self._gathered(distinct, names).gather(order)

    def present(self, frame: pl.DataFrame) -> Any:
        """A table that farout made, as the kind of frame that the caller works in."""
        return self.source.present(frame) if isinstance(self.source, NativeSource) else frame

    def _gathered(self, rows: Ints, names: Sequence[str] | None = None) -> pl.DataFrame:
        picks = list(self.by_part(rows))
        wanted = [pick for pick in picks if len(pick[1])] or picks[:1]
        return pl.concat(
            self.mapper(partial(_rows_of, names, self.source.held), wanted, "Sampling")
        )

    def _with_extremes(self, samples: list[pl.Series]) -> Iterator[pl.Series]:
        """Those samples that lack one of their column's lowest or highest values, with it."""
        work = partial(_extremes_in, [each.name for each in samples])
        found = self.mapper(work, self.source.parts) if samples else ()
        for sample, *extremes in zip(samples, *found, strict=True):
            ends = pl.concat(extremes).unique()
            if len(unseen := ends.filter(~ends.is_in(sample.implode()))):
                yield pl.concat([sample, unseen])

    def _levels(self, names: list[str]) -> dict[str, tuple[str, ...]]:
        found: dict[str, set[str]] = {name: set() for name in names}
        for levels in self.mapper(partial(_levels_in, names), self.source.parts) if names else ():
            for name, each in zip(names, levels, strict=True):
                found[name].update(each)
        return {name: tuple(sorted(each)) for name, each in found.items()}


@dataclass(frozen=True)
class TablePartition:
    part: Part
    layout: Layout
    grouping: Grouping | None
    start: int | None

    @property
    def rows(self) -> int:
        return self.part.rows

    def load(self) -> Batch:
        part, names = self.part, self.layout.names
        as_it_is = self.grouping is None and not any(column.levels for column in self.layout)
        if as_it_is and isinstance(part, MatrixPart) and names == tuple(part.names):
            return Batch(self.layout, as_printed(part.matrix), self.start)
        by = () if self.grouping is None else self.grouping.columns
        frame = part.read(list(dict.fromkeys([*names, *by])))
        groups = None if self.grouping is None else self.grouping.codes(frame)
        return replace(encode(frame, self.layout), place=self.start, groups=groups)

    def select(self, columns: Sequence[int]) -> Partition:
        return replace(self, layout=self.layout.take(columns))


def _rows_of(names: Sequence[str] | None, held: bool, pick: tuple[Part, Ints]) -> pl.DataFrame:
    part, rows = pick
    if len(rows) == part.rows:
        return part.read(names)
    if isinstance(part, MatrixPart):
        return FramePart(part.frame(rows)).read(names)
    sliced = hasattr(part, "head") or not hasattr(part, "take")
    leading = sliced and len(rows) and rows[-1] < len(rows)
    gathered = first_rows(part, len(rows), names) if leading else some_rows(part, rows, names)
    # These rows would keep the whole part, or its text, alive; serialising copies just theirs.
    return pl.read_ipc(gathered.write_ipc(None).getvalue()) if part.path or not held else gathered


def _missing(part: Part) -> list[int]:
    columns = map(unnamed, part.read().get_columns())
    return [c.null_count() + (int(c.is_nan().sum()) if c.dtype.is_float() else 0) for c in columns]


def _distinct_rows(names: Sequence[str], part: Part) -> pl.DataFrame:
    return part.read(names).unique()


def _extremes_in(names: Sequence[str], part: Part) -> list[pl.Series]:
    distinct = (present(each).drop_nulls().unique().sort() for each in part.read(names))
    return [pl.concat([each.head(2), each.tail(2)]) for each in distinct]


def _levels_in(names: Sequence[str], part: Part) -> list[tuple[str, ...]]:
    return [levels_of(each)[: MOST_LEVELS + 1] for each in part.read(names).get_columns()]
