"""The working of a column method, laid out for a student to follow."""

import numpy as np

from farout.errors import OptionError
from farout.methods.columns.method import ColumnMethod
from farout.methods.columns.working import shown
from farout.methods.protocol import Method
from farout.text import counted, printable
from farout.view import View

# Columns and groups worked through; the rest are only counted.
MOST_WORKED = 24


def require_steps(method: Method) -> ColumnMethod:
    if not isinstance(method, ColumnMethod):
        raise OptionError(
            f"The {method.name} method has no working to do by hand. Steps are shown for iqr, "
            "adjusted-iqr, zscore, chebyshev, mad and esd: try --method iqr."
        )
    return method


def steps(result: View) -> str:
    method = require_steps(result.method)
    if result.by_model or result.rules or not result.data.held:
        raise OptionError("Steps are shown for a table in memory, without rules or a model.")
    whole, limits = result.data.draw(result.rows), result.limit_table
    blocks = []
    for entry in limits.head(MOST_WORKED).iter_rows(named=True):
        name, group = entry.pop("column"), entry.pop("group")
        values = whole.column(whole.layout.find(name))
        if result.data.groups is not None:
            values = values[whole.groups == result.data.groups.index(group)]
        values = np.sort(values[np.isfinite(values)])
        lines = [
            ("Sorted", shown(values)),
            *method.working(values, entry),
            ("Outliers", shown(values[(values < entry["low"]) | (values > entry["high"])])),
        ]
        title = f"{name}{'' if group is None else f' in {group}'}: {counted(len(values), 'value')}"
        blocks.append(
            "\n".join([printable(title), *(f"  {label:<12}{text}" for label, text in lines)])
        )
    if limits.height > MOST_WORKED:
        blocks.append(f"And {limits.height - MOST_WORKED:,} more; choose some with --columns.")
    return "\n\n".join(blocks)
