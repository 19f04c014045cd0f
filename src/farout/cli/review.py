"""`farout review`."""

from typing import Any

import click

from farout.cli.options import scan_options
from farout.cli.scan import scanned
from farout.cli.watcher import note
from farout.review.serving import decisions_path, require_flask, review
from farout.text import counted, printable


@click.command("review")
@click.option(
    "--port", type=click.IntRange(0, 65535), default=0, help="The port; 0 picks a free one. [0]"
)
@click.option("--no-browser", is_flag=True, help="Print the page's address, and do not open it.")
@scan_options
def command(decisions: str | None, port: int, no_browser: bool, **options: Any) -> None:
    """Decide on each finding in FILE, in a page that only this computer can reach.

    Each decision goes at once into the --decisions file, by default FILE.decisions, which
    `farout clean --decisions` replays. FILE itself is never changed. Stop with Ctrl-C.
    """
    require_flask()
    result = scanned(**options)
    path = decisions_path(result, decisions)
    note(result.notes)
    click.echo(printable(result.headline), err=True)
    click.echo(printable(f"Decisions go to {path}. Stop with Ctrl-C."), err=True)
    made = review(result, path, port=port, browser=not no_browser)
    said = f"{counted(len(made), 'decision')} in {path}: farout clean --decisions replays them."
    click.echo("\n" + printable(said), err=True)
