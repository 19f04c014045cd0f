"""Tables in memory: each kind becomes a source, and comes back from a treatment as it came in."""

from typing import Any

import numpy as np
import polars as pl

from farout.errors import InputError
from farout.tables.files.options import BY_LOOKING, Reading
from farout.tables.frames.native import NativeSource
from farout.threads import Mapper, on_threads


def open_frame(
    table: Any, mapper: Mapper = on_threads, reading: Reading = BY_LOOKING
) -> NativeSource:
    source = _opened(table)
    if pl.String not in source.schema.values() and not reading.notations:
        return source
    from farout.tables.frames.strings import with_strings_read

    return with_strings_read(source, mapper, reading)


def _opened(table: Any) -> NativeSource:
    # By module name, so that no library is imported just to be ruled out.
    libraries = {base.__module__.partition(".")[0] for base in type(table).__mro__}
    if isinstance(table, pl.DataFrame | pl.Series | pl.LazyFrame):
        from farout.tables.frames.of_polars import open_polars

        return open_polars(table)
    if "pandas" in libraries and hasattr(table, "to_numpy"):
        from farout.tables.frames.of_pandas import open_pandas

        return open_pandas(table)
    if "pyarrow" in libraries and not hasattr(table, "as_py"):
        from farout.tables.frames.of_arrow import open_arrow

        return open_arrow(table)
    if "dask" in libraries and hasattr(table, "columns"):
        from farout.tables.frames.of_dask import open_dask

        return open_dask(table)
    if isinstance(table, np.ndarray):
        from farout.tables.frames.of_numpy import open_numpy

        return open_numpy(table)
    if "scipy" in libraries and hasattr(table, "toarray"):
        from farout.tables.frames.of_scipy import open_sparse

        return open_sparse(table)
    if isinstance(table, list | tuple | range | dict):
        from farout.tables.frames.of_lists import open_lists

        return open_lists(table)
    raise InputError(
        f"Cannot read a {type(table).__name__} as a table. Give a path, a list, a NumPy array, "
        "or a pandas, Polars, Arrow or Dask table."
    )
