"""`farout history`."""

import click

from farout.cli.outputs import refuse_clashes, terminal_width
from farout.report.terminal import MOST_EVENTS
from farout.watching.history import history


@click.command("history")
@click.argument("state")
@click.option("--decisions", metavar="FILE", help="An expert's decisions. [as for the last run]")
@click.option("--json", is_flag=True, help="Print one JSON object instead of the summary.")
@click.option("--report", metavar="FILE.html", help="Write a report with plots.")
@click.option(
    "--top", type=click.IntRange(0), default=MOST_EVENTS, metavar="N", help="Events to list. [15]"
)
def command(state: str, decisions: str | None, json: bool, report: str | None, top: int) -> None:
    """List the runs in STATE, which `farout watch` keeps, and the shifts and events still open."""
    refuse_clashes([state, decisions], [report])
    found = history(state, decisions=decisions)
    if report:
        found.report(report)
    click.echo(found.as_json() if json else found.summary(terminal_width(), top))
