"""The state file: its format, and runs that fail, are killed or meet."""

import shutil
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import polars as pl
import pytest
from shop import in_cents, kinds, night, orders, with_cell

import farout
from farout.watching import state as stored
from farout.watching.run import watching

GOLDEN = Path(__file__).parent / "format-1.state"
"""Made by `write_golden.py`, and never changed once released."""
KILLED = """
import os, sqlite3, sys
file = sqlite3.connect(sys.argv[1], isolation_level=None)
file.execute("PRAGMA cache_size = 1")
file.execute("BEGIN IMMEDIATE")
file.execute("UPDATE stored SET content = zeroblob(100000)")
os._exit(9)
"""


def test_a_state_of_format_1_goes_on_where_it_was(tmp_path):
    state = shutil.copy(GOLDEN, tmp_path / "state")
    history = farout.history(state)
    assert [run["new"] for run in history.runs] == [len(orders(d)) for d in (range(8), [8], [9])]
    assert [(each.column, each.kind) for each in history.shifts] == [("price", "rescaled")]
    assert history.pending.findings.select("key", "value").rows() == [("8005", 5000)]
    table = pl.concat([with_cell(orders(range(8)), 3, "weight", 0.5), in_cents(orders([10]))])
    result = farout.watch(table, state, now=night(10))
    assert (result.rows, kinds(result)) == (1 + len(orders([10])), [])
    assert result.findings.select("key", "value").rows() == [("3", 0.5)]
    assert str(orders([0])["weight"][3]) in result.findings["reason"][0]


def test_a_run_that_could_not_report_has_told_no_one(state):
    broken = in_cents(orders([42]))
    with pytest.raises(BrokenPipeError), watching(broken, state):
        raise BrokenPipeError
    assert kinds(farout.watch(broken, state)) == [("price", "rescaled")]


def test_a_kill_in_the_middle_of_writing_loses_nothing(state, learned):
    subprocess.run([sys.executable, "-S", "-c", KILLED, state])
    assert state.read_bytes() != learned.read_bytes()
    assert len(farout.history(state).runs) == 1
    assert farout.watch(orders(range(43)), state).rows == len(orders([42]))


def test_of_two_runs_at_once_just_one_has_the_new_rows(state):
    with ThreadPoolExecutor(2) as pool:
        rows = pool.map(lambda _: farout.watch(orders([42]), state).rows, range(2))
    assert sorted(rows) == [0, len(orders([42]))]


def test_a_run_does_not_wait_for_ever(state, monkeypatch):
    monkeypatch.setattr(stored, "PATIENCE_SECONDS", 0.01)
    with stored.changing(state), pytest.raises(farout.OutputError, match="Another run"):
        farout.watch(orders([42]), state)


@pytest.mark.parametrize(
    ("sql", "words"),
    [
        ("PRAGMA user_version = 2", "newer farout"),
        ("PRAGMA application_id = 0", "not a watch state"),
        ("UPDATE stored SET content = x'00' WHERE name = 'batches'", "damaged"),
        ("DELETE FROM stored WHERE name = 'model'", "damaged"),
    ],
)
def test_a_file_that_cannot_be_used_is_left_alone(state, sql, words):
    with closing(sqlite3.connect(state)) as file, file:
        file.execute(sql)
    before = state.read_bytes()
    with pytest.raises(farout.FormatError, match=words):
        farout.watch(orders([42]), state)
    assert state.read_bytes() == before


def test_a_table_named_as_the_state_is_left_alone(tmp_path):
    orders([0]).write_csv(path := tmp_path / "orders.csv")
    before = path.read_bytes()
    with pytest.raises(farout.FormatError, match="not a watch state"):
        farout.watch(orders([1]), path)
    assert path.read_bytes() == before


def test_only_the_first_run_says_what_a_row_is(check):
    with pytest.raises(farout.OptionError, match="another --key"):
        check(orders([42]), 42, key="order_id")


def test_a_state_is_not_made_among_the_parts_of_its_table(tmp_path):
    orders([0]).write_csv(tmp_path / "orders.csv")
    with pytest.raises(farout.OptionError, match="another folder"):
        farout.watch(tmp_path, tmp_path / "state")
    assert not (tmp_path / "state").exists()
