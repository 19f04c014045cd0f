"""Folders of Parquet parts, larger than the memory used: python -m benchmarks.streaming"""

import shutil
import sys
import tempfile
from pathlib import Path

from benchmarks.speed import FAROUT
from benchmarks.tables import generated
from benchmarks.timing import Command, once, print_header, print_row, race, seconds

PART_ROWS = 1_000_000
COUNTING = {
    "farout": """
import farout
print(farout.scan(folder, "iqr", quartiles="inclusive").flagged.sum())
""",
    "DuckDB": """
import duckdb
parts = f"read_parquet('{folder}/*.parquet')"
duckdb.sql("set enable_progress_bar = false")
pairs = duckdb.sql(f"select quantile_cont(columns(*), [0.25, 0.75]) from {parts}").fetchall()[0]
outside = " or ".join(
    f"x{at} not between {q1 - 1.5 * (q3 - q1)}::double and {q3 + 1.5 * (q3 - q1)}::double"
    for at, (q1, q3) in enumerate(pairs)
)
print(duckdb.sql(f"select count(*) from {parts} where {outside}").fetchall()[0][0])
""",
    "Polars, streaming": """
import polars as pl
parts = pl.scan_parquet(f"{folder}/*.parquet")
pairs = parts.select(pl.all().quantile([0.25, 0.75], "linear")).collect(engine="streaming").row(0)
outside = pl.any_horizontal(
    ~pl.nth(at).is_between(q1 - 1.5 * (q3 - q1), q3 + 1.5 * (q3 - q1))
    for at, (q1, q3) in enumerate(pairs)
)
print(parts.select(outside.sum()).collect(engine="streaming").item())
""",
}


def main():
    with tempfile.TemporaryDirectory() as scratch:
        folder, out = Path(scratch) / "parts", Path(scratch) / "out"
        folder.mkdir()
        print_header("rows x 10", "work", "time", "peak MB")
        for parts in (5, 50):
            for seed in range(len(list(folder.iterdir())), parts):
                generated(PART_ROWS, 10, seed).write_parquet(folder / f"part-{seed}.parquet")
            scripts = [f"folder = {str(folder)!r}\n{script}" for script in COUNTING.values()]
            costs = race(*(Command(sys.executable, "-c", script) for script in scripts))
            assert len({cost.answer for cost in costs}) == 1
            rows = [
                (f"fences and count: {name}", cost)
                for name, cost in zip(COUNTING, costs, strict=True)
            ]
            for method, treat in (("iqr", "clip"), ("auto", "correct")):
                for verb, more in (("scan", []), ("clean", ["--treat", treat, "-o", out])):
                    cost = once(Command(FAROUT, verb, folder, "--method", method, *more))
                    rows.append((f"farout {verb} --method {method}", cost))
                    shutil.rmtree(out, ignore_errors=True)
            for name, cost in rows:
                print_row(f"{parts}M", name, seconds(cost.seconds), f"{cost.megabytes:,.0f}")


if __name__ == "__main__":
    main()
