"""`farout fit`."""

from pathlib import Path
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
from farout.cli.stderr import note
from farout.engine.table import Table, split_reading
from farout.models.fitting import FALSE_ALARM_RATE, fit
from farout.rules.reading import to_judge
from farout.tables.files.atomic import refuse_inputs, refuse_same, refuse_unwritable
from farout.text import printable


@click.command("fit", cls=MethodCommand)
@click.argument("file")
@click.option("-o", "--output", required=True, metavar="MODEL", help="Where to save the model.")
@click.option("--normal", is_flag=True, help="Every row is normal: learn what that looks like.")
@click.option(
    "--labels",
    metavar="COLUMN|FILE",
    help="Learn from 1/0, true/false or words (blank is unknown), or from a review's decisions.",
)
@names_option("--abnormal", "The labels that mean abnormal, where that is not evident.")
@click.option(
    "--false-alarm-rate",
    type=float,
    metavar="R",
    help=f"The share of normal rows that may be flagged. [{FALSE_ALARM_RATE} with --normal]",
)
@column_options
@method_options
@click.option("--decisions", metavar="FILE", help="Do not learn from rows that a review rejected.")
@reading_options
def command(file: str, output: str, client: str | None, **options: Any) -> None:
    """Learn from FILE once, and save a model for `farout score` and `--model`.

    With neither --normal nor --labels, most rows are taken to be normal.
    """
    options = given(options)
    refuse_unwritable(Path(output))
    for name in {"rules", "decisions", "labels"} & options.keys():
        refuse_same(Path(output), Path(options[name]))
    judged = to_judge(options.get("columns"), options.get("rules"))
    reading, options = split_reading(options, judged)
    table = Table.open(file, reading, client)
    refuse_inputs(output, table.source)
    model = fit(table, **options)
    model.save(output)
    note(model.notes)
    for line in [*model.summary.split("\n"), f"Saved {output}."]:
        click.echo(printable(line))
