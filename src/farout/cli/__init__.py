"""The command line: one thin module for each command, imported only when it runs."""

import os
import signal
import sys
import threading
from functools import partial
from importlib import import_module
from typing import Any

import click

from farout import kernels
from farout.cli.starting import prepare_process, with_room
from farout.errors import FaroutError
from farout.text import printable
from farout.urls import without_secrets
from farout.version import __version__

COMMANDS = {
    "scan": "List the outliers in a table, worst first, each with its reason.",
    "review": "Decide on each finding in a local page.",
    "clean": "Write the table with its outliers treated, and a change log.",
    "undo": "Get the original back from a cleaned table, or database, and its change log.",
    "smooth": "Replace each value by its bin's mean, median, edge or label.",
    "fit": "Learn from a table once, and save the model.",
    "score": "Give each new row a score and a verdict from a saved model.",
    "watch": "Judge what is new in a table since the last run, and tell each thing once.",
    "history": "List a watch's runs, and what is still open.",
}
BAD_INPUT, INTERRUPTED = 2, 130
ENDING_SIGNALS = ("SIGTERM", "SIGHUP")


def _end(number: int, frame: object) -> None:
    """Unwind as Ctrl-C does, so that unfinished files are cleared away."""
    signal.signal(number, signal.SIG_IGN)
    raise SystemExit(128 + number)


class _Commands(click.Group):
    def main(self, *args: Any, **options: Any) -> Any:
        # On Windows, Click would turn a quoted "parts/*.csv" into many arguments.
        return with_room(partial(super().main, *args, **{"windows_expand_args": False, **options}))

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        prepare_process()
        command: click.Command = import_module(f"farout.cli.{cmd_name}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def invoke(self, ctx: click.Context) -> object:
        from farout.cli.stderr import showing_progress

        try:
            with showing_progress():
                return super().invoke(ctx)
        except FaroutError as error:
            message = str(error)
        except click.UsageError as error:
            message = error.format_message()
        except MemoryError:
            message = "Out of memory. Set FAROUT_MEMORY to fewer megabytes to stream the table."
        except BrokenPipeError:  # The reader has all it wants; Python would complain at exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            ctx.exit(0)
        except OSError as error:
            message = str(error)
        except KeyboardInterrupt:
            click.echo("Interrupted.", err=True)
            ctx.exit(INTERRUPTED)
        click.echo(f"Error: {printable(without_secrets(message))}", err=True)
        raise click.exceptions.Exit(BAD_INPUT)


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="farout")
def main() -> None:
    """Find the outliers in a table, see why each is odd, and treat them without losing anything.

    Start with: farout scan FILE
    """
    # Polars, imported by now, adds a handler of its own. Ctrl-C would then be raised twice, and
    # the second would land in the clearing up after the first.
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGINT, signal.getsignal(signal.SIGINT))
        for number in (getattr(signal, name) for name in ENDING_SIGNALS if hasattr(signal, name)):
            if signal.getsignal(number) == signal.SIG_DFL:  # Not under nohup, which ignores one.
                signal.signal(number, _end)
                restore = partial(signal.signal, number, signal.SIG_DFL)
                click.get_current_context().call_on_close(restore)
    kernels.least_cells = kernels.IN_ONE_COMMAND
    if reconfigure := getattr(sys.stdout, "reconfigure", None):
        reconfigure(errors="backslashreplace")
