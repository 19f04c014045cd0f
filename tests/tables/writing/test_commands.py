import subprocess
import sys
from pathlib import Path

import click
import polars as pl
import pytest
from click.testing import CliRunner

from farout.cli import main
from farout.tables.files.options import Reading

PARCELS = Path(__file__).parents[3] / "examples" / "parcels.csv"
ROWS = "".join(f"Köln {row};1.0{row:02},50 €\r\n" for row in range(20))
TEXT = f"Umsatz\r\n\r\nOrt;Betrag\r\n{ROWS}Ulm;99.999,00 €".encode("cp1252")


def run(*words, input=None):
    return CliRunner().invoke(main, list(map(str, words)), input)


@pytest.mark.parametrize("treatment", ["clip", "blank", "drop", "flag"])
def test_a_table_from_a_pipe_is_cleaned_and_undone(tmp_path, treatment):
    out, back = tmp_path / "out.csv", tmp_path / "back.csv"
    cleaning = run("clean", "-", "-o", out, "--method", "iqr", "--treat", treatment, input=TEXT)
    assert cleaning.exit_code == 0, cleaning.output
    assert out.read_bytes() != TEXT
    assert run("undo", out, "-o", back).exit_code == 0
    assert back.read_bytes() == TEXT


def test_undoing_an_edited_file_is_one_message_and_status_2(tmp_path):
    out = tmp_path / "out.csv"
    run("clean", "-", "-o", out, "--method", "iqr", "--treat", "drop", input=TEXT)
    out.write_bytes(out.read_bytes() + b"\r\n")
    refusal = run("undo", out, "-o", tmp_path / "back.csv")
    assert refusal.exit_code == 2
    assert refusal.stderr.count("\n") == 1
    assert "edited after" in refusal.stderr


def test_sigterm_leaves_nothing_behind(tmp_path):
    (tmp_path / "in.csv").write_bytes(TEXT)
    script = (
        "import os, signal; from farout.cli import main\n"
        "from farout.tables.writing import treated\n"
        "treated.publish = lambda *_: os.kill(os.getpid(), signal.SIGTERM); main()"
    )
    words = ["clean", "in.csv", "-o", "out.csv", "--method", "iqr", "--treat", "clip"]
    assert subprocess.run([sys.executable, "-c", script, *words], cwd=tmp_path).returncode == 143
    assert [path.name for path in tmp_path.iterdir()] == ["in.csv"]


def test_click_is_told_not_to_expand_a_quoted_glob_on_windows(monkeypatch):
    monkeypatch.setattr(click.Group, "main", lambda self, **options: options)
    assert main.main() == {"windows_expand_args": False}


def test_overwrite_replaces_an_unrelated_file(tmp_path):
    (out := tmp_path / "out.csv").write_text("mine")
    words = ("smooth", "-", "-o", out)
    assert (run(*words, input=TEXT).exit_code, out.read_text()) == (2, "mine")
    assert run(*words, "--overwrite", input=TEXT).exit_code == 0


@pytest.mark.parametrize("ending", ["csv", "jsonl", "parquet", "xlsx"])
@pytest.mark.parametrize("treatment", ["correct", "flag"])
def test_cleaning_a_cleaned_file_changes_nothing(tmp_path, ending, treatment):
    once, twice = tmp_path / f"once.{ending}", tmp_path / f"twice.{ending}"
    first = run("clean", PARCELS, "-o", once, "--treat", treatment)
    second = run("clean", once, "-o", twice, "--treat", treatment)
    assert "Nothing changed" not in first.output
    assert "Nothing changed" in second.output, second.output


@pytest.mark.parametrize("decimal", ".,")
def test_new_numbers_do_not_make_a_semicolon_file_ambiguous(tmp_path, treat, read_path, decimal):
    (tmp_path / "in.csv").write_text("s;x\na;1\nb;2\nc;3\nd;4\n")
    new, reading = pl.Series([12.375, 12.375, 12.375, 40.0]), Reading(decimal=decimal)
    out = treat(
        tmp_path / "in.csv",
        tmp_path / "out.csv",
        {"x": new},
        added={"score": [3.125] * 4},
        reading=reading,
    ).path
    assert read_path(out).columns == {"s": list("abcd"), "x": new.to_list(), "score": [3.125] * 4}


def test_subtotals_that_a_treatment_made_stale_are_not_corrected(tmp_path):
    lines = ["shop,sales"]
    for region in range(4):
        sales = [1000.25 + row + 9000 * (row == 3 == region) for row in range(10)]
        lines += [*(f"s{row},{x}" for row, x in enumerate(sales)), f"Subtotal,{sum(sales)}"]
    once = tmp_path / "once.csv"
    run("clean", "-", "-o", once, "--treat", "median", input="\n".join(lines))
    assert "10003.25" not in once.read_text()
    assert "Nothing changed" in run("clean", once, "--dry-run", "--treat", "correct").output
