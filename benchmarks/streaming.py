"""Folders of Parquet parts, larger than memory: python -m benchmarks.streaming [iqr|commands]"""

import shutil
import sys

from benchmarks.speed import FAROUT
from benchmarks.tables import generated
from benchmarks.timing import (
    Command,
    once,
    print_header,
    print_race,
    print_race_header,
    print_row,
    race,
    run_chosen,
    seconds,
)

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


def filled(folder, parts):
    folder.mkdir(exist_ok=True)
    for seed in range(len(list(folder.iterdir())), round(parts)):
        generated(PART_ROWS, 10, seed).write_parquet(folder / f"part-{seed}.parquet")
    return folder


def iqr(scratch, scale):
    """The fences, and a count of the rows outside them."""
    folder = filled(scratch / "parts", 50 * scale)
    scripts = [f"folder = {str(folder)!r}\n{script}" for script in COUNTING.values()]
    ours, *peers = race(*(Command(sys.executable, "-c", script) for script in scripts))
    print_race_header()
    for name, peer in zip(list(COUNTING)[1:], peers, strict=True):
        assert ours.answer == peer.answer
        print_race(f"{50 * scale:.0f}M x 10, against {name}", ours, peer)


def commands(scratch, scale):
    print_header("rows x 10", "work", "time", "peak MB")
    for parts in (5 * scale, 50 * scale):
        folder, out = filled(scratch / "parts", parts), scratch / "out"
        for method, treat in (("iqr", "clip"), ("auto", "correct")):
            for verb, more in (("scan", []), ("clean", ["--treat", treat, "-o", out])):
                cost = once(Command(FAROUT, verb, folder, "--method", method, *more))
                shutil.rmtree(out, ignore_errors=True)
                name = f"farout {verb} --method {method}"
                print_row(f"{parts:.0f}M", name, seconds(cost.seconds), f"{cost.megabytes:,.0f}")


if __name__ == "__main__":
    run_chosen({"iqr": iqr, "commands": commands}, __doc__)
