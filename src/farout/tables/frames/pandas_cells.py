"""A pandas frame's own cells as an Arrow table, for a file."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from farout.tables.frames.objects import REFUSALS, objects_to_arrow


def pandas_to_arrow(columns: Mapping[str, Any], attrs: dict[Any, Any]) -> Any:
    """With the metadata from which pandas gets its own types back."""
    arrays, typed = {}, {}
    for name, given in columns.items():
        column = _storable(given)
        if column.dtype != object:
            with suppress(*REFUSALS):
                arrays[name] = pa.array(column, from_pandas=True)
                typed[name] = column.iloc[:0].reset_index(drop=True)
        if name not in arrays:
            cells = zip(column.tolist(), column.isna().tolist(), strict=True)
            arrays[name] = objects_to_arrow([None if missing else cell for cell, missing in cells])
    described = pd.DataFrame(typed)
    described.attrs = attrs
    return pa.table(arrays, metadata=pa.Schema.from_pandas(described, False).metadata)


def _storable(column: Any) -> Any:
    dtype = column.dtype
    if isinstance(dtype, pd.SparseDtype):
        return column.sparse.to_dense()
    if isinstance(dtype, pd.CategoricalDtype) and isinstance(dtype.categories, pd.IntervalIndex):
        return column.cat.rename_categories(str)  # The bins of `cut`, under the names they show.
    if dtype == np.longdouble and (narrow := column.astype("f8")).astype(dtype).equals(column):
        return narrow
    return column
