"""`farout review`."""

from pathlib import Path
from typing import Any

import click

from farout.cli.options import MethodCommand, given, scan_options
from farout.cli.outputs import refuse_clashes
from farout.cli.scan import scanned
from farout.cli.stderr import note
from farout.engine.table import split_reading
from farout.errors import OptionError
from farout.review.serving import decisions_path, require_flask, review, rules_path
from farout.tables.database.address import Database
from farout.text import counted, printable
from farout.treatment.decisions import Decisions
from farout.watching.history import history
from farout.watching.state import is_state


@click.command("review", cls=MethodCommand)
@click.option(
    "--port", type=click.IntRange(0, 65535), default=0, help="The port; 0 picks a free one. [0]"
)
@click.option("--no-browser", is_flag=True, help="Print the page's address, and do not open it.")
@scan_options
def command(decisions: str | None, port: int, no_browser: bool, **options: Any) -> None:
    """Decide on each finding in FILE, in a page that only this computer can reach.

    Each decision goes at once into the --decisions file, by default FILE.decisions, which
    `farout clean --decisions` replays. Rules made on the page go into the --rules file, by default
    FILE.rules.toml. FILE itself is never changed. Stop with Ctrl-C.

    If FILE is the state of `farout watch`, the page holds its findings that are still open.
    """
    require_flask()
    if isinstance(file := options["file"], Database) and file.path and is_state(file.path):
        _review_pending(file.path, decisions, port, not no_browser, options)
        return
    named = options["rules"]
    if named and not options["model"] and not Path(named).exists():
        refuse_clashes([options["file"], decisions], [named])
        note([f"There is no {named} yet. The first rule that you save will create it."])
        options["rules"] = None
    result = scanned(**options)
    path, rules = decisions_path(result, decisions), rules_path(result, named)
    if not (named or options["model"]) and rules.is_file():
        note([f"Using the rules in {rules}, from an earlier review."])
        again: dict[str, Any] = {"file": result.table, "rules": rules}
        result = scanned(**split_reading(options)[1] | again)
    note(result.notes)
    click.echo(printable(result.headline), err=True)
    click.echo(printable(f"Decisions go to {path}. Stop with Ctrl-C."), err=True)
    made = review(result, path, rules=rules, port=port, browser=not no_browser)
    said = f"{counted(len(made), 'decision')} in {path}: farout clean --decisions replays them."
    if rules.is_file() and not options["model"]:
        said += f" Give it, and next time's scan, --rules {rules}."
    click.echo("\n" + printable(said), err=True)


def _review_pending(
    state: Path, decisions: str | None, port: int, browser: bool, options: dict[str, Any]
) -> None:
    if others := sorted(given(options).keys() - {"file"}):
        raise OptionError(f"A watch has its own options, so leave out --{others[0]}.")
    made = None if decisions is None else Decisions(decisions)
    found = history(state, decisions=made)
    click.echo(printable(found.pending.headline), err=True)
    click.echo(printable(f"Decisions go to {found.decisions}. Stop with Ctrl-C."), err=True)
    made = review(found.pending, found.decisions, port=port, browser=browser)
    said = f"{counted(len(made), 'decision')} in {found.decisions}."
    read = "Give that file to farout watch --decisions." if decisions else "The next run reads it."
    click.echo("\n" + printable(f"{said} {read}"), err=True)
