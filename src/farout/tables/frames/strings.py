"""A typed table's strings that hold numbers or dates: read as those of a CSV, and kept as text."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import polars as pl

from farout.arrays import Ints
from farout.tables.cells.dating import PAST_TWELVE
from farout.tables.cells.edits import spelled
from farout.tables.cells.guessing import fitted_text, guess
from farout.tables.cells.kinds import Kind
from farout.tables.cells.numbers import NumberStyle
from farout.tables.cells.offsets import unit_of, zone_of
from farout.tables.cells.rows import HEAD_ROWS
from farout.tables.cells.spelling import MISSING
from farout.tables.cells.survey import Run, Surveyor
from farout.tables.cells.tally import Cells, Kinds, without_values
from farout.tables.files.options import Reading
from farout.tables.frames.native import NativeSource
from farout.tables.notation import UNKNOWN, Notation
from farout.tables.patch import Patch
from farout.tables.source import (
    DerivedPart,
    Part,
    Source,
    StoredPart,
    first_rows,
    is_quantity,
    some_rows,
    unnamed,
)
from farout.text import counted
from farout.threads import Mapper, on_threads

S = TypeVar("S", bound=Source)

LIKE_A_VALUE = r"^\W*\p{L}{0,9}\W*[0-9]"
"""A quick test, which spares columns of words the careful one."""
AMBIGUOUS = (
    'Column "{}" is read as text: in {}, the mark may be a decimal one or stand between thousands. '
    "Convert the column to have it judged."
)


@dataclass(frozen=True, eq=False)
class _Block:
    part: Part
    path: Path | None = None

    def cells(self, kinds: Kinds, regular: bool = False) -> Cells:
        read = self.part.read(list(kinds)).get_columns() if kinds else ()
        columns = {column.name: unnamed(column) for column in read}
        return Cells(columns, self.part.rows, self.part.rows)

    def lines(self) -> Ints:
        return np.arange(self.part.rows)


@dataclass(frozen=True, eq=False)
class ConvertedPart(DerivedPart):
    kinds: Kinds
    unread: Ints
    """The rows of totals, whose values are left out."""
    held: dict[str, pl.Series] | None = None
    """If the table is in memory, the columns that have been converted so far."""

    def read(self, columns: Sequence[str] | None = None) -> pl.DataFrame:
        frame = _converted(self.part.read(columns), self.kinds, self.held)
        if self.held is not None or not len(self.unread):
            return frame
        cells = Cells({each.name: unnamed(each) for each in frame}, self.rows, self.rows)
        return pl.DataFrame({**cells.columns, **without_values(cells, self.kinds, self.unread)})

    def take(self, rows: Ints, columns: Sequence[str] | None = None) -> pl.DataFrame:
        if self.held is None and len(self.unread):
            return self.read(columns).gather(rows)
        own, held = some_rows(self.part, rows, columns), self.held or {}
        ready = {name: held[name].gather(rows) for name in own.columns if name in held}
        return _converted(own, self.kinds, ready)

    def written(self, name: str) -> pl.Series:
        return unnamed(self.part.read([name]).to_series())

    def arrow(self, frame: pl.DataFrame | None = None) -> Any:
        from farout.tables.columnar.types import from_polars

        own = self.part.read()
        return self.part.arrow(own) if isinstance(self.part, StoredPart) else from_polars(own)


def with_strings_read(source: S, mapper: Mapper, reading: Reading) -> S:
    mapper = on_threads if source.held else mapper
    known = {name: reading.notations.get(name, UNKNOWN) for name in source.schema}
    given = {n: kind for n, t in source.schema.items() if (kind := _as_fitted(t, known[n]))}
    sample, plain, notes = _worth_reading(source, mapper, reading)
    if labels := next((name for name in reading.totals("skipped") if name in sample), None):
        given |= {
            n: Kind("numbers", t)
            for n, t in source.schema.items()
            if is_quantity(t) and n not in given
        }
    if not (sample or plain or given):
        return replace(source, notes=[*source.notes, *notes]) if notes else source
    surveyor = Surveyor(
        name=source.name,
        place="row",
        reading=reading,
        given=given,
        subtotals=labels,
        hold=source.held,
        mapper=mapper,
    )
    blocks = list(map(_Block, source.parts))
    survey = surveyor.survey([Run(source.name, 0, blocks)], sample | dict.fromkeys(given, ()))
    kinds = {n: k for n, k in survey.kinds.items() if not k.is_text or known[n].family == "text"}
    kinds |= plain
    parts = [
        ConvertedPart(
            part, kinds, each.subtotals, None if each.frame is None else each.frame.to_dict()
        )
        for part, each in zip(source.parts, survey.parts[0], strict=True)
    ]
    read = replace(
        source,
        schema=pl.Schema({**source.schema, **{name: kind.dtype for name, kind in kinds.items()}}),
        parts=parts,
        notes=[*source.notes, *notes, *survey.notes],
        later_notes=partial(_unread_dates, parts, [n for n, k in plain.items() if k.strays]),
        places={**source.places, **survey.described()["places"]},
    )
    if not isinstance(read, NativeSource):
        return read

    def restore(patchers: Sequence[Callable[[pl.DataFrame], Patch]]) -> Any:
        pairs = zip(patchers, parts, strict=True)
        return own([partial(_as_text, patcher, kinds, part.held) for patcher, part in pairs])

    own = read.restore
    return replace(read, restore=restore)


def _unread_dates(parts: Sequence[ConvertedPart], names: Sequence[str]) -> list[str]:
    """A note for each of these columns that has been parsed, and has cells that are no dates."""
    notes = []
    for name in names:
        parsed = [(part, part.held[name]) for part in parts if part.held and name in part.held]
        texts = [p.written(name).filter(dates.is_null()).str.strip_chars() for p, dates in parsed]
        if strays := [each for some in texts for each in some.drop_nulls() if each not in MISSING]:
            said = f'{counted(len(strays), "cell")} read as missing, such as "{strays[0]}"'
            notes.append(f'Column "{name}" holds dates, so {said}.')
    return notes


def _as_fitted(dtype: pl.DataType, known: Notation) -> Kind | None:
    """For a column that has a type, but not the one that a model knows it by."""
    if dtype == pl.Datetime and known.family == "dates":
        # Times are often stored in UTC, which then says nothing of their local clock.
        zone = zone_of(dtype)
        alike = zone == known.zone or (known.zone and zone not in ("", "UTC"))
        return None if alike else Kind("dates", pl.Datetime(unit_of(dtype), known.zone or None))
    if dtype.is_numeric() and known.width:
        return Kind("numbers", style=NumberStyle(width=known.width))
    return None


def _worth_reading(
    source: Source, mapper: Mapper, reading: Reading
) -> tuple[dict[str, Sequence[str]], dict[str, Kind], list[str]]:
    """Of the columns of strings that are more than words: a sample of each, or its kind if that
    needs no survey; and notes on the others."""
    chosen, plain, notes, names = dict[str, Sequence[str]](), {}, list[str](), []
    for name in (name for name, dtype in source.schema.items() if dtype == pl.String):
        if (known := reading.notations.get(name, UNKNOWN)).family != "text":
            names.append(name)
        elif known.totals == "skipped":
            chosen[name] = ()
        elif known.from_text:
            plain[name] = fitted_text(known)
    first = next((part for part in source.parts if part.rows), None)
    if not names or first is None:
        return chosen, plain, notes
    (sample,) = mapper(partial(_sample, names, set(reading.notations)), [first])
    if source.rows <= HEAD_ROWS:  # A model's few dates are surveyed whatever a guess would say.
        dated = [n for n in sample if reading.notations.get(n, UNKNOWN).family == "dates"]
        chosen |= {name: sample.pop(name) for name in dated}
    for name, kind in guess(sample, ",", reading)[0].items() if sample else ():
        if kind.ambiguous and kind.family == "numbers":
            notes.append(AMBIGUOUS.format(name, kind.ambiguous))
        elif dates := _of_plain_dates(source, name, kind, sample[name], reading):
            plain[name] = dates
        elif (
            (kind.family == "dates" and (kind.formats or kind.counterexample))
            or name in reading.notations
            or (name not in source.fixed and (kind.note or is_quantity(kind.dtype)))
        ):
            chosen[name] = sample[name]
    return chosen, plain, notes


def _of_plain_dates(
    source: Source, name: str, kind: Kind, sample: list[str], reading: Reading
) -> Kind | None:
    """The kind of a long column whose dates are all about as long, so that none adds a time or
    nanoseconds to what the first show. They are then parsed only if they are needed, which costs
    more than the whole scan of a column method."""
    if kind.family != "dates" or not source.held or source.rows <= HEAD_ROWS:
        return None
    cells = pl.concat(unnamed(part.read([name]).to_series()) for part in source.parts)
    if _order_is_open(kind):
        spread = cells.gather_every(len(cells) // HEAD_ROWS).str.strip_chars()
        telling = spread.filter(spread.str.contains(PAST_TWELVE)).to_list()
        kind = guess({name: sample + telling}, ",", reading)[0][name]
    if not kind.formats or _order_is_open(kind) or kind.dtype == pl.Datetime("ns"):
        return None
    lengths = cells.str.len_bytes()
    if not lengths.min():
        lengths = lengths.filter(lengths > 0)
    # In 1/5/2024 9:30, the day, the month and the hour may each gain a digit.
    slack = len(re.findall("%[dmHI]", kind.formats[0])) if kind.formats[0][1] in "dm" else 0
    alike = lengths.max() - lengths.min() <= slack  # type: ignore[operator]
    # A day such as 2024-02-31 would be a stray, so its text has to be looked at.
    return replace(kind, strays=("",)) if alike else None


def _order_is_open(kind: Kind) -> bool:
    """Whether no cell so far shows if the day or the month comes first."""
    return PAST_TWELVE in (kind.counterexample or "")


def _sample(names: list[str], known: set[str], part: Part) -> dict[str, list[str]]:
    sample = {}
    for column in first_rows(part, HEAD_ROWS, names).get_columns():
        cells = unnamed(column).drop_nulls()
        if not len(cells):
            cells = unnamed(part.read([column.name]).to_series()).drop_nulls().head(HEAD_ROWS)
        if column.name in known or 4 * cells.str.contains(LIKE_A_VALUE).sum() >= len(cells) > 0:
            sample[column.name] = list(map(str.strip, cells.to_list()))
    return sample


def _converted(
    frame: pl.DataFrame, kinds: Kinds, held: dict[str, pl.Series] | None
) -> pl.DataFrame:
    if kinds.keys().isdisjoint(frame.columns):
        return frame
    columns, held = frame.to_dict(), {} if held is None else held
    for name in columns.keys() & kinds.keys():
        if name not in held:
            held[name] = kinds[name].convert(unnamed(columns[name])).cast(kinds[name].dtype)
        columns[name] = held[name]
    return pl.DataFrame(columns)


def _as_text(
    patcher: Callable[[pl.DataFrame], Patch],
    kinds: Kinds,
    held: dict[str, pl.Series] | None,
    own: pl.DataFrame,
) -> Patch:
    """The patch for the caller's own table."""
    patch = patcher(frame := _converted(own, kinds, held))
    texts = {name for name in kinds if own.schema[name] == pl.String}
    edits = {name: edit for name, edit in patch.edits.items() if name not in texts}
    for name, edit in patch.changing(frame).items():
        if name in texts:
            edits[name] = spelled(edit, kinds[name].style)
    return replace(patch, edits=edits)
