"""Python objects as an Arrow column, with a type only if that type changes none of them."""

from contextlib import suppress
from datetime import datetime, time
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa

from farout.tables.columnar.types import as_mixed, to_arrow

REFUSALS = (pa.ArrowException, OverflowError, TypeError, ValueError)


def objects_to_arrow(cells: list[Any]) -> Any:
    """None is missing. Arrow's own guess would round, fill in keys and move times to one zone."""
    cells = [cell.item() if isinstance(cell, np.number | np.bool_) else cell for cell in cells]
    filled = [cell for cell in cells if cell is not None]
    kinds = set(map(type, filled))
    timed = [cell for cell in filled if isinstance(cell, datetime | time)]
    alike = len(kinds) <= 1 or kinds in ({int, float}, {int, Decimal})
    if alike and len({str(cell.tzinfo) for cell in timed}) <= 1:
        with suppress(*REFUSALS):
            column = pa.array(cells, _nanoseconds(timed))
            if kinds <= {str, bytes, float, bool, int} or column.to_pylist() == _listed(cells):
                return pa.chunked_array([column])
    return to_arrow(as_mixed(cells))


def _nanoseconds(times: list[Any]) -> Any:
    """The type for pandas' timestamps, if any is finer than Python's."""
    finer = any(getattr(each, "nanosecond", 0) for each in times)
    return pa.timestamp("ns", times[0].tzinfo) if finer else None


def _listed(cell: Any) -> Any:
    if isinstance(cell, np.ndarray):
        cell = cell.tolist()
    if isinstance(cell, dict):
        return {key: _listed(value) for key, value in cell.items()}
    return list(map(_listed, cell)) if isinstance(cell, list | tuple) else cell
