"""Time and memory at ten times the rows, and start-up: python -m benchmarks.growth"""

import os
import sys
import tempfile
from pathlib import Path

from benchmarks.speed import FAROUT
from benchmarks.timing import Command, once, print_header, print_row, race, seconds
from farout.catalogue import METHODS

ROWS = 100_000
JOB = """
import sys, time, farout
from benchmarks.tables import generated
work = lambda table: {call}
work(generated(50_000, 10))
table = generated(int(sys.argv[1]), 10)
started = time.perf_counter()
work(table)
print(time.perf_counter() - started)
"""
CALLS = {
    **{name: f"farout.scan(table, {name!r}).flagged" for name in METHODS},
    "optimal bins, one column of ten times the rows": (
        "farout.smooth(table.unpivot()['value'], binning='optimal').data"
    ),
}


def main():
    print_header("work, 10 columns", f"{ROWS:,} rows", "peak MB", f"{10 * ROWS:,} rows", "peak MB")
    for name, call in CALLS.items():
        script = JOB.format(call=call)
        costs = [once(Command(sys.executable, "-c", script, rows)) for rows in (ROWS, 10 * ROWS)]
        print_row(
            name, *(f for c in costs for f in (seconds(float(c.answer)), f"{c.megabytes:,.0f}"))
        )
    print()
    print_header("start-up, whole process", "time")
    print_row("`farout --help`", seconds(race(Command(FAROUT, "--help"))[0].seconds))
    example = Path(__file__).parent.parent / "examples" / "parcels.csv"
    for method in ("auto", "iforest", "knn"):
        with tempfile.TemporaryDirectory() as os.environ["NUMBA_CACHE_DIR"]:
            first = once(Command(FAROUT, "scan", example, "--method", method))
        print_row(f"the first `{method}` scan, with nothing compiled", seconds(first.seconds))


if __name__ == "__main__":
    main()
