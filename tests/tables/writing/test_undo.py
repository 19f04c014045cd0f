import json
from pathlib import Path
from zipfile import ZipFile

import pandas as pd
import polars as pl
import pytest

from farout.errors import FormatError, InputError, OptionError, OutputError
from farout.tables.files.options import Reading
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


@pytest.mark.parametrize(
    ("cleaned", "original", "read"),
    [
        ("flagged.jsonl", "in.jsonl", Path.read_bytes),
        ("original.parquet", "in.csv", Path.read_bytes),
        ("parts", "in", lambda folder: {p.name: p.read_bytes() for p in folder.iterdir()}),
        (
            "edited.xlsx",
            "in.xlsx",
            lambda path: list(map(ZipFile(path).read, ZipFile(path).namelist())),
        ),
    ],
)
def test_logs_of_format_1_give_back_every_byte(tmp_path, cleaned, original, read):
    assert read(undo(GOLDEN / cleaned, tmp_path / original)) == read(GOLDEN / original)


@pytest.mark.parametrize(
    ("cleaned", "original", "read"),
    [
        ("dropped.parquet", "in.parquet", pd.read_parquet),
        ("converted.jsonl", "in.parquet", pd.read_parquet),
        ("clipped.arrow", "in.arrow", pd.read_feather),
    ],
)
def test_logs_of_format_1_give_back_types_and_the_index(tmp_path, cleaned, original, read):
    restored = read(undo(GOLDEN / cleaned, tmp_path / original))
    pd.testing.assert_frame_equal(restored, read(GOLDEN / original))


def test_a_source_that_has_grown_since_is_not_replaced_unasked(tmp_path, written):
    source = undo(written.path, tmp_path / "in.csv")
    source.write_text(TEXT + "c,3.5\n")
    with pytest.raises(OutputError, match="--overwrite"):
        undo(written.path, source)
    assert source.read_text() == TEXT + "c,3.5\n"
    assert undo(written.path, source, overwrite=True).read_text() == TEXT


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
        (lambda log: log.replace(b'"format":3', b'"format":4'), "newer farout"),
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


@pytest.mark.parametrize(
    ("cleaned", "back", "original", "read"),
    [
        ("edited.csv", "back.csv", "in.csv", Path.read_bytes),
        ("converted.parquet", "back.csv", "in.csv", Path.read_bytes),
        ("converted.parquet", "back.parquet", "in.parquet", pd.read_parquet),
        ("converted.jsonl", "back.parquet", "in.parquet", pd.read_parquet),
        ("dropped.parquet", "back.parquet", "in.parquet", pd.read_parquet),
        ("edited.xlsx", "back.xlsx", "in.xlsx", pd.read_excel),
    ],
)
def test_logs_of_format_2_are_still_undone(tmp_path, cleaned, back, original, read):
    golden = GOLDEN.with_name("format2")
    restored, expected = read(undo(golden / cleaned, tmp_path / back)), read(golden / original)
    assert restored == expected if isinstance(expected, bytes) else restored.equals(expected)


def test_a_change_of_format_keeps_one_copy_and_reads_it_as_it_was_read(tmp_path, treat):
    rows = "".join(f"r{n};{n * 7919 % 1000},{n % 997:03}\n" for n in range(5000))
    (table := tmp_path / "in.csv").write_text(rows)
    reading = Reading(header=0, decimal=",", separator=";")
    written = treat(table, tmp_path / "out.xlsx", drop=[0], reading=reading)
    assert written.log.stat().st_size < 0.7 * table.stat().st_size
    assert undo(written.path, tmp_path / "back.csv").read_text() == rows
    restored = pl.read_parquet(undo(written.path, tmp_path / "back.parquet"))
    assert restored.height == 5000
    assert restored.row(1) == ("r1", 919.001)
