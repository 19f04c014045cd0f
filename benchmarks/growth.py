"""More rows, more columns and less CPU: python -m benchmarks.growth [WORK]"""

import datetime as dt
import os
import subprocess
import sys
import tempfile
import time

import numpy as np
import polars as pl

import farout
from benchmarks.files import CLIP, IQR
from benchmarks.speed import FAROUT
from benchmarks.tables import generated
from benchmarks.timing import Command, once, print_header, print_row, race, run_chosen, seconds
from farout.catalogue import METHODS
from farout.threads import thread_count

ROWS = 100_000
FIRST = ("auto", "iforest", "knn", "lof", "kmeans")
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
import resource, time, farout
from benchmarks.tables import daily
table = daily(5_000, 50)
farout.scan(table)
waits, started = resource.getrusage(resource.RUSAGE_SELF).ru_nvcsw, time.perf_counter()
flagged = farout.scan(table).flagged
waits = resource.getrusage(resource.RUSAGE_SELF).ru_nvcsw - waits
print(time.perf_counter() - started, waits, *flagged.nonzero()[0])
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
    alone, waits, *expected = once(job).answer.split()
    spin = [sys.executable, "-c", "while True: pass"]
    spinning = [subprocess.Popen(spin) for _ in range(round((8 * cores - 1) * scale))]
    try:
        beside, _, *found = once(job).answer.split()
    finally:
        for other in spinning:
            other.kill()
            other.wait()
    assert found == expected
    others = f"beside {len(spinning)}"
    print_header("default scan", "waits", "alone", others, "slower by", "by a fair share")
    times = float(alone), float(beside)
    ratios = times[1] / times[0], max((1 + len(spinning)) / cores, 1)
    print_row("5,000 days x 50", waits, *map(seconds, times), *(f"{r:.1f}x" for r in ratios))


def start(folder, _):
    print_header("start-up, whole process", "time", "CPU time")
    (usage,) = race(Command(FAROUT, "--help"))
    print_row("`farout --help`", seconds(usage.seconds), seconds(usage.cpu))
    generated(3_000, 8).write_csv(table := folder / "table.csv")
    jobs = {f"`{name}` scan": ("scan", table, "--method", name) for name in FIRST}
    for name, words in {**jobs, "`fit`": ("fit", table, "-o", folder / "model")}.items():
        with tempfile.TemporaryDirectory() as os.environ["NUMBA_CACHE_DIR"]:
            first = once(Command(FAROUT, *words))
        name = f"the first {name} of 3,000 x 8, with nothing compiled"
        print_row(name, seconds(first.seconds), seconds(first.cpu))


def _events(rows, _):
    """Readings by the minute, with a spike or a stuck stretch in every 500."""
    table, rng = generated(rows, 4), np.random.default_rng(1)
    level = 20 + np.sin(np.arange(rows) / 229) + rng.normal(0, 0.05, rows)
    level[100::1000] += 9
    for first in range(600, rows, 1000):
        level[first : first + 40] = level[first]
    minutes = np.datetime64("2024-01-01", "ms") + np.arange(rows) * np.timedelta64(1, "m")
    table = table.with_columns(time=minutes, level=level.round(3))
    return lambda: farout.scan(table).events


def _running_totals(rows, _):
    counts = np.random.default_rng(0).poisson(20, (rows // 100, 100)).cumsum(axis=1)
    counts[::10, 50] //= 10
    days = np.tile(np.datetime64("2024-01-01") + np.arange(100), len(counts))
    places = [f"place {at // 100}" for at in range(counts.size)]
    table = pl.DataFrame({"place": places, "day": days, "total": counts.ravel()})
    return lambda: farout.scan(table).events


def _periods(rows, _):
    """A row for each place and a column for each year."""
    rng, places = np.random.default_rng(0), rows // 40
    cells = rng.lognormal(6, 1, (places, 1)) * np.exp(rng.normal(0, 0.02, (places, 40)).cumsum(1))
    cells[::25, 17] *= 10
    table = pl.DataFrame(cells.round(1), [str(year) for year in range(1980, 2020)], orient="row")
    table = table.insert_column(0, pl.Series("place", [f"place {at}" for at in range(places)]))
    return lambda: farout.scan(table).events


def _queue(rows, _):
    result = farout.scan(generated(rows, 10), "iforest")

    def answer():
        queue = result.queue()
        for _ in range(4):
            for row in queue.next(5):
                queue.answer(row, row % 3 == 0)

    return answer


def _watch(rows, folder):
    """Sixty days of history, then one more."""
    days = np.datetime64("2024-01-01") + np.arange(rows) * 61 // rows
    table = generated(rows).with_columns(id=np.arange(rows), day=days)
    history, state = table.filter(pl.col("day") < days[-1]), folder / "state"

    def nights():
        state.unlink(missing_ok=True)
        for day, given in ((1, history), (2, table)):
            farout.watch(given, state, key="id", now=dt.datetime(2024, 3, day, 6))

    return nights


def features(folder, scale):
    """In CPU time, which a busy machine affects less."""
    sizes = int(20_000 * scale), int(200_000 * scale)
    print_header("work", *(f"size {size:,}" for size in sizes), "growth")
    for name, job in FEATURES.items():
        job(sizes[0] // 4, folder)()
        costs = []
        for work in (job(size, folder) for size in sizes):
            started = time.process_time()
            work()
            costs.append(time.process_time() - started)
        print_row(name, *map(seconds, costs), f"{costs[1] / costs[0]:.1f}x")


FEATURES = {
    "events in time, rows": _events,
    "running totals, rows": _running_totals,
    "a column for each year, cells": _periods,
    "twenty answers to the queue, rows": _queue,
    "two nights of watch, rows": _watch,
}

if __name__ == "__main__":
    works = {"rows": more_rows, "wide": wide, "features": features, "busy": busy, "start": start}
    run_chosen(works, __doc__)
