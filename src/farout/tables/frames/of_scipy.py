"""SciPy's sparse matrices, which are judged with their zeros in place."""

from dataclasses import replace
from typing import Any

from farout.errors import InputError
from farout.tables.files.limits import holds_decoded
from farout.tables.frames.native import NativeSource
from farout.tables.frames.of_numpy import open_numpy


def open_sparse(given: Any) -> NativeSource:
    size = 8.0 * given.shape[0] * (given.shape[1] if given.ndim > 1 else 1)
    if not holds_decoded(size):
        raise InputError(
            f"The sparse matrix would take {size / 1e9:,.1f} GB with its zeros. If memory has "
            "room, give matrix.toarray(). Otherwise reduce its columns first, as scikit-learn's "
            "TruncatedSVD does."
        )
    dense = open_numpy(given.toarray())

    def restore(patchers: Any) -> Any:
        treated = dense.restore(patchers)
        return (
            treated if treated.dtype == object else type(given)(treated)
        )  # Labels are no numbers.

    return replace(dense, name="the matrix", restore=restore)
