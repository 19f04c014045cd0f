"""CSV, TSV and other delimited text, with all that is needed to write it back as it was."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

from farout.errors import InputError
from farout.tables.cells.guessing import guess
from farout.tables.cells.numbers import NumberStyle
from farout.tables.cells.rows import HEAD_ROWS, TAIL_ROWS
from farout.tables.cells.survey import Run, SurveyedPart, Surveyor
from farout.tables.files.content import Content
from farout.tables.files.formats import FORMATS, extension
from farout.tables.files.options import Reading
from farout.tables.files.parts import check_names, check_types
from farout.tables.text.chunks import Chunk, ranges
from farout.tables.text.file import TextFile
from farout.tables.text.outline import Outline, outline_of
from farout.tables.text.source import EditedText

if TYPE_CHECKING:
    from farout.tables.text.delimited_edits import Delimited

FEWEST_SAMPLED = 10
"""The rows that each of many files adds to the sample."""


@dataclass(frozen=True, kw_only=True)
class TextSource(EditedText):
    format = "csv"
    fields: Mapping[str, int]
    """Each column's position among a row's fields."""
    styles: Mapping[str, NumberStyle]
    """Of the numeric columns."""
    decimal: str

    def syntax(self, text: TextFile) -> "Delimited":
        from farout.tables.text.delimited_edits import Delimited

        return Delimited(
            dialect=text.dialect,
            header=text.header,
            fields=self.fields,
            styles=self.styles,
            decimal=self.decimal,
        )

    def suits(self, text: TextFile, asked: str | None) -> bool:
        """Only a .tsv that becomes a .csv changes dialect."""
        if asked == "tsv":
            return text.dialect.separator == "\t"
        return asked == "csv" and not (text.path and FORMATS.get(extension(text.path)) == "tsv")


@dataclass(frozen=True)
class _Planned:
    outline: Outline
    chunks: Sequence[Chunk]
    families: Mapping[str, str]
    decimal: str | None


def open_delimited(contents: Sequence[Content], surveyor: Surveyor) -> TextSource:
    planner = partial(_plan, reading=surveyor.reading, files=len(contents))
    plans = list(surveyor.mapper(planner, contents))
    _check_alike(plans)
    outlines = [plan.outline for plan in plans]
    names = outlines[0].shape.names
    survey = replace(
        surveyor,
        separator=outlines[0].dialect.separator,
        unnamed=outlines[0].shape.unnamed,
        subtotals=outlines[0].shape.subtotals,
        headed=True,
    ).survey(
        [Run(plan.outline.content.name, plan.outline.first_line, plan.chunks) for plan in plans],
        {each: [cell for file in outlines for cell in file.shape.sample[each]] for each in names},
    )
    files = [_file(outline, parts) for outline, parts in zip(outlines, survey.parts, strict=True)]
    return TextSource(
        name=surveyor.name,
        parts=[part for file in files for part in file.parts],
        held=surveyor.hold,
        notes=_shape_notes(outlines) + survey.notes,
        files=files,
        fields={each: at for at, each in enumerate(names) if each in survey.kinds},
        styles=survey.styles,
        decimal=survey.decimal,
        foot_total=outlines[0].shape.foot_total if len(contents) == 1 else None,
        reopen=partial(_reopened, contents, surveyor),
        **survey.described(),
    )


def _reopened(contents: Sequence[Content], surveyor: Surveyor, reading: Reading) -> TextSource:
    return open_delimited(contents, replace(surveyor, reading=reading))


def _plan(content: Content, reading: Reading, files: int) -> _Planned:
    outline = outline_of(content, reading)
    cuts = ranges(content, outline.dialect, len(outline.above), content.size - len(outline.below))
    chunks = [outline.chunk(content, start, stop) for start, stop in cuts]
    if files == 1:
        return _Planned(outline, chunks, {}, None)
    shape = outline.shape
    kinds, decimal = guess(shape.sample, outline.dialect.separator, reading)
    share = max(FEWEST_SAMPLED, (HEAD_ROWS + TAIL_ROWS) // files)
    shape = replace(shape, sample={name: cells[:share] for name, cells in shape.sample.items()})
    # A column of mostly numbers is judged over all the files, as it would be in one.
    families = {n: k.family for n, k in kinds.items() if k.family != "nothing" and not k.note}
    return _Planned(replace(outline, shape=shape), chunks, families, decimal)


def _check_alike(plans: Sequence[_Planned]) -> None:
    files = {plan.outline.content.name: plan for plan in plans}
    check_names({name: plan.outline.shape.names for name, plan in files.items()})
    check_types({name: plan.families for name, plan in files.items()})
    marks = {plan.decimal: name for name, plan in files.items()}
    if "." in marks and "," in marks:
        raise InputError(
            f"{marks[',']} has decimal commas, but {marks['.']} has decimal points. "
            "Save the parts in one way, or read them one at a time."
        )


def _file(outline: Outline, parts: Sequence[SurveyedPart]) -> TextFile:
    header = outline.shape.header
    return replace(
        TextFile.of(outline.content, outline.dialect, parts),
        above=outline.above,
        below=outline.below,
        header=header.span[:2] if header else None,
        totals=outline.shape.totals,
    )


def _shape_notes(outlines: Sequence[Outline]) -> list[str]:
    """Each note once, with the first file that it is true of."""
    if len(outlines) == 1:
        return outlines[0].shape.notes
    files: dict[str, list[str]] = {}
    for outline in outlines:
        for note in outline.shape.notes:
            files.setdefault(note, []).append(outline.content.name)
    return [
        f"{names[0]}{f' and {len(names) - 1:,} more' if names[1:] else ''}: {note}"
        for note, names in files.items()
    ]
