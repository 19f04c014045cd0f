"""The cells of a text file or workbook on their way into another format.

Between text formats they keep their text. Elsewhere a column gets a type only if that loses no
cell: a code, or a column with words among its numbers, stays as it was written.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, cast

import polars as pl

from farout.tables.cells.kinds import Kind, strays
from farout.tables.cells.survey import SurveyedPart
from farout.tables.files.formats import COLUMNAR_FORMATS, SEPARATORS
from farout.tables.files.plain import as_json, as_mixed_values, mixed, unquoted
from farout.tables.partitions import unwrapped
from farout.tables.roles import KEY_WORDS, words_in
from farout.tables.source import Part, unnamed
from farout.tables.text.file import TextPart
from farout.tables.text.json_edits import values_as_written
from farout.tables.text.json_lines import JsonChunk
from farout.threads import Mapper

LIKE_A_CODE = r"^(?:\+[0-9]{7,}|[0-9]+[eE][0-9]+)$"
"""Telephone numbers, and codes such as 20E1. It counts if all of a column is like this."""
NUMBERED = KEY_WORDS | {"version", "ver", "revision", "release", "build", "section", "chapter"}
"""Under a name that ends in one of these, 1.10 is not 1.1."""
FINER_THAN_READ = r":[0-9]{2}[.,][0-9]{6}[0-9]*[1-9]"
"""Times are read to the microsecond."""

Form = Literal["text", "mixed", "zoned"]
IN_UTC = 'Column "{}" is written in UTC, since the format has no offset for each time.'


class _Seen(NamedTuple):
    """What typing would do to one column of a part."""

    strays: bool
    respelled: bool
    like_codes: bool
    shortened: bool


@dataclass(frozen=True)
class SpelledCells:
    forms: Mapping[str, Form]
    """The columns that a type alone does not hold."""

    @classmethod
    def of_parts(
        cls, parts: Sequence[Part], keys: Collection[str], mapper: Mapper
    ) -> "SpelledCells":
        """One pass, so that all parts agree. `keys` are the columns of numbers that name things."""
        seen = list(mapper(_looked_at, parts, "Typing"))
        forms: dict[str, Form] = {}
        for name, kind in cast(SurveyedPart, unwrapped(parts[0])).kinds.items():
            if name not in seen[0]:
                continue
            stray, respelled, like_codes, shortened = zip(*(p[name] for p in seen), strict=True)
            key = name in keys or words_in(name)[-1] in NUMBERED or all(like_codes)
            if any(shortened) or (kind.dtype.is_numeric() and key and any(respelled + stray)):
                forms[name] = "text"
            elif any(stray):
                forms[name] = "mixed" if kind.dtype.is_numeric() else "text"
            elif getattr(kind.dtype, "time_zone", None):
                forms[name] = "zoned"
        return cls(forms)

    def notes(self, format: str) -> list[str]:
        zoned = [name for name, form in self.forms.items() if form == "zoned"]
        return list(map(IN_UTC.format, zoned)) if format in COLUMNAR_FORMATS else []

    def of(self, part: Part, frame: pl.DataFrame, format: str) -> pl.DataFrame:
        surveyed = cast(SurveyedPart, part)
        if format == "jsonl" and isinstance(surveyed.block, JsonChunk):
            return pl.DataFrame({n: mixed(json) for n, json in _json(surveyed).items()})
        texts = _texts(surveyed, whole_rows=format in SEPARATORS)
        if format in SEPARATORS:
            return pl.DataFrame(texts)
        columns = {}
        for name, text in texts.items():
            form, kind = self.forms.get(name), surveyed.kinds[name]
            values = _values(surveyed, frame, name, text)
            if kind.is_text or form == "text" or (form == "zoned" and format == "xlsx"):
                values = text
            elif format == "jsonl" and kind.dtype.is_temporal():
                values = text.set(values.is_null(), None)
            elif form == "mixed":
                words = strays(text, values)
                json = as_mixed_values(values).struct[0]
                values = mixed(json.scatter(words, as_json(text.gather(words))))
            columns[name] = values
        return pl.DataFrame(columns)


def _looked_at(given: Part) -> dict[str, _Seen]:
    part = cast(SurveyedPart, unwrapped(given))
    frame, seen = part.read(), {}
    for name, text in _texts(part, whole_rows=False).items():
        dtype = part.kinds[name].dtype
        if dtype != pl.String and not dtype.is_nested():
            values = _values(part, frame, name, text)
            written = text.filter(values.is_not_null()).str.strip_chars()
            numeric = dtype.is_numeric()
            shown = values.drop_nulls().cast(pl.String) if numeric else written
            seen[name] = _Seen(
                len(strays(text, values)) > 0,
                (shown.str.strip_suffix(".0") != written.str.strip_suffix(".0")).any(),
                written.str.contains(LIKE_A_CODE).all(),
                _rounds(written, shown) if numeric else written.str.contains(FINER_THAN_READ).any(),
            )
    return seen


def _rounds(written: pl.Series, shown: pl.Series) -> bool:
    """Whether a whole number has more digits than its float."""
    long = written.str.contains("^[0-9]{16,}$")
    digits = shown.filter(long).str.replace_all(r"\.|e.*", "").str.strip_chars("0")
    return (written.filter(long).str.strip_chars("0") != digits).any()


def _values(part: SurveyedPart, frame: pl.DataFrame, name: str, text: pl.Series) -> pl.Series:
    """With those of the subtotals, which were not read for judging."""
    values, kind = unnamed(frame.get_column(name)), part.kinds[name]
    if not len(part.subtotals) or kind.is_text:
        return values
    sums = kind.convert(text.gather(part.subtotals))
    sums = sums.set(sums.cast(values.dtype, strict=False) != sums, None).cast(values.dtype)
    return values.clone().scatter(part.subtotals, sums)


def _texts(part: SurveyedPart, whole_rows: bool) -> dict[str, pl.Series]:
    """Each cell as it is written, without its quotes. With `whole_rows`, a row that has too many
    fields has the surplus in its last cell."""
    if isinstance(part.block, JsonChunk):
        return {name: unquoted(json) for name, json in _json(part).items()}
    cells = part.block.cells(dict.fromkeys(part.kinds, Kind("text")))
    texts = {name: unnamed(cells.columns[name]) for name in part.kinds}
    if not isinstance(part, TextPart):
        return texts
    separator = part.block.dialect.separator
    if whole_rows and len(cells.ragged):
        records, positions = part.records(raw := part.raw()), part.block.positions  # type: ignore[attr-defined]
        rows = [records.cells(raw, row) for row in cells.ragged]
        for name in texts:
            at = positions[name]
            stop = None if name == list(texts)[-1] else at + 1
            fields = [separator.join(row[at:stop]) or None for row in rows]
            texts[name] = (
                texts[name].clone().scatter(cells.ragged, pl.Series(fields, dtype=pl.String))
            )
    return {n: text.str.strip_chars() if separator == " " else text for n, text in texts.items()}


def _json(part: SurveyedPart) -> dict[str, pl.Series]:
    raw = cast(TextPart, part).raw()
    return values_as_written(raw, cast(TextPart, part).records(raw), list(part.kinds))
