"""`farout scan`."""

import shlex
from typing import Any

import click
import polars as pl

from farout.cli.options import MethodCommand, given, scan_options
from farout.cli.outputs import Outputs, output_options, terminal_width
from farout.cli.treating import overwrite_option
from farout.findings.found import MISSING_CODE
from farout.report.terminal import as_text
from farout.result import Result
from farout.scanning import scan
from farout.tables.writing.naming import usual_ending
from farout.text import printable


def scanned(file: str, model: str | None, **options: Any) -> Result:
    """The result that `scan_options` ask for."""
    if model is None:
        return scan(file, **given(options))
    from farout.models.model import load

    return load(model).scan(file, **given(options))


@click.command("scan", cls=MethodCommand)
@scan_options
@output_options
@overwrite_option
def command(overwrite: bool, **options: Any) -> None:
    """List the outliers in FILE, worst first, each with its reason. Nothing is changed.

    FILE is CSV, TSV, xlsx, Parquet, Arrow or JSON Lines; a folder or glob of parts; - for standard
    input; or a database, as a URL or a SQLite or DuckDB file.
    """
    outputs = Outputs.taken_from(options, overwrite=overwrite)
    result = scanned(**options)
    summary = None if outputs.json else as_text(result, terminal_width(), outputs.top)
    outputs.write(result)
    if summary is not None:
        click.echo(summary)
        if len(result.found) and options["file"] != "-":
            click.echo("\n" + printable(_next_steps(result, options)), err=True)
    raise click.exceptions.Exit(outputs.exit_status(result))


def _next_steps(result: Result, options: dict[str, Any]) -> str:
    """The commands that go on from this scan, with the options that decide its findings."""
    words = [str(options["file"])]  # A database is shown without its password.
    context = click.get_current_context()
    for parameter in context.command.get_params(context):
        name = parameter.name or ""
        value = context.params[name] if name in ("table", "query", "key") else options.get(name)
        if isinstance(parameter, click.Option) and isinstance(value, bool):
            words.append((parameter.opts if value else parameter.secondary_opts)[0])
        elif isinstance(parameter, click.Option) and value is not None:
            words += [parameter.opts[0], ",".join(value) if isinstance(value, list) else str(value)]
    correctable = pl.col("suggestion").is_not_null() | pl.col("cause").eq_missing(MISSING_CODE)
    correctable &= pl.col("assessment").is_in(result.method.corrects)
    doubted = len(result.found) > result.found.counts["extreme"]
    treat = "correct" if doubted and result.found.top(1, correctable).height else "flag"
    out = "clean" + (usual_ending(result.table.source))
    same = shlex.join(words)
    clean = f"farout clean {same} -o {shlex.quote(out)} --treat {treat}"
    return f"Next: farout review {same}    or    {clean}"
