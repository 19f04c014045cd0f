"""`farout clean`."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from farout.cli.options import MethodCommand, scan_options
from farout.cli.outputs import Outputs, output_options, terminal_width
from farout.cli.scan import scanned
from farout.cli.treating import deliver, outcome_lines, refuse_bad_out, require_out, writing_options
from farout.cli.writing_back import WriteBack
from farout.report.terminal import change_lines, event_lines, shift_lines
from farout.result import Cleaned
from farout.rules.rule import TREATMENTS, Treatment
from farout.tables.changelog.log import log_beside
from farout.text import counted, printable
from farout.treatment.cleaning import GRADES, chosen_findings, require_treatment


@click.command("clean", cls=MethodCommand)
@writing_options
@click.option("--treat", metavar="NAME", help=f"One of {', '.join(TREATMENTS)}.")
@click.option(
    "--grade", type=click.Choice(GRADES), default="out", help="With far, treat only the worst."
)
@click.option(
    "--only",
    metavar="NAMES",
    help="Treat only these assessments or causes, such as wrong,suspect. For correct: wrong.",
)
@click.option("--update", is_flag=True, help="Apply the changes to FILE, a database. Needs --log.")
@click.option("--sql", metavar="FILE.sql", help="Write a script that applies them to the database.")
@click.option("--log", metavar="FILE", help="Where the change log of --update or --sql goes.")
@scan_options
@output_options
def command(
    out: str | None,
    dry_run: bool,
    values_only: bool,
    overwrite: bool,
    treat: Treatment | None,
    grade: str,
    only: str | None,
    update: bool,
    sql: str | None,
    log: str | None,
    **options: Any,
) -> None:
    """Write FILE with its outliers treated, and beside it a change log for `farout undo`.

    Name a treatment with --treat, or give --decisions or --rules. FILE itself is changed only if
    it is a database, and only with --update.
    """
    require_treatment(treat, grade, bool(options["decisions"] or options["rules"]))
    chosen_findings(only)
    back = WriteBack.asked(update, sql, log, out)
    require_out(out, dry_run or bool(back))
    outputs = Outputs.taken_from(
        options,
        out,
        out and str(log_beside(Path(out))),
        sql,
        back and back.log,
        overwrite=overwrite,
    )
    result = scanned(**options)
    refuse_bad_out(result.table.source, out, values_only)
    if back:
        back.require_database(result.table.source)
    cleaned = result.clean(treat, grade=grade, only=only)
    replace(outputs, report=None).write(result, cleaned)
    if back and not dry_run:
        delivered = back.deliver(cleaned, overwrite)
    else:
        delivered = deliver(cleaned, out, dry_run, values_only, overwrite)
    if outputs.report:  # Only now can it say what was written.
        cleaned.report(outputs.report)
    changes = change_lines(cleaned, outputs.top) if dry_run else ()
    lines = [
        *shift_lines(result.shift_table["reason"].to_list()),
        printable(result.headline),
        *outcome_lines(cleaned),
        *changes,
        *_left(cleaned, outputs.top),
    ]
    click.echo("\n".join([*lines, "", delivered]), err=outputs.json)
    raise click.exceptions.Exit(outputs.exit_status(result))


def _left(cleaned: Cleaned, most: int) -> Iterator[str]:
    if count := len(cleaned.untreated):
        yield f"\nLeft alone: {counted(count, 'finding')}."
        yield from event_lines(cleaned.untreated, terminal_width(), most, "--top N lists more")
