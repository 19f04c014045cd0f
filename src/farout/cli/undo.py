"""`farout undo`."""

import click

from farout.tables.writing.undo import undo
from farout.text import printable


@click.command("undo")
@click.argument("cleaned")
@click.option(
    "-o", "--output", "out", metavar="RESTORED", required=True, help="The file or folder to write."
)
@click.option("--log", metavar="FILE", help="The change log, if it is not beside CLEANED.")
def command(cleaned: str, out: str, log: str | None) -> None:
    """Write the original of CLEANED, a table that `farout clean` or `farout smooth` wrote.

    A CSV comes back byte for byte. A table that was edited since is refused.
    """
    undo(cleaned, out, log=log)
    click.echo(printable(f"Wrote {out}, the original of {cleaned}."))
