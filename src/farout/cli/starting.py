"""Settings for a process that runs one command, made before the libraries are imported."""

import atexit
import dataclasses
import gc
import os
import sys
from collections.abc import Callable
from functools import cache, partial
from typing import Any, TypeVar

T = TypeVar("T")

# New objects between two collections of garbage.
GC_PATIENCE = 200_000
KEPT_BYTES = 16 << 20


def prepare_process() -> None:
    """Does nothing within a program that has its libraries loaded already."""
    if "numpy" in sys.modules:
        return
    # Each library reads its settings as it is imported.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if (asked := os.environ.get("FAROUT_THREADS", "")).isdecimal():
        os.environ.setdefault("POLARS_MAX_THREADS", str(max(1, int(asked))))
    # Start-up makes many objects and no garbage, and collecting them costs a tenth of it.
    gc.set_threshold(GC_PATIENCE)
    atexit.register(gc.freeze)
    # Once glibc has had a block this large back, it keeps smaller ones for the next array.
    bytes(KEPT_BYTES)
    # Before Python 3.13, each method of each dataclass is compiled by itself, which is another
    # tenth. A command calls one in six of them.
    if create := getattr(dataclasses, "_create_fn", None):
        vars(dataclasses)["_create_fn"] = partial(_on_first_call, create)


def with_room(work: Callable[[], T]) -> T:
    """Python takes its stack from the system in small pieces, and gives each back on leaving it.
    Where a loop's calls straddle the edge of one, that is thousands of system calls. A frame that
    claims to be huge gets a piece with room to spare for all the frames above it."""
    return work()


with_room.__code__ = with_room.__code__.replace(co_stacksize=1 << 15)


def _on_first_call(create: Callable[..., Any], name: str, *source: Any, **scope: Any) -> Any:
    compiled = cache(lambda: create(name, *source, **scope))

    def method(*args: Any, **options: Any) -> Any:
        return compiled()(*args, **options)

    method.__name__ = name
    plain = (scope.get("globals") or {}).get("__name__", "").startswith(("farout.", "polars."))
    return method if plain else compiled()
