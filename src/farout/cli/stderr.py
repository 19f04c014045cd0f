"""Progress and notes, on standard error."""

import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from farout.progress import listening
from farout.text import printable

if TYPE_CHECKING:
    from rich.progress import Progress

# Work that ends sooner shows no bar.
PATIENCE_SECONDS = 1.0


def note(sentences: Iterable[str], heading: str = "Note") -> None:
    for sentence in sentences:
        click.echo(f"{heading}: {printable(sentence)}", err=True)


class _Bar:
    def __init__(self) -> None:
        self._started = time.monotonic()
        self._shown: Progress | None = None

    def advance(self, label: str, done: int, total: int) -> None:
        if done == total:
            self.close()
        elif self._shown is not None:
            self._shown.update(
                self._shown.task_ids[0], description=label, completed=done, total=total
            )
        elif time.monotonic() - self._started > PATIENCE_SECONDS and sys.stderr.isatty():
            from rich.console import Console
            from rich.progress import Progress

            self._shown = Progress(
                console=Console(stderr=True), transient=True, redirect_stdout=False
            )
            self._shown.add_task(label, completed=done, total=total)
            self._shown.start()

    def say(self, message: str) -> None:
        note([message])

    def close(self) -> None:
        if self._shown is not None:
            self._shown.stop()
            self._shown = None


@contextmanager
def showing_progress() -> Iterator[None]:
    bar = _Bar()
    try:
        with listening(bar):
            yield
    finally:
        bar.close()
