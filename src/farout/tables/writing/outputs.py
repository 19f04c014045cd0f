"""Which files a treated table goes to."""

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from farout.errors import OutputError
from farout.tables.reading.delimited import TextSource
from farout.tables.reading.jsonlines import JsonSource
from farout.tables.reading.parts import FileSource
from farout.tables.reading.workbook import SheetSource
from farout.tables.source import Source
from farout.tables.writing.atomic import refuse_inputs, refuse_unwritable
from farout.tables.writing.choice import writer_for
from farout.tables.writing.formats import FORMATS, extension, zipped
from farout.tables.writing.log import log_beside, previous_log
from farout.tables.writing.publishing import refuse_as_folder, refuse_foreign_content
from farout.tables.writing.values import ValuesWriter
from farout.tables.writing.writer import Writer

VALUES_ALONE = (
    "{} holds the table's values as they were read. Titles, totals, formats, other sheets and "
    "cells that could not be read are only in the original."
)


class Output(NamedTuple):
    name: str
    parts: range
    """Which of the source's parts the file holds."""
    writer: Writer


class Plan(NamedTuple):
    outputs: list[Output]
    folder: bool
    origins: Sequence[str | None]
    """The file that each part is from, if the table is a folder or glob."""
    notes: list[str]


def plan_outputs(source: Source, out: Path, values_only: bool = False) -> Plan:
    """Decide what to write. Raises if `out` will not do, so it can be asked before long work."""
    root = source.folder if isinstance(source, FileSource) else None
    origins = [_under(root, part.path) for part in source.parts]
    files = [list(run) for _, run in groupby(range(len(origins)), origins.__getitem__)]
    folder = root is not None and (out.is_dir() or not _names_a_table(out))
    _refuse_bad_place(source, out, folder)
    if folder:
        names = [str(origins[parts[0]]) for parts in files]
        outputs = [
            Output(
                name,
                range(parts[0], parts[-1] + 1),
                writer_for(source, at, parts[0], Path(name), values_only),
            )
            for at, (name, parts) in enumerate(zip(names, files, strict=True))
        ]
    else:
        writer = writer_for(source, 0, 0, out, values_only or len(files) > 1)
        outputs = [Output(out.name, range(len(origins)), writer)]
    text = isinstance(source, TextSource | JsonSource)
    skips = isinstance(source, SheetSource) or (text and source.notes)
    reduced = skips and isinstance(outputs[0].writer, ValuesWriter)
    return Plan(outputs, folder, origins, [VALUES_ALONE.format(out.name)] if reduced else [])


def _under(root: Path | None, file: Path | None) -> str | None:
    return file.relative_to(root).as_posix() if root and file else None


def _names_a_table(out: Path) -> bool:
    return extension(out) in FORMATS or zipped(out)


def _refuse_bad_place(source: Source, out: Path, folder: bool) -> None:
    log = log_beside(out)
    for path in (out, log, previous_log(log)):
        refuse_inputs(path, source)
    refuse_unwritable(log)
    if not folder:
        refuse_unwritable(out)
        return
    refuse_as_folder(out)
    for file in {part.path for part in source.parts if part.path is not None}:
        if out.resolve() in file.resolve().parents:
            raise OutputError(f'"{out}" holds the input, and farout never writes over that.')
    refuse_foreign_content(out)
