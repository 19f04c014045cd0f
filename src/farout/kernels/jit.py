"""How every kernel is compiled: on first use, cached on disk, without the interpreter lock."""

import gc
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar, cast

import numba
from numba.core import event

from farout.progress import say

F = TypeVar("F", bound=Callable[..., Any])

# Lets sums vectorise and multiply-adds fuse. Full `fastmath` would also assume NaN away.
REORDER = {"reassoc", "contract", "nsz"}


def kernel(**options: Any) -> Callable[[F], F]:
    """Compile a serial function; run it on `threads.in_blocks` to use every core.

    The disk cache does not see edits to a helper in another file, so keep helpers beside their
    callers.
    """

    def compiled(function: F) -> F:
        dispatcher = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)(
            function
        )
        with suppress(RuntimeError):  # No folder is writable: compile in each process instead.
            dispatcher.enable_caching()
        return cast(F, dispatcher)

    return compiled


# For a kernel that is given all its arrays. Allocating, and counting references to arrays, are
# about half of what a kernel takes to compile.
in_place = kernel(_nrt=False)
# The same for a function that only kernels call, which needs no way in from Python.
step = kernel(_nrt=False, forceinline=True, no_cpython_wrapper=True)


@cache
def _announce() -> None:
    say("Compiling for this machine; later runs skip this.")


class _Compiling(event.Listener):  # type: ignore[misc]
    """Says that compiling has begun, and puts off collecting garbage until it is over."""

    def __init__(self) -> None:
        self.collecting: list[bool] = []

    def on_start(self, _: object) -> None:
        _announce()
        self.collecting.append(gc.isenabled())
        gc.disable()

    def on_end(self, _: object) -> None:
        if self.collecting and self.collecting.pop():
            gc.enable()


event.register("numba:compile", _Compiling())
