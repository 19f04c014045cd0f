"""Findings and scores replace an earlier file of their own kind, and no other."""

import subprocess
from pathlib import Path

import polars as pl
import pytest
from browsing import farout_command

import farout
from farout.tables.writing.composed import write_table

SUFFIXES = ["csv", "tsv", "csv.gz", "jsonl", "parquet", "arrow", "arrows", "xlsx"]
SCAN = "scan parcels.csv --method iqr --keep depot --findings"


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_findings_replace_only_earlier_findings(run, suffix):
    path = Path(f"out.{suffix}")
    write_table(pl.DataFrame({"row": [1], "mine": [2]}), path)
    mine = path.read_bytes()
    assert "--overwrite" in run(f"{SCAN} {path}", 2).stderr
    assert path.read_bytes() == mine
    run(f"{SCAN} {path} --overwrite --k 1e9")
    run(f"{SCAN} {path}")
    run(f"{SCAN} {path}")


def test_findings_to_which_someone_added_a_column_are_not_replaced(run):
    run(f"{SCAN} out.csv")
    pl.read_csv("out.csv").with_columns(comment=pl.lit("asked")).write_csv("out.csv")
    assert '"comment"' in run(f"{SCAN} out.csv", 2).stderr


def test_scores_replace_only_earlier_scores(run):
    farout.fit("parcels.csv", "iqr").save("model")
    Path("mine.csv").write_text("a,b\n1,2\n")
    run("score parcels.csv --model model -o mine.csv", 2)
    assert Path("mine.csv").read_text() == "a,b\n1,2\n"
    run("score parcels.csv --model model -o mine.csv --overwrite --keep depot")
    run("score parcels.csv --model model -o mine.csv")


def test_the_file_on_standard_input_is_never_replaced(folder):
    before = Path("parcels.csv").read_bytes()
    command = farout_command("scan", "-", "--findings", "parcels.csv", "--overwrite")
    with Path("parcels.csv").open() as file:
        done = subprocess.run(command, stdin=file, capture_output=True, text=True)
    assert done.returncode == 2 and "is an input" in done.stderr
    assert Path("parcels.csv").read_bytes() == before
