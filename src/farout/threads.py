"""The thread pool on which partitions and kernels run."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any, NamedTuple, Protocol, TypeVar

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


class Observer(NamedTuple):
    """Work on each part while a pass has it open, which spares a pass of its own."""

    look: Callable[[Any], Any]
    """It pickles."""
    note: Callable[[Any], None]
    """Is given each result of `look`, in the order of the parts."""

    def noting(self, pairs: Iterable[tuple[R, Any]]) -> Iterator[R]:
        """The pass's own results, from those paired with the results of `look`."""
        for result, seen in pairs:
            self.note(seen)
            yield result


@contextmanager
def serial_blas() -> Iterator[None]:
    """Holds BLAS to the calling thread, and then restores its setting.

    Our matrices are small, and our own threads already use the cores. BLAS's threads wait for one
    another by spinning, which on a busy machine costs many times the work itself.
    """
    blas, lock = _blas(os.getpid())
    limit = ExitStack()
    with lock:
        # A caller that finds another's limit in place must not later "restore" that.
        if any(each.num_threads != 1 for each in blas.lib_controllers):
            limit.enter_context(blas.limit(limits=1))
    try:
        yield
    finally:
        with lock:
            limit.close()


@cache
def _blas(process: int) -> tuple[Any, "threading.Lock"]:
    # Keyed by process, because a forked child may inherit a lock that is held.
    import numpy as np  # noqa: F401 - only the libraries that are loaded can be found
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas"), threading.Lock()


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
    pool, work = _pool(threads, os.getpid()), serial_blas()(work)
    results = in_order(lambda item: pool.submit(work, item), items, 2 * threads)
    return tracked(results, label, len(items))


def in_blocks(
    work: Callable[[int, int], R], count: int, size: int, label: str | None = None
) -> list[R]:
    """`work(start, stop)` for each block of `range(count)`.

    Ctrl-C is seen between blocks, so a block should take well under a second.
    """
    if 0 < count <= size and label is None:
        return [work(0, count)]
    starts = range(0, count, size)
    return list(on_threads(lambda start: work(start, min(start + size, count)), starts, label))
