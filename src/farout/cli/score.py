"""`farout score`."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click
import polars as pl

from farout.cli.failing import Failing, failing_options
from farout.cli.options import given, names_option, reading_options
from farout.cli.stderr import note
from farout.cli.treating import overwrite_option
from farout.engine.table import Table
from farout.models.model import Model, load
from farout.models.stream import Stream
from farout.models.verdicts import SCHEMA
from farout.report.terminal import shift_lines
from farout.tables.files.atomic import disk_errors, refuse_inputs, refuse_same, refuse_unwritable
from farout.tables.files.formats import format_of
from farout.tables.files.scratch import Scratch
from farout.tables.writing.composed import as_text, write_table
from farout.tables.writing.replacing import refuse_other_table
from farout.text import counted, printable


@click.command("score")
@click.argument("file")
@click.option("--model", "path", required=True, metavar="FILE", help="A model from `farout fit`.")
@click.option("-o", "--output", metavar="FILE", help="Write to this file, in its name's format.")
@click.option("--json", is_flag=True, help="Print JSON Lines instead of CSV.")
@names_option("--keep", "Copy these columns, such as an id, into the output.")
@click.option("--flagged", is_flag=True, help="Give only the rows that are flagged.")
@overwrite_option
@failing_options
@reading_options
def command(
    file: str,
    path: str,
    output: str | None,
    json: bool,
    keep: list[str] | None,
    flagged: bool,
    overwrite: bool,
    **options: Any,
) -> None:
    """Print each row's score, p-value, verdict and reason, as CSV.

    With - as FILE, rows are read from standard input and each is answered as it arrives.
    """
    failing = Failing.taken_from(options, by_model=True)
    if output is not None:
        format_of(Path(output))
        refuse_unwritable(Path(output))
        refuse_same(Path(output), Path(path))
    model = load(path)
    failing.require_shifts(model.baseline is not None)
    run = _Run(model, keep, failing, piped=file == "-" and output is None)
    frames = run.verdicts(_tables(file, model, output, overwrite, given(options)))
    frames = (frame.filter("flagged") if flagged else frame for frame in frames)
    if output is None:
        _print(frames, "jsonl" if json else "csv")
    else:
        _write(frames, output)
    stream, shifts = run.stream, run.stream.shifts()
    summary = f"{counted(stream.rows, 'row')} scored, {stream.flagged:,} flagged."
    click.echo("\n".join([*shift_lines([each.reason for each in shifts]), summary]), err=True)
    raise click.exceptions.Exit(failing.status(run.failing_rows, stream.rows, len(shifts)))


class _Run:
    """Tables that follow one another, numbered and counted as one."""

    def __init__(self, model: Model, keep: list[str] | None, failing: Failing, piped: bool) -> None:
        self._model, self._keep, self._failing, self._piped = model, keep, failing, piped
        self.stream, self.failing_rows = Stream(model), 0

    def verdicts(self, tables: Iterator[Table]) -> Iterator[pl.DataFrame]:
        said: list[str] = []
        for table in tables:
            start = self.stream.rows
            result = self.stream.scan(table, alone=not self._piped)
            note(each for each in result.remarks if each not in said)
            said = [*self._model.notes, *result.remarks]
            self.failing_rows += self._failing.rows_in(result)
            for frame in self._model.verdicts_of(result, self._keep):
                yield frame.with_columns(pl.col("row") + start)
        if not self.stream.rows:
            yield pl.DataFrame(schema=SCHEMA)


def _tables(
    file: str, model: Model, output: str | None, overwrite: bool, options: dict[str, Any]
) -> Iterator[Table]:
    reading, others = model.reading(options)
    if file == "-" and output is None:
        from farout.tables.pipe import arriving

        yield from map(Table, arriving(sys.stdin.buffer, reading, reading.wanted))
        return
    table = Table.open(file, reading, **others)
    if output is not None:
        refuse_inputs(output, table.source)
        if not overwrite:
            refuse_other_table(Path(output), list(SCHEMA), "scores", table.source.schema)
    yield table


def _print(frames: Iterator[pl.DataFrame], format: str) -> None:
    for at, frame in enumerate(frames):
        text = as_text(frame, format, header=not at, defuse=True)
        if sys.stdout.isatty():
            text = "\n".join(map(printable, text.decode().split("\n"))).encode()
        click.echo(text, nl=False)


def _write(frames: Iterator[pl.DataFrame], output: str) -> None:
    scratch, paths = Scratch(), []
    for frame in frames:  # By way of the disk, since there may be more rows than memory holds.
        paths.append(scratch.new(".parquet"))
        with disk_errors():
            frame.write_parquet(paths[-1], compression="lz4")
    write_table(pl.scan_parquet(paths, glob=False), output)
