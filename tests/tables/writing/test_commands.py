import pytest
from click.testing import CliRunner

from farout.cli import main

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
