"""The thread pool on which partitions and kernels run."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, Protocol, TypeVar

from farout.errors import OptionError
from farout.progress import tracked

T = TypeVar("T")
R = TypeVar("R")

_this_thread = threading.local()


class Mapper(Protocol):
    """Runs work on each item, on threads or on a cluster, and yields the results in order.

    Only a few results wait at a time. For a cluster, the work and the items must pickle.
    """

    def __call__(
        self, work: Callable[[T], R], items: Sequence[T], label: str | None = None
    ) -> Iterator[R]: ...


def thread_count() -> int:
    """FAROUT_THREADS, or the cores that this process may use."""
    if asked := os.environ.get("FAROUT_THREADS"):
        if not asked.isdecimal():
            raise OptionError(f'FAROUT_THREADS must be a number of threads, not "{asked}".')
        return max(1, int(asked))
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    # Keyed by process, because a forked child inherits a pool without its threads.
    return ThreadPoolExecutor(
        threads, "farout", initializer=setattr, initargs=(_this_thread, "pooled", True)
    )


def in_order(submit: Callable[[T], Any], items: Iterable[T], ahead: int) -> Iterator[Any]:
    """The results of the futures that `submit` makes, with at most `ahead` of them waiting."""
    waiting: deque[Any] = deque()
    try:
        for item in items:
            waiting.append(submit(item))
            if len(waiting) > ahead:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        for future in waiting:
            future.cancel()


def on_threads(work: Callable[[T], R], items: Sequence[T], label: str | None = None) -> Iterator[R]:
    """The default `Mapper`. Work that is already on the pool runs its inner maps in line."""
    if getattr(_this_thread, "pooled", False):
        return map(work, items)
    threads = thread_count() if len(items) > 1 else 1
    if threads == 1:
        return tracked(map(work, items), label, len(items))
    pool = _pool(threads, os.getpid())
    results = in_order(lambda item: pool.submit(work, item), items, 2 * threads)
    return tracked(results, label, len(items))


def in_blocks(
    work: Callable[[int, int], R], count: int, size: int, label: str | None = None
) -> list[R]:
    """`work(start, stop)` for each block of `range(count)`.

    Ctrl-C is seen between blocks, so a block should take well under a second.
    """
    starts = range(0, count, size)
    return list(on_threads(lambda start: work(start, min(start + size, count)), starts, label))
