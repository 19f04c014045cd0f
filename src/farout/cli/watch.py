"""`farout watch`."""

import sys
from typing import Any

import click

from farout.cli.options import (
    MethodCommand,
    column_options,
    given,
    method_options,
    names_option,
    reading_options,
)
from farout.cli.outputs import Outputs, output_options, refuse_clashes, terminal_width
from farout.models.shifts.periods import PERIODS
from farout.watching.run import watching


@click.command("watch", cls=MethodCommand)
@click.argument("file", required=False)
@click.option("--state", required=True, metavar="FILE", help="Where the runs remember.")
@click.option("--accept", is_flag=True, help="Take the open shifts for real changes.")
@names_option("--accept-only", "Accept only the open shifts of these columns or kinds.")
@click.option("--every", type=click.Choice(PERIODS), help="The period of a batch. [from the dates]")
@click.option("--now", metavar="TIME", help="When the run is, for replaying past days.")
@click.option("--whole", is_flag=True, help="Fetch all of a database's table, to see old edits.")
@click.option("-q", "--quiet", is_flag=True, help="Print nothing unless there is something new.")
@column_options
@method_options
@click.option("--decisions", metavar="FILE", help="An expert's decisions. [STATE.decisions]")
@names_option("--keep", "Copy these columns into the findings.")
@reading_options
@output_options
@click.option("--overwrite", is_flag=True, help="Let --findings replace a table of another kind.")
def command(
    state: str,
    key: list[str] | None,
    accept: bool,
    accept_only: list[str] | None,
    quiet: bool,
    overwrite: bool,
    **options: Any,
) -> None:
    """Judge what is new in FILE since the last run, and tell each thing once.

    FILE is the grown table or only its latest batch. The first run learns from what is there, and
    the state remembers its options. With --accept, FILE may be left out.
    """
    refuse_clashes([options[name] for name in ("file", "rules", "decisions")], [state])
    options["model"] = state  # It holds the model: there are shifts, and no output may replace it.
    outputs = Outputs.taken_from(options, overwrite=overwrite)
    file, _ = options.pop("file"), options.pop("model")
    with watching(file, state, key=key, accept=accept_only or accept, **given(options)) as news:
        silent = quiet and news.is_quiet
        outputs.write(news, silent=silent)
        if not (outputs.json or silent):
            click.echo(news.summary(terminal_width(), outputs.top))
        sys.stdout.flush()  # The run counts only once all of this has gone out.
        status = outputs.exit_status(news)
    raise click.exceptions.Exit(status)
