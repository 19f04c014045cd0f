"""PostgreSQL, on a server that this starts: python -m benchmarks.databases [scan|update]"""

import time
from contextlib import contextmanager
from pathlib import Path
from runpy import run_path

import pandas as pd
import polars as pl
from adbc_driver_postgresql import dbapi
from polars.testing import assert_frame_equal
from sqlalchemy import create_engine

import farout
from benchmarks.tables import generated
from benchmarks.timing import (
    print_header,
    print_race,
    print_race_header,
    print_row,
    race,
    run_chosen,
    seconds,
)

SERVERS = run_path(str(Path(__file__).parent.parent / "tests" / "servers.py"))
ROWS, COLUMNS = 2_000_000, 10


@contextmanager
def served(rows):
    """The URL of a database whose one table is this frame: a key and nine measures."""
    frame = generated(rows, COLUMNS - 1, 0).with_row_index("id").cast({"id": pl.Int64})
    with SERVERS["postgresql"]() as server:
        url = f"{server}/postgres"
        with dbapi.connect(url, autocommit=True) as connection, connection.cursor() as cursor:
            cursor.adbc_ingest("readings", frame.to_arrow())
            cursor.execute("ALTER TABLE readings ADD PRIMARY KEY (id)")
            cursor.execute("VACUUM ANALYZE readings")
        yield url, frame


def scan(folder, scale):
    with served(int(ROWS * scale)) as (url, frame):
        engine = create_engine(url)
        ours, peer = race(
            lambda: farout.scan(url).findings,
            lambda: len(pd.read_sql("SELECT * FROM readings", engine)),
        )
        engine.dispose()
    assert peer.answer == frame.height
    assert_frame_equal(ours.answer, farout.scan(frame).findings)
    print_race_header()
    print_race(f"default scan of {frame.height:,} x {COLUMNS}, against pandas.read_sql", ours, peer)


def update(folder, scale):
    print_header("treatment", "rows", "update", "undo")
    with served(int(ROWS * scale / 10)) as (url, frame):
        for treat in ("clip", "drop"):
            cleaning = farout.scan(url, "iqr").clean(treat)
            started = time.perf_counter()
            done = cleaning.update(folder / treat)
            between = time.perf_counter()
            farout.undo(url, log=done.log)
            times = between - started, time.perf_counter() - between
            assert_frame_equal(farout.scan(url, "iqr").table.source.parts[0].read(), frame)
            print_row(treat, f"{done.rows:,}", *map(seconds, times))


if __name__ == "__main__":
    run_chosen({"scan": scan, "update": update}, __doc__)
