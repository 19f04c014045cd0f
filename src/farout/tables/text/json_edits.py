"""The values in JSON Lines, found in the text so that the rest of each line stays as it is."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from farout.arrays import Ints
from farout.tables.cells.edits import spelled
from farout.tables.cells.numbers import NumberStyle
from farout.tables.files.plain import as_json, as_json_records
from farout.tables.files.unsafe import UnsafeEditError
from farout.tables.files.writer import Patched
from farout.tables.patch import Edit
from farout.tables.source import present
from farout.tables.text.records import Records
from farout.tables.text.splices import Replacements, Splices, quoted, unpadded

IS_MARK = np.isin(np.arange(256), list(b'"{}[],:'))


class Members(NamedTuple):
    """The top-level members of every record."""

    rows: Ints
    keys: pl.Series
    starts: Ints
    ends: Ints
    """The span of the value, with the spaces around it."""


@dataclass(frozen=True)
class JsonLines:
    styles: Mapping[str, NumberStyle]
    """Of the numbers that are stored as strings."""

    def in_rows(self, raw: bytes, records: Records, patched: Patched) -> list[Replacements]:
        found = []
        if patched.edits:
            members = _members(raw, records)
            found = [
                _edited(raw, members, n, e, self.styles.get(n)) for n, e in patched.edits.items()
            ]
        rows, added = patched.added()
        if added.width:
            starts, ends = unpadded(raw, records.starts[rows], records.ends[rows])
            inner_starts, inner_ends = unpadded(raw, starts + 1, ends - 1)
            commas = pl.Series(["", ","]).gather((inner_starts < inner_ends).astype(np.int64))
            new = as_json_records(added)
            found.append(
                Replacements(inner_ends, inner_ends, commas + new.str.slice(1).str.head(-1))
            )
        return found

    def above(self, text: bytes, added: Sequence[str]) -> list[Replacements]:
        return []

    below = above


def _edited(
    raw: bytes, members: Members, name: str, edit: Edit, style: NumberStyle | None
) -> Replacements:
    at = np.flatnonzero((members.keys == name).to_numpy())
    at = at[np.isin(members.rows[at], edit.rows)]
    if not np.isin(edit.rows, members.rows[at]).all():
        raise UnsafeEditError(f'Some records have no "{name}" of their own to change.')
    starts, ends = unpadded(raw, members.starts[at], members.ends[at])
    picks = np.searchsorted(edit.rows, members.rows[at])
    values = present(edit.values).gather(picks)
    # A number that was stored as a string stays one.
    strings = as_json(present(spelled(edit, style).values).gather(picks))
    return Replacements(
        starts, ends, strings.zip_with(pl.Series(quoted(raw, starts)), as_json(values))
    )


def values_as_written(raw: bytes, records: Records, names: Sequence[str]) -> dict[str, pl.Series]:
    """Each key's JSON text in every record; null where it is null or absent."""
    absent = pl.repeat(None, len(records), dtype=pl.String, eager=True)
    if not len(records):
        return dict.fromkeys(names, absent)
    members = _members(raw, records)
    texts = _spans(raw, *unpadded(raw, members.starts, members.ends)).replace("null", None)
    found = {name: np.flatnonzero((members.keys == name).to_numpy()) for name in names}
    return {
        n: absent.clone().scatter(members.rows[at], texts.gather(at)) for n, at in found.items()
    }


def _members(raw: bytes, records: Records) -> Members:
    data = np.frombuffer(re.sub(rb"\\.", b"__", raw), np.uint8)
    at = np.flatnonzero(IS_MARK[data])
    is_quote = data[at] == ord('"')
    at = at[~is_quote & ~np.logical_xor.accumulate(is_quote)]
    marks = data[at]
    opens, closes = np.isin(marks, list(b"{[")), np.isin(marks, list(b"}]"))
    depth_outside = np.cumsum(opens.astype(np.int8) - closes, dtype=np.int32) - opens
    at = at[depth_outside == np.where(opens | closes, 0, 1)]
    colons = np.flatnonzero(data[at] == ord(":"))
    rows = np.searchsorted(records.starts, at[colons], side="right") - 1
    return Members(rows, _keys(raw, at[colons - 1] + 1, at[colons]), at[colons] + 1, at[colons + 1])


def _keys(raw: bytes, starts: Ints, ends: Ints) -> pl.Series:
    keys = _spans(raw, starts, ends)
    return keys.replace({key: json.loads(key) for key in keys.unique()})


def _spans(raw: bytes, starts: Ints, ends: Ints) -> pl.Series:
    """Everything between the spans becomes a line break, which none of them can hold."""
    if not len(starts):
        return pl.Series(dtype=pl.String)
    gaps = np.append(0, ends), np.append(starts, len(raw))
    breaks = Replacements(*gaps, pl.repeat("\n", len(starts) + 1, eager=True))
    texts: pl.Series = pl.Series([Splices.of([breaks]).apply(raw)[0][1:-1].decode()]).str.split(
        "\n"
    )[0]
    return texts
