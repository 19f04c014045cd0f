"""How every kernel is compiled: on first use, cached on disk, without the interpreter lock."""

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


# For a function that only kernels call, and that allocates nothing. It needs no way in from Python,
# and counting references to its arrays would cost more than its work, to run and to compile.
step = kernel(_nrt=False, forceinline=True, no_cpython_wrapper=True)


@cache
def _announce() -> None:
    say("Compiling for this machine; later runs skip this.")


class _Announcer(event.Listener):  # type: ignore[misc]
    def on_start(self, _: object) -> None:
        _announce()

    def on_end(self, _: object) -> None:
        """Nothing more to say."""


event.register("numba:compile", _Announcer())
