"""Progress of long work. The library is silent unless a listener is set."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Protocol, TypeVar

T = TypeVar("T")


class Listener(Protocol):
    def advance(self, label: str, done: int, total: int) -> None: ...

    def say(self, message: str) -> None: ...


_listeners: list[Listener] = []


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.remove(listener)


def say(message: str) -> None:
    for listener in _listeners:
        listener.say(message)


def tracked(steps: Iterable[T], label: str | None, total: int) -> Iterator[T]:
    """Pass the steps through, reporting each one. Work without a label is not reported."""
    for done, step in enumerate(steps, 1):
        if label is not None:
            for listener in _listeners:
                listener.advance(label, done, total)
        yield step
