"""Delta tables, whose log says which of their files and rows are live."""

from importlib.util import find_spec
from pathlib import Path

import polars as pl

from farout.errors import InputError, MissingExtraError, first_line


def copy_delta(location: str, to: Path) -> None:
    """The latest version as one Parquet file, with the rows that were added first at the top."""
    if not find_spec("deltalake"):
        raise MissingExtraError(f"Reading the Delta table {location}", "delta")
    from deltalake import DeltaTable
    from deltalake.exceptions import DeltaError

    try:
        table = DeltaTable(location)
        pl.scan_delta(table).sink_parquet(to, compression="lz4")
        files = pl.DataFrame(table.get_add_actions())
    except (DeltaError, OSError, ValueError, pl.exceptions.PolarsError) as error:
        reason = first_line(error)
        raise InputError(f"Cannot read {location} as a Delta table: {reason}.") from None
    rows, counts = pl.scan_parquet(to, glob=False), files["num_records"]
    # The files come newest first. With deletion vectors, their counts do not say where each ends.
    if (
        len(counts) > 1
        and not counts.has_nulls()
        and counts.sum() == rows.select(pl.len()).collect().item()
    ):
        runs = files.select(
            "modification_time", "path", start=counts.cum_sum() - counts, count=counts
        )
        oldest_first = runs.sort("modification_time", "path").select("start", "count").rows()
        ordered = pl.concat([rows.slice(*run) for run in oldest_first])
        ordered.sink_parquet(draft := to.with_suffix(".ordered"), compression="lz4")
        draft.replace(to)
