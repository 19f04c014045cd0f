"""Array types, and the one form in which arrays reach a kernel."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

Floats: TypeAlias = NDArray[np.float64]
Singles: TypeAlias = NDArray[np.float32]
Ints: TypeAlias = NDArray[np.int64]
Bools: TypeAlias = NDArray[np.bool_]
Array: TypeAlias = NDArray[Any]


def frozen(values: Array, dtype: DTypeLike | None = None) -> Array:
    """A read-only, contiguous view: Numba compiles again for every other kind of array."""
    view = np.ascontiguousarray(values, dtype=dtype).view()
    view.flags.writeable = False
    return view


def counts_by_line(marks: Bools) -> Ints:
    """`marks.sum(axis=1)`, several times sooner for long lines."""
    return np.asarray(np.bitwise_count(np.packbits(marks, axis=1)).sum(axis=1, dtype=np.int64))
