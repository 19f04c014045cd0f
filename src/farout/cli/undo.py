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
@click.option("--overwrite", is_flag=True, help="Replace a different table at RESTORED.")
def command(cleaned: str, out: str, log: str | None, overwrite: bool) -> None:
    """Write the original of CLEANED, a table that `farout clean` or `farout smooth` wrote.

    A CSV comes back byte for byte. A table that was edited since is refused.
    """
    undo(cleaned, out, log=log, overwrite=overwrite)
    click.echo(printable(f"Wrote {out}, the original of {cleaned}."))
