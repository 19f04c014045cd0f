"""`farout undo`."""

import click

from farout.cli.stderr import note
from farout.tables.database.address import Database
from farout.tables.writing.undo import undo
from farout.text import counted, printable


@click.command("undo")
@click.argument("cleaned")
@click.option("-o", "--output", "out", metavar="RESTORED", help="The file or folder to write.")
@click.option("--log", metavar="FILE", help="The change log, if it is not beside CLEANED.")
@click.option("--overwrite", is_flag=True, help="Replace a different table at RESTORED.")
def command(cleaned: str, out: str | None, log: str | None, overwrite: bool) -> None:
    """Write the original of CLEANED, a table that `farout clean` or `farout smooth` wrote.

    A CSV comes back byte for byte. A table that was edited since is refused. If CLEANED is a
    database, the rows that --log records are restored in it, unless one has changed since.
    """
    if out is not None:
        undo(cleaned, out, log=log, overwrite=overwrite)
        said = f"Wrote {out}, the original of {cleaned}."
    else:
        done, database = undo(cleaned, log=log), Database(cleaned)
        note(done.notes)
        said = f"Restored {counted(done.rows, 'row')} in {database}."
        if not done.rows:
            said = f"Nothing to undo: the rows in {database} are already as they were."
    click.echo(printable(said))
