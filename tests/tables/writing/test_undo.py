import json
from pathlib import Path

import polars as pl
import pytest

from farout.errors import FormatError, InputError, OptionError, OutputError
from farout.tables.writing.undo import undo

GOLDEN = Path(__file__).parent / "format1"
TEXT = "id,x\na,1.5\nb,200.5\n"


@pytest.fixture
def written(tmp_path, treat):
    (tmp_path / "in.csv").write_text(TEXT)
    return treat(tmp_path / "in.csv", tmp_path / "out.csv", {"x": {1: 2.5}})


def test_a_text_log_of_format_1_is_still_undone(tmp_path):
    original = "Ort;Betrag\r\nKöln;1.234,50 €\r\nBonn;9.999,00 €\r\nUlm;7,25 €\r\n".encode("cp1252")
    assert undo(GOLDEN / "text.csv", tmp_path / "back.csv").read_bytes() == original


def test_a_values_log_of_format_1_is_still_undone(tmp_path):
    restored = pl.read_parquet(undo(GOLDEN / "values.csv", tmp_path / "back.parquet"))
    assert restored.schema == {"n": pl.Int16, "tags": pl.List(pl.String)}
    assert restored.rows() == [(1, ["a"]), (200, []), (None, None)]


def test_an_edited_file_is_refused(tmp_path, written):
    written.path.write_text(written.path.read_text().replace("a,", "z,"))
    with pytest.raises(InputError, match="edited after"):
        undo(written.path, tmp_path / "back.csv")
    assert not (tmp_path / "back.csv").exists()


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda log: log[:-80], "cut short"),
        (lambda log: log.replace(b"200.5", b"300.5"), "edited"),
        (lambda log: log.replace(b'"format":2', b'"format":3'), "newer farout"),
        (lambda log: log.replace(b'{"out.csv"', b'{"../out.csv"'), "not a farout change log"),
        (lambda log: b"", "not a farout change log"),
        (lambda log: b"\xff\x00", "not a farout change log"),
        (lambda log: json.dumps([1]).encode(), "not a farout change log"),
    ],
)
def test_a_damaged_or_newer_log_is_refused(tmp_path, written, damage, message):
    written.log.write_bytes(damage(written.log.read_bytes()))
    with pytest.raises(FormatError, match=message):
        undo(written.path, tmp_path / "back.csv")


def test_a_file_and_its_log_may_be_moved_apart(tmp_path, written):
    moved = written.path.rename(tmp_path / "renamed.csv")
    with pytest.raises(InputError, match="No change log"):
        undo(moved, tmp_path / "back.csv")
    assert undo(moved, tmp_path / "back.csv", log=written.log).read_text() == TEXT


def test_undoing_writes_over_neither_the_file_nor_its_log(written):
    for place in (written.path, written.log):
        with pytest.raises(OutputError, match="never writes over"):
            undo(written.path, place)


def test_a_name_that_promises_another_format_is_refused(tmp_path, written):
    with pytest.raises(OptionError, match=r"End the name in \.csv"):
        undo(written.path, tmp_path / "back.xlsx")
