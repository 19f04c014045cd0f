"""JSON Lines: an object on each line, whose keys are the columns."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import polars as pl

from farout.errors import InputError
from farout.tables.cells.kinds import Kind
from farout.tables.cells.rows import HEAD_ROWS
from farout.tables.cells.survey import Run, Surveyor
from farout.tables.cells.tally import Cells, Kinds
from farout.tables.files.content import Content
from farout.tables.files.limits import check_columns
from farout.tables.files.parts import check_names, check_types
from farout.tables.files.plain import flat
from farout.tables.source import unnamed
from farout.tables.styles import styles_of
from farout.tables.text.bytewise import as_utf8
from farout.tables.text.chunks import Chunk, ranges
from farout.tables.text.file import TextFile
from farout.tables.text.records import Dialect
from farout.tables.text.source import EditedText

if TYPE_CHECKING:
    from farout.tables.text.json_edits import JsonLines

LINES = Dialect("\0", quoting=False)
"""Rows without fields."""
_NOT_FINITE = re.compile(rb'("(?:[^"\\\n]|\\.)*+")|NaN|-?Infinity')
"""As Python writes them, or else a string, which is matched so that it is passed over."""
_TYPES: dict[frozenset[type], pl.DataType] = {
    frozenset(): pl.Null(),
    frozenset([bool]): pl.Boolean(),
    frozenset([int]): pl.Int64(),
    frozenset([float]): pl.Float64(),
    frozenset([int, float]): pl.Float64(),
}


@dataclass(frozen=True, kw_only=True)
class JsonSource(EditedText):
    format = "jsonl"

    def syntax(self, text: TextFile) -> "JsonLines":
        from farout.tables.text.json_edits import JsonLines

        return JsonLines(styles_of(self))


@dataclass(frozen=True)
class JsonChunk(Chunk):
    schema: pl.Schema | None = None
    """As JSON has it, so with dates as text."""

    def cells(self, kinds: Kinds, regular: bool = False) -> Cells:
        data, garbled = as_utf8(self.raw())
        records = self.records(data)
        frame = self._parse(data, self.schema and {name: self.schema[name] for name in kinds})
        columns = {column.name: unnamed(column) for column in frame}
        return Cells(columns, len(records), records.line_count, records.offsets, garbled=garbled)

    def first_rows(self) -> pl.DataFrame:
        """With the types that suit every row of the chunk."""
        return self._parse(as_utf8(self.raw())[0], None).head(HEAD_ROWS if self.start == 0 else 0)

    def _parse(
        self, data: bytes, schema: pl.Schema | dict[str, pl.DataType] | None
    ) -> pl.DataFrame:
        if not data or data.isspace():
            return pl.DataFrame(schema=schema)
        try:
            return pl.read_ndjson(data, schema=schema, infer_schema_length=None)
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
            if (strict := _NOT_FINITE.sub(_as_json, data)) != data:
                return self._parse(strict, schema)
            if not (reason := self._bad_line(data)) and schema is None:
                return self._parse(data, _plain_types(data))
            reason = reason or str(error).partition("\n")[0].rstrip(".")
            raise InputError(f"Cannot read {self.content.name} as JSON Lines: {reason}.") from None

    def _bad_line(self, data: bytes) -> str | None:
        for at, line in enumerate(data.split(b"\n"), 1):
            if line.strip() and not is_object(line):
                before = ranges(self.content, LINES, 0, self.start)
                above = sum(self.content.read(*each).count(b"\n") for each in before)
                return f"line {above + at} is not one JSON object"
        return None


def _plain_types(data: bytes) -> dict[str, pl.DataType]:
    """For lines that disagree on a key's type. As text, its odd values are strays."""
    seen: dict[str, set[type]] = {}
    for line in filter(bytes.strip, data.split(b"\n")):
        for key, value in json.loads(line).items():
            seen.setdefault(key, set()).update(() if value is None else [type(value)])
    return {key: _TYPES.get(frozenset(types), pl.String()) for key, types in seen.items()}


def _as_json(found: re.Match[bytes]) -> bytes:
    return found[1] or (b"null" if found[0] == b"NaN" else b'"%s"' % found[0])


def is_object(line: bytes) -> bool:
    try:
        return isinstance(json.loads(line), dict)
    except (ValueError, RecursionError):
        return False


def open_json_lines(
    contents: Sequence[Content], surveyor: Surveyor, first_line: int = 1
) -> JsonSource:
    mapper = surveyor.mapper
    chunks = list(mapper(_chunks, contents))
    heads = iter(list(mapper(JsonChunk.first_rows, [each for file in chunks for each in file])))
    files = {
        content.name: _stacked([next(heads) for _ in file], content.name)
        for content, file in zip(contents, chunks, strict=True)
    }
    check_names({name: sorted(head.columns) for name, head in files.items()})
    check_types({name: _families(head.schema) for name, head in files.items()})
    head = _stacked(list(files.values()), surveyor.name).head(HEAD_ROWS)
    check_columns(head.width, surveyor.name)
    schema = pl.Schema({n: pl.String() if t == pl.Null else t for n, t in head.schema.items()})
    given = {name: Kind("numbers", dtype) for name, dtype in schema.items() if dtype != pl.String}
    survey = replace(surveyor, given=given).survey(
        [
            Run(content.name, first_line, [replace(chunk, schema=schema) for chunk in file])
            for content, file in zip(contents, chunks, strict=True)
        ],
        {
            column.name: [] if column.name in given else [(cell or "").strip() for cell in column]
            for column in head
        },
    )
    texts = [
        TextFile.of(content, LINES, parts)
        for content, parts in zip(contents, survey.parts, strict=True)
    ]
    return JsonSource(
        name=surveyor.name,
        parts=[part for file in texts for part in file.parts],
        held=surveyor.hold,
        notes=survey.notes,
        files=texts,
        **survey.described(),
    )


def _chunks(content: Content) -> list[JsonChunk]:
    return [JsonChunk(content, LINES, *each) for each in ranges(content, LINES, 0, content.size)]


def _stacked(frames: Sequence[pl.DataFrame], name: str) -> pl.DataFrame:
    """A key that holds different kinds of value becomes text."""
    families = [_families(frame.schema) for frame in frames]
    keys = {key for frame in frames for key, dtype in frame.schema.items() if dtype == pl.String}
    keys |= {
        key for key in set().union(*families) if len({f[key] for f in families if key in f}) > 1
    }
    frames = [
        pl.DataFrame({c.name: flat(unnamed(c)).cast(pl.String) if c.name in keys else c for c in f})
        for f in frames
    ]
    try:
        return pl.concat(frames, how="diagonal_relaxed")
    except pl.exceptions.PolarsError as error:
        reason = str(error).partition("\n")[0]
        raise InputError(f"The lines of {name} do not agree on a key's type: {reason}.") from None


def _families(schema: pl.Schema) -> dict[str, object]:
    """Text is left out, because one stray word makes text of a column of numbers."""
    return {
        name: "numbers" if dtype.is_numeric() else dtype.base_type()
        for name, dtype in schema.items()
        if dtype not in (pl.Null, pl.String)
    }
