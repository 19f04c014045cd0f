"""More rows, more columns and less CPU: python -m benchmarks.growth [rows|wide|busy|start]"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.files import CLIP, IQR
from benchmarks.speed import FAROUT
from benchmarks.timing import Command, once, print_header, print_row, race, run_chosen, seconds
from farout.catalogue import METHODS
from farout.threads import thread_count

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


BUSY_JOB = """
import time, farout
from benchmarks.tables import generated
table = generated(5_000, 50)
farout.scan(table)
started = time.perf_counter()
flagged = farout.scan(table).flagged
print(time.perf_counter() - started, *flagged.nonzero()[0])
"""


def more_rows(_, scale):
    sizes = int(ROWS * scale), int(10 * ROWS * scale)
    print_header("work, 10 columns", *(f for rows in sizes for f in (f"{rows:,} rows", "peak MB")))
    for name, call in CALLS.items():
        script = JOB.format(call=call)
        costs = [once(Command(sys.executable, "-c", script, rows)) for rows in sizes]
        print_row(
            name, *(f for c in costs for f in (seconds(float(c.answer)), f"{c.megabytes:,.0f}"))
        )


def wide(folder, scale):
    """Against Polars reading, clipping and writing."""
    widths = int(1_000 * scale), int(10_000 * scale)
    print_header("200 rows", *(f"{w:,} columns" for w in widths), "growth", "Polars, the wider")
    for suffix in ("csv", "parquet"):
        source, ours, theirs = (folder / f"{stem}.{suffix}" for stem in ("in", "ours", "theirs"))
        scans, cleans = [], []
        for width in widths:
            table = pl.DataFrame(np.random.default_rng(0).normal(size=(200, width)))
            getattr(table, f"write_{suffix}")(source)
            scans.append(once(Command(FAROUT, "scan", source, *IQR)).seconds)
            words = FAROUT, "clean", source, *IQR, "--treat", "clip", "-o", ours
            cleans.append(once(Command(*words, fresh=ours)).seconds)
        peer = seconds(once(Command(sys.executable, "-c", CLIP, source, theirs)).seconds)
        assert np.allclose(*map(getattr(pl, f"read_{suffix}"), (ours, theirs)), rtol=1e-12)
        for name, (few, many), last in (("scan", scans, ""), ("clean", cleans, peer)):
            print_row(f"{name}, {suffix}", seconds(few), seconds(many), f"{many / few:.1f}x", last)


def busy(_, scale):
    """A scan beside processes that spin, with BLAS left to its own default."""
    for name in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"):
        os.environ.pop(name, None)
    job, cores = Command(sys.executable, "-c", BUSY_JOB), thread_count()
    alone, *expected = once(job).answer.split()
    spin = [sys.executable, "-c", "while True: pass"]
    others = [subprocess.Popen(spin) for _ in range(round(4 * cores * scale))]
    try:
        beside, *found = once(job).answer.split()
    finally:
        for other in others:
            other.kill()
            other.wait()
    assert found == expected
    print_header("default scan", "alone", f"beside {len(others)}", "slower by", "by a fair share")
    ratios = float(beside) / float(alone), 1 + len(others) / cores
    print_row(
        "5,000 x 50", *(seconds(float(t)) for t in (alone, beside)), *(f"{r:.1f}x" for r in ratios)
    )


def start(*_):
    print_header("start-up, whole process", "time")
    print_row("`farout --help`", seconds(race(Command(FAROUT, "--help"))[0].seconds))
    example = Path(__file__).parent.parent / "examples" / "parcels.csv"
    for method in ("auto", "iforest", "knn"):
        with tempfile.TemporaryDirectory() as os.environ["NUMBA_CACHE_DIR"]:
            first = once(Command(FAROUT, "scan", example, "--method", method))
        print_row(f"the first `{method}` scan, with nothing compiled", seconds(first.seconds))


if __name__ == "__main__":
    run_chosen({"rows": more_rows, "wide": wide, "busy": busy, "start": start}, __doc__)
