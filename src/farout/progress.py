"""How long work tells whoever is watching. The library is silent unless a watcher is set."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Protocol, TypeVar

T = TypeVar("T")


class Watcher(Protocol):
    def advance(self, label: str, done: int, total: int) -> None: ...

    def say(self, message: str) -> None: ...


_watchers: list[Watcher] = []


@contextmanager
def watching(watcher: Watcher) -> Iterator[None]:
    _watchers.append(watcher)
    try:
        yield
    finally:
        _watchers.remove(watcher)


def say(message: str) -> None:
    for watcher in _watchers:
        watcher.say(message)


def tracked(steps: Iterable[T], label: str | None, total: int) -> Iterator[T]:
    """Pass the steps through, reporting each one. Work without a label is not reported."""
    for done, step in enumerate(steps, 1):
        if label is not None:
            for watcher in _watchers:
                watcher.advance(label, done, total)
        yield step
