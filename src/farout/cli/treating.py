"""What `clean` and `smooth` share: writing a treated table, and saying what changed."""

import shlex
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import click

from farout.cli.options import together
from farout.cli.stderr import note
from farout.errors import OptionError
from farout.report.phrases import outcome_of
from farout.report.terminal import treatment_lines
from farout.tables.source import Source
from farout.text import printable
from farout.treatment.treated import Treated
from farout.urls import in_store

C = TypeVar("C", bound=Callable[..., Any])

overwrite_option = click.option(
    "--overwrite", is_flag=True, help="Replace a table that is not an unedited earlier output."
)


def writing_options(command: C) -> C:
    return together(
        click.option(
            "-o", "--output", "out", metavar="OUT", help="The file, or folder of parts, to write."
        ),
        click.option("--dry-run", is_flag=True, help="Show what would change; write no table."),
        click.option(
            "--values-only", is_flag=True, help="Write a workbook's values alone, in a new one."
        ),
        overwrite_option,
    )(command)


def require_out(out: str | None, dry_run: bool) -> None:
    if out is None and not dry_run:
        raise OptionError("Name the file to write with -o OUT, or look first with --dry-run.")


def refuse_bad_out(source: Source, out: str | None, values_only: bool) -> None:
    """Before any report or other file is written."""
    from farout.tables.writing.outputs import refuse_bad_output

    if out is not None:
        refuse_bad_output(source, out, values_only)


def deliver(
    treated: Treated, out: str | None, dry_run: bool, values_only: bool, overwrite: bool
) -> str:
    """Writes the table unless this is a dry run, and gives the line that says so."""
    if out is None or dry_run:
        return "Dry run: no table was written."
    written = treated.write(out, values_only=values_only, overwrite=overwrite)
    note(written.notes)
    log = in_store(written.log) or written.log
    return printable(
        f"Wrote {out} and {log}. To go back: farout undo {shlex.quote(out)} -o RESTORED"
    )


def outcome_lines(treated: Treated) -> Iterator[str]:
    yield f"{outcome_of(treated.counts) or 'Nothing changed'}."
    if any(treated.counts[:3]):
        yield ""
        yield from treatment_lines(treated)
