"""`scan`: fit a method to a table, and judge the same table."""

from typing import Any

from farout.methods.protocol import Method
from farout.methods.time.deriving import Time
from farout.preparing import prepare
from farout.result import Result
from farout.rules.reading import RulesLike
from farout.tables.layout import Names
from farout.treatment.decisions import DecisionsLike


def scan(
    table: Any,
    method: Method | str = "auto",
    *,
    columns: Names = None,
    ignore: Names = None,
    by: Names = None,
    rules: RulesLike = None,
    decisions: DecisionsLike = None,
    keep: Names = None,
    time: Time = None,
    series: Names = None,
    client: Any = None,
    **options: Any,
) -> Result:
    """Find the outliers in a table. The table is never changed.

    Args:
        table: A path, a list, a NumPy array, or a pandas, Polars, Arrow or Dask table.
        method: A name such as "iqr", or a method such as `farout.IQR(k=3)`.
        columns: Use only these; a column of numbers named here is a measure.
        ignore: Leave these out.
        by: Judge each group of rows with equal values in these columns on its own.
        rules: A TOML file of standing knowledge about the table, or the same as a dictionary.
        decisions: An expert's decisions, or their file. A value that was kept is not raised again.
        keep: Copy these columns into the findings.
        time: The column that orders the rows, or a year, month and day. It is sought if left out,
            and False turns time off.
        series: The columns that name each series. They too are sought if left out.
        client: A Dask client or a scheduler's address, to spread the work over a cluster.
        options: The named method's options, such as `k`, and how to read a file, such as `sheet`.
    """
    prepared = prepare(
        table,
        method,
        columns=columns,
        ignore=ignore,
        by=by,
        rules=rules,
        keep=keep,
        time=time,
        series=series,
        client=client,
        **options,
    )
    return Result(prepared, prepared.fit_to_scan(), decisions)
